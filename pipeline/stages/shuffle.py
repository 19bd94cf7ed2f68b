"""`shuffle`."""

import collections
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine.core.columns import Column, dense, rows_of
from ...engine.core.keys import make_key
from ...engine.errors import InvalidArgumentError
from ..core.chunk import Chunk, join_chunks
from ..core.description import frozen
from ..core.lazy import LazyChunk, ready, skipping
from ..core.node import ENDLESS, Stage
from ..core.run import Place, Run, Selection
from ..core.seeds import Seed
from ..sources.block_cache import BUDGET_BYTES
from ..sources.blocks import Blocks, BlockSource
from .shuffle_blocks import BlockOrder, blocks_of, window_blocks
from .shuffle_order import BufferOrder

_LARGE_ROW_BYTES = 4096
_STAY_IN_BUFFERS = 8  # Hardly any element waits for more steps than so many times the buffer.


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
    budget: int = BUDGET_BYTES

    def signature(self) -> str:
        return self._as_call(*[f"{self.blocks_at_once} blocks"] if self.blocks_at_once else ())

    @functools.cached_property
    def _blocks(self) -> Blocks | None:
        has_blocks = any(isinstance(node, BlockSource) for node in self.upstream)
        return blocks_of(self.source) if has_blocks and self.indexed and not self.tensors else None

    @functools.cached_property
    def blocks_at_once(self) -> int:
        """How many blocks it mixes at a time; 0 where a plain shuffle stays within the budget."""
        if not (blocks := self._blocks):
            return 0
        share = min(_STAY_IN_BUFFERS * self._size / max(int(blocks.rows.sum()), 1), 1)
        fits = share * blocks.bytes.sum() <= self.budget
        return 0 if fits else window_blocks(blocks, self.budget)

    @functools.cached_property
    def _orders(self) -> Callable[[int], Any]:
        if self._blocks and self.blocks_at_once:
            order = functools.partial(BlockOrder, self._blocks, self.blocks_at_once)
            return functools.lru_cache(3)(order)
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

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        length = run.count_input(self.source, int(positions.max()) + 1 + self._size)
        positions = self._order(run).positions(positions, length)
        return [Selection(self.source, positions, run._replace(block_budget=self.budget).part())]

    def places(self, start: int, run: Run) -> list[Place]:
        length = run.count_input(self.source, start + self._size) if start else 0
        if length <= self._size:  # To read all again costs what reading the buffer would.
            return [Place(self.source, 0, run.part())]
        if start >= length:
            return [Place(self.source, length, run.part())]
        if length < start + self._size:
            held = self._order(run).positions(np.arange(start, length), length)
        else:
            held = self._order(run).buffer_at(start)
        return [Place(self.source, length, run.part(), np.sort(held))]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        if self.indexed and self._size == ENDLESS:
            # A file cache is being written upstream, and is a better buffer than memory.
            collections.deque(run.chunks(self.source), maxlen=0)
            yield from run.slices(self, 0)
            return
        (place,) = self.places(start, run)
        step = start if place.start else 0
        yield from skipping(self._buffered(place, step, run), start - step)

    def _buffered(self, place: Place, step: int, run: Run) -> Iterator[LazyChunk]:
        order, buffer, read, enough = self._order(run), _Buffer(), place.start, 1
        for chunk, positions in place.numbered_chunks():
            buffer.add(chunk, positions)
            read = max(read, int(positions[-1]) + 1)
            if (stop := read - self._size) >= step + enough:
                yield ready(buffer.remove(order.positions(np.arange(step, stop), read)))
                # A round moves all the buffer's rows, so later ones wait for an eighth of it.
                step, enough = stop, self._size // 8 + 1
        run.end_input(read)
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
        self._chunks.append(Chunk(list(map(dense, chunk.columns)), chunk.size, chunk.errors))
        self._positions.append(positions)

    def remove(self, wanted: np.ndarray) -> Chunk:
        chunk, positions = join_chunks(self._chunks), np.concatenate(self._positions)
        rows = positions.searchsorted(wanted)
        kept = np.delete(np.arange(chunk.size), rows)
        self._chunks, self._positions = [chunk.take(kept)], [positions[kept]]
        return chunk.take(rows)
