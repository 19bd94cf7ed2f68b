"""The threads of one iterator, and queues: tasks that run ahead and come back in order.

A thread of the pool that waits on a queue runs that queue's tasks itself. So queues nest to any
depth, on any number of threads, without deadlock.

Ctrl-C may strike the consumer between any two steps. It would leave `threading`'s conditions and
events broken, so the consumer waits only on locks and queues that are written in C.
"""

import atexit
import collections
import contextlib
import contextvars
import dataclasses
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

from ..core.chunk import Chunk
from .measuring import Governor, Meter

Task: TypeAlias = Callable[[], Chunk]

BASE_BYTES = 64 << 20
THREAD_BYTES = 16 << 20

_GRACE_SECONDS = 0.5
_EXIT_SECONDS, _WATCH_SECONDS = 10, 0.25
_NAP_SECONDS = 0.05  # A signal that comes just before a wait is noticed only after it.


class Cancelled(BaseException):
    """Unwinds work for a closed iterator. No `except Exception` takes it for an element's error."""


class _ThreadState(threading.local):
    pool: "Pool | None" = None
    waited = 0.0


this_thread = _ThreadState()
_serving: "dict[threading.Thread, tuple[Pool, int]]" = {}
"""Each thread's pool, and the clock of its CPU time."""


class Pool:
    """Daemon threads, started as work comes, and the one budget of bytes for that work."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.governor = Governor(size)
        self.free_bytes = self._budget = BASE_BYTES + THREAD_BYTES * size
        self.closed = False
        self.queues: list[TaskQueue] = []
        self.lock = threading.RLock()  # The garbage collector may close a pool under its own lock.
        self._process = os.getpid()
        self._threads: list[threading.Thread] = []
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._idle = self._working = 0

    def wake(self) -> None:
        """Has one more thread look for work. The caller holds the lock."""
        if self._idle:
            self._idle -= 1
            self._wakeups.put(None)
        elif len(self._threads) < self.size and not self.closed:
            thread = threading.Thread(target=self._serve, name="feedline", daemon=True)
            try:
                thread.start()
            except RuntimeError as error:  # Ctrl-C breaks the event on which `start` waits.
                raise error.__context__ or error from None
            self._threads.append(thread)

    def threads_at_hand(self) -> int:
        """This one, and the idle ones if the consumer is waiting."""
        outermost = self.queues[:1]
        if outermost and not outermost[0].awaited:
            return 1
        return max(self.governor.width - self._working + (this_thread.pool is self), 1)

    def close(self, *, wait: bool = True) -> None:
        """Ends the threads. One that is stuck in the user's code ends when that returns."""
        if self.closed or self.is_inherited:
            return
        with self.lock:
            self.closed = True
            abandoned, self.queues = self.queues, []
            for _ in range(self._idle):
                self._wakeups.put(None)
            collections.deque(map(TaskQueue.notify, abandoned), maxlen=0)
        del abandoned  # Outside the lock, since this runs the `finally` of users' generators.
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in self._threads if wait and this_thread.pool is not self else ():
            thread.join(max(deadline - time.monotonic(), 0))

    @property
    def is_inherited(self) -> bool:
        """A forked child has none of the threads, and one of them may have held the lock."""
        return self._process != os.getpid()

    def _serve(self) -> None:
        this_thread.pool = self
        _serving[threading.current_thread()] = self, _own_cpu_clock()
        while claimed := self._claim():
            started = time.thread_time()
            claimed.work()
            del claimed
            with self.lock:
                self.governor.tick(was_busy=True)
                self.governor.worked(time.thread_time() - started)
                self._working -= 1
        del _serving[threading.current_thread()]

    def _by_turn(self) -> "list[TaskQueue]":
        """Sharing a batch makes its thread wait, so each takes its own while the budget allows.

        Otherwise the oldest batch is helped first, since all others are delivered after it.
        """
        queues = self.queues[:]
        peak = (queues[0].meter.peak_bytes or 0) if queues else 0
        return queues if peak * self.size <= self._budget else queues[1:] + queues[:1]

    def _claim(self) -> "TaskQueue | None":
        while True:
            with self.lock:
                if self.closed:
                    return None
                may_work = self._working < self.governor.width
                if may_work and (claimed := next(filter(TaskQueue.claim, self._by_turn()), None)):
                    self.governor.tick(was_busy=self._working > 0)
                    self._working += 1
                    return claimed
                self._idle += 1
            self._wakeups.get()


def _own_cpu_clock() -> int:
    if sys.platform == "darwin":  # There, no thread can read another's.
        return time.CLOCK_PROCESS_CPUTIME_ID
    return time.pthread_getcpuclockid(threading.get_ident())


