"""Text files and JSON Lines."""

import bz2
import gzip
import json
import math

import pytest
from own_data import column, rows

from feedline.datasets.tabular import row_file
from feedline.engine.errors import ResourceExhaustedError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LINES = ["null", "NA", "007", "", "one\u2029line\u2028with\x85odd\x0cbreaks", ' "spaced" ']


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("start", "end"), [("", ""), ("\ufeff", "\n"), ("", "\n\n  \n")])
def test_one_example_a_line_with_the_strings_unchanged(prepare, start, end, newline):
    content = (start + "\n".join(LINES) + end).replace("\n", newline)
    assert column(prepare(content, "lines.txt"), "text") == LINES


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\r\n"])
def test_a_carriage_return_inside_a_line_stays(prepare, newline):
    content = "a\nb\rc\nd\n".replace("\n", newline)
    assert column(prepare(content, "lines.txt"), "text") == ["a", "b\rc", "d"]
    assert column(prepare(content, "a.txt", format="documents"), "text") == ["a\nb\rc\nd\n"]
    assert column(prepare('{"a":\r1}\n{"a":2}\n', "a.jsonl"), "a") == [1, 2]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("block", [4, 11, 2**16])
def test_a_json_array_loads(prepare, monkeypatch, indent, block):
    monkeypatch.setattr(row_file, "BLOCK_BYTES", block)
    values = [{"text": f"{line}],", "sizes": [10**n]} for n, line in enumerate(LINES)]
    content = "\ufeff\n" + json.dumps(values, indent=indent).replace("\n", "\r\n")
    assert rows(prepare(content, "rows.json")) == values
    assert rows(prepare(gzip.compress(content.encode()), "rows.json.gz")) == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1},\n{"a": 2}', "line 2: .*expected ',' or ']', and got the end"),
        ('[{"a": 1},\n\n{"a": ', "line 3: .*not one JSON array"),
        ('[{"a": 1},]', "not one JSON array"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 2: .*more follows"),
    ],
)
def test_a_broken_json_array_is_never_cut_short(prepare, content, message):
    with pytest.raises(ValueError, match=message):
        prepare(content, "rows.json", skip_bad=True)


def test_a_bad_item_of_an_array_is_a_bad_row(prepare):
    content = '[{"a": 1},\n12345,\n{"a": 2}]'
    with pytest.raises(ValueError, match=r"line 2: .*'12345'"):
        prepare(content, "rows.json")
    with pytest.warns(UserWarning, match="Skipped"):
        assert column(prepare(content, "rows.json", skip_bad=True), "a") == [1, 2]


@pytest.mark.parametrize("format", ["lines", "csv", "jsonl"])
def test_a_binary_file_is_refused_by_name(prepare, format):
    with pytest.raises(ValueError, match="is compressed with bzip2"):
        prepare(bz2.compress(b"a\n"), "rows.bin", format=format, encoding="latin-1")


def test_a_readme_holds_no_examples(prepare):
    with pytest.warns(UserWarning, match="Left out .*README.txt"):
        assert column(prepare({"README.txt": "About.", "poems.txt": "a"}), "text") == ["a"]


def test_strings_in_json_are_unchanged(prepare):
    content = "\r\n".join(json.dumps({"text": line}, ensure_ascii=False) for line in LINES)
    assert column(prepare(f"\ufeff{content}\n\n", "rows.jsonl"), "text") == LINES


def test_documents_in_a_folder_for_each_class(prepare):
    files = {"train/pos/1.txt": "Good.\nVery.", "train/neg/1.txt": "Bad.", "test/pos/2.txt": "Ok."}
    builder = prepare(files)
    assert builder.info.features["label"].names == ["neg", "pos"]
    assert sorted(column(builder, "text")) == ["Bad.", "Good.\nVery."]
    assert rows(builder, "test") == [{"text": "Ok.", "text/filename": "test/pos/2.txt", "label": 1}]
    assert builder.info.supervised_keys == ("text", "label")


def test_text_files_named_for_splits(prepare):
    names = ["test_data/corpus.train.txt", "train/test_tubes.txt", "Valid-2/part.txt"]
    splits = prepare(dict.fromkeys(names, "a\n"), format="lines").info.splits
    assert {name: split.num_examples for name, split in splits.items()} == {"train": 2, "valid": 1}


def as_lines(*values):
    return "".join(f"{json.dumps(value)}\n" for value in values)


