"""The threads of one iterator, and lanes: tasks that run ahead and come back in order.

A thread of the pool that waits on a lane runs that lane's tasks itself. So lanes nest to any depth,
on any number of threads, without deadlock.
"""

import collections
import dataclasses
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import TypeAlias

from .chunk import Chunk
from .pacing import Governor

Task: TypeAlias = Callable[[], Chunk]

_GRACE_SECONDS = 0.5


class Cancelled(BaseException):
    """Unwinds work for a closed iterator. No `except Exception` takes it for an element's error."""


class _ThreadState(threading.local):
    pool: "Pool | None" = None
    waited = 0.0


this_thread = _ThreadState()


class Pool:
    """Daemon threads, started when the first lane opens."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.governor = Governor(size)
        self.closed = False
        self.lanes: list[Lane] = []
        self._working = 0
        self._start_without_threads()

    def _start_without_threads(self) -> None:
        self.lock = threading.RLock()  # The garbage collector may close a pool under its own lock.
        self.has_work = threading.Condition(self.lock)
        self.has_progress = threading.Condition(self.lock)
        self._threads: list[threading.Thread] = []

    def open(self, lane: "Lane") -> None:
        with self.lock:
            if self.closed:
                raise Cancelled
            self.lanes.append(lane)
            _started.add(self)
            self.has_work.notify()
            while len(self._threads) < self.size:
                thread = threading.Thread(target=self._serve, name="feedline", daemon=True)
                thread.start()
                self._threads.append(thread)

    def widen(self, size: int) -> None:
        """Makes room for more threads, unless this is a pool that must have none."""
        with self.lock:
            if 0 < self.size < size:
                self.size, self.governor = size, Governor(size)

    def close(self) -> None:
        """Ends the threads. One that is stuck in the user's code ends when that returns."""
        with self.lock:
            self.closed = True
            abandoned, self.lanes = self.lanes, []
            self.has_work.notify_all()
            self.has_progress.notify_all()
        del abandoned  # Outside the lock, since this runs the `finally` of users' generators.
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in self._threads if this_thread.pool is not self else ():
            thread.join(max(deadline - time.monotonic(), 0))

    def _serve(self) -> None:
        this_thread.pool = self
        while lane := self._claim():
            started = time.thread_time()
            lane.work()
            del lane
            with self.lock:
                self.governor.tick(was_busy=True)
                self.governor.worked(time.thread_time() - started)
                self._working -= 1

    def _claim(self) -> "Lane | None":
        with self.lock:
            while not self.closed:
                # The newest lane first: it finishes a batch that is already begun.
                lanes = self.lanes[::-1] if self._working < self.governor.width else []
                if lane := next(filter(Lane.claim, lanes), None):
                    self.governor.tick(was_busy=self._working > 0)
                    self._working += 1
                    return lane
                del lanes
                self.has_work.wait()
        return None


_started: weakref.WeakSet[Pool] = weakref.WeakSet()


def _forget_threads() -> None:
    """A forked child has none of them, and one may have held a pool's lock."""
    for pool in _started:
        pool._start_without_threads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


@dataclasses.dataclass(slots=True)
class _Slot:
    outcome: Chunk | BaseException | None = None


class Lane:
    """Draws tasks one thread at a time, and keeps at most `depth()` under way or waiting."""

    def __init__(self, pool: Pool, tasks: Iterator[Task], depth: Callable[[], int]) -> None:
        self._pool = pool
        self._tasks = tasks
        self._depth = depth
        self._slots: collections.deque[_Slot] = collections.deque()
        self._drawing = False
        self._ended = False

    def results(self) -> Iterator[Chunk]:
        self._pool.open(self)
        try:
            while (outcome := self._next_outcome()) is not None:
                if isinstance(outcome, BaseException):
                    raise outcome
                yield outcome
        finally:
            with self._pool.lock:
                if self in self._pool.lanes:
                    self._pool.lanes.remove(self)

    def claim(self) -> bool:
        """Reserves the next task for a call of `work`. The caller holds the pool's lock."""
        if self._drawing or self._ended or len(self._slots) >= self._depth():
            return False
        self._drawing = True
        return True

    def work(self) -> None:
        pool, slot, task = self._pool, _Slot(), None
        try:
            task = next(self._tasks, None)
        except BaseException as error:
            slot.outcome = error
        with pool.lock:
            self._drawing, self._ended = False, task is None
            if task or slot.outcome:
                self._slots.append(slot)
            pool.has_work.notify()
            if task is None or len(pool.lanes) > 1:
                pool.has_progress.notify_all()
        if task is not None:
            try:
                slot.outcome = task()
            except BaseException as error:
                slot.outcome = error
            with pool.lock:
                pool.has_progress.notify_all()

    def _next_outcome(self) -> Chunk | BaseException | None:
        pool = self._pool
        while True:
            with pool.lock:
                if pool.closed:
                    raise Cancelled
                if self._slots and self._slots[0].outcome is not None:
                    pool.has_work.notify()
                    return self._slots.popleft().outcome
                if self._ended and not self._slots:
                    return None
                if this_thread.pool is not pool or not self.claim():
                    started = time.perf_counter()
                    pool.has_progress.wait()
                    this_thread.waited += time.perf_counter() - started
                    continue
            self.work()
