"""Turns streams of pieces into chunks, on the threads that pay."""

import collections
import functools
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .chunk import Chunk, Row, join_chunks
from .lanes import Cancelled, Lane, Pool, Task
from .marks import SPACING
from .pacing import Meter
from .pieces import Piece

_WORTH_A_THREAD_SECONDS = 0.004


class Pace(NamedTuple):
    """How far a stage may be computed before its elements are asked for."""

    on_demand: bool = False
    """Not at all: the user's Python would notice."""
    prefetch: int = 0
    """The user asked for this many elements ahead."""


class Executor:
    """What the stages of one iterator share. With no threads, all work runs on the caller's."""

    def __init__(self, threads: int) -> None:
        self.pool = Pool(threads)
        self.shared: dict[Hashable, Any] = {}
        self.errors_ignored = 0
        self._meters: dict[Hashable, Meter] = collections.defaultdict(Meter)

    def chunks(
        self, pieces: Iterable[Piece], start: int, stage: Hashable, pace: Pace, *, inline: bool
    ) -> Iterator[Chunk]:
        """Computes a stream whose first element has the position `start`."""
        meter = self._meters[stage]
        tasks = self._stream_tasks(pieces, start, meter, pace)
        return self._in_order(tasks, meter, Pace(on_demand=True) if inline else pace)

    def gather(self, piece: Piece, rows: np.ndarray, stage: Hashable, *, inline: bool) -> Chunk:
        """Computes rows that are all needed at once, with the help of idle threads."""
        meter = self._meters[stage]
        if len(rows) < 2 * meter.size:
            return meter.read(piece.read, rows)
        alone = inline or piece.serial or self.pool.governor.width < 2
        tasks = self._gather_tasks(piece.read, rows, meter)
        return join_chunks(list(self._in_order(tasks, meter, Pace(on_demand=alone))))

    def deliver(self, chunk: Chunk) -> Iterator[Row | Exception]:
        """The rows of a chunk that has reached the consumer."""
        with self.pool.lock:
            self.pool.governor.delivered(chunk.size)
        return chunk.rows()

    def check_open(self) -> None:
        if self.pool.closed:
            raise Cancelled

    def _stream_tasks(
        self, pieces: Iterable[Piece], position: int, meter: Meter, pace: Pace
    ) -> Iterator[Task]:
        for piece in pieces:
            done = 0
            while done < piece.size:
                self.check_open()
                size = 1 if piece.serial and pace.on_demand else meter.size
                size = min(size, piece.size - done, SPACING - position % SPACING)
                task = functools.partial(meter.read, piece.read, np.arange(done, done + size))
                done, position = done + size, position + size
                # Tasks are drawn one at a time, so work that is done here is done in order.
                yield _finished(task()) if piece.serial else task

    def _gather_tasks(
        self, read: Callable[[np.ndarray], Chunk], rows: np.ndarray, meter: Meter
    ) -> Iterator[Task]:
        while len(rows):
            self.check_open()
            own, rows = rows[: (size := meter.size)], rows[size:]
            yield functools.partial(meter.read, read, own)

    def _in_order(self, tasks: Iterator[Task], meter: Meter, pace: Pace) -> Iterator[Chunk]:
        """Runs tasks here until they prove worth a thread, and from then on in a lane."""
        may_share = self.pool.size and not pace.on_demand
        while not (may_share and (pace.prefetch or meter.seconds > _WORTH_A_THREAD_SECONDS)):
            if (task := next(tasks, None)) is None:
                return
            yield task()
        wanted = self.pool.size + 1
        _reuse_freed_pages()

        def depth() -> int:
            return meter.depth(max(wanted, pace.prefetch // meter.size))

        yield from Lane(self.pool, tasks, depth).results()


@functools.cache
def _reuse_freed_pages() -> None:
    """Keeps glibc from handing each chunk's pages back, only to fault them in again for the next.

    It keeps free memory up to twice the largest block that it has seen freed, if that was under
    32 MiB. This block is never touched, so it costs nothing.
    """
    np.empty(31 << 20, np.uint8)


def _finished(chunk: Chunk) -> Task:
    return lambda: chunk
