"""CSV, JSON Lines and text in place. What cells mean is tested through `prepare_from_files`."""

import csv
import gzip
import json
import random
import warnings

import cloudpickle
import pyarrow as pa
import pyarrow.csv
import pytest
from own_data import plain

from feedline import datasets
from feedline.datasets.in_place import tables
from feedline.datasets.tabular import cells, json_files, records, row_file, sources, survey
from feedline.engine.errors import FailedPreconditionError, ResourceExhaustedError

ROWS = [{"n": n, "half": n / 2, "text": f'a "{n}",\nb'} for n in range(300)]
PACKERS = {"": bytes, ".gz": gzip.compress, ".zst": lambda data: pa.compress(data, "zstd", True)}


def as_csv(rows):
    pyarrow.csv.write_csv(pa.Table.from_pylist(rows), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


WRITERS = {
    "csv": as_csv,
    "jsonl": lambda rows: "\n".join(map(json.dumps, rows)).encode(),
    "json": lambda rows: json.dumps(rows, indent=1).encode(),
}


def written(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def values(dataset):
    return list(map(plain, dataset.as_numpy_iterator()))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(row_file, "BLOCK_BYTES", 1000)


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("suffix", WRITERS)
def test_rows_come_back(tmp_path, small_blocks, suffix, packing):
    path = written(tmp_path / f"a.{suffix}{packing}", PACKERS[packing](WRITERS[suffix](ROWS)))
    dataset = datasets.read(path)
    assert values(dataset) == ROWS
    assert values(cloudpickle.loads(cloudpickle.dumps(dataset)).skip(290)) == ROWS[290:]
    if not packing:
        assert (len(dataset), int(dataset[123]["n"])) == (300, 123)
        order = [row["n"] for row in values(dataset.shuffle(seed=0))]
        assert order != sorted(order) == list(range(300))


@pytest.mark.parametrize("packing", PACKERS)
def test_lines_come_back(tmp_path, small_blocks, packing):
    lines = [f"línea {n}" * (n % 3) for n in range(300)]
    content = PACKERS[packing]("\r\n".join(lines).encode())
    found = values(datasets.read(written(tmp_path / f"a.txt{packing}", content)))
    assert found == [{"text": line} for line in lines]


@pytest.mark.parametrize("packing", [".gz", ".zst"])
def test_a_cut_or_swollen_file_is_refused_by_name(tmp_path, monkeypatch, packing):
    content = PACKERS[packing](as_csv(ROWS))
    with pytest.raises(ValueError, match=f"cut.csv{packing}: .*Restore the file"):
        datasets.read(written(tmp_path / f"cut.csv{packing}", content[:-20]))
    with pytest.raises(ValueError, match=f"cut.txt{packing}: .*Restore the file"):
        datasets.read(
            [written(tmp_path / "a.txt", "a"), written(tmp_path / f"cut.txt{packing}", "")]
        )
    monkeypatch.setenv("FEEDLINE_MAX_UNPACKED_BYTES", str(len(content)))
    with pytest.raises(ResourceExhaustedError, match="FEEDLINE_MAX_UNPACKED_BYTES"):
        datasets.read(written(tmp_path / f"a.csv{packing}", content))


@pytest.mark.parametrize(("suffix", "start"), [("csv", "a\nb\n"), ("txt", ""), ("json", '["')])
def test_an_endless_row_is_refused(tmp_path, monkeypatch, small_blocks, suffix, start):
    monkeypatch.setenv("FEEDLINE_MAX_ROW_CHARACTERS", "5000")
    path = written(tmp_path / f"a.{suffix}.gz", gzip.compress(start.encode() + b"x" * 2**21))
    with pytest.raises((ResourceExhaustedError, ValueError), match="FEEDLINE_MAX_ROW_CHARACTERS"):
        datasets.read(path)


def test_an_unclear_column_names_ways_out_that_work(tmp_path):
    path = written(tmp_path / "a.csv", "a;b\n1.234;x\n")
    with pytest.raises(ValueError, match=r"(?s)line 2: '1.234'.*--decimal.*feedline prepare"):
        datasets.read(path)
    assert values(datasets.read(path, columns=["b"])) == [{"b": "x"}]
    with pytest.raises(ValueError, match=r"a.csv has no column 'c': there are \['a', 'b'\]"):
        datasets.read(path, columns=["c"])


@pytest.mark.parametrize(
    ("rows", "asked"),
    [
        ([["text", "n"], ["a,\nb", 0], ["c", 1]], "quotes"),
        ([["0", "1"], [5, 6], [7, 8]], "header_line"),
        ([["text"], ["a; b"], ["c; d"]], "delimiter"),
        ([["text", "n"], ["a", 1], ["Total", 1]], "notes"),
    ],
)
def test_what_the_csv_module_wrote_is_read_once_the_layout_is_settled(tmp_path, rows, asked):
    for name in "ab":
        with (tmp_path / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    with pytest.raises(ValueError, match=f"(?s)a.csv.*--{asked.replace('_', '-')}.*table="):
        datasets.read(tmp_path)
    table = {"delimiter": ",", "header_line": 1, "quotes": True, "notes": "keep"}
    dataset, info = datasets.read(tmp_path, table=table, with_info=True)
    assert values(dataset) == [dict(zip(rows[0], row)) for row in rows[1:]] * 2
    assert info.splits["train"].shard_lengths == [2, 2]


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("a.csv", {"quote": True}, "got 'quote'.*'quotes'"),
        ("a.csv", {"notes": "kept"}, "'keep' or 'drop'"),
        ("a.txt", {"quotes": True}, "takes encoding: got 'quotes'"),
        ("a.parquet", {"quotes": True}, "takes nothing"),
    ],
)
def test_no_option_for_tables_is_passed_over(tmp_path, name, table, message):
    with pytest.raises(ValueError, match=message):
        datasets.read(written(tmp_path / name, "a\nb\n"), table=table)


@pytest.mark.parametrize("empty", ["train", "test"])
def test_a_header_alone_is_an_empty_split_beside_others(tmp_path, empty):
    for split in "train", "test":
        written(tmp_path / f"{split}.csv", "a,b\n" + "1,x\n" * (split != empty))
    splits = datasets.read(tmp_path, None)
    assert (len(splits[empty]), values(splits[empty].shuffle(seed=0))) == (0, [])
    assert splits["train"].element_spec == splits["test"].element_spec


@pytest.mark.parametrize("packing", ["", ".gz"])
def test_a_file_that_changed_is_not_misread(tmp_path, packing):
    path = written(tmp_path / f"a.csv{packing}", PACKERS[packing](b"a,b\n1,x\n"))
    dataset = datasets.read(path)
    written(path, PACKERS[packing](b"a,b\n1234,x\n"))
    with pytest.raises(FailedPreconditionError, match="has changed"):
        values(dataset)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.jsonl.gz", "a.json"])
def test_a_second_opening_reads_only_the_blocks_that_decide_types(
    tmp_path, monkeypatch, small_blocks, name
):
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(survey, "SMALL_FILE", 0)
    rows = [{"n": 0.5 if n == 250 else n, "text": "word " * 9} for n in range(300)]
    pack = gzip.compress if name.endswith(".gz") else bytes
    path = written(tmp_path / name, pack(WRITERS[name.split(".")[1]](rows)))
    observed, observe = [], survey.Survey._observe
    monkeypatch.setattr(survey.Survey, "_observe", lambda *a: observed.append(observe(*a)))

    def blocks_read():
        observed.clear()
        assert values(datasets.read(path)) == rows
        return len(observed)

    assert blocks_read() > 10
    assert blocks_read() == 2
    rows[100]["n"] = 0.25
    written(path, pack(WRITERS[name.split(".")[1]](rows)))
    assert blocks_read() > 10


# Arrow's way against Python's.


def outcome(path, **options):
    """All that a user would see. NaN equals itself as text."""
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        try:
            options = tables.Options(skip_bad=True, **options)
            opened = tables.open_splits({"all": [str(path)]}, None, "", options)
        except ValueError as error:
            return str(error)
    found, rows = [], (dataset := opened.rows("all")).as_numpy_iterator()
    for _ in range(len(dataset)):
        try:
            found.append(repr(plain(next(rows))))
        except sources.BadRowError as error:
            found.append(str(error).partition(": ")[0])
    return repr(opened.features), found, [str(warning.message) for warning in told]


def observe_each(column, values, place):
    for row, value in enumerate(values.to_pylist()):
        column.observe(value, place(row))


def assert_both_ways_agree(path, monkeypatch, block_bytes, **options):
    with monkeypatch.context() as patch:
        patch.setattr(records.Dialect, "regular", lambda *_: None)
        patch.setattr(cells.Cells, "observe_all", observe_each)
        patch.setattr(json_files._Objects, "by_columns", lambda *_: None)
        patch.setattr(sources.Converter, "_by_columns", lambda *_: None)
        expected = outcome(path, **options)
    monkeypatch.setattr(row_file, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(cells, "_FIRST_CELLS", 1)
    assert outcome(path, **options) == expected


USUAL_CELLS = [
    ["1", "-7", "0", "250"],
    ["1.5", "-0.25", "3", "12.05", "1.5e-07"],
    ["3.9", "3.11", "4.1"],
    ["1.250", "12.000", "7"],
    ['"1,5"', '"0,25"', "8"],
    ["true", "False"],
    ["x", '"a ""b"""', '"two\nlines"', "é"],
    [str(2**60), "5"],
]
ODD_CELLS = ["", " ", "NA", "007", "3.10", "0x10", "-7", " 4 ", "inf", "1e999", "Total", '5"', '"b']
ODD_CELLS += ['"a"b', "a,b", "\0", "\ufeff1", '"a\rb"', str(2**63), "1.234", "$5", '"1,234.5"']
ODD_LINES = ["", " ", "{}", '"', '"1{0}x\n2{0}y"']


@pytest.mark.parametrize("seed", range(40))
def test_a_table_reads_alike_by_columns_and_by_cells(tmp_path, monkeypatch, seed):
    draw = random.Random(seed)
    delimiter, kinds = draw.choice(",;\t"), draw.choices(USUAL_CELLS, k=draw.randint(1, 3))
    lines, oddness = [delimiter.join("abc"[: len(kinds)])], draw.choice([0, 0.02, 0.1])
    for _ in range(draw.randint(1, 30)):
        row = (draw.choice(ODD_CELLS if draw.random() < oddness else kind) for kind in kinds)
        lines.append(delimiter.join(row))
        if draw.random() < oddness:
            lines.append(draw.choice([lines[0], *ODD_LINES]).format(delimiter))
    end = draw.choice(["\n", "\n", "\r\n", "\r", "\r\r\n"])
    assert_both_ways_agree(
        written(tmp_path / "a.csv", end.join(lines) + draw.choice(["", end, end * 2])),
        monkeypatch,
        draw.choice([7, 60, 2**20]),
        format="csv",
        delimiter=delimiter,
        header_line=1,
        notes="drop",
        quotes=draw.choice([None, None, True, False]),
        missing=draw.choice([None, None, ["-7"]]),
        features=draw.choice([{}, {}, {"a": draw.choice(["label", "float16", "uint8", "bool"])}]),
    )


USUAL_VALUES = [
    [1, -5],
    [0.5, 2],
    [True, False],
    ["a", "2024-01-02", ""],
    [[], [1, 2], [3]],
    [[[], [0.5]], [[1.5, 2]], []],
    [{"x": 1, "y": ["a"]}, {"x": 2, "y": []}],
    [[{"x": "a", "y": 0.5}], []],
]
ODD_VALUES = [None, None, None, 2**53 + 1, 2**64, float("nan"), 1.5, "\ud83d", {}, [None], [[]]]


@pytest.mark.parametrize("seed", range(40))
def test_json_reads_alike_by_columns_and_by_rows(tmp_path, monkeypatch, seed):
    draw = random.Random(seed)
    kinds, oddness = dict(zip("ab", draw.choices(USUAL_VALUES, k=2))), draw.choice([0, 0.03, 0.1])
    items = []
    for _ in range(draw.randint(1, 30)):
        row = {k: draw.choice(ODD_VALUES if draw.random() < oddness else kinds[k]) for k in kinds}
        items.append(json.dumps(row))
        if draw.random() < oddness:
            items.append(draw.choice(["{}", '{"c": 1}', '{"a": 1, "a": 2}', "7", "null"]))
    content = draw.choice(["\n".join(items), "\r\n\r\n".join(items), f"[{','.join(items)}]\n"])
    assert_both_ways_agree(
        written(tmp_path / "a.json", content),
        monkeypatch,
        draw.choice([7, 100]),
        format="jsonl",
        features=draw.choice([{}, {}, {"a": draw.choice(["label", "text"])}]),
    )
