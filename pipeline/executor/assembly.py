"""Joins the parts of a large chunk on the threads that made them, in memory that is used again."""

import collections
import math
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...engine.core.columns import Column, join_columns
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
        self._offered: dict[int, np.ndarray] = {}  # At most one, which may become a column's whole.
        self._placed = collections.Counter[int]()

    @property
    def is_in_use(self) -> bool:
        return bool(self._wholes)

    def place(self, start: int, count: int, compute: Callable[[], Chunk]) -> Chunk:
        """A part, with views of the whole for the columns that are large and fit into it."""
        rooms: list[np.ndarray] = []

        def offer(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray | None:
            if rooms or shape[0] != count or count == self._size:
                return None
            if (whole := self._whole(self._offered, 0, shape[1:], dtype)) is None:
                return None
            # A plain view would be taken for a crop that keeps too much alive, and be copied.
            rooms.append(as_strided(whole[start : start + count]))
            return rooms[0]

        with offering(offer):
            part = compute()
        if part.errors:
            return part
        columns = [self._placed_column(*each, start, rooms) for each in enumerate(part.columns)]
        return Chunk(columns, part.size)

    def _placed_column(self, number: int, column: Column, start: int, rooms: list[Any]) -> Column:
        row: Any = column[0] if isinstance(column, list) else None
        if isinstance(column, np.ndarray) and len(column) < self._size:
            row = column[0, ...]
        if row is None or row.dtype.hasobject:
            return column
        kind = row.shape, row.dtype
        if isinstance(column, list) and any((x.shape, x.dtype) != kind for x in column):
            return column
        is_there = bool(rooms) and column is rooms[0] and rooms.pop().flags.writeable
        if is_there:
            is_there = self._wholes.setdefault(number, self._offered[0]) is self._offered[0]
        if (whole := self._whole(self._wholes, number, *kind)) is None:
            return column
        with self._lock:
            self._placed[number] += len(column)
        own = whole[start : start + len(column)]
        if isinstance(column, list):
            np.stack(column, out=own)
        elif not is_there:
            own[...] = column
        return own

    def _whole(self, known: dict[int, Any], key: int, row: tuple[int, ...], dtype: np.dtype) -> Any:
        """None for a small column, and for rows that are unlike the first."""
        if math.prod(row) * dtype.itemsize * self._size < _LEAST_BYTES:
            return None
        with self._lock:
            if (whole := known.get(key)) is None:
                whole = known[key] = self._recycler.empty((self._size, *row), dtype)
        return whole if (whole.shape[1:], whole.dtype) == (row, dtype) else None

    def joined(self, parts: list[Chunk]) -> Chunk:
        """Of all the parts that `place` gave."""
        if not self._wholes or any(part.errors for part in parts):
            return join_chunks(parts)
        columns = [
            self._wholes[at] if self._placed[at] == self._size else join_columns(own)
            for at, own in enumerate(zip(*[part.columns for part in parts]))
        ]
        return Chunk(columns, self._size)
