"""Notes which files some code reads as it runs, whether through Feedline or the user's Python.

Python announces each `open` and each listing as an audit event, and `engine.files` does the same
for URLs and for what native code will read.
"""

import contextlib
import contextvars
import functools
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from .. import files

T = TypeVar("T")

Use = tuple[str, str]
"""A kind, which is "read", "list", "glob" or "write", and a path."""
Listener = Callable[[Use], Any]

_EVENTS = {
    "open": "read",
    "os.listdir": "list",
    "os.scandir": "list",
    "feedline.read": "read",
    "feedline.write": "write",
    "feedline.list": "list",
    "feedline.glob": "glob",
}
_listeners = contextvars.ContextVar[tuple[Listener, ...]]("listeners", default=())


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not (listeners := _listeners.get()):
        return
    path = "." if arguments[0] is None else arguments[0]
    if isinstance(path, int) or sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
        return
    makes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT)
    use = "write" if makes else _EVENTS[event], files.absolute(path)
    token = _listeners.set(())  # A listener may look at the file itself.
    try:
        for listener in listeners:
            listener(use)
    finally:
        _listeners.reset(token)


@functools.cache
def _start_hearing() -> None:
    sys.addaudithook(_hear)


@contextlib.contextmanager
def noting(*listeners: Listener) -> Iterator[None]:
    """Tells them of each use of a file on this thread."""
    _start_hearing()
    token = _listeners.set(tuple(dict.fromkeys((*_listeners.get(), *listeners))))
    try:
        yield
    finally:
        _listeners.reset(token)


def is_noted() -> bool:
    """Whether anything listens on this thread."""
    return bool(_listeners.get())


def announce(uses: Iterable[Use]) -> None:
    """Tells the listeners of uses that another process made for this thread."""
    for kind, path in uses:
        sys.audit(f"feedline.{kind}", path)


def noted(items: Iterator[T], listener: Listener) -> Iterator[T]:
    """Tells `listener` of the uses behind `items`. Threads that work ahead inherit it."""
    while True:
        with noting(listener):
            item = next(items, None)
        if item is None:
            return
        yield item


class Reads:
    """The files behind some data, each with its state when it was first read.

    Names that contain `own` are those of the data itself, and do not count in a folder's listing.
    The `covered` paths are checked in another way.
    """

    def __init__(self, own: str, covered: Iterable[str]) -> None:
        self.secret: str | None = None
        """A URL that was read, and is left out because it holds credentials or a query."""
        self._own = own
        self._covered = set(covered)
        self._states: dict[Use, str | None] = {}
        indexes = files.join(files.absolute(files.cache_folder()), "index-")
        self._ignored = "/proc/", "/sys/", indexes

    def note(self, use: Use) -> None:
        path = use[1]
        if use in self._states or path in self._covered or path.startswith(self._ignored):
            return
        if files.is_url(path) and files.redact(path) != path:
            self.secret = files.redact(path)
        else:
            self._states[use] = self._state(*use)

    def inputs(self) -> list[tuple[str, str, str | None]]:
        """Without scratch files: those that the run wrote, or that have gone since it read them."""
        return [
            (kind, path, state)
            for (kind, path), state in list(self._states.items())
            if ("write", path) not in self._states and self._own not in files.basename(path)
            if state is None or files.is_url(path) or files.exists(path)
        ]

    def are_unchanged(self, inputs: Iterable[tuple[str, str, str | None]]) -> bool:
        return all(self._state(kind, path) == state for kind, path, state in inputs)

    def _state(self, kind: str, path: str) -> str | None:
        try:
            if kind in ("list", "glob"):
                found = files.listdir(path) if kind == "list" else files.glob(path)
                names = [files.redact(name) for name in found if self._own not in name]
                return f"{len(names)} {zlib.crc32(ascii(names).encode()):08x}"
            if kind == "read" and (files.is_url(path) or os.path.isfile(path)):
                status = files.status(path)
                return f"{status.size} {status.revision}"
        except (OSError, ValueError):
            pass  # That it cannot be read is a state too.
        return None
