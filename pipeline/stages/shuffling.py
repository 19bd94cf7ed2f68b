"""The shuffle stage."""

import collections
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine.core.columns import Column, rows_of
from ...engine.core.keys import make_key
from ...engine.errors import InvalidArgumentError
from ..core.chunk import Chunk, join_chunks
from ..core.node import ENDLESS, Stage, frozen
from ..core.pieces import Piece, ready, skipping
from ..core.run import Run
from ..core.seeds import Seed
from .orders import BufferOrder

_LARGE_ROW_BYTES = 4096


@frozen
class Shuffle(Stage):
    """With no `buffer_size`, the buffer is the whole input."""

    name = "shuffle"
    minimums = {"buffer_size": 1, "reshuffle_each_iteration": 0}
    buffer_size: int | None
    reshuffle_each_iteration: bool
    seed: Seed
    fed_seed: Any = None
    """A seed that a graph gives only when it runs."""

    @functools.cached_property
    def _orders(self) -> Callable[[int], BufferOrder]:
        return functools.lru_cache(3)(functools.partial(BufferOrder, self._size))

    @functools.cached_property
    def _size(self) -> int:
        size = min(self.buffer_size or ENDLESS, ENDLESS)
        if size == ENDLESS and self.source.length() == ENDLESS:
            raise InvalidArgumentError(
                f"{self} cannot mix all of an endless dataset. Shuffle before repeat(), or give a "
                "buffer_size."
            )
        return size

    def _order(self, run: Run) -> BufferOrder:
        pinned = run if self.reshuffle_each_iteration else run.at_epoch(0)
        key = pinned.key(self.seed)
        return self._orders(key if self.fed_seed is None else make_key(key, int(self.fed_seed)))

    def locate(self, positions: np.ndarray, run: Run) -> np.ndarray:
        length = self.source.reach(int(positions.max()) + 1 + self._size)
        return self._order(run).positions(positions, length)

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        if self.indexed and (start or self._size == ENDLESS):
            return self._after_filling(run, start)
        # The input may end anywhere past `start`, so `size` steps earlier it had not yet run out.
        order, step = self._order(run), max(start - self._size, 0)
        held = np.sort(order.buffer_at(step)) if step else np.zeros(1, np.int64)
        pieces = self._buffered(run.chunks(self.source, int(held[0])), order, step, held)
        return skipping(pieces, start - step)

    def _after_filling(self, run: Run, start: int) -> Iterator[Piece]:
        """A file cache is being written upstream, and is a better buffer than memory."""
        if not start:
            collections.deque(run.chunks(self.source), maxlen=0)
        yield from self.spans(run, start)

    def _buffered(
        self, chunks: Iterator[Chunk], order: BufferOrder, step: int, held: np.ndarray
    ) -> Iterator[Piece]:
        """Goes on from `step`. Of the elements before the last in `held`, only those are wanted."""
        buffer, read, enough = _Buffer(), int(held[0]), 1
        for chunk in chunks:
            positions = np.arange(read, read + chunk.size)
            if read < held[-1]:
                rows = np.flatnonzero(np.isin(positions, held) | (positions > held[-1]))
                buffer.add(chunk.take(rows), positions[rows])
            else:
                buffer.add(chunk, positions)
            read += chunk.size
            if (stop := read - self._size) >= step + enough:
                yield ready(buffer.remove(order.positions(np.arange(step, stop), read)))
                # A round moves all the buffer's rows, so later ones wait for an eighth of it.
                step, enough = stop, self._size // 8 + 1
        if step < read:
            yield ready(buffer.remove(order.positions(np.arange(step, read), read)))


class _Buffer:
    """Elements by their positions, which arrive in rising order."""

    def __init__(self) -> None:
        self._chunks: list[Chunk] = []
        self._positions: list[np.ndarray] = []

    def add(self, chunk: Chunk, positions: np.ndarray) -> None:
        if chunk.estimate_bytes() > _LARGE_ROW_BYTES * chunk.size:
            # Rows of their own are moved by reference, and keep no chunk alive.
            columns: list[Column] = [[row.copy() for row in rows_of(x)] for x in chunk.columns]
            chunk = Chunk(columns, chunk.size, chunk.errors)
        self._chunks.append(chunk)
        self._positions.append(positions)

    def remove(self, wanted: np.ndarray) -> Chunk:
        chunk, positions = join_chunks(self._chunks), np.concatenate(self._positions)
        rows = positions.searchsorted(wanted)
        kept = np.delete(np.arange(chunk.size), rows)
        self._chunks, self._positions = [chunk.take(kept)], [positions[kept]]
        return chunk.take(rows)
