"""Records, Examples and the rest of `tf.io`, against TensorFlow's."""

import random

import numpy as np
import pytest
import tensorflow as tf
from parse_cases import Case, plain

from feedline import engine
from feedline.engine.core.tracing import trace
from feedline.pipeline import io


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