@pytest.mark.parametrize(
    "values",
    [
        [1, -(2**63)],
        [1, math.pi, 1e300],
        [True, False],
        [[], [1, 2]],
        [[math.pi], [], [1, 2]],
        [[], []],
        [[[], ["b"]], []],
        [[[math.pi, 1], [2]], [[]]],
        [{"a": {"b": "x"}, "c": [True]}, {"a": {"b": ""}, "c": []}],
    ],
)
def test_json_values_come_back_exactly(prepare, values):
    content = as_lines(*({"value": value} for value in values))
    assert column(prepare(content, "rows.jsonl"), "value") == values


def test_a_list_of_objects_comes_back_as_lists(prepare):
    turns = [{"role": "user", "score": math.pi}, {"role": "bot", "score": 1}]
    builder = prepare(as_lines({"turns": turns}, {"turns": []}), "rows.jsonl")
    assert column(builder, "turns") == [
        {"role": ["user", "bot"], "score": [math.pi, 1]},
        {"role": [], "score": []},
    ]


@pytest.mark.parametrize(
    ("values", "message", "expected"),
    [
        ([{"v": 1}, {"v": "a"}], "a number at .*line 1 and text at .*line 2", ["1", "a"]),
        ([{"v": {"a": 1}}, {"v": [1]}], "stored as text", ['{"a": 1}', "[1]"]),
        ([{"v": 2**64}], "cannot hold all its digits", [str(2**64)]),
        ([{"w": 1}, {"w": 1, "v": "a"}], "'v' is empty .* first at .*line 1", ["", "a"]),
        ([{"v": None}, {"v": [1]}], "'v' is empty", [[], [1]]),
        ([{"v": None}, {"v": {"a": "x"}}], "'v/a' is empty", [{"a": ""}, {"a": "x"}]),
        ([{"v": None}, {"v": 1}], "'v' is NaN", pytest.approx([math.nan, 1], nan_ok=True)),
    ],
)
def test_uneven_rows_get_a_type_that_fits_all(prepare, values, message, expected):
    with pytest.warns(UserWarning, match=message):
        assert column(prepare(as_lines(*values), "rows.jsonl"), "v") == expected


def test_a_nested_field_can_be_declared(prepare):
    content = as_lines({"meta": {"kind": "b", "id": 7, "junk": [1, "a"]}})
    declared = {"meta/kind": "label", "meta/id": "text", "meta/junk": "drop"}
    assert rows(prepare(content, "a.jsonl", features=declared)) == [
        {"meta": {"kind": 0, "id": "7"}}
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"a": "x",}', "expecting property name|trailing comma"),
        (b'[{"a": "x"}]', "it is a list"),
        (b'{"a": "x", "a": "z"}', "2 values for the key 'a'"),
        (b'{"a": "\xe9"}', "the byte 0xe9"),
        (b'{"a": "\\ud83d"}', "surrogates"),
        (b"[" * 100_000, "recursion|Stack overflow"),
    ],
    ids=range(6),
)
def test_a_bad_line_is_named_and_skipped_only_on_request(prepare, line, message):
    content = b'{"a": "x"}\n\n' + line + b'\n{"a": "y"}\n'
    with pytest.raises(ValueError, match=f"rows.jsonl, line 3: .*({message})"):
        prepare(content, "rows.jsonl")
    with pytest.warns(UserWarning, match="Skipped"):
        assert column(prepare(content, "rows.jsonl", skip_bad=True), "a") == ["x", "y"]


def test_a_skipped_label_makes_no_class(prepare):
    with pytest.warns(UserWarning, match="Skipped"):
        builder = prepare(as_lines({"y": ["a"]}, {"y": "b"}), "a.jsonl", label="y", skip_bad=True)
    assert builder.info.features["y"].names == ["b"]


def test_deep_nesting_is_refused(prepare):
    with pytest.raises(ResourceExhaustedError, match="line 1"):
        prepare('{"a":' * 100 + "1" + "}" * 100, "rows.jsonl")


def test_two_fields_cannot_share_a_stored_name(prepare):
    with pytest.raises(ValueError, match="a/b"):
        prepare(as_lines({"a": {"b": 1}, "a/b": 2}), "rows.jsonl")


@pytest.mark.parametrize("filename", ["a.txt", "a.jsonl", "a.csv", "a.xlsx"])
def test_a_file_with_nothing_to_read(prepare, filename):
    with pytest.raises(ValueError, match=r"nothing to store|no rows|--format"):
        prepare("", filename)
