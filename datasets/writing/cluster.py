"""Writes splits on a Dask cluster. Only counts and file names pass through the client.

The order is cut into one range for each worker thread. Each task runs the builder's generator,
encodes the examples in its range, and writes them sorted as one part. So no task needs another's
examples, and a lost one is simply run again. Once the parts' lengths are known, further tasks cut
them into shards.

A numbered split is divided by its rows instead, so that each task reads only its own. If it is to
be shuffled, a task for each range of the order then collects its records from those parts.
"""

import contextlib
import itertools
import os
import pickle
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...engine import files
from ...engine.errors import CancelledError
from ...engine.util.lazy import lazy_import
from ...pipeline.example.by_columns import arrow_strings
from ...pipeline.sources.tfrecord import RecordReader
from ...pipeline.tfrecord import index
from ...pipeline.tfrecord.writer import ShardWriter
from ..progress import counted, notify
from .encoding import Encoder
from .job import Job, Target, WrittenSplit
from .numbered import Numbered, Spool, Tally
from .ordering import Place, Placed, hashed_numbers, shard_lengths
from .shards import write_shard

cloudpickle = lazy_import("cloudpickle")
concurrent = lazy_import("concurrent.futures")
distributed = lazy_import("distributed", extra="cluster")

_SECONDS_WITHOUT_WORKERS = 600
_SECONDS_BETWEEN_ROLL_CALLS = 30
_SECONDS_FOR_A_RESULT = 5
_SECONDS_BETWEEN_LOOKS = 0.01
_SAMPLED_KEYS = 100_000
_KEYS_AT_ONCE = 1 << 16
_BYTES_AT_ONCE = 1 << 23
_PART = ".part-"


class _Part(NamedTuple):
    path: str
    length: int
    num_bytes: int
    keys_seen: int = 0  # A checksum over the whole split.


def write_on_cluster(job: Job, scheduler: Any) -> dict[str, WrittenSplit]:
    with _connected(scheduler) as client:
        splits = list(job.splits())
        return {split: _write_split(client, job, split) for split in splits}


def write_numbered_on_cluster(
    splits: Mapping[str, Numbered], target: Target, scheduler: Any
) -> dict[str, WrittenSplit]:
    with _connected(scheduler) as client:
        return {
            split: _write_numbered(client, target, split, source)
            for split, source in splits.items()
        }


def _connected(scheduler: Any) -> contextlib.AbstractContextManager[Any]:
    if isinstance(scheduler, distributed.Client):
        return contextlib.nullcontext(scheduler)
    try:
        return distributed.Client(scheduler, set_as_default=False)
    except OSError as error:
        error.add_note("Give the address that `dask scheduler` prints when it starts.")
        raise


def _threads(client: Any) -> int:
    """How many threads the workers have, once there is a worker."""
    while True:
        _check_connection(client)
        if count := sum(client.nthreads().values()):
            return count
        notify("Waiting for the cluster to have a worker")
        client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)


def _check_connection(client: Any) -> None:
    if client.status != "running":
        raise ConnectionError(
            "The connection to the Dask scheduler was lost, and nothing was published. "
            "Start the cluster again, and then the build."
        )


