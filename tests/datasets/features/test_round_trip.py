"""What is written is read back, for every feature and by every way of reading."""

import pickle

import numpy as np
import pytest
from feature_cases import (
    CASES,
    COUNT,
    FLOAT64_CASES,
    Case,
    lists,
    pixels,
    prepare_cases,
    random_case,
    wav,
)

from feedline import datasets
from feedline.datasets import decode
from feedline.engine import nest

BEYOND_TFDS = {
    "columns": Case(
        lambda f: f.Tensor(shape=(2, None), dtype=np.int32),
        [pixels(n, (2, n), np.int32) for n in range(COUNT)],
    ),
    "fixed_rows": Case(
        lambda f: f.Sequence(f.Sequence(np.int32, length=2)), [[[1, 2]], [], [[3, 4]] * 2, []]
    ),
    "optional_text": Case(lambda f: f.Text(optional=True), ["a", None] * 2, ["a", ""] * 2),
    "optional_double": Case(
        lambda f: f.Scalar(np.float64, optional=True),
        [np.pi, None] * 2,
        [np.pi, np.finfo(np.float64).min] * 2,
    ),
    "optional_raw": Case(
        lambda f: f.Tensor(shape=(None, None), dtype=np.int8, encoding="zlib", optional=True),
        [[[1]], None] * 2,
        [[[1]], []] * 2,
    ),
    "shaped_steps": Case(
        lambda f: f.Dataset(f.Tensor(shape=(None, None), dtype=np.uint8, encoding="bytes")),
        [[pixels(i, (i, 2)) for i in range(n)] for n in range(COUNT)],
    ),
    "lazy_audio": Case(
        lambda f: f.Audio(lazy_decode=True, dtype=np.int16),
        [wav([n, -n]) for n in range(COUNT)],
        [[n, -n] for n in range(COUNT)],
    ),
    "columns_of_dicts": Case(
        lambda f: f.Sequence({"a": f.Sequence({"b": np.int32}), "c": {"d": f.Text()}}),
        [{"a": {"b": [[1], []]}, "c": [{"d": "x"}, {"d": "y"}]}] * COUNT,
        [{"a": {"b": [[1], []]}, "c": {"d": ["x", "y"]}}] * COUNT,
    ),
}
ALL = CASES | FLOAT64_CASES | BEYOND_TFDS | {f"tree{seed}": random_case(seed) for seed in range(40)}


def expected(name, n):
    value = (ALL[name].read or ALL[name].given)[n]
    return lists(value)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return prepare_cases(datasets, tmp_path_factory.mktemp("features"), ALL)


@pytest.fixture(scope="module")
def reopened(built):
    return datasets.builder_from_directory(built.data_dir)


def only(name):
    return decode.PartialDecoding({name, "n"})


@pytest.mark.parametrize("name", ALL)
def test_a_dataset_gives_back_what_was_written(reopened, name):
    dataset = reopened.as_dataset("train", decoders=only(name))
    examples = list(dataset)
    assert len(examples) == COUNT
    for example in examples:
        assert lists(example[name]) == expected(name, int(example["n"]))
        pairs = zip(nest.flatten(dataset.element_spec), nest.flatten(example), strict=True)
        assert all(spec.is_compatible_with(value) for spec, value in pairs)


@pytest.mark.parametrize("name", ALL)
def test_a_data_source_gives_back_what_was_written(reopened, name):
    source = pickle.loads(pickle.dumps(reopened.as_data_source("train", decoders=only(name))))
    assert len(source) == COUNT
    for example in source:
        if ALL[name].given[example["n"]] is None:
            assert example[name] is None
        else:
            assert lists(example[name]) == expected(name, example["n"])


def test_the_metadata_rebuilds_the_same_features(built, reopened):
    features = reopened.info.features
    assert repr(features) == repr(built.info.features)
    assert features.to_json() == built.info.features.to_json()
    assert features["objects"]["c/d"].names == ["x", "y"]
    assert features["mask"].names == ["sky", "sea"]
    assert features["float"].doc.desc == "A number."


def test_empty_sequences_keep_their_rank_and_dtype(reopened):
    (empty,) = (example for example in reopened.as_dataset("train") if int(example["n"]) == 0)
    assert lists(empty["photos"], typed=True) == ("uint8", (0, 0, 0, 3), [])
    assert lists(empty["objects"]["b"], typed=True) == ("float32", (0, 4), [])
    assert lists(empty["ragged"], typed=True) == ("string", [])
    assert empty["ragged"].shape.rank == 2
