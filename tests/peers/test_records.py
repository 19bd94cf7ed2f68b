"""Records, Examples and the rest of `tf.io`, against TensorFlow's."""

import functools
import random

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf.message import DecodeError
from parse_cases import LISTS, Case, plain
from real_data import DATA, needs_real_data

from feedline import engine
from feedline.engine.core.tracing import trace
from feedline.pipeline import Dataset, TFRecordDataset, io


def outcome(call, *arguments):
    try:
        return plain(call(*arguments))
    except (tf.errors.OpError, engine.errors.OpError) as error:
        return type(error).__name__


@pytest.mark.parametrize("single", [True, False])
def test_random_examples_parse_to_the_same_values_or_errors(single):
    refused = 0
    for seed in range(200):
        case = Case(random.Random(seed))
        serialized = case.records[0] if single else case.records
        wanted = outcome(case.parser(tf, tf.io, single), tf.constant(serialized))
        assert outcome(case.parser(engine, io, single), serialized) == wanted, seed
        refused += wanted == "InvalidArgumentError"
    assert 5 < refused < 100


@pytest.mark.parametrize("shape", [[], [None], [3]])
def test_traced_parsing_has_the_same_specs(shape):
    def described(spec):
        return type(spec).__name__, str(spec.shape), spec.dtype.name

    for seed in range(20):
        case = Case(random.Random(seed))
        theirs = tf.function(case.parser(tf, tf.io, not shape), autograph=False)
        outputs = theirs.get_concrete_function(tf.TensorSpec(shape, tf.string)).structured_outputs
        ours = trace(case.parser(engine, io, not shape), [engine.TensorSpec(shape, engine.string)])
        wanted = tf.nest.map_structure(lambda x: described(tf.type_spec_from_value(x)), outputs)
        assert engine.nest.map_structure(described, ours.output_spec) == wanted, seed


ODD_EXAMPLES = {
    "empty": "",
    "no features": "0a00",
    "no list": "0a070a050a01611200",
    "an empty list": "0a090a070a016112021a00",
    "an empty list of another kind": "0a090a070a016112021200",
    "unpacked": "0a0d0a0b0a016112061a0408010802",
    "the value before the key": "0a0d0a0b12061a040a0201020a0161",
    "two Examples end to end": "0a0d0a0b0a016112061a040a0201020a0d0a0b0a016112061a040a020304",
    "cut short": "0a0d0a0b0a016112061a040a0201",
    "text": b"1,2,3\n".hex(),
}


@pytest.mark.parametrize("name", ODD_EXAMPLES)
def test_odd_examples(name):
    def parse(tf, io, kind):
        feature = {
            "required": io.FixedLenFeature([2], tf.int64),
            "default": io.FixedLenFeature([2], tf.int64, [7, 8]),
            "rows": io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
            "sparse": io.VarLenFeature(tf.int64),
            "ragged": io.RaggedFeature(tf.int64),
        }[kind]
        return io.parse_example([bytes.fromhex(ODD_EXAMPLES[name])], {"a": feature})

    for kind in "required", "default", "rows", "sparse", "ragged":
        assert outcome(parse, engine, io, kind) == outcome(parse, tf, tf.io, kind), kind


ARRAYS = [
    *(np.arange(6).reshape(2, 3).astype(dtype) for dtype in "?BhiQefdF"),
    np.array(5, np.int64),
    np.zeros((0, 3), np.float32),
    np.array([[b"a\0", b""]], object),
    np.array(b"one", object),
]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: f"{array.dtype}{array.shape}")
def test_serialized_tensors(array):
    theirs = tf.constant(array)
    serialized = tf.io.serialize_tensor(theirs).numpy()
    assert io.serialize_tensor(array).numpy() == serialized
    assert plain(io.parse_tensor(serialized, theirs.dtype.name)) == plain(theirs)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float16", "float32", "complex64"])
@pytest.mark.parametrize("little_endian", [True, False])
def test_decode_raw(dtype, little_endian):
    for strings in bytes(range(16)), [[b"abcdefgh"], [b"12345678"]], b"", [b"abc"], [b"ab", b"a"]:
        for length in (None,) if dtype in ("complex64", "float16") else (None, 8):
            arguments = strings, dtype, little_endian, length
            wanted = outcome(tf.io.decode_raw, *arguments)
            assert outcome(io.decode_raw, *arguments) == wanted, arguments


