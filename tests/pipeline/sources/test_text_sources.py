"""Text, CSV and fixed-length files as datasets."""

import bz2
import codecs
import io
import json
import lzma
import pickle
import random
import sqlite3
import tarfile
import zipfile
import zlib
from unittest import mock

import numpy as np
import pytest
from text_files import COMPRESS, CSV_DEFAULTS, random_lines, random_table, write

from feedline import engine
from feedline.compat import tf, tf1
from feedline.engine import dtypes, errors, files
from feedline.engine.strings.digits import LostDigitsError, parse_exactly
from feedline.pipeline import Dataset, FixedLengthRecordDataset, TextLineDataset
from feedline.pipeline.experimental import CsvDataset, make_csv_dataset


def random_records(rng):
    records = [rng.randbytes(5) for _ in range(rng.choice([0, 1, 40]))]
    return b"header!" + b"".join(records) + b"end", records


SOURCES = {
    "text": (random_lines, TextLineDataset),
    "csv": (random_table, lambda paths, kind: CsvDataset(paths, CSV_DEFAULTS, kind, header=True)),
    "fixed": (
        random_records,
        lambda paths, kind: FixedLengthRecordDataset(paths, 5, 7, 3, compression_type=kind),
    ),
}


def values(dataset):
    return list(dataset.as_numpy_iterator())


def outcomes(dataset):
    """Each element, or the error in its place."""
    iterator, found = dataset.as_numpy_iterator(), []
    while True:
        try:
            found.append(next(iterator))
        except errors.OpError as error:
            found.append(error)
        except StopIteration:
            return found


@pytest.mark.parametrize("compression", COMPRESS)
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("seed", range(4))
def test_any_block_size_gives_the_records_and_resumes(
    tmp_path, monkeypatch, source, compression, seed
):
    monkeypatch.setattr(files, "block_size", lambda path: [13, 20, 64, 2**18][seed])
    rng, (make_file, read) = random.Random(seed), SOURCES[source]
    contents, records = zip(*(make_file(rng) for _ in range(6)))
    wanted = sum(records, [])  # noqa: RUF017
    dataset = read(write(tmp_path, contents, compression), compression)
    assert values(dataset) == values(pickle.loads(pickle.dumps(dataset))) == wanted

    iterator = iter(dataset)
    for taken in range(1, len(wanted) + 1):
        next(iterator)
        if taken % 19 == 1:
            restored = iter(dataset)
            restored.load_state_dict(json.loads(json.dumps(iterator.state_dict())))
            rest = [engine.nest.map_structure(lambda x: x.numpy(), x) for x in restored]
            assert rest == wanted[taken:]
    if not compression:
        order = values(Dataset.range(len(dataset)).shuffle(seed=1))
        assert values(dataset.shuffle(seed=1)) == [wanted[position] for position in order]


def test_far_apart_lines_are_read_by_position(tmp_path):
    lines = [b"%d " % number * 900 for number in range(300)]
    dataset = TextLineDataset(write(tmp_path, [b"\n".join(lines)]))
    assert dataset[299].numpy() == lines[299]
    assert values(dataset.shard(50, 3).batch(6))[0].tolist() == lines[3::50]


def test_the_first_lines_need_no_later_file(tmp_path):
    paths = [*write(tmp_path, [b"a\nb\n"]), tmp_path / "absent", tmp_path / "part-0"]
    first, second, error, *rest = outcomes(TextLineDataset(paths))
    assert [first, second] == rest == [b"a", b"b"]
    assert isinstance(error, errors.NotFoundError)
    assert "absent" in str(error)


def test_names_may_be_tensors_datasets_or_urls(tmp_path):
    paths = write(tmp_path, [b"a\nb\nc", b"1\n2"])
    wanted = [b"a", b"b", b"c", b"1", b"2"]
    names = Dataset.from_tensor_slices(paths)
    assert values(TextLineDataset(engine.constant(paths))) == wanted
    assert values(TextLineDataset(names)) == values(names.flat_map(TextLineDataset)) == wanted
    for given in (paths, names):
        assert b"".join(values(TextLineDataset(given, num_parallel_reads=2))) == b"a1b2c"
    pytest.importorskip("fsspec")
    files.write_bytes("memory://text/lines", b"x\ny\n")
    assert values(TextLineDataset([paths[1], "memory://text/lines"])) == [b"1", b"2", b"x", b"y"]


def test_a_changed_file_is_not_read_by_its_old_index(tmp_path):
    dataset = TextLineDataset(write(tmp_path, [b"one\ntwo\n"]))
    assert len(dataset) == 2
    write(tmp_path, [b"something else\n"])
    with pytest.raises(errors.FailedPreconditionError, match="part-0 has changed"):
        values(dataset)


