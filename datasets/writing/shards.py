"""Records that are already in their order, into shards."""

import contextlib
import itertools
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from ...engine.util.lazy import lazy_import
from ...pipeline.core.cores import usable_cores
from ...pipeline.tfrecord.layout import FRAMING
from ...pipeline.tfrecord.writer import ShardWriter

futures = lazy_import("concurrent.futures")

Part = list[bytes]

_PART_BYTES = 1 << 20
_PARTS_AHEAD = 4  # For each thread.


def in_parts(records: Iterable[bytes]) -> Iterator[Part]:
    part, size = [], 0
    for record in records:
        part.append(record)
        if (size := size + len(record) + FRAMING) >= _PART_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


def write_shard(path: str, records: Iterable[bytes]) -> ShardWriter:
    with ShardWriter(path) as writer:
        for part in in_parts(records):
            writer.write_all(part)
    return writer


def write_shards(paths: list[str], lengths: list[int], parts: Iterator[Part]) -> None:
    """Threads take the shards in turn, so that several are framed, written and synced at once."""
    pending: set[Any] = set()
    with contextlib.ExitStack() as shards, contextlib.ExitStack() as running:
        threads = [
            running.enter_context(futures.ThreadPoolExecutor(1, "feedline-writer"))
            for _ in paths[: usable_cores() + 1]
        ]
        for path, own, thread in zip(paths, _dealt(parts, lengths), itertools.cycle(threads)):
            shard = shards.enter_context(contextlib.closing(_writing(path)))
            for part in itertools.chain([None], own, [None]):
                pending.add(thread.submit(shard.send, part))
                _wait(pending, _PARTS_AHEAD * len(threads))
        _wait(pending, 0)


def _dealt(parts: Iterator[Part], lengths: list[int]) -> Iterator[Iterator[Part]]:
    """The parts of each shard in turn."""
    rest: Part = []

    def taken(count: int) -> Iterator[Part]:
        nonlocal rest
        while count:
            rest = rest or next(parts)
            part, rest = rest[:count], rest[count:]
            count -= len(part)
            yield part

    return map(taken, lengths)


def _writing(path: str) -> Generator[None, Part | None, None]:
    """Is sent None to open the shard, its parts, and None to finish it."""
    with ShardWriter(path) as writer:
        while (part := (yield)) is not None:
            writer.write_all(part)
    yield


def _wait(pending: set[Any], most: int) -> None:
    while len(pending) > most:
        for done in futures.wait(pending, return_when=futures.FIRST_COMPLETED).done:
            pending.remove(done)
            # After an error, the later steps of its shard only say that it has stopped.
            if not isinstance(done.exception(), StopIteration):
                done.result()
