"""Sources that are read in blocks: runs of rows that cost as much as one of them."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...engine.errors import OpError
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.lazy import put_in_order, read_groups, rows_by_group
from ..core.run import Run
from ._locating import locate
from .block_cache import BlockCache, Located, Slices
from .source import Source

_Use = Callable[[int, Slices | OpError], None]


class Blocks(NamedTuple):
    rows: np.ndarray
    bytes: np.ndarray
    """Once decoded."""

    @property
    def edges(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.rows)]).astype(np.int64)

    def locate(self, position: int) -> tuple[int, int]:
        """Its block, and its row there."""
        found = Located(*locate(self.edges, np.array([position])))
        return int(found.blocks[0]), int(found.rows[0])


@frozen
class BlockSource(Source):
    """A format states `blocks` and `read_block`."""

    @property
    def blocks(self) -> Blocks:
        raise NotImplementedError

    def read_block(self, number: int) -> Iterator[Chunk]:
        """All of its rows, in slices. An OpError is the error of each of them."""
        raise NotImplementedError

    @functools.cached_property
    def _edges(self) -> np.ndarray:
        return self.blocks.edges

    def count(self, limit: int) -> int:
        return min(int(self._edges[-1]), limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        located, cache = Located(*locate(self._edges, positions)), self._cache(run)
        if not run.block_budget or len(located.blocks) == 1:
            return self._read_blocks(located, cache, run)

        # In a shuffle, each row is of another block, and nearly all of those are loaded.
        if cache.holds_all and (missing := cache.missing(located.blocks)):
            self._visit(dict.fromkeys(missing, 0), lambda *_: None, cache, run)  # Only loads them.
        here, is_loaded = cache.pick_loaded(located)
        if here and here.size == len(positions):
            return here
        rest = self._read_blocks(located.within(~is_loaded), cache, run)
        is_here = is_loaded[located.owners]
        places = np.flatnonzero(is_here), np.flatnonzero(~is_here)
        return put_in_order([here, rest], places) if here else rest

    def _read_blocks(self, located: Located, cache: BlockCache, run: Run) -> Chunk:
        """Holds no block for longer than it takes to copy its rows."""
        groups = dict(rows_by_group(located.blocks[located.owners], in_order=False))
        own = {number: located.rows[places] for number, places in groups.items()}
        taken: dict[int, Chunk] = {}

        def take(number: int, block: Slices | OpError) -> None:
            taken[number] = _rows_of(block, own[number])

        self._visit({number: len(rows) for number, rows in own.items()}, take, cache, run)
        return put_in_order([taken[number] for number in own], list(groups.values()))

    def _visit(self, counts: dict[int, int], use: _Use, cache: BlockCache, run: Run) -> None:
        """Has `use` read so many rows of each block.

        First come those that are here, then those that no other thread is loading, then the rest.
        """
        left = dict(counts)

        def visit(number: int, wait: bool) -> None:
            if block := cache.get(number, left[number], self.read_block, wait):
                use(number, block)
                del left[number]

        for number in filter(cache.has, counts):
            visit(number, True)
        run.executor.each(self, [functools.partial(visit, x, False) for x in left], run)
        if left and not run.block_budget:
            self._load_ahead(max(left), cache, run)
        run.executor.each(self, [functools.partial(visit, x, True) for x in left], run)

    def _load_ahead(self, awaited: int, cache: BlockCache, run: Run) -> None:
        """Unshuffled, all threads want one block. Those that would wait load one that follows."""
        number = cache.next_to_load(awaited, reach=run.executor.pool.size - 1)
        if number is not None and not cache.has(awaited):
            load = functools.partial(cache.get, number, rows=0, read=self.read_block, wait=False)
            run.executor.each(self, [load], run)

    def _cache(self, run: Run) -> BlockCache:
        """An iterator's blocks go with it. Those of `ds[i]` stay for the next call."""
        key = os.getpid(), run.block_budget
        if not run.executor.pool.size:
            return self._kept(*key)
        caches = run.executor.kept.setdefault(self, {})
        return caches.get(key) or caches.setdefault(key, BlockCache(*self.blocks, run.block_budget))

    @functools.cached_property
    def _kept(self) -> Callable[[int, int], BlockCache]:
        """By process and budget. Two serve a dataset and a shuffle of it."""
        blocks = self.blocks
        return functools.lru_cache(2)(lambda _, budget: BlockCache(*blocks, budget))


def _rows_of(block: Slices | OpError, rows: np.ndarray) -> Chunk:
    if isinstance(block, OpError):
        return Chunk.of_rows([type(block)(block.message) for _ in rows])  # Each gains its notes.
    if len(block) == 1:
        return block[0].take(rows)
    found = Located.among([each.size for each in block], rows)
    return read_groups(found.blocks[found.owners], found.rows, lambda at, own: block[at].take(own))
