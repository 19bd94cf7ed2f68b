"""A column of `Strings` gives what an object array gives, through every stage, errors included."""

import tempfile
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from record_cases import write_plain
from stage_cases import STAGES, as_lists

from feedline.compat import tf
from feedline.engine.core.columns import Strings
from feedline.pipeline import Dataset, TFRecordDataset
from feedline.pipeline.example.examples import encode_example

FIXED = {"id": tf.io.FixedLenFeature([], tf.int64), "name": tf.io.FixedLenFeature([], tf.string)}
RAGGED = {**FIXED, "run": tf.io.RaggedFeature(tf.int64)}


def _size(record):
    return tf.strings.length(record) % 5


def _second(ds):
    return ds.map(lambda _, record: record)


def _mixed(ds):
    return [ds, Dataset.from_tensor_slices([b"", b""]), ds.skip(50)]


# Each takes records and gives records, or batches of them. The shared cases take numbers.
ANY_DTYPE = ["shuffle", "shuffle all", "take", "skip", "shard", "repeat", "repeat for ever"]
ANY_DTYPE += ["prefetch", "cache", "with_options", "unbatch of batches"]
ON_RECORDS = {
    **{name: STAGES[name] for name in ANY_DTYPE},
    "map": lambda tf, ds, a, b: ds.map(lambda x: (tf.strings.length(x), x)).apply(_second),
    "numpy_map": lambda tf, ds, a, b: ds.numpy_map(lambda x: x, b),
    "filter": lambda tf, ds, a, b: ds.filter(lambda x: _size(x) != a),
    "take_while": lambda tf, ds, a, b: ds.take_while(lambda x: tf.strings.length(x) > a),
    "concatenate": lambda tf, ds, a, b: ds.take(a).concatenate(_mixed(ds)[1]).concatenate(ds),
    "zip": lambda tf, ds, a, b: _second(Dataset.zip(ds.skip(a), ds)),
    "enumerate": lambda tf, ds, a, b: _second(ds.enumerate()),
    "cache in a file": lambda tf, ds, a, b: ds.cache(tempfile.mkdtemp(dir=".") + "/cache"),
    "unique": lambda tf, ds, a, b: ds.repeat(2).unique(),
    "scan": lambda tf, ds, a, b: ds.scan(b"", lambda last, x: (x, last)),
    "flat_map": lambda tf, ds, a, b: ds.flat_map(lambda x: Dataset.from_tensors(x).repeat(a - 1)),
    "interleave": lambda tf, ds, a, b: Dataset.range(2).interleave(lambda _: ds, a, b),
    "sample": lambda tf, ds, a, b: Dataset.sample_from_datasets(_mixed(ds), seed=a),
    "ignore_errors": lambda tf, ds, a, b: ds.ignore_errors(),
    "streamed shuffle": lambda tf, ds, a, b: ds.ignore_errors().shuffle(a * b, seed=a),
}
ENDINGS = {
    "nothing": lambda tf, ds, a, b: ds,
    **{name: STAGES[name] for name in ("batch", "rebatch", "window")},
    "distribute": lambda tf, ds, a, b: ds.batch(a + 2).distribute(a, b % a, uneven=True),
    "pad_remainder": lambda tf, ds, a, b: ds.batch(a, pad_remainder=True).map(lambda x, _: x),
    "padded_batch": lambda tf, ds, a, b: ds.batch(a).padded_batch(b),
    "ragged_batch": lambda tf, ds, a, b: ds.batch(a).ragged_batch(b).map(lambda x: x.flat_values),
    "group_by_window": lambda tf, ds, a, b: ds.group_by_window(
        lambda x: tf.cast(_size(x), tf.int64), lambda _, window: window.batch(a), b
    ),
    "bucket": lambda tf, ds, a, b: ds.bucket_by_sequence_length(_size, [2], [a, b]),
    "batch_by_tokens": lambda tf, ds, a, b: ds.batch(a).batch_by_tokens(4 * b),
    "pack": lambda tf, ds, a, b: ds.batch(a).pack(4 + b).map(lambda x, *_: x),
}
CASES = ON_RECORDS | ENDINGS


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


def _steps(names):
    return st.tuples(st.sampled_from(sorted(names)), st.integers(1, 4), st.integers(1, 4))


@pytest.mark.parametrize("stage", CASES)
@settings(max_examples=5)
@given(data=st.data(), features=st.sampled_from([FIXED, RAGGED, None]))
@pytest.mark.filterwarnings("ignore:take.. and skip")
def test_values_and_errors_are_the_same(paths, stage, data, features):
    first, last = ([stage], ENDINGS) if stage in ON_RECORDS else (ON_RECORDS, [stage])
    recipe = data.draw(st.tuples(_steps(first), _steps(last)))

    def run(start):
        ds = TFRecordDataset(paths).map(start)
        for name, a, b in recipe:
            ds = CASES[name](tf, ds, a, b)
        if features and ds.element_spec.shape.rank < 2:
            ds = ds.map(lambda records: tf.io.parse_example(records, features))
        return list(outcomes(ds))

    assert run(lambda strings: strings) == run(tf.identity)  # An op makes objects of them.


@pytest.mark.parametrize("features", [FIXED, RAGGED])
@pytest.mark.parametrize("batch_size", [None, 10, 30])
def test_records_reach_the_parser_with_no_object_for_each(paths, features, batch_size):
    ds = TFRecordDataset(paths[0]).shuffle(seed=0)
    ds = ds.batch(batch_size) if batch_size else ds
    ds = ds.map(lambda records: tf.io.parse_example(records, features)["id"])
    with (
        mock.patch.object(Strings, "flat", side_effect=AssertionError),
        mock.patch.object(Strings, "of", wraps=Strings.of) as made,
    ):
        assert sorted(np.hstack(list(ds))) == list(range(30))
    assert {type(call.args[0]) for call in made.call_args_list} == {Strings}
