import random
import re

import numpy as np
import pytest
from parse_cases import Case, plain

from feedline import engine
from feedline.engine import errors, float32, int64, string
from feedline.engine.core.chunked import run_chunk
from feedline.engine.core.columns import row_of
from feedline.engine.core.context import eager
from feedline.engine.core.structure import to_components
from feedline.engine.core.tracing import trace
from feedline.pipeline import io
from feedline.pipeline.example import _examples
from feedline.pipeline.example.examples import encode_example

FIRST = encode_example({"label": ("int64", [7]), "words": ("bytes", [b"a\0", b"", b"bc"])})
SECOND = encode_example({"label": ("int64", [-1]), "weight": ("float", [0.5])})


@pytest.mark.parametrize(
    ("kind", "values", "wire"),
    [
        ("int64", [1, 300], "0a0e0a0c0a016112071a050a0301ac02"),
        ("float", [1.5], "0a0f0a0d0a0161120812060a040000c03f"),
        ("bytes", [b"hi"], "0a0d0a0b0a016112060a040a026869"),
        ("int64", [], "0a090a070a016112021a00"),
    ],
)
def test_examples_have_tensorflows_bytes(kind, values, wire):
    feature = io.Feature(**{f"{kind}_list": {"value": values}})
    message = io.Example(features={"feature": {"a": feature}})
    assert message.SerializeToString().hex() == wire
    assert encode_example({"a": (kind, values)}).hex() == wire


def test_each_kind_of_feature():
    def parse(key, feature):
        return io.parse_example([FIRST, SECOND], {key: feature})[key]

    assert plain(parse("label", io.FixedLenFeature([], int64))) == ("int64", (2,), [7, -1])
    assert parse("weight", io.FixedLenFeature([1], float32, [2])).numpy().tolist() == [[2], [0.5]]
    padded = parse("words", io.FixedLenSequenceFeature([], string, True, "-"))
    assert padded.numpy().tolist() == [[b"a\0", b"", b"bc"], [b"-", b"-", b"-"]]
    assert parse("words", io.RaggedFeature(string)).to_list() == [[b"a\0", b"", b"bc"], []]
    assert plain(parse("weight", io.VarLenFeature(float32)))[1:] == [
        ("int64", (1, 2), [[1, 0]]),
        ("float32", (1,), [0.5]),
        ("int64", (2,), [2, 1]),
    ]


def test_nested_rows_and_feature_lists():
    nested = encode_example({"v": ("int64", [1, 2, 3]), "n": ("int64", [2, 0, 1])})
    feature = io.RaggedFeature(int64, "v", [io.RaggedFeature.RowLengths("n")])
    assert io.parse_single_example(nested, {"x": feature})["x"].to_list() == [[1, 2], [], [3]]
    sequence = bytes.fromhex("120e0a0c0a016112070a051a030a0101")
    lists = {"a": io.FixedLenSequenceFeature([], int64, allow_missing=True)}
    _, parsed, lengths = io.parse_sequence_example([b"", sequence], None, lists)
    assert (parsed["a"].numpy().tolist(), lengths["a"].numpy().tolist()) == ([[0], [1]], [0, 1])


@pytest.mark.parametrize("single", [True, False])
def test_a_chunk_equals_its_elements_and_takes_one_native_call(single, monkeypatch):
    parse, calls = _examples.parse_packed, []
    monkeypatch.setattr(_examples, "parse_packed", lambda *given: calls.append(1) or parse(*given))
    for seed in range(150):
        case = Case(random.Random(seed), faults=0)
        parser, records = case.parser(engine, io, single), np.array(case.records, object)
        column = records if single else np.stack([records, records[::-1]])
        traced = trace(parser, [engine.TensorSpec(column.shape[1:], string)])
        calls.clear()
        columns = run_chunk(traced.plan, [column], len(column), eager.context)
        assert len(calls) <= (1 + case.sequences) * (1 if single else len(column)), seed
        for row, serialized in enumerate(column):
            wanted = to_components(traced.output_spec, parser(serialized))
            assert [plain(engine.EagerTensor(row_of(x, row))) for x in columns] == plain(wanted)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"lable": io.FixedLenFeature([], int64)}, "'lable'. Its keys are ['label', 'words']. Did"),
        ({"words": io.FixedLenFeature([3], string)}, "Example 1 of the 2 lacks the required"),
        ({"label": io.VarLenFeature(float32)}, "as int64_list, but float32 was asked for"),
        ({"words": io.FixedLenFeature([], string)}, "has 3 values for the feature 'words'"),
        ({"words": io.FixedLenSequenceFeature([2], string, True)}, "rows of shape (2,)"),
        (
            {"words": io.RaggedFeature(string, partitions=[io.RaggedFeature.RowLengths("label")])},
            "'label' holds [7], which are no RowLengths for 3 values",
        ),
        (
            {"words": io.RaggedFeature(string, partitions=[io.RaggedFeature.UniformRowLength(2)])},
            "'words' has 3 values, which do not fill rows of length 2",
        ),
    ],
)
def test_an_example_that_does_not_fit_is_explained(features, message):
    with pytest.raises(errors.InvalidArgumentError, match=re.escape(message)):
        io.parse_example([FIRST, SECOND], features)


def test_uniform_rows_never_span_two_examples():
    feature = io.RaggedFeature(string, partitions=[io.RaggedFeature.UniformRowLength(2)])
    with pytest.raises(errors.InvalidArgumentError, match="do not fill rows"):
        io.parse_example([FIRST, FIRST], {"words": feature})


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        (int64, "must be a FixedLenFeature"),
        (io.FixedLenFeature([], engine.int32), "then cast it"),
        (io.FixedLenFeature([None], int64), "use FixedLenSequenceFeature"),
        (io.FixedLenFeature([2], int64, [1]), "a constant of shape (2,)"),
        (io.FixedLenSequenceFeature([], int64), "allow_missing=True"),
    ],
)
def test_a_bad_description_is_explained(feature, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        io.parse_single_example(FIRST, {"label": feature})


def test_what_is_not_one_example_is_explained():
    features = {"label": io.FixedLenFeature([], int64)}
    with pytest.raises(errors.InvalidArgumentError, match="no valid Example message"):
        io.parse_single_example(b"1,2,3\n", features)
    with pytest.raises(errors.InvalidArgumentError, match="After batch, use parse_example"):
        io.parse_single_example([FIRST, SECOND], features)


def test_an_empty_batch():
    features = {"a": io.FixedLenFeature([2], int64), "b": io.RaggedFeature(string)}
    parsed = io.parse_example(np.empty(0, object), features)
    assert (parsed["a"].shape, parsed["b"].to_list()) == ([0, 2], [])


def test_a_sparse_feature_pairs_its_values_with_their_indices():
    def example(places, values):
        return encode_example({"at": ("int64", places), "value": ("float", values)})

    features = {"x": io.SparseFeature("at", "value", float32, 3)}
    parsed = io.parse_example([example([2, 0], [0.5, 1.5]), example([1], [4])], features)
    assert engine.sparse.to_dense(parsed["x"]).numpy().tolist() == [[1.5, 0, 0.5], [0, 4, 0]]
    with pytest.raises(errors.InvalidArgumentError, match="'at' does not hold one index for each"):
        io.parse_example([example([2, 0], [0.5]), example([], [4])], features)
    with pytest.raises(ValueError, match="a size for each axis"):
        io.parse_example([FIRST], {"x": io.SparseFeature(["at", "to"], "value", float32, 3)})
