"""The contents of one queue in one session."""

import collections
import random
import threading
from collections.abc import Callable, Sequence

import numpy as np

from ..core.values import Resource
from ..errors import CancelledError, OutOfRangeError

Element = Sequence[np.ndarray]


class QueueState(Resource):
    """Elements that wait, in order or to be drawn by `chance`.

    A consumer that finds too few does not wait for threads that were never started. It calls
    `suppliers()`, the steps that fill this queue, on its own thread.
    """

    def __init__(
        self,
        name: str,
        capacity: float,
        reserve: int,
        chance: random.Random | None,
        suppliers: Callable[[], Sequence[Callable[[], object]]],
    ) -> None:
        self.name = name
        self.elements: collections.deque[Element] = collections.deque()
        self.is_closed = False
        self.threads = 0  # The runners' threads that have not ended, started or not.
        self.error: Exception | None = None  # What consumers get in place of the end.
        self._capacity = capacity
        self._reserve = reserve  # What must stay behind, so that a shuffle has a choice.
        self._chance = chance
        self._suppliers = suppliers
        self._turns: collections.deque[Callable[[], object]] = collections.deque()
        self._supplying: int | None = None  # The consumer's thread that is running a supplier.
        self._is_cancelled = False
        self._putting = 0  # Calls that began before the queue closed may still finish.
        self._running = 0  # Those of `threads` that were started.
        self._waiting = 0
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)

    def put(self, elements: Sequence[Element]) -> None:
        with self._lock:
            if self.is_closed:
                raise CancelledError(f"The queue {self.name!r} is closed.")
            self._putting += 1
            try:
                # A consumer that supplies itself cannot wait for room.
                is_bounded = self._supplying != threading.get_ident()
                for element in elements:
                    if is_bounded and len(self.elements) >= self._capacity:
                        self._await_room()
                    self.elements.append(element)
            finally:
                self._putting -= 1
                self._changed.notify_all()

    def take(self) -> Element:
        with self._lock:
            if len(self.elements) <= self._reserve and not self._await_element():
                raise self._exhausted(1, 0)
            return self._pop()

    def take_many(self, count: int, *, or_fewer: bool) -> list[Element]:
        taken: list[Element] = []
        with self._lock:
            try:
                while len(taken) < count and self._await_element():
                    taken.append(self._pop())
                if len(taken) < count and not (or_fewer and taken):
                    raise self._exhausted(count, len(taken))
            except BaseException:
                self.elements.extendleft(reversed(taken))
                raise
        return taken

    def close(self) -> None:
        self.error = CancelledError(f"The session of the queue {self.name!r} was closed.")
        self.shut(cancel_pending_enqueues=True)

    def shut(self, cancel_pending_enqueues: bool) -> None:
        with self._lock:
            self.is_closed = True
            self._is_cancelled |= cancel_pending_enqueues
            self._changed.notify_all()

    def thread_started(self) -> None:
        with self._lock:
            self._running += 1

    def thread_ended(self) -> None:
        """The last of the runners' threads closes the queue."""
        with self._lock:
            self.threads -= 1
            self._running -= 1
            self.is_closed |= not self.threads
            self._changed.notify_all()

    def _pop(self) -> Element:
        elements = self.elements
        if self._chance:
            place = self._chance.randrange(len(elements))
            elements[0], elements[place] = elements[place], elements[0]
        if self._waiting:
            self._changed.notify_all()
        return elements.popleft()

    def _await_element(self) -> bool:
        """Whether one can be taken; False if none ever will."""
        while len(self.elements) <= self._reserve and (self._putting or not self.is_closed):
            if self._putting or self._running or self._supplying or not self._supply():
                self._wait()
        return bool(self.elements)

    def _await_room(self) -> None:
        self._changed.notify_all()
        while len(self.elements) >= self._capacity:
            if self._is_cancelled:
                raise CancelledError(f"The queue {self.name!r} is closed.")
            self._wait()

    def _wait(self) -> None:
        self._waiting += 1
        try:
            self._changed.wait()
        finally:
            self._waiting -= 1

    def _supply(self) -> bool:
        """Runs the next supplier, if there is any. The queue closes when the last one has ended."""
        if not self._turns:
            self._turns += self._suppliers()
            if not self._turns:
                return False
        self._supplying, has_ended = threading.get_ident(), False
        self._lock.release()
        try:
            self._turns[0]()
        except (OutOfRangeError, CancelledError):
            has_ended = True
        finally:
            self._lock.acquire()
            self._supplying = None
            self._changed.notify_all()
        if has_ended:
            self._turns.popleft()
        self._turns.rotate(0 if has_ended else -1)
        self.is_closed |= not self._turns
        return True

    def _exhausted(self, wanted: int, found: int) -> Exception:
        return self.error or OutOfRangeError(
            f"The queue {self.name!r} is closed and has insufficient elements "
            f"(requested {wanted}, current size {found})."
        )