@atexit.register
def _finish_computing() -> None:
    """A daemon that returns from C++, as from PyTorch, aborts a process that is exiting.

    So the exit waits for threads that compute. It waits for no blocked one, nor after Ctrl-C.
    """
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        return
    deadline, serving = time.monotonic() + _EXIT_SECONDS, _serving.copy()
    for pool, _ in serving.values():
        pool.close(wait=False)
    for thread, (_, clock) in serving.items():
        with contextlib.suppress(OSError):  # The clock ends with its thread.
            while thread.is_alive() and time.monotonic() < deadline:
                before = time.clock_gettime(clock)
                thread.join(_WATCH_SECONDS)
                if time.clock_gettime(clock) - before < _WATCH_SECONDS / 50:
                    break


@dataclasses.dataclass(slots=True)
class _Slot:
    reserved_bytes: int
    outcome: Chunk | BaseException | None = None


class TaskQueue:
    """Draws tasks one thread at a time, and keeps at most `depth()` under way or waiting.

    Past two, they must also fit the pool's budget. The small `parts` of a task need not: its
    result is counted already, and each thread has room to work.
    """

    def __init__(
        self, pool: Pool, tasks: Iterator[Task], meter: Meter, depth: Callable[[], int], parts: bool
    ) -> None:
        self._pool, self._tasks, self.meter, self._depth = pool, tasks, meter, depth
        self._free_up_to = THREAD_BYTES if parts else 0
        self._context = contextvars.copy_context()
        self._slots: collections.deque[_Slot] = collections.deque()
        self._progress: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._drawing = self._ended = self.awaited = False

    def results(self) -> Iterator[Chunk]:
        pool = self._pool
        try:
            with pool.lock:
                if not pool.closed:
                    pool.queues.append(self)
                    pool.wake()
            while (outcome := self._next_outcome()) is not None:
                if isinstance(outcome, BaseException):
                    raise outcome
                yield outcome
        finally:
            with contextlib.nullcontext() if pool.is_inherited else pool.lock:
                if self in pool.queues:
                    pool.queues.remove(self)
                for slot in self._slots:
                    self._reserve(slot, 0)

    def claim(self) -> bool:
        """Reserves the next task for a call of `work`. The caller holds the pool's lock."""
        ahead, peak = len(self._slots), self.meter.peak_bytes
        if self._drawing or self._ended or ahead >= (1 if peak is None else self._depth()):
            return False
        needed = peak if peak and peak > self._free_up_to else 0
        if ahead > 1 and needed > max(self._pool.free_bytes, 0):
            return False
        self._slots.append(_Slot(0))
        self._reserve(self._slots[-1], needed)
        self._drawing = True
        return True

    def notify(self) -> None:
        if self.awaited:
            self.awaited = False
            self._progress.put(None)

    def work(self) -> None:
        self._context.copy().run(self._work, self._slots[-1])

    def _work(self, slot: _Slot) -> None:
        pool, task = self._pool, None
        outcome: Chunk | BaseException | None = None
        try:
            task = next(self._tasks, None)
            if task:
                with pool.lock:
                    self._drawing = False
                    pool.wake()
                    if len(pool.queues) > 1:  # Its consumer may be a thread that can help.
                        self.notify()
                outcome = task()
        except Cancelled:
            outcome = Cancelled()  # With its traceback, a cycle would keep all that the task held.
        except BaseException as error:
            outcome = error
        is_counted = slot.reserved_bytes and isinstance(outcome, Chunk)
        size = outcome.estimate_bytes() if is_counted else 0  # type: ignore[union-attr]
        with pool.lock:
            self._reserve(slot, size if slot.reserved_bytes else 0)
            slot.outcome, self._ended = outcome, self._ended or task is None
            if outcome is None:
                self._slots.pop()
            self.notify()

    def _reserve(self, slot: _Slot, size: int) -> None:
        self._pool.free_bytes += slot.reserved_bytes - size
        slot.reserved_bytes = size

    def _next_outcome(self) -> Chunk | BaseException | None:
        pool, slots = self._pool, self._slots
        while True:
            with pool.lock:
                if pool.closed:
                    raise Cancelled
                if slots and slots[0].outcome is not None:
                    self._reserve(slots[0], 0)
                    pool.wake()
                    return slots.popleft().outcome
                if self._ended and not slots:
                    return None
                self.awaited = waits = this_thread.pool is not pool or not self.claim()
            if not waits:
                self.work()
                continue
            started = time.perf_counter()
            with contextlib.suppress(queue.Empty):
                self._progress.get(timeout=_NAP_SECONDS)
            this_thread.waited += time.perf_counter() - started
