"""Many files, many records and huge claims, each in a process with real limits."""

import gzip
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from record_cases import write_plain

from feedline.pipeline.sources.tfrecord import RecordReader
from feedline.pipeline.tfrecord import frames

resource = pytest.importorskip("resource")


def run(program, folder, limit=None):
    def set_limit():
        if limit:
            resource.setrlimit(limit[0], (limit[1], limit[1]))

    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        cwd=folder,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=set_limit,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_ten_thousand_shards_under_a_limit_of_256_open_files(tmp_path):
    for number in range(10_000):
        (tmp_path / f"{number:05}").write_bytes(frames.frame(b"%d" % number) * 2)
    for number in range(300):
        write_plain(tmp_path / f"{number:05}.gz", [b"%d" % number] * 2, "GZIP")
    program = """
        from feedline.pipeline import TFRecordDataset

        def check(dataset, count):
            numbers = [int(x) for batch in dataset.batch(500).as_numpy_iterator() for x in batch]
            assert sorted(numbers) == sorted([*range(count)] * 2)

        names = [f"{number:05}" for number in range(10_000)]
        check(TFRecordDataset(names).shuffle(seed=0).prefetch(2), 10_000)
        check(TFRecordDataset(names[:1000], num_parallel_reads=300), 1000)
        packed = [f"{name}.gz" for name in names[:300]]
        check(TFRecordDataset(packed, "GZIP", num_parallel_reads=300), 300)
    """
    run(program, tmp_path, (resource.RLIMIT_NOFILE, 256))


def test_huge_lengths_are_refused_under_a_memory_cap(tmp_path):
    for length in 2**31 - 1, 2**32, 2**40, 2**64 - 1:
        claim = frames.frame(b"sound") + frames.header_for(length) + bytes(100)
        (tmp_path / f"{length}").write_bytes(claim)
        (tmp_path / f"{length}.gz").write_bytes(gzip.compress(claim))
    (tmp_path / "sparse").write_bytes(frames.frame(b"sound") + frames.header_for(2**32))
    os.truncate(tmp_path / "sparse", 21 + 16 + 2**32)
    zeros = gzip.compress(bytes(2**24)) * 256
    (tmp_path / "bomb.gz").write_bytes((tmp_path / f"{2**32}.gz").read_bytes() + zeros)
    program = """
        import os
        from feedline.engine.errors import OpError
        from feedline.pipeline import TFRecordDataset

        for name in os.listdir():
            records = TFRecordDataset(name, "GZIP" if "." in name else "").as_numpy_iterator()
            assert next(records) == b"sound"
            try:
                next(records)
            except OpError as error:
                assert "record 1 of" in error.message
                print(name, type(error).__name__)
    """
    output = run(program, tmp_path, (resource.RLIMIT_AS, 2**30)).stdout
    refused = dict(map(str.split, output.splitlines()))
    assert len(refused) == 10
    assert refused["sparse"] == refused["bomb.gz"] == "ResourceExhaustedError"
    assert refused[f"{2**40}"] == refused[f"{2**31 - 1}.gz"] == "DataLossError"


def test_ten_million_records_take_at_most_16_bytes_each(tmp_path):
    (tmp_path / "shard").write_bytes(b"".join(frames.frame(bytes([x])) for x in range(100)) * 10**5)
    assert RecordReader([tmp_path / "shard"]).count(2**62) == 10**7
    program = """
        import tracemalloc
        from feedline.pipeline import TFRecordDataset
        from feedline.pipeline.tfrecord import index

        del index.scan
        tracemalloc.start()
        dataset = TFRecordDataset("shard")
        assert (len(dataset), dataset[9_999_998].numpy()) == (10**7, bytes([98]))
        shuffled = dataset.shuffle(seed=0).batch(100)
        first, second = iter(shuffled), iter(shuffled)
        next(first)
        second.load_state_dict(first.state_dict())
        assert next(first).numpy().tolist() == next(second).numpy().tolist()
        print(tracemalloc.get_traced_memory()[1])
    """
    assert int(run(program, tmp_path).stdout) <= 16 * 10**7
    (tmp_path / "shard").unlink()


def _blocks_read():
    return resource.getrusage(resource.RUSAGE_SELF).ru_inblock


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's page cache")
def test_a_cold_file_is_read_ahead_and_nearby_reads_are_merged(tmp_path):
    path = write_plain(tmp_path / "shard", [bytes(1000)] * 20_000)
    reader = RecordReader([path])
    reader.count(2**62)
    with open(path) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    before = _blocks_read()
    reader.read(np.arange(6000, 0, -100))  # Many, since a fast disk may answer a few with no wait.
    if _blocks_read() == before:
        pytest.skip("this folder lies in memory")
    assert reader.lookahead

    before = _blocks_read()
    reader.expect(np.arange(10_000, 14_000))
    assert (_blocks_read() - before) * 512 >= 4000 * 1000

    def system_reads():
        with open("/proc/thread-self/io") as counters:
            return int(dict(line.split(":") for line in counters)["syscr"])

    before = system_reads()
    _, failed = reader.read(np.random.default_rng(0).permutation(np.arange(10_000, 14_000, 2)))
    assert not failed
    assert system_reads() - before < 200