@pytest.mark.parametrize(
    ("content", "compression", "message"),
    [
        ("a\nb".encode("utf-16"), "", "is UTF-16 text. Save it as UTF-8"),
        (b"a\rb\r", "", "end in carriage returns alone"),
        (COMPRESS["GZIP"](b"a\n"), "", "compression_type='GZIP'"),
        (COMPRESS["GZIP"](b"a\n"), "ZLIB", "compression_type='GZIP'"),
        (COMPRESS["GZIP"](b"a\n" * 99)[:-9], "GZIP", "cut short"),
        (b"plain text\n", "GZIP", "Check the type"),
    ],
)
def test_text_that_cannot_be_read_says_why(tmp_path, content, compression, message):
    with pytest.raises(errors.OpError, match=f"part-0.*{message}"):
        values(TextLineDataset(write(tmp_path, [content]), compression))


TEXT = b"a,b\n1,2\n"


def save_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", TEXT)


def save_tar(path):
    with tarfile.open(path, "w") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"), io.BytesIO())


def save_records(path):
    with tf.io.TFRecordWriter(str(path)) as writer:
        writer.write(TEXT)


def save_array(path):
    with path.open("wb") as file:
        np.save(file, np.arange(3))


def save_database(path):
    database = sqlite3.connect(path)
    database.execute("create table t (a)")
    database.close()


def arrow(module="pyarrow"):
    return pytest.importorskip(module)


def save_arrow_stream(path):
    table = arrow().table({"a": [1]})
    with arrow().ipc.new_stream(str(path), table.schema) as writer:
        writer.write(table)


OTHER_FORMATS = [
    ("Parquet", lambda path: arrow("pyarrow.parquet").write_table(arrow().table({"a": [1]}), path)),
    ("Arrow", lambda path: arrow("pyarrow.feather").write_feather(arrow().table({"a": [1]}), path)),
    ("Arrow", save_arrow_stream),
    ("Zstandard", lambda path: path.write_bytes(arrow().compress(TEXT, "zstd", asbytes=True))),
    ("LZ4", lambda path: path.write_bytes(arrow().compress(TEXT, "lz4", asbytes=True))),
    ("bzip2", lambda path: path.write_bytes(bz2.compress(TEXT))),
    ("xz", lambda path: path.write_bytes(lzma.compress(TEXT))),
    ("LZMA", lambda path: path.write_bytes(lzma.compress(TEXT, lzma.FORMAT_ALONE))),
    ("'ZLIB'", lambda path: path.write_bytes(zlib.compress(TEXT, 9))),
    ("pickle", lambda path: path.write_bytes(pickle.dumps([TEXT]))),
    ("UTF-16", lambda path: path.write_text("a,b\n1,2\n", "utf-16-le")),
    ("UTF-16", lambda path: path.write_text("a,b\n1,2\n", "utf-16-be")),
    ("UTF-32", lambda path: path.write_text("a,b\n1,2\n", "utf-32")),
    ("Excel", save_zip),
    ("tar", save_tar),
    ("TFRecord", save_records),
    ("NumPy", save_array),
    ("SQLite", save_database),
]
READERS = (
    TextLineDataset,
    lambda path, kind: CsvDataset(path, [""], kind),
    lambda path, kind: make_csv_dataset(path, 1, num_epochs=1, compression_type=kind),
)


@pytest.mark.parametrize(("name", "save"), OTHER_FORMATS, ids=[name for name, _ in OTHER_FORMATS])
def test_another_format_is_refused_by_name(tmp_path, name, save):
    save(tmp_path / "saved")
    for compression in ("", "GZIP"):
        [path] = write(tmp_path, [(tmp_path / "saved").read_bytes()], compression)
        for read in READERS:
            with pytest.raises(errors.InvalidArgumentError, match=f"part-0 is .*{name}"):
                values(read(path, compression))


@pytest.mark.parametrize("line", ["PAR1 is a gene", "PK", "BZh9", "xڤ is no zlib", "x^2", "Obj"])
def test_text_that_starts_like_another_format_is_text(tmp_path, line):
    assert values(TextLineDataset(write(tmp_path, [line.encode()]))) == [line.encode()]


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch, compression):
    monkeypatch.setenv("FEEDLINE_MAX_LINE_BYTES", "1000")
    paths = write(tmp_path, [b"a" * 10**6], compression)
    with pytest.raises(errors.ResourceExhaustedError, match="FEEDLINE_MAX_LINE_BYTES"):
        values(TextLineDataset(paths, compression))


