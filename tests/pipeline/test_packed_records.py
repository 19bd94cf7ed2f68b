"""Records that go straight from a file to the parser give what those that become `bytes` give."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from record_cases import write_plain
from stage_cases import STAGES, as_lists

from feedline.compat import tf
from feedline.pipeline import TFRecordDataset
from feedline.pipeline.example.examples import encode_example
from feedline.pipeline.sources.tfrecord import RecordReader

PICKING = ["shuffle", "shuffle all", "take", "skip", "shard", "repeat", "prefetch", "cache"]
FIXED = {"id": tf.io.FixedLenFeature([], tf.int64), "name": tf.io.FixedLenFeature([], tf.string)}
RAGGED = {**FIXED, "run": tf.io.RaggedFeature(tf.int64)}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """The second file has a record that is no Example, and the third a flipped byte."""
    paths = [tmp_path_factory.mktemp("records") / "shard" for _ in range(3)]
    records = [
        encode_example(
            {"id": ("int64", [x]), "name": ("bytes", [b"%d" % x]), "run": ("int64", range(x % 4))}
        )
        for x in range(90)
    ]
    records[40] = b"\xff"
    for path, start in zip(paths, (0, 30, 60)):
        write_plain(path, records[start : start + 30])
    paths[2].write_bytes(paths[2].read_bytes().replace(b"\x0277", b"\x0278"))
    return paths


def outcomes(ds):
    iterator = ds.iterator(epoch=0)
    while True:
        try:
            yield as_lists(next(iterator))
        except StopIteration:
            return
        except tf.errors.OpError as error:
            yield str(error)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(PICKING), st.integers(1, 4), st.integers(1, 4)), max_size=3),
    st.sampled_from([None, 1, 7]),
    st.sampled_from([FIXED, RAGGED]),
)
@pytest.mark.filterwarnings("ignore:take.. and skip")
def test_values_and_errors_are_the_same(paths, recipe, batch_size, features):
    ds = TFRecordDataset(paths)
    for name, a, b in recipe:
        ds = STAGES[name](tf, ds, a, b)
    ds = ds.batch(batch_size) if batch_size else ds
    ds = ds.map(lambda records: tf.io.parse_example(records, features))
    packed = list(outcomes(ds))
    with mock.patch.object(RecordReader, "read_packed", return_value=None):
        assert list(outcomes(ds)) == packed


def test_whole_batches_take_that_path(paths):
    ds = TFRecordDataset(paths[0]).shuffle(seed=0).batch(10)
    with mock.patch.object(RecordReader, "read", side_effect=AssertionError):
        assert len(list(ds.map(lambda records: tf.io.parse_example(records, RAGGED)))) == 3
