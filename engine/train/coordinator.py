"""Stopping a group of threads together."""

import contextlib
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import OutOfRangeError


class Coordinator:
    """Lets any thread ask all to stop, and raises the first error again in `join`.

    Errors of the `clean_stop_exception_types`, by default OutOfRangeError, are no failure.
    """

    def __init__(self, clean_stop_exception_types: Iterable[type] | None = None) -> None:
        clean = clean_stop_exception_types
        self._clean = (OutOfRangeError,) if clean is None else tuple(clean)
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._threads: set[threading.Thread] = set()
        self._error: BaseException | None = None
        self.joined = False

    def request_stop(self, ex: Any = None) -> None:
        """Asks all threads to stop. `ex` is the error that caused it, or its `sys.exc_info()`."""
        error = ex[1] if isinstance(ex, tuple) else ex
        if isinstance(error, self._clean):
            error = None
        if self.joined and error is not None:
            raise error  # No `join` is left to do so.
        with self._lock:
            if not self._stop.is_set():
                self._error = error
                self._stop.set()

    def should_stop(self) -> bool:
        return self._stop.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """Waits until a stop is requested, and tells whether it was."""
        return self._stop.wait(timeout)

    def clear_stop(self) -> None:
        """Makes this coordinator ready for new threads."""
        with self._lock:
            self.joined, self._error = False, None
            self._stop.clear()

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """Turns an error in the block into `request_stop(error)`."""
        try:
            yield
        except BaseException as error:
            self.request_stop(error)

    def register_thread(self, thread: threading.Thread) -> None:
        """Makes `join` wait for this thread too."""
        with self._lock:
            self._threads.add(thread)

    def raise_requested_exception(self) -> None:
        """Raises the error that was passed to `request_stop`, if any."""
        if self._error is not None:
            raise self._error

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Waits for the threads. After a stop was requested, they have the grace period to end."""
        with self._lock:
            waited_for = self._threads.union(threads or ())
        for thread in waited_for:
            while thread.is_alive() and not self.should_stop():
                thread.join(0.05)
        deadline = time.monotonic() + stop_grace_period_secs
        for thread in filter(threading.Thread.is_alive, waited_for):
            thread.join(max(0, deadline - time.monotonic()))
        self.joined, self._threads = True, set()
        self.raise_requested_exception()
        if not ignore_live_threads and (alive := [t.name for t in waited_for if t.is_alive()]):
            raise RuntimeError(f"The coordinator stopped with threads still running: {alive}")
