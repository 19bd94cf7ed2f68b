"""Joins the parts of a large chunk on the threads that made them, in memory that is used again."""

import collections
import math
import threading
import weakref
from typing import Any

import numpy as np

from ...engine.core.columns import Column, join_columns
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
    """A chunk of `size` rows. Each part is copied into it while the processor's cache has it."""

    def __init__(self, size: int, recycler: Recycler) -> None:
        self._size, self._recycler = size, recycler
        self._lock = threading.Lock()
        self._wholes: dict[int, np.ndarray] = {}
        self._placed = collections.Counter[int]()

    @property
    def is_in_use(self) -> bool:
        return bool(self._wholes)

    def place(self, start: int, part: Chunk) -> Chunk:
        """The part, with views of the whole for the columns that are large and fit into it."""
        if part.errors:
            return part
        columns = [self._placed_column(at, x, start) for at, x in enumerate(part.columns)]
        return Chunk(columns, part.size)

    def _placed_column(self, number: int, column: Column, start: int) -> Column:
        row: Any = column[0] if isinstance(column, list) else None
        if isinstance(column, np.ndarray) and len(column) < self._size:
            row = column[0, ...]
        if row is None or row.dtype.hasobject or row.nbytes * self._size < _LEAST_BYTES:
            return column
        kind = row.shape, row.dtype
        if isinstance(column, list) and any((x.shape, x.dtype) != kind for x in column):
            return column
        with self._lock:
            if (whole := self._wholes.get(number)) is None:
                whole = self._recycler.empty((self._size, *row.shape), row.dtype)
                self._wholes[number] = whole
            if (whole.shape[1:], whole.dtype) != kind:
                return column
            self._placed[number] += len(column)
        own = whole[start : start + len(column)]
        if isinstance(column, list):
            return np.stack(column, out=own)
        own[...] = column
        return own

    def joined(self, parts: list[Chunk]) -> Chunk:
        """Of all the parts that `place` gave."""
        if not self._wholes or any(part.errors for part in parts):
            return join_chunks(parts)
        columns = [
            self._wholes[at] if self._placed[at] == self._size else join_columns(own)
            for at, own in enumerate(zip(*[part.columns for part in parts]))
        ]
        return Chunk(columns, self._size)
