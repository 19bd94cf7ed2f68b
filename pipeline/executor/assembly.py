"""Joins the parts of a large chunk on the threads that made them, in memory that is used again."""

import collections
import math
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...engine.core.columns import Column, Strings, join_columns, row_of
from ...engine.core.room import offering
from ..core.chunk import Chunk, join_chunks

_LEAST_BYTES = 4 << 20  # A smaller column is joined at once, at the end.
_MAPPED_BYTES = 32 << 20  # Below this, malloc uses memory again by itself.
_MOST_SPARE = 2


class Recycler:
    """Large arrays. The system would clear fresh pages for each, which costs more than a copy."""

    def __init__(self) -> None:
        self.spare = collections.deque[np.ndarray](maxlen=_MOST_SPARE)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        """Its memory is spare once no view of it is left."""
        if (size := math.prod(shape) * dtype.itemsize) < _MAPPED_BYTES:
            return np.empty(shape, dtype)
        try:
            memory = self.spare.pop()
        except IndexError:
            memory = np.empty(size, np.uint8)
        if not size <= len(memory) <= 2 * size:
            memory = np.empty(size, np.uint8)
        whole = np.frombuffer(memory.data[:size], np.uint8)  # Unlike a slice, its views' base.
        weakref.finalize(whole, _give_back, weakref.ref(self), memory).atexit = False
        return whole.view(dtype).reshape(shape)


def _give_back(recycler: "weakref.ref[Recycler]", memory: np.ndarray) -> None:
    if alive := recycler():
        alive.spare.append(memory)


class Assembly:
    """A chunk of `size` rows. Each part is written into it, or copied while the cache has it."""

    def __init__(self, size: int, recycler: Recycler) -> None:
        self._size, self._recycler = size, recycler
        self._lock = threading.Lock()
        self._wholes: dict[int, np.ndarray] = {}
        self._offered: Any = None
        """Kernels write into it. It is the whole of the first column that is found there."""
        self._placed = collections.Counter[int]()

    @property
    def is_in_use(self) -> bool:
        return bool(self._wholes)

    def place(self, start: int, count: int, compute: Callable[[], Chunk]) -> Chunk:
        """A part, with views of the whole for the columns that are large and fit into it."""
        room: np.ndarray | None = None

        def offer(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray | None:
            nonlocal room
            if room is not None or shape[0] != count or not self._is_large(shape[1:], dtype):
                return None
            with self._lock:
                if (whole := self._offered) is None:
                    whole = self._offered = self._recycler.empty((self._size, *shape[1:]), dtype)
            if (whole.shape[1:], whole.dtype) == (shape[1:], dtype):
                # A plain view would be taken for a crop that keeps too much alive, and be copied.
                room = as_strided(whole[start : start + count])
            return room

        with offering(offer):
            part = compute()
        if part.errors:
            return part
        columns = [self._placed_column(*each, start, room) for each in enumerate(part.columns)]
        return Chunk(columns, part.size)

    def _placed_column(self, number: int, column: Column, start: int, room: Any) -> Column:
        if isinstance(column, Strings):
            return column
        row = row_of(column, 0)
        kind = row.shape, row.dtype
        if row.dtype.hasobject or not self._is_large(*kind):
            return column
        if isinstance(column, list) and any((x.shape, x.dtype) != kind for x in column):
            return column
        is_room = room is not None and room.flags.writeable and column is room
        with self._lock:
            if is_room and all(whole is not self._offered for whole in self._wholes.values()):
                self._wholes.setdefault(number, self._offered)
            if number not in self._wholes:
                self._wholes[number] = self._recycler.empty((self._size, *row.shape), row.dtype)
            whole = self._wholes[number]
            is_taken = whole is self._offered and room is not None
            # A room that is not this column holds another's values, or is kept elsewhere.
            if (whole.shape[1:], whole.dtype) != kind or (is_taken and not is_room):
                return column
            self._placed[number] += len(column)
        own = whole[start : start + len(column)]
        if isinstance(column, list):
            np.stack(column, out=own)
        elif not is_taken:
            own[...] = column
        return own

    def _is_large(self, row: tuple[int, ...], dtype: np.dtype) -> bool:
        return math.prod(row) * dtype.itemsize * self._size >= _LEAST_BYTES

    def joined(self, parts: list[Chunk]) -> Chunk:
        """Of all the parts that `place` gave."""
        if not self._wholes or any(part.errors for part in parts):
            return join_chunks(parts)
        columns = [
            self._wholes[at] if self._placed[at] == self._size else join_columns(own)
            for at, own in enumerate(zip(*[part.columns for part in parts]))
        ]
        return Chunk(columns, self._size)
