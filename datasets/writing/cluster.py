"""Writes splits on a Dask cluster. Only counts and file names pass through the client.

The order is cut into one range for each worker thread. Each task runs the builder's generator,
encodes the examples in its range, and writes them sorted as one part. So no task needs another's
examples, and a lost one is simply run again. Once the parts' lengths are known, further tasks cut
them into shards.
"""

import contextlib
import itertools
import os
import pickle
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ...engine import files
from ...engine.errors import CancelledError
from ...engine.util.lazy import lazy_import
from ...pipeline.sources.tfrecord import RecordReader
from ...pipeline.tfrecord import index
from ..progress import counted, notify
from .encoding import Encoder
from .job import Job, WrittenSplit, write_shard
from .ordering import Place, Placed, shard_lengths

cloudpickle = lazy_import("cloudpickle")
concurrent = lazy_import("concurrent.futures")
distributed = lazy_import("distributed", extra="cluster")

_SECONDS_WITHOUT_WORKERS = 600
_SECONDS_BETWEEN_ROLL_CALLS = 30
_SECONDS_FOR_A_RESULT = 5
_SECONDS_BETWEEN_LOOKS = 0.01
_SAMPLED_KEYS = 100_000
_PART = ".part-"


class _Part(NamedTuple):
    path: str
    length: int
    num_bytes: int
    keys_seen: int  # A checksum over the whole split.


def write_on_cluster(job: Job, scheduler: Any) -> dict[str, WrittenSplit]:
    with _connected(scheduler) as client:
        splits = list(job.splits())
        return {split: _write_split(client, job, split) for split in splits}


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

    num_bytes = sum(part.num_bytes for part in parts)
    lengths = shard_lengths(sum(part.length for part in parts), num_bytes, job.config)
    spans = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    tasks = [(path, *span) for path, span in zip(job.shard_paths(split, len(lengths)), spans)]
    _run(client, f"Writing {split}", _cut_shard, pickle.dumps(parts), tasks)
    for name in files.listdir(job.folder):
        if name.startswith(_PART):
            files.remove(files.join(job.folder, name))
    return WrittenSplit(lengths, num_bytes)


def _run(
    client: Any, description: str, function: Callable[..., Any], shared: bytes, tasks: list[Any]
) -> list[Any]:
    """`function(shared, *task)` for each task. The first failure cancels the rest."""
    _check_connection(client)
    futures = client.map(_call, tasks, function=function, shared=shared, pure=False)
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
            client.cancel(futures)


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


def _write_part(job: Job, split: str, low: Place, high: Place) -> _Part:
    if not files.is_url(job.folder) and not files.isdir(job.folder):
        raise FileNotFoundError(
            f"A worker cannot see {job.folder}. The data directory must be in an object store, or "
            "on a disk that every machine mounts at the same path."
        )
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


def _cut_shard(parts: list[_Part], path: str, start: int, stop: int) -> None:
    reader = RecordReader([part.path for part in parts], [part.length for part in parts])
    attempt = _name_for_attempt(files.dirname(path))
    write_shard(attempt, reader.records(start, stop))
    for suffix in ("", index.SUFFIX):
        files.rename(attempt + suffix, path + suffix)


def _name_for_attempt(folder: str) -> str:
    """Dask may run a finished task again, or run it beside a worker that it took for dead."""
    return files.join(folder, _PART + os.urandom(8).hex())
