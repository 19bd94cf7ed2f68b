"""Records in an object store: a real one, and fsspec's memory where it must misbehave."""

import itertools
import random

import numpy as np
import pytest
from record_cases import write_plain, write_shard
from s3_server import delaying_proxy, s3_server, s3_url  # noqa: F401

from feedline.engine import errors, files
from feedline.engine.files import operations
from feedline.pipeline import TFRecordDataset, io
from feedline.pipeline.sources import remote
from feedline.pipeline.sources.tfrecord import RecordReader

memory = pytest.importorskip("fsspec.implementations.memory")

RECORDS = [random.Random(number).randbytes(20_000) for number in range(400)]


@pytest.fixture
def memory_url(tmp_path, monkeypatch):
    monkeypatch.setattr(operations, "_RETRY_DELAYS", (0, 0, 0))
    monkeypatch.setattr(memory.MemoryFileSystem, "store", {})
    return f"memory://{tmp_path.name}"


def listed(dataset):
    return list(dataset.as_numpy_iterator())


def test_s3_gives_what_a_disk_gives(s3_url, tmp_path):  # noqa: F811
    def read(folder):
        write_shard(f"{folder}/part-0", RECORDS[:150])
        write_plain(f"{folder}/part-1", RECORDS[150:])
        write_plain(f"{folder}/part-2", [])
        write_plain(f"{folder}/packed", RECORDS[:20], "GZIP")
        dataset = TFRecordDataset(io.gfile.glob(f"{folder}/part-?"), num_parallel_reads=2)
        packed = TFRecordDataset(f"{folder}/packed", "GZIP")
        return listed(dataset.shuffle(50, seed=0).prefetch(4)), listed(packed)

    shuffled, unpacked = read(s3_url)
    assert (sorted(shuffled), unpacked) == (sorted(RECORDS), RECORDS[:20])
    assert (shuffled, unpacked) == read(tmp_path)


def test_a_shuffled_epoch_takes_few_requests(s3_server, s3_url):  # noqa: F811
    path = write_shard(f"{s3_url}/shard", RECORDS)
    with delaying_proxy(s3_server, 0) as requests:
        assert sorted(listed(TFRecordDataset(path).shuffle(seed=0))) == sorted(RECORDS)
    assert len(requests) < 20


def test_distant_records_are_requested_side_by_side(s3_server, s3_url, monkeypatch):  # noqa: F811
    monkeypatch.setattr(remote, "BLOCK_BYTES", 2**40)  # There is never credit for a block.
    reader = RecordReader([write_shard(f"{s3_url}/shard", RECORDS)])
    reader.count(1)
    with delaying_proxy(s3_server, 0, together=8) as requests:
        found, failed = reader.read(np.arange(0, 400, 50))
    assert (found.tolist(), failed, len(requests)) == (RECORDS[::50], {}, 8)


def test_an_object_that_shrinks_or_vanishes_gives_errors(s3_url):  # noqa: F811
    path = write_shard(f"{s3_url}/shard", RECORDS[:3])
    reader = RecordReader([path])
    reader.count(1)
    write_plain(path, RECORDS[:1])
    found, failed = reader.read(np.arange(3))
    assert (found[0], list(failed)) == (RECORDS[0], [1, 2])
    assert "changed while it was being read" in str(failed[2])
    files.remove(path)
    assert isinstance(reader.read(np.arange(1))[1][0], errors.NotFoundError)


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_requests_that_fail_are_made_again(memory_url, monkeypatch, compression):
    path = write_plain(f"{memory_url}/shard", RECORDS[:30], compression)
    cat_file, calls = memory.MemoryFileSystem.cat_file, itertools.count(1)

    def unreliable(*arguments, **options):
        if next(calls) % 3:
            raise TimeoutError("no answer")
        return cat_file(*arguments, **options)

    monkeypatch.setattr(memory.MemoryFileSystem, "cat_file", unreliable)
    assert listed(TFRecordDataset(path, compression)) == RECORDS[:30]


@pytest.mark.parametrize("opened", [True, False])
def test_a_store_that_is_down_is_reported_soon_and_may_come_back(memory_url, monkeypatch, opened):
    reader, calls = RecordReader([write_shard(f"{memory_url}/shard", RECORDS)], [400]), []
    if opened:
        reader.describe(0)

    def down(*arguments, **options):
        calls.append(arguments)
        raise TimeoutError("no answer")

    with monkeypatch.context() as patch:
        patch.setattr(memory.MemoryFileSystem, "cat_file", down)
        _, failed = reader.read(np.arange(400))
    assert {type(failed[row]) for row in range(400)} == {errors.UnavailableError}
    assert "record 399 of" in str(failed[399])
    assert len(calls) < 40
    assert list(reader.records()) == RECORDS


def test_a_damaged_record_costs_only_itself(memory_url):
    path = write_shard(f"{memory_url}/shard", RECORDS[:5])
    files.write_bytes(path, files.read_bytes(path).replace(RECORDS[2], RECORDS[2][::-1]))
    found, failed = RecordReader([path]).read(np.array([4, 2, 4, 0]))
    assert (found.tolist(), list(failed)) == ([RECORDS[4], b"", RECORDS[4], RECORDS[0]], [1])
    assert isinstance(failed[1], errors.DataLossError)


def test_what_is_held_stays_within_its_budget(memory_url, monkeypatch):
    monkeypatch.setattr(remote, "BLOCK_BYTES", 2**17)
    monkeypatch.setattr(remote, "BUDGET_BYTES", 2**20)
    reader = RecordReader([write_shard(f"{memory_url}/shard", RECORDS)])
    for positions in np.random.default_rng(0).permutation(400).reshape(-1, 8):
        assert reader.read(positions)[0].tolist() == [RECORDS[each] for each in positions]
        assert sum(map(len, reader._read_ahead._held.values())) <= 2**20