@pytest.mark.parametrize("compression", ["", "ZLIB"])
def test_a_partial_record_is_an_error(tmp_path, compression):
    paths = write(tmp_path, [b"0123456"], compression)
    with pytest.raises(errors.InvalidArgumentError, match=r"holds 7 bytes.*whole records of 3"):
        values(FixedLengthRecordDataset(paths, 3, compression_type=compression))


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_a_bad_row_fails_alone_and_is_named(tmp_path, compression):
    paths = write(tmp_path, [b'n,s\n1,a\nx,b\n3,5" disk\n4,"d"\n5\n6,f\n'], compression)
    dataset = CsvDataset(paths, [0, ""], compression, header=True)
    assert values(dataset.ignore_errors()) == [(1, b"a"), (4, b"d"), (6, b"f")]
    messages = [str(x) for x in outcomes(dataset) if isinstance(x, errors.InvalidArgumentError)]
    causes = {3: "not a valid int32", 4: "stray quote", 6: "Expected 2 fields"}
    for message, (row, cause) in zip(messages, causes.items(), strict=True):
        assert f"row {row} of {paths[0]}" in message
        assert cause in message


def test_a_blank_line_of_one_column_is_a_missing_value(tmp_path):
    assert values(CsvDataset(write(tmp_path, [b"\n1\r\n\r\n3"]), [9])) == [(9,), (1,), (9,), (3,)]


@pytest.mark.parametrize("content", [b"1\n\n3\n\n\n", b"1\r\r\n\r\r\n3\r\r\n", b'1\r""\r3\r\r'])
def test_line_ends_make_up_no_value_of_one_column(tmp_path, content):
    assert values(CsvDataset(write(tmp_path, [content]), [9])) == [(1,), (9,), (3,)]


def test_a_row_of_delimiters_is_no_row_of_defaults(tmp_path):
    dataset = CsvDataset(write(tmp_path, [b'1,a\n,\n"",\n\n,b\n,\n']), [9, "-"])
    assert values(dataset.ignore_errors()) == [(1, b"a"), (9, b"-"), (9, b"b")]
    assert "only delimiters" in str(outcomes(dataset)[1])


CLEAN = b'id,price,name\n1,2.5,"Smith, J"\n2,,NA\n3000000000,4,007\n'


def table(tmp_path, content, **options):
    options = {"num_epochs": 1, "shuffle": False} | options
    (batch,) = make_csv_dataset(write(tmp_path, [content]), 10, **options)
    return {name: (column.dtype.name, column.numpy().tolist()) for name, column in batch.items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        codecs.BOM_UTF8 + CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        b"\n" + CLEAN.replace(b"\n", b"\n\r\n"),
    ],
)
def test_a_table_reads_however_it_was_saved(tmp_path, content):
    assert table(tmp_path, content) == {
        "id": ("int64", [1, 2, 3000000000]),
        "price": ("float32", [2.5, 0, 4]),
        "name": ("string", [b"Smith, J", b"NA", b"007"]),
    }


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"a;b\n1;2\n", {}, "parted by ';': pass that as field_delim"),
        (b"Sales\n" + CLEAN, {}, "row 2 .* If a title stands above the header"),
        (b"Sales,,\n" + CLEAN, {}, "If a title stands above the header"),
        ("é,b\n1,2".encode("latin-1"), {}, "Pass the file's encoding"),
        (b"", {}, "is empty"),
        (CLEAN + b"  \n", {}, "row 5 .* It is blank"),
        (CLEAN, {"label_name": "prize"}, "Did you mean 'price'"),
        (CLEAN, {"select_columns": ["id", 0]}, "twice"),
        (CLEAN, {"column_defaults": [0]}, "3 columns, but 1 default"),
        (b"a, b\n1, 2\n", {}, "spaces around ' b'"),
        (b"a ,b\n1,2\n", {}, "spaces around 'a '"),
        (b"a,b,\n1,2,\n", {}, "no name for column 2.* select_columns"),
        (b",a\n0,1\n", {}, "no name for column 0"),
        (b"5.1,x\n4.9,y\n", {}, "header=False"),
        (CLEAN + b",,\n", {}, "row 5 .* only delimiters"),
        (CLEAN + b",,\n", {"column_defaults": [0.0, 0.0, ""]}, "only delimiters"),
        (CLEAN + b"4,n/a,x", {}, "'price' .* 'n/a' among numbers.* na_value.* column_defaults"),
        (b"a,b\nkg,m\n1,2\n3,4\n", {}, "'kg' among numbers"),
        (CLEAN + b"Total,6.5,\n", {}, "looks like totals"),
        (b"a;b\n1.250;x\n7;y\n", {"field_delim": ";"}, "1.250, whose point may part thousands"),
        (b"a\tb\n1.250\t1,2\n", {"field_delim": "\t"}, "may part thousands"),
        (b"a,b\n1.10,x\n1.1,y\n", {}, "1.10 and 1.1, which may be versions"),
        (b"a,b\nx,1\nx,y,2\n", {"select_columns": [1], "num_rows_for_inference": 1}, "has 3"),
        (CLEAN, {"header": False}, "column_names"),
        (CLEAN, {"num_rows_for_inference": 2}, "row 4 .* 'id'.* num_rows_for_inference=None"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(tmp_path, content, options, message):
    with pytest.raises((ValueError, errors.InvalidArgumentError), match=message):
        table(tmp_path, content, **options)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (b"a,\n1,\n\n2,\n", {"select_columns": ["a"]}, [1, 2]),
        (b" a\n1\n", {"column_names": ["a"]}, [1]),
        (b"a\n1\nNA\n", {"na_value": "NA"}, [1, 0]),
        (b"a\n1.10\n1.1\n", {"column_defaults": [""]}, [b"1.10", b"1.1"]),
    ],
)
def test_the_way_out_that_an_error_names_works(tmp_path, content, options, expected):
    assert table(tmp_path, content, **options)["a"][1] == expected


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        (["71.2833", "0.1", "3"], "float32"),
        (["1700000000.5", "1700000001.5"], "float64"),
        (["16777217", "0.5"], "float64"),
        (["48.8583701"], "float64"),
        (["1e-60"], "float64"),
        (["02134", "10001"], "string"),
        (["+4917012345"], "string"),
        ([str(2**64 + 1), "1"], "string"),
    ],
)
def test_an_inferred_dtype_keeps_every_digit(tmp_path, cells, dtype):
    found, column = table(tmp_path, "\n".join(["a", *cells]).encode())["a"]
    assert found == dtype
    assert column == np.array(cells, "S" if dtype == "string" else dtype).tolist()


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("0.5", "1700000000.5"),
        ("0.5", "16777217"),
        ("0.5", "1e-60"),
        ("0.5", "1e60"),
        ("48.8583701", str(2**53 + 1)),
        ("10001", "02134"),
    ],
)
def test_a_value_past_the_sample_loses_digits_only_on_request(tmp_path, first, later):
    content = "\n".join(["a", first, '""', later, first]).encode()
    with pytest.raises(
        errors.InvalidArgumentError, match=f"'a': b'{later}' would lose.*column_defaults"
    ):
        table(tmp_path, content, num_rows_for_inference=1)
    assert table(tmp_path, content, num_rows_for_inference=None)["a"][0] in ("float64", "string")
    assert table(tmp_path, content, column_defaults=[0.0])["a"][0] == "float32"


