"""The worker processes of one stage: `processes=`.

Threads schedule chunks as ever. The thread that has one sends it to a worker, and waits.
"""

import contextlib
import functools
import itertools
import os
import pickle
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ...engine.core.columns import Column
from ...engine.errors import annotate
from ...engine.files import reads
from ..core.chunk import Chunk, join_chunks
from ..core.cores import local_ranks, usable_cores
from ..core.pickling import pickled
from ..core.processes import Job, Prepare, Processes
from ..core.run import Run
from .channel import Stacked
from .measuring import working
from .pool import Cancelled
from .remote_errors import Travelling
from .worker import Worker, WorkerDiedError, may_have_workers

_NAP_SECONDS = 0.05
_GRACE_SECONDS = 5.0  # For the chunk of a closed iterator. A worker that ends it serves the next.

_crews = weakref.WeakKeyDictionary[Processes, dict[int, "_Crew"]]()
"""By the process that owns them, since a forked child must start its own."""


def in_processes(processes: Processes, job: Job, run: Run) -> Chunk | None:
    """The first rows of `job`: all, unless a worker stopped short.

    None if the stage must call its own copy, which it does from one thread at a time.
    """
    if run.probing or not may_have_workers():
        return None
    crews, owner = _crews.setdefault(processes, {}), os.getpid()
    return (crews.get(owner) or crews.setdefault(owner, _Crew(processes))).compute(job, run)


class _Seat:
    """The place of a worker, in which a new one follows one that has ended."""

    def __init__(self) -> None:
        self.worker: Worker | None = None
        self.lock = threading.Lock()
        self.requests = 0

    def filled(self) -> Worker:
        if not (self.worker and self.worker.close.alive):
            self.worker = Worker()
        return self.worker


class _Crew:
    """Its workers start on first use, and end when the stage is dropped."""

    def __init__(self, processes: Processes) -> None:
        self._subject = processes.pickled
        self._count = processes.count if processes.count > 0 else usable_cores(local_ranks())
        self._seats = [_Seat() for _ in range(self._count)]
        self._lock = threading.Lock()
        # Two for each worker, so that its next request is there when it has answered one.
        self._turns = threading.Semaphore(2 * self._count)

    def compute(self, job: Job, run: Run) -> Chunk:
        """The first rows of `job`: all, unless a worker stopped short."""
        parts = min(self._count, job.size)
        if parts == 1 or run.inline or not run.policy(job.node).in_order:
            return self._between(job, 0, job.size, run)
        # Its input comes one chunk at a time, so that chunk must occupy all workers.
        edges = [job.size * part // parts for part in range(parts + 1)]
        chunks: dict[int, Chunk] = {}

        def compute_part(start: int, stop: int) -> None:
            chunks[start] = self._between(job, start, stop, run)

        calls = [functools.partial(compute_part, *pair) for pair in itertools.pairwise(edges)]
        run.executor.each(job.node, calls, run)
        results, done = [], 0
        while done in chunks:
            results.append(chunks[done])
            done += chunks[done].size
        return join_chunks(results)

    def _between(self, job: Job, start: int, stop: int, run: Run) -> Chunk:
        """A worker that dies is replaced once. Row by row, a second death finds its element."""
        try:
            with self._least_busy(run) as seat:
                return self._call(seat, job, start, stop, run)
        except WorkerDiedError as error:
            if not threading.main_thread().is_alive():  # The program's exit has ended it.
                raise Cancelled from None
            warnings.warn(f"{error} Its work for {job.node} is done again.", stacklevel=2)
        chunks, alone = [], _Seat()
        for row in range(start, stop):
            try:
                chunks.append(self._call(alone, job, row, row + 1, run))
            except WorkerDiedError as error:
                error.add_note("It is the second. Look for a crash or a lack of memory.")
                raise job.blamed(error, row) from None
        return join_chunks(chunks)

    def _call(self, seat: _Seat, job: Job, start: int, stop: int, run: Run) -> Chunk:
        request, waiting = job.request(start, stop), _patience(run)
        try:
            with seat.lock:
                if not (worker := seat.filled()).is_ready:
                    worker.install(pickled(_Server(self._subject, job.prepare)), waiting)
            chunk, seconds, uses = worker.call((request, reads.is_noted()), waiting)
        except Exception as error:
            if not isinstance(error, WorkerDiedError):
                annotate(error, f"in {job.node}, on the way to or from its processes")
            raise
        working.seconds_elsewhere += seconds
        reads.announce(uses)
        return chunk

    @contextlib.contextmanager
    def _least_busy(self, run: Run) -> Iterator[_Seat]:
        while not self._turns.acquire(timeout=_NAP_SECONDS):
            run.executor.check_open()
        with self._lock:
            seat = min(self._seats, key=lambda each: each.requests)
            seat.requests += 1
        try:
            for each in self._seats:  # They import side by side, before there is work for all.
                if each.worker is None:
                    with each.lock:
                        each.filled()
            yield seat
        finally:
            with self._lock:
                seat.requests -= 1
            self._turns.release()


def _patience(run: Run) -> Callable[[], None]:
    last_open = time.monotonic()

    def waiting() -> None:
        nonlocal last_open
        if not run.executor.pool.closed:
            last_open = time.monotonic()
        elif time.monotonic() > last_open + _GRACE_SECONDS:
            raise Cancelled

    return waiting


def _for_sending(chunk: Chunk) -> Chunk:
    """Is unpickled as an equal chunk. Rows arrive stacked, so that a batch needs no copy."""
    errors: dict[int, Any] = {row: Travelling(error) for row, error in chunk.errors.items()}
    return Chunk(list(map(_stacked, chunk.columns)), chunk.size, errors)


def _stacked(column: Column) -> Any:
    if not isinstance(column, list) or len({(x.shape, x.dtype) for x in column}) != 1:
        return column
    return column if column[0].dtype.hasobject else Stacked(column)


class _Server(NamedTuple):
    """Is unpickled as the function of a worker."""

    subject: bytes
    prepare: Prepare

    def __reduce__(self) -> tuple[Any, ...]:
        return _server, tuple(self)


def _server(subject: bytes, prepare: Prepare) -> Callable[[Any], Any]:
    return functools.partial(_answer, prepare(pickle.loads(subject)))


def _answer(
    compute: Callable[[Any], Chunk], message: tuple[Any, bool]
) -> tuple[Chunk, float, set[reads.Use]]:
    """The chunk, what it cost, and the files behind it if a file cache wants to know them."""
    (request, is_noted), started = message, time.thread_time()
    uses: set[reads.Use] = set()
    with reads.noting(uses.add) if is_noted else contextlib.nullcontext():
        chunk = compute(request)
    return _for_sending(chunk), time.thread_time() - started, uses
