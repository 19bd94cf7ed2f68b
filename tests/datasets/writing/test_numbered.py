"""Records that are encoded and sorted many at a time are those of one example after another."""

import itertools

import numpy as np
import pytest
from dask_cluster import local_cluster

from feedline.datasets import features as f
from feedline.datasets.download import DownloadConfig
from feedline.datasets.features.by_columns import serialize_columns, storable
from feedline.datasets.writing import numbered
from feedline.datasets.writing.job import Target
from feedline.datasets.writing.numbered import Batch, Numbered
from feedline.datasets.writing.splits import write_numbered, write_splits
from feedline.engine.core import structure
from feedline.engine.core.columns import Strings, column_of
from feedline.engine.ragged import RaggedTensor
from feedline.pipeline.example.by_columns import arrow_strings


def integers(dtype):
    def draw(rng, shape=()):
        whole = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        return np.asarray(whole >> dtype(rng.integers(np.iinfo(dtype).bits)), dtype)

    return draw


def floats(dtype):
    return lambda rng, shape=(): np.asarray(rng.choice([0.1, -0.0, np.nan, 3e4], shape), dtype)


def texts(rng, shape=()):
    sizes = rng.choice([0, 1, 110, 127, 128, 16384], shape)
    return np.array([rng.bytes(size) for size in np.ravel(sizes)], object).reshape(shape)


DRAWS = {
    **{dtype: integers(dtype) for dtype in (np.int8, np.int32, np.int64, np.uint8, np.uint64)},
    **{dtype: floats(dtype) for dtype in (np.float16, np.float32, np.float64)},
    np.bool_: lambda rng, shape=(): np.asarray(rng.random(shape) < 0.5),
    np.object_: texts,
}


def example_and_element(rng, dtype):
    """As a builder would yield it, and as a source gives it."""
    draw, size = DRAWS[dtype], lambda: int(rng.integers(4))
    nested = [draw(rng, (size(),)) for _ in range(size())]
    flat = np.concatenate([draw(rng, (0,)), *nested])
    both = {
        "scalar": draw(rng),
        "fixed": draw(rng, (2, 3)),
        "vector": draw(rng, (size(),)),
        "é/list": {"items": draw(rng, (size(), 2))},
    }
    if dtype is not np.object_:
        both["matrix"] = draw(rng, (size(), size()))
    ragged = RaggedTensor.from_row_lengths(flat, np.array(list(map(len, nested)), np.int64))
    return both | {"nested": nested}, both | {"nested": ragged}


@pytest.mark.parametrize("count", [1, 2, 25])
@pytest.mark.parametrize("dtype", DRAWS)
def test_columns_give_the_records_that_rows_give(dtype, count):
    shapes = {"scalar": (), "fixed": (2, 3), "vector": (None,), "matrix": (None, None)}
    rng = np.random.default_rng(count)
    examples, elements = zip(*(example_and_element(rng, dtype) for _ in range(count)))
    parts = {k: f.Tensor(shape=v, dtype=dtype) for k, v in shapes.items() if k in examples[0]}
    parts["é/list"] = f.Sequence({"items": f.Tensor(shape=(2,), dtype=dtype)})
    features = storable(f.FeaturesDict(parts | {"nested": f.Sequence(f.Sequence(dtype))}))
    spec = structure.spec_of(f.tensor_info.map_leaves(structure.as_leaf, elements[0]))
    rows = [list(map(np.asarray, structure.to_components(spec, each))) for each in elements]
    columns = [column_of(list(values)) for values in zip(*rows)]
    expected = list(map(features.serialize_example, examples))
    assert serialize_columns(features, spec, columns).to_pylist() == expected
    packed = [
        Strings.of(c) if isinstance(c, np.ndarray) and c.dtype.hasobject else c for c in columns
    ]
    backwards = [column[::-1] for column in packed]
    assert serialize_columns(features, spec, backwards).to_pylist() == expected[::-1]


def source_of(records, *, indexed=True):
    def batches(start, stop):
        own = iter(records[start:stop])
        while some := list(itertools.islice(own, 7)):
            bad = [f"row {len(record)}" for record in some if record.startswith(b"bad")]
            yield Batch(arrow_strings([r for r in some if not r.startswith(b"bad")]), bad)

    return Numbered(batches, len(records) if indexed else None)


def check_like_pairs(tmp_path, records, shuffled, shards, scheduler=None, indexed=True):
    ours, theirs, config = tmp_path / "ours", tmp_path / "theirs", DownloadConfig(num_shards=shards)
    ours.mkdir()
    theirs.mkdir()
    sound = [record for record in records if not record.startswith(b"bad")]
    expected = write_splits(
        lambda: {"train": enumerate(sound)},
        bytes,
        folder=str(theirs),
        dataset_name="demo",
        config=config,
        disable_shuffling=not shuffled,
    )
    splits = {"train": source_of(records, indexed=indexed)}
    target = Target(str(ours), "demo", config, shuffled)
    assert write_numbered(splits, target, scheduler) == expected
    contents = [{path.name: path.read_bytes() for path in f.iterdir()} for f in (ours, theirs)]
    assert contents[0] == contents[1]


def random_records(count):
    rng = np.random.default_rng(count)
    return [rng.bytes(size) for size in rng.choice([0, 5, 40, 3000], count)]


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("memory", [1000, 30_000, 2**30])
@pytest.mark.parametrize(("count", "shards"), [(0, None), (1, None), (400, 3)])
def test_the_files_are_those_of_pairs(tmp_path, monkeypatch, shuffled, memory, count, shards):
    monkeypatch.setattr(numbered, "MEMORY_BYTES", memory)
    check_like_pairs(tmp_path, random_records(count), shuffled, shards)


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster(3) as running:
        yield running.scheduler_address


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("count", "indexed"), [(0, True), (2, True), (300, True), (30, False)])
def test_and_so_they_are_on_a_cluster(tmp_path, scheduler, shuffled, count, indexed):
    check_like_pairs(tmp_path, random_records(count), shuffled, None, scheduler, indexed)


def test_rows_that_are_skipped_on_a_cluster_are_named_and_take_no_key(tmp_path, scheduler):
    records = [b"bad", *random_records(50), b"bad too", b"last"]
    with pytest.warns(UserWarning, match="Skipped") as caught:
        check_like_pairs(tmp_path, records, True, 2, scheduler)
    assert [str(each.message) for each in caught] == [
        "Skipped row 3",
        "Skipped row 7",
        "Skipped 2 of the 53 examples of the split 'train'.",
    ]