def test_a_number_is_refused_just_when_float32_would_change_it():
    draw = random.Random(0)
    for _ in range(2000):
        text = f"{draw.uniform(-9, 9):.{draw.randrange(9)}f}e{draw.randrange(-48, 38)}".encode()
        narrow = np.float32(float(text))
        if float(text) in (float(narrow), float(str(narrow))):
            assert parse_exactly([text], dtypes.float32) == narrow
        elif float(text) != float(f"{narrow:.7g}"):
            with pytest.raises(LostDigitsError):
                parse_exactly([text], dtypes.float32)


def test_a_shuffled_table_gives_each_row_once_an_epoch(tmp_path):
    parts = [b"n\n" + b"".join(b"%d\n" % n for n in range(at, at + 20)) for at in (0, 20, 40)]
    write(tmp_path, parts)
    dataset = make_csv_dataset(tmp_path / "part-*", 60, shuffle_seed=3, num_parallel_reads=2)
    first, second = (batch["n"].tolist() for batch in values(dataset.take(2)))
    assert sorted(first) == sorted(second) == list(range(60))
    assert first != second


def test_fed_file_names_and_tables_in_a_session(tmp_path):
    words, first, second = write(tmp_path, [b"b\na\n", b"a b\nc", b"b b a"])
    with tf1.Graph().as_default(), tf1.Session() as session:
        names, vocabulary = tf1.placeholder(tf1.string, [None]), tf1.placeholder(tf1.string, [])
        entries = tf1.lookup.TextFileInitializer(vocabulary, tf1.string, -2, tf1.int64, -1)
        table = tf1.lookup.StaticHashTable(entries, tf1.constant(9, tf1.int64))
        lines = tf1.data.TextLineDataset(names)
        ids = lines.map(lambda line: table.lookup(tf1.string_split([line]).values))
        iterator = tf1.data.make_initializable_iterator(ids.padded_batch(5, padding_values=7))
        batch = iterator.get_next()
        session.run(tf1.tables_initializer(), {vocabulary: words})
        for fed, wanted in [([first], [[1, 0], [9, 7]]), ([second], [[0, 0, 1]])]:
            session.run(iterator.initializer, {names: fed})
            assert session.run(batch).tolist() == wanted


def test_counting_a_small_file_reads_it_once(tmp_path):
    (tmp_path / "small").write_bytes(b"a\nb\n")
    with mock.patch.object(files, "read_range", wraps=files.read_range) as read:
        assert len(TextLineDataset(tmp_path / "small")) == 2
    assert read.call_count == 1
