"""Text, CSV and fixed-length files give what they give in tf.data."""

import random

import pytest
import tensorflow
from real_data import DATA, needs_real_data
from text_calls import plain
from text_files import COMPRESS, CSV_DEFAULTS, random_lines, random_table, write

from feedline.compat import tf


def assert_same(make):
    ours, theirs = make(tf), make(tensorflow)
    wanted = plain(list(theirs))
    assert wanted
    assert plain(list(ours)) == wanted
    assert str(ours.element_spec) == str(theirs.element_spec)


@pytest.mark.parametrize("compression", COMPRESS)
@pytest.mark.parametrize("reads", [None, 3])
def test_lines(tmp_path, compression, reads):
    rng = random.Random(reads or 0)
    contents = [random_lines(rng)[0] for _ in range(8)] + [b"a\rb\r\r\n\n\r"]
    paths = write(tmp_path, contents, compression)
    assert_same(lambda tf: tf.data.TextLineDataset(paths, compression, 100, reads))


@pytest.mark.parametrize("compression", COMPRESS)
@pytest.mark.parametrize("reads", [None, 2])
def test_fixed_length_records(tmp_path, compression, reads):
    contents = [random.Random(count).randbytes(6 + 4 * count) for count in (5, 0, 9, 1)]
    paths = write(tmp_path, contents, compression)
    assert_same(
        lambda tf: tf.data.FixedLengthRecordDataset(paths, 4, 5, 1, None, compression, reads)
    )


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ([0, 1, 2], {}),
        ([0, 1, 2], {"compression_type": "GZIP", "na_value": "7"}),
        ([0, 2], {"select_cols": [0, 2]}),
        ([1], {"select_cols": [1]}),
        ([1, 2], {"exclude_cols": [0]}),
    ],
)
def test_csv_rows(tmp_path, columns, options):
    rng = random.Random(len(options))
    contents = [random_table(rng)[0] for _ in range(8)]
    paths = write(tmp_path, contents, options.get("compression_type", ""))
    defaults = [CSV_DEFAULTS[column] for column in columns]
    assert_same(lambda tf: tf.data.experimental.CsvDataset(paths, defaults, header=True, **options))


def test_the_same_bad_rows_are_skipped(tmp_path):
    paths = write(tmp_path, [b'1,a\nx,b\n\n3,5" disk\n4,"d"\n5\n6,f,g\n8,h\n,i\n9,"j'])
    assert_same(lambda tf: tf.data.experimental.CsvDataset(paths, [tf.int32, ""]).ignore_errors())


TABLE = b"""a,b,c,d,e,f,g
1,3000000000,1,1e39,x,,nan
2,2,2.5,1,2,,1
,?,?,,?,?,2
4,4, 4,4,"4,",,3
5,5,5,5,5,,inf
"""


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"label_name": "c", "num_epochs": None},
        {"select_columns": ["e", 0], "num_parallel_reads": 2},
        {"select_columns": [0, 4], "column_defaults": [9.5, "-"], "column_names": list("ABCDEFG")},
        {"num_rows_for_inference": 1, "na_value": "", "ignore_errors": True},
        {"header": False, "column_names": list("ABCDEFG")},
        {"compression_type": "GZIP"},
    ],
    ids=str,
)
def test_tables(tmp_path, options):
    table = TABLE if options.get("header", True) else TABLE.partition(b"\n")[2]
    write(tmp_path, [table, table.replace(b"5", b"6")], options.get("compression_type", ""))
    options = {"num_epochs": 2, "shuffle": False, "na_value": "?"} | options
    paths = sorted(map(str, tmp_path.iterdir()))
    assert_same(lambda tf: tf.data.experimental.make_csv_dataset(paths, 3, **options).take(9))


def in_float32(tf, batches):
    """A column whose digits TensorFlow rounds away is float64 here."""
    return batches.map(
        lambda row: {
            k: tf.cast(x, tf.float32) if x.dtype.is_floating else x for k, x in row.items()
        }
    )


@needs_real_data
def test_real_files():
    for path in sorted((DATA / "tabular").rglob("*.csv")):
        options = {"num_epochs": 1, "shuffle": False, "num_rows_for_inference": None}
        assert_same(
            lambda tf, path=path, options=options: in_float32(
                tf, tf.data.experimental.make_csv_dataset(str(path), 100, na_value="NA", **options)
            )
        )
    paths = [str(DATA / "ptb/ptb.valid.txt"), *map(str, (DATA / "text").glob("*.txt"))]
    assert_same(lambda tf: tf.data.TextLineDataset(paths).batch(5000))