def test_messages_are_the_same():
    def example(train, tf):
        features = {
            "i": train.Feature(int64_list=train.Int64List(value=[tf.constant(-3), np.int32(4)])),
            "f": train.Feature(float_list=train.FloatList(value=tf.constant([0.1, 2]))),
            "b": train.Feature(bytes_list=train.BytesList(value=[b"x"])),
        }
        return train.Example(features=train.Features(feature=features))

    ours, theirs = example(io, engine), example(tf.train, tf)
    assert ours.SerializeToString(deterministic=True) == theirs.SerializeToString(
        deterministic=True
    )
    assert str(ours) == str(theirs)


def listed(dataset):
    return list(dataset.as_numpy_iterator())


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_each_reads_the_others_files_in_the_same_order(tmp_path, compression):
    rng, paths = random.Random(0), [str(tmp_path / str(number)) for number in range(9)]
    for number, path in enumerate(paths):
        with (io if number % 2 else tf.io).TFRecordWriter(path, compression) as writer:
            for _ in range(rng.choice([0, 1, 4, 11])):
                writer.write(rng.randbytes(rng.choice([5, 300_000])))
    for reads in None, 1, 2, 4, 20:
        wanted = listed(tf.data.TFRecordDataset(paths, compression, num_parallel_reads=reads))
        assert len(wanted) > 20
        for names in paths, Dataset.from_tensor_slices(paths):
            assert listed(TFRecordDataset(names, compression, num_parallel_reads=reads)) == wanted


def descriptions(records):
    """Each way to describe the features that these records hold, if they are Examples."""
    try:
        messages = [io.SequenceExample.FromString(record) for record in records]
    except DecodeError:
        return
    dtypes = {stored: dtype for dtype, stored in LISTS.items()}

    def kinds(pairs):
        return {key: dtypes[kind] for key, each in pairs if (kind := each.WhichOneof("kind"))}

    context = kinds(pair for each in messages for pair in each.context.feature.items())
    lists = kinds(
        (key, step)
        for each in messages
        for key, steps in each.feature_lists.feature_list.items()
        for step in steps.feature
    )
    rows = ("FixedLenSequenceFeature", [], True)
    for in_context, in_lists in (
        (("VarLenFeature",), ("VarLenFeature",)),
        (("RaggedFeature",), ("RaggedFeature",)),
        (("FixedLenFeature", []), rows),
    ):
        yield functools.partial(_parse_all, [(context, *in_context), (lists, *in_lists)])


def _parse_all(parts, tf, io, single, serialized):
    context, lists = (
        {
            key: getattr(io, kind)(*options[:1], getattr(tf, dtype), *options[1:])
            for key, dtype in keys.items()
        }
        for keys, kind, *options in parts
    )
    if lists:
        parse = io.parse_single_sequence_example if single else io.parse_sequence_example
        return parse(serialized, context, lists)
    return (io.parse_single_example if single else io.parse_example)(serialized, context)


@needs_real_data
def test_real_files_parse_to_tensorflows_values():
    paths, parsed = sorted((DATA / "tfrecords").iterdir()), []
    for path in paths:
        compression = "GZIP" if path.suffix == ".gz" else ""
        ours, theirs = (
            x(str(path), compression) for x in (TFRecordDataset, tf.data.TFRecordDataset)
        )
        records = listed(theirs)
        assert listed(ours) == records != []
        for parse in descriptions(records):
            wanted = outcome(parse, tf, tf.io, False, records)
            batch = functools.partial(parse, engine, io, False)
            whole = ours.batch(len(records)).map(batch)
            assert outcome(whole.get_single_element) == wanted, path
            if not isinstance(wanted, str):
                singles = ours.take(40).map(functools.partial(parse, engine, io, True))
                assert plain(list(singles)) == plain(
                    [parse(tf, tf.io, True, x) for x in records[:40]]
                )
                parsed.append(path.name)
    assert (len(paths), len(set(parsed))) == (8, 5)
