"""Turns lazy chunks into chunks, on the threads that pay."""

import collections
import functools
import operator
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from ...engine.util.lazy import lazy_import
from ..core.chunk import Chunk
from ..core.lazy import LazyChunk
from ..core.node import Node
from ..core.policy import Policy
from ..core.processes import Job, Processes
from ..core.run import Run
from .assembly import Assembly, Recycler
from .measuring import CHUNK_ROWS, Meter, reuse_freed_pages, uncharged, working
from .pool import THREAD_BYTES, Cancelled, Pool, Task, TaskQueue
from .read_ahead import reading_ahead

crew = lazy_import("feedline.pipeline.executor.crew")

T = TypeVar("T")

_WORTH_A_THREAD_SECONDS = 0.004
_WINDOWS_AHEAD = 0.25
_ONE = np.zeros(1)
_latest_meters = weakref.WeakKeyDictionary[Node, dict[Hashable, Meter]]()
"""By a pipeline's first source, for its next epoch."""


class Executor:
    """What the stages of one iterator share. With no threads, all work runs on the caller's."""

    reading_ahead = staticmethod(reading_ahead)

    def __init__(self, threads: int, *, governed: bool = True) -> None:
        self.pool = Pool(threads)
        self.errors_ignored = 0
        self.windows_read = 0.0
        """The rows that were read for shuffles past their budgets, in windows of blocks."""
        self.kept = weakref.WeakKeyDictionary[Node, Any]()
        """What nodes keep until the run ends."""
        self._governed = governed
        self._meters: dict[Hashable, Meter] = {}
        self._recycler = Recycler()
        self._limits: dict[Node, threading.Semaphore] = {}

    def call(self, node: Node, function: Callable[..., T], *arguments: Any) -> T:
        """All work of a node passes through this and `watch`, where a profile can time it."""
        return function(*arguments)

    def watch(self, node: Node, stream: Iterator[LazyChunk]) -> Iterator[LazyChunk]:
        return stream

    def chunks(self, node: Node, stream: Iterable[LazyChunk], run: Run) -> Iterator[Chunk]:
        meter, policy = self._meter(node, "stream"), run.policy(node)
        tasks = self._stream_tasks(stream, meter, policy)
        return self._results(tasks, meter, policy.prefetch, run.inline or policy.on_demand)

    def gather(self, node: Node, lazy: LazyChunk, rows: np.ndarray, run: Run) -> Iterator[Chunk]:
        """Computes rows that are all needed at once, with the help of idle threads."""
        meter = self._meter(node, "gather")
        if len(rows) <= self._part_size(meter, len(rows)):
            return iter([meter.read(lazy.read, rows)])
        return self._parts(lazy, rows, meter, run)

    def gather_alike(self, node: Node, lazy: LazyChunk, rows: np.ndarray, run: Run) -> Chunk:
        """`gather`, as one chunk, for rows that should all have one shape."""
        meter = self._meter(node, "gather")
        if len(rows) <= self._part_size(meter, len(rows)):
            return meter.read(lazy.read, rows)
        assembly = Assembly(len(rows), self._recycler)

        def read(own: np.ndarray) -> Chunk:
            part = assembly.place(int(own[0]), len(own), lambda: lazy.read(rows[own]))
            if assembly.is_in_use:  # Then a part is gone as soon as it is made, and may be larger.
                meter.result_bytes = THREAD_BYTES
            return part

        parts = self._parts(lazy._replace(read=read), np.arange(len(rows)), meter, run)
        return assembly.joined(list(parts))

    def each(self, node: Node, jobs: Iterable[Callable[[], object]], run: Run) -> None:
        """Runs `jobs`, with the help of idle threads. They serve later chunks too."""

        def read(job: Callable[[], object], _: np.ndarray) -> Chunk:
            self.check_open()
            job()
            return Chunk([], 0)

        meter = self._meter(node, "each")
        tasks = (functools.partial(meter.read, functools.partial(read, x), _ONE) for x in jobs)
        with uncharged():
            alone = run.inline or operator.length_hint(jobs, 2) < 2
            collections.deque(self._results(tasks, meter, None, alone), maxlen=0)

    def in_processes(self, processes: Processes, job: Job, run: Run) -> Chunk | None:
        return crew.in_processes(processes, job, run)

    def delivered(self, chunk: Chunk) -> None:
        if self._governed:
            with self.pool.lock:
                self.pool.governor.delivered(chunk.size)

    def hold(self, size: int) -> None:
        """Tells of bytes that the chunk which this thread is computing holds for now."""
        working.most_bytes = max(working.most_bytes, size)

    def limit(self, node: Node, calls: int) -> threading.Semaphore:
        return self._limits.get(node) or self._limits.setdefault(node, threading.Semaphore(calls))

    def close(self, *, wait: bool = True) -> None:
        self.pool.close(wait=wait)
        self.kept.clear()
        self._recycler = Recycler()

    def check_open(self) -> None:
        if self.pool.closed:
            raise Cancelled

    def _meter(self, node: Node, use: str) -> Meter:
        """One for all the nodes that a line makes again and again, as inside `flat_map`."""
        key = node.name, node.origin, len(node.upstream), use
        if (meter := self._meters.get(key)) is None:
            latest = _latest_meters.setdefault(node.nodes[0], {}) if self.pool.size else {}
            latest[key] = meter = self._meters.setdefault(key, Meter(latest.get(key)))
        return meter

    def _stream_tasks(
        self, stream: Iterable[LazyChunk], meter: Meter, policy: Policy
    ) -> Iterator[Task]:
        for lazy in stream:
            done = 0
            while done < lazy.size:
                self.check_open()
                size = 1 if lazy.in_order and policy.on_demand else min(meter.size, CHUNK_ROWS)
                rows = np.arange(done, done := min(done + size, lazy.size))
                task = functools.partial(meter.read, lazy.read, rows)
                # Tasks are drawn one at a time, so work that is done here is done in order.
                yield _finished(task()) if lazy.in_order else task

    def _parts(self, lazy: LazyChunk, rows: np.ndarray, meter: Meter, run: Run) -> Iterator[Chunk]:
        alone = run.inline or lazy.in_order or self.pool.governor.width < 2
        return self._results(self._gather_tasks(lazy, rows, meter), meter, None, alone)

    def _gather_tasks(self, lazy: LazyChunk, rows: np.ndarray, meter: Meter) -> Iterator[Task]:
        while len(rows):
            self.check_open()
            size = self._part_size(meter, len(rows))
            own, rows = rows[:size], rows[size:]
            yield functools.partial(meter.read, lazy.read, own)

    def _part_size(self, meter: Meter, rows: int) -> int:
        """Smaller parts cost more, which pays only at the start and the end of an epoch."""
        if rows * meter.row_seconds < 2 * _WORTH_A_THREAD_SECONDS:
            return meter.size
        least = int(_WORTH_A_THREAD_SECONDS / meter.row_seconds) + 1
        return min(meter.size, max(-(-rows // self.pool.threads_at_hand()), least))

    def _results(
        self, tasks: Iterator[Task], meter: Meter, prefetch: int | None, alone: bool
    ) -> Iterator[Chunk]:
        """Runs tasks here until they prove worth a thread. No `prefetch` means a task's parts."""
        threads = 0 if alone else self.pool.size
        while not (threads and (prefetch or meter.seconds > _WORTH_A_THREAD_SECONDS)):
            if (task := next(tasks, None)) is None:
                return
            yield task()
        reuse_freed_pages()

        def depth() -> int:
            # The spare ones keep threads busy while the oldest task is late.
            wanted = max(threads + 1 + threads // 4, (prefetch or 0) // meter.size)
            if prefetch is None or not self.windows_read:
                return wanted
            # Chunks of different windows would drive each other's blocks out of the cache.
            rows_ahead = _WINDOWS_AHEAD * meter.rows / self.windows_read
            return min(wanted, max(int(rows_ahead / meter.size), 2))

        yield from TaskQueue(self.pool, tasks, meter, depth, prefetch is None).results()


def inline_run(node: Node, epoch: int = 0, *, probing: bool = False) -> Run:
    """A run on the caller's thread, which needs no closing."""
    seeds = {seed: seed.value for seed in node.seeds}
    return Run(epoch, seeds, Executor(0), {}, [], inline=True, probing=probing)


def _finished(chunk: Chunk) -> Task:
    return lambda: chunk
