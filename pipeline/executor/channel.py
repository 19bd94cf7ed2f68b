"""Values between two processes: small ones through a socket, large ones through shared memory.

A new segment costs ten times what a reused one does, so each side keeps those that it has written.
The other side's arrays are views of them, and a segment is written again only when the last such
view is gone. Segments have no name and are no files of /dev/shm, so its size does not limit them
and they cannot outlive their processes.
"""

import collections
import ctypes
import itertools
import mmap
import os
import pickle
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...engine.util.lazy import lazy_import
from ..core.pickling import pickled

socket = lazy_import("socket")

_SMALL_BYTES = 1 << 15
_CLOSE_ON_EXEC = 1
_ALIGNMENT = 64
_MOST_LENT = 4  # Past these, arrays are copied out: their holder may keep them all.

_forks = [0]

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lambda: _forks.insert(0, _forks.pop() + 1))


class Stacked(bytearray):
    """Rows of one shape and dtype that arrive as one array, and are copied only on the way.

    It is a buffer so that pickle hands it to the channel, as it does an array's.
    """

    def __init__(self, rows: list[np.ndarray]) -> None:
        self.rows = rows

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        shape = len(self.rows), *self.rows[0].shape
        return _array, (pickle.PickleBuffer(self), self.rows[0].dtype, shape)


def _array(buffer: Any, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(buffer, dtype).reshape(shape)


class Message:
    """A pickled value. Its pieces, the pickle and then each large buffer, are bytes in parts."""

    def __init__(self, value: Any) -> None:
        self.pieces: list[list[np.ndarray]] = []
        self.pieces.insert(0, [np.frombuffer(pickled(value, self._stays_in_pickle), np.uint8)])
        self.sizes = [sum(map(len, piece)) for piece in self.pieces]

    def _stays_in_pickle(self, buffer: pickle.PickleBuffer) -> bool:
        view = buffer.raw()
        if isinstance(view.obj, Stacked):
            self.pieces.append([row.ravel().view(np.uint8) for row in view.obj.rows])
        elif len(view) > _SMALL_BYTES:
            self.pieces.append([np.frombuffer(view, np.uint8)])
        else:
            return True
        return False


class _Header(NamedTuple):
    returned: list[tuple[int, bool]]
    """The receiver's segments that the sender is done with, and whether each may be used again."""
    contents: list[bytearray] | None = None
    """The pieces themselves, unless they are in a segment."""
    sizes: tuple[int, ...] = ()
    slot: int = 0
    is_new: bool = False
    """The segment's descriptor follows."""


class Channel:
    """One end of a connection. One thread may send while another receives."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        # For descriptors. From 3.14 on, `multiprocessing` sends one only in turn with a reply.
        self._socket = socket.socket(fileno=connection.fileno())
        self._socket.setblocking(True)  # Whatever the program's default timeout is.
        weakref.finalize(self, self._socket.detach)
        self._own: dict[int, np.ndarray | None] = {}
        self._free: collections.deque[int] = collections.deque()
        self._theirs: dict[int, mmap.mmap] = {}
        self._lent: set[int] = set()
        self._to_return: collections.deque[tuple[int, bool]] = collections.deque()

    def send(self, message: Message) -> None:
        returned = [self._to_return.popleft() for _ in range(len(self._to_return))]
        if sum(message.sizes) <= _SMALL_BYTES or not self._send_shared(message, returned):
            contents = [bytearray().join(x.data for x in piece) for piece in message.pieces]
            self.connection.send(_Header(returned, contents))

    def _send_shared(self, message: Message, returned: list[tuple[int, bool]]) -> bool:
        """False if the system has no shared memory to give."""
        spans = list(_spans(message.sizes))
        slot = self._free.pop() if self._free else len(self._own)
        segment, descriptor = self._own.setdefault(slot, None), None
        if segment is None or len(segment) < spans[-1].stop:
            try:
                descriptor, segment = _new_segment(spans[-1].stop * 9 // 8)
            except OSError:
                self._free.append(slot)
                return False
            self._own[slot] = segment
        try:
            for piece, span in zip(message.pieces, spans):
                np.concatenate(piece, out=segment[span])
            is_new = descriptor is not None
            self.connection.send(_Header(returned, None, tuple(message.sizes), slot, is_new))
            if is_new:
                socket.send_fds(self._socket, [b"."], [descriptor])
        finally:
            if descriptor is not None:
                os.close(descriptor)
        return True

    def receive(self) -> list[Any]:
        """The pieces of the next message, for `unpickled`."""
        header: _Header = self.connection.recv()
        for slot, is_reusable in header.returned:
            if not is_reusable:
                self._own[slot] = None
            self._free.append(slot)
        if header.contents is not None:
            return header.contents
        if header.is_new:
            _, descriptors, _, _ = socket.recv_fds(self._socket, 1, 1)
            if not descriptors:
                raise EOFError
            with open(descriptors[0], "r+b", buffering=0) as file:
                self._theirs[header.slot] = mmap.mmap(file.fileno(), 0)
        whole = np.frombuffer(self._theirs[header.slot], np.uint8)
        self._lent.add(header.slot)
        weakref.finalize(whole, self._give_back, header.slot, _forks[0]).atexit = False
        if len(self._lent) > _MOST_LENT:
            return [whole[span].copy() for span in _spans(header.sizes)]
        return [whole.data[span] for span in _spans(header.sizes)]

    def _give_back(self, slot: int, forks: int) -> None:
        """A child that was forked meanwhile may still hold the arrays."""
        self._lent.discard(slot)
        self._to_return.append((slot, forks == _forks[0]))


def unpickled(pieces: list[Any]) -> Any:
    return pickle.loads(pieces[0], buffers=pieces[1:])


def _spans(sizes: Any) -> Iterator[slice]:
    starts = itertools.accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
    return (slice(start, start + size) for start, size in zip(starts, sizes))


def _new_segment(size: int) -> tuple[int, np.ndarray]:
    # conda builds Python for a C library so old that it leaves this out of `os`.
    create = getattr(ctypes.CDLL(None), "memfd_create", None)
    if not create or (descriptor := create(b"feedline", _CLOSE_ON_EXEC)) < 0:
        raise OSError("This system gives no shared memory without a name.")
    try:
        os.posix_fallocate(descriptor, 0, size)  # Else a lack of room would be a SIGBUS later.
        return descriptor, np.frombuffer(mmap.mmap(descriptor, size), np.uint8)
    except BaseException:
        os.close(descriptor)
        raise