def _write_split(client: Any, job: Job, split: str) -> WrittenSplit:
    shipped = cloudpickle.dumps(job)
    count = _threads(client)
    if job.shuffled:
        cuts = [(2**128 * part // count).to_bytes(16) for part in range(1, count)]
    else:
        [cuts] = _run(client, f"Sampling {split}", _quantiles, shipped, [(split, count)])
    ranges = itertools.pairwise([None, *cuts, None])
    tasks: list[Any] = [(split, low, high) for low, high in ranges]
    parts = _run(client, f"Encoding {split}", _write_part, shipped, tasks)
    if len({part.keys_seen for part in parts}) > 1:
        raise ValueError(
            f"The workers generated different keys for split {split!r}. On a cluster, a builder "
            "must yield the same examples every time, and all workers must see the same files."
        )
    return _cut_into_shards(client, job, split, parts)


def _write_numbered(client: Any, target: Target, split: str, source: Numbered) -> WrittenSplit:
    count = _threads(client)
    tasks: list[Any] = [(0, None)]
    if source.rows:
        cuts = sorted({source.rows * part // count for part in range(count)})
        tasks = list(itertools.pairwise([*cuts, None]))
    shipped = cloudpickle.dumps((target, source))
    results = _run(client, f"Encoding {split}", _write_rows, shipped, tasks)
    tally = Tally(split)
    for part, skipped in results:
        tally.add(part.length, skipped)
    tally.finish()
    parts = [part for part, _ in results]
    if target.shuffled:
        tasks = [(split, 2**64 * n // count, 2**64 * (n + 1) // count - 1) for n in range(count)]
        shipped = pickle.dumps((target, parts))
        parts = _run(client, f"Shuffling {split}", _collect_range, shipped, tasks)
    return _cut_into_shards(client, target, split, parts)


def _cut_into_shards(client: Any, target: Target, split: str, parts: list[_Part]) -> WrittenSplit:
    num_bytes = sum(part.num_bytes for part in parts)
    lengths = shard_lengths(sum(part.length for part in parts), num_bytes, target.config)
    spans = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    tasks = [(path, *span) for path, span in zip(target.shard_paths(split, len(lengths)), spans)]
    _run(client, f"Writing {split}", _cut_shard, pickle.dumps(parts), tasks)
    for name in files.listdir(target.folder):
        if name.startswith(_PART):
            files.remove(files.join(target.folder, name))
    return WrittenSplit(lengths, num_bytes)


def _run(
    client: Any, description: str, function: Callable[..., Any], shared: bytes, tasks: list[Any]
) -> list[Any]:
    """`function(shared, *task)` for each task. The first failure cancels the rest."""
    _check_connection(client)
    # Dask would keep a large argument under its keyword, where the next step's would meet it.
    stored = client.submit(bytes, shared, pure=False)
    futures = client.map(_call, tasks, function=function, shared=stored, pure=False)
    try:
        finished = counted(_results(client, futures), description, total=len(tasks), unit="tasks")
        results = dict(finished)
        return [results[future.key] for future in futures]
    except concurrent.CancelledError as error:
        _check_connection(client)
        raise CancelledError(
            f"The cluster cancelled a task of the build, and nothing was published: {error}"
        ) from None
    finally:
        if client.status == "running":
            client.cancel([*futures, stored])


def _results(client: Any, futures: list[Any]) -> Iterator[tuple[str, Any]]:
    """Keys and results as they come. Dask's own waits can outlast the scheduler, so this polls."""
    finished = distributed.as_completed(futures, loop=client.loop)
    roll_call = time.monotonic()
    while not finished.is_empty():
        _check_connection(client)
        if finished.has_ready():
            future = next(finished)
            if future.status == "error":
                future.result()  # Raises the task's error, which may be a TimeoutError too.
            try:
                result = future.result(timeout=_SECONDS_FOR_A_RESULT)
            except TimeoutError:  # Its worker has died, and another is running it again.
                finished.add(future)
            else:
                future.release()  # Else its worker's death would have it computed again.
                yield future.key, result
        elif time.monotonic() - roll_call > _SECONDS_BETWEEN_ROLL_CALLS:
            _threads(client)
            roll_call = time.monotonic()
        else:
            time.sleep(_SECONDS_BETWEEN_LOOKS)


def _call(task: Any, function: Callable[..., Any], shared: bytes) -> Any:
    return function(pickle.loads(shared), *task)


def _quantiles(job: Job, split: str, count: int) -> list[Place]:
    sample: list[Place] = []
    stride = 1
    for number, (place, _, _) in enumerate(job.splits()[split]):
        if number % stride == 0:
            sample.append(place)
        if len(sample) > _SAMPLED_KEYS:
            sample, stride = sample[::2], stride * 2
    sample.sort()
    return [sample[len(sample) * part // count] for part in range(1, count) if sample]


def _check_visible(folder: str) -> None:
    if not files.is_url(folder) and not files.isdir(folder):
        raise FileNotFoundError(
            f"A worker cannot see {folder}. The data directory must be in an object store, or "
            "on a disk that every machine mounts at the same path."
        )


def _write_part(job: Job, split: str, low: Place, high: Place) -> _Part:
    _check_visible(job.folder)
    keys_seen = 0

    def examples_in_range() -> Iterator[Placed]:
        nonlocal keys_seen
        for place, key, example in job.splits()[split]:
            keys_seen += zlib.crc32(repr(place).encode()) + 1
            if (low is None or low <= place) and (high is None or place < high):
                yield place, key, example

    path = _name_for_attempt(job.folder)
    with job.sorter(split) as sorter, Encoder(job.serialize, workers=0) as encoder:
        sorter.extend(encoder.encode(split, examples_in_range()))
        writer = write_shard(path, sorter.payloads())
    return _Part(path, writer.num_records, writer.num_bytes, keys_seen)


def _write_rows(
    shared: tuple[Target, Numbered], start: int, stop: int | None
) -> tuple[_Part, list[str]]:
    target, source = shared
    _check_visible(target.folder)
    skipped = []
    with ShardWriter(_name_for_attempt(target.folder)) as writer:
        for batch in source.batches(start, stop):
            writer.write_all(batch.records.to_pylist())
            skipped += batch.skipped
    return _Part(writer.path, writer.num_records, writer.num_bytes), skipped


def _collect_range(shared: tuple[Target, list[_Part]], split: str, least: int, most: int) -> _Part:
    """Sorts the records whose hashes have their high halves in this range."""
    target, parts = shared
    reader = RecordReader([part.path for part in parts], [part.length for part in parts])
    keys = range(sum(part.length for part in parts))
    longest = max(part.num_bytes // (part.length or 1) for part in parts)
    step = min(_KEYS_AT_ONCE, 1 + _BYTES_AT_ONCE // (longest + 1))
    with contextlib.closing(Spool(target.scratch_folder, shuffled=True)) as spool:
        for start in keys[::step]:
            hashes = hashed_numbers(split, keys[start : start + step])
            own = np.flatnonzero((least <= hashes[:, 0]) & (hashes[:, 0] <= most))
            if len(own):
                records, errors = reader.read(start + own)
                for error in errors.values():
                    raise error
                spool.add(arrow_strings(records), hashes[own])
        with ShardWriter(_name_for_attempt(target.folder)) as writer:
            for some in spool.records():
                writer.write_all(some)
    return _Part(writer.path, writer.num_records, writer.num_bytes)


def _cut_shard(parts: list[_Part], path: str, start: int, stop: int) -> None:
    reader = RecordReader([part.path for part in parts], [part.length for part in parts])
    attempt = _name_for_attempt(files.dirname(path))
    write_shard(attempt, reader.records(start, stop))
    for suffix in ("", index.SUFFIX):
        files.rename(attempt + suffix, path + suffix)


def _name_for_attempt(folder: str) -> str:
    """Dask may run a finished task again, or run it beside a worker that it took for dead."""
    return files.join(folder, _PART + os.urandom(8).hex())
