"""Measures work as it runs, to choose the size of chunks and the number of threads."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator

import numpy as np

from ...engine.core.columns import Borrowed
from ..core.chunk import Chunk

CHUNK_SECONDS = 0.032  # Long beside the Python that each chunk costs, short beside a training step.
CHUNK_BYTES = 4 << 20
CHUNK_ROWS = 4096
WORKING_BYTES = 32 << 20
"""What one step of computing a chunk may hold."""
_SLOW_ROW_SECONDS = 0.0005


class _Working(threading.local):
    most_bytes = 0
    seconds_elsewhere = 0.0
    """The CPU time that worker processes have spent for this thread, less what is `uncharged`."""
    uncharged_wall = 0.0


working = _Working()


def _cpu_seconds() -> float:
    return time.thread_time() + working.seconds_elsewhere


def _wall_seconds() -> float:
    return time.perf_counter() - working.uncharged_wall


@contextlib.contextmanager
def uncharged() -> Iterator[None]:
    """For work that a smaller chunk would not spare, such as loading the blocks of a shuffle."""
    wall, cpu = _wall_seconds(), _cpu_seconds()
    yield
    working.seconds_elsewhere -= _cpu_seconds() - cpu
    working.uncharged_wall += _wall_seconds() - wall


@functools.cache
def reuse_freed_pages() -> None:
    """Keeps glibc from handing each chunk's pages back, only to fault them in again for the next.

    It keeps free memory up to twice the largest block that it has seen freed, if that was under
    32 MiB. This block is never touched, so it costs nothing.
    """
    np.empty(31 << 20, np.uint8)


class Meter:
    """What the chunks of one stage cost."""

    def __init__(self, earlier: "Meter | None" = None) -> None:
        """Rows that were slow in an `earlier` epoch are shared among threads from the first on."""
        self.size, self.rows = 1, 0
        self.seconds = self.row_seconds = 0.0
        self.result_bytes = CHUNK_BYTES
        """How large a chunk should be at most."""
        self.peak_bytes: int | None = earlier.peak_bytes if earlier else None
        """The most that the last chunk held, while it was computed or afterwards."""
        if earlier and earlier.row_seconds > _SLOW_ROW_SECONDS:
            self.seconds, self.row_seconds = earlier.seconds, earlier.row_seconds

    def read(self, read: Callable[[np.ndarray], Chunk], rows: np.ndarray) -> Chunk:
        started, working.most_bytes = time.perf_counter(), 0
        wall, cpu = _wall_seconds(), _cpu_seconds()
        chunk = read(rows)
        wall, cpu = _wall_seconds() - wall, _cpu_seconds() - cpu
        self.seconds += time.perf_counter() - started
        self.rows += len(rows)
        result_bytes = chunk.estimate_bytes()
        self.peak_bytes = peak = max(result_bytes, working.most_bytes)
        # Time spent waiting for the GIL must not shrink chunks, which would add to the contention.
        cost = max(min(cpu, wall), wall / 8) / CHUNK_SECONDS
        self.row_seconds = cost * CHUNK_SECONDS / len(rows)
        written = result_bytes - sum(x.pieces.total for x in chunk.columns if type(x) is Borrowed)
        load = max(cost, written / self.result_bytes, 1.5 * peak / WORKING_BYTES, 1 / 8)
        fits = max(int(len(rows) / load), 1)
        self.size = fits if load > 1 else max(fits, self.size)
        return chunk


class Governor:
    """Chooses between all threads and one, for work that the GIL may make slower on many.

    It compares elements per busy second over short periods. Threads that use well over one core
    run side by side, and those that use well under one are waiting. Neither are put on trial.
    """

    _PERIOD_SECONDS = 0.03
    _CORES_OF_THE_GIL = 0.8, 1.5

    def __init__(self, threads: int) -> None:
        self.width = self._threads = threads
        self._rate_to_beat: float | None = None
        self._periods_to_trial, self._patience = 2, 4
        self._busy = self._cpu = 0.0
        self._since = time.perf_counter()
        self._elements = self._chunks = 0

    def tick(self, was_busy: bool) -> None:
        now = time.perf_counter()
        self._busy += (now - self._since) * was_busy
        self._since = now

    def worked(self, cpu_seconds: float) -> None:
        self._cpu += cpu_seconds

    def delivered(self, elements: int) -> None:
        self._elements += elements
        self._chunks += 1
        if self._busy > self._PERIOD_SECONDS and self._chunks > 2 * max(self.width, 2):
            self._end_period(self._elements / self._busy, self._cpu / self._busy)
            self._busy = self._cpu = 0.0
            self._elements = self._chunks = 0

    def _end_period(self, rate: float, cores_used: float) -> None:
        least, most = self._CORES_OF_THE_GIL
        if self._rate_to_beat is not None:
            if rate < 1.1 * self._rate_to_beat:
                self._switch()
                self._patience *= 2
            else:
                self._patience = 4
            self._rate_to_beat, self._periods_to_trial = None, self._patience
        elif self.width == 1 or least < cores_used < most:
            self._periods_to_trial -= 1
            if not self._periods_to_trial:
                self._rate_to_beat = rate
                self._switch()

    def _switch(self) -> None:
        self.width = self._threads if self.width == 1 else 1
