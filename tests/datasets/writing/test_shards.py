import threading

import numpy as np
import pytest

from feedline.datasets.writing import shards
from feedline.pipeline.sources.tfrecord import RecordReader


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(shards, "_PART_BYTES", 200)


@pytest.mark.parametrize("lengths", [[0], [1], [300], [0, 7, 0, 150, 1, 90, 52]], ids=str)
def test_each_shard_has_its_records_in_order(tmp_path, lengths):
    rng = np.random.default_rng(0)
    records = [rng.bytes(size) for size in rng.integers(300, size=sum(lengths))]
    paths = [str(tmp_path / f"shard{number}") for number in range(len(lengths))]
    shards.write_shards(paths, lengths, shards.in_parts(records))
    assert list(RecordReader(paths, lengths).records()) == records


@pytest.mark.parametrize("failing", ["a shard", "the records"])
def test_a_failure_is_raised_and_leaves_no_thread(tmp_path, failing):
    def records():
        yield from [bytes(100)] * 500
        if failing == "the records":
            raise FileNotFoundError
        yield from [bytes(100)] * 400

    paths = [str(tmp_path / name) for name in ("a", "b/b" if failing == "a shard" else "b", "c")]
    with pytest.raises(FileNotFoundError):
        shards.write_shards(paths, [300] * 3, shards.in_parts(records()))
    assert not any("writer" in thread.name for thread in threading.enumerate())
    assert not (tmp_path / "b.idx").exists()
