"""Sources that are read in blocks: runs of rows that cost as much as one of them."""

import functools
import itertools
import os
from collections.abc import Iterator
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
        is_scattered = run.block_budget and len(located.blocks) > 1
        run.executor.windows_read += len(positions) * cache.windows_per_row
        try:
            return (self._pick if is_scattered else self._read_blocks)(located, cache, run)
        except BaseException:
            if not run.executor.pool.size:  # Ctrl-C may have left the cache half changed.
                self._kept.cache_clear()
            raise

    def _pick(self, located: Located, cache: BlockCache, run: Run, is_first: bool = True) -> Chunk:
        """In a shuffle, each row is of another block, so they are best picked all at once.

        Where two windows meet, picking the rows of one makes room for the other's blocks.
        """
        if missing := cache.missing(located.blocks):
            self._load_while_they_fit(missing, cache, run)
        here, is_loaded = cache.pick_loaded(located)
        if here and here.size == len(located.rows):
            return here
        left, is_here = located.within(~is_loaded), is_loaded[located.owners]
        read = functools.partial(self._pick, is_first=False) if is_first else self._read_blocks
        rest, places = read(left, cache, run), (np.flatnonzero(is_here), np.flatnonzero(~is_here))
        return put_in_order([here, rest], places) if here else rest

    def _load_while_they_fit(self, numbers: list[int], cache: BlockCache, run: Run) -> None:
        """Other chunks load them too, so each is looked at only when a thread is free for it."""
        new = itertools.takewhile(cache.has_room_for, filter(cache.is_absent, numbers))
        for wait, chosen in (False, new), (True, filter(cache.is_coming, numbers)):
            jobs = (functools.partial(cache.get, x, 0, self.read_block, wait) for x in chosen)
            run.executor.each(self, jobs, run)

    def _read_blocks(self, located: Located, cache: BlockCache, run: Run) -> Chunk:
        """Holds no block for longer than it takes to copy its rows.

        First come those that are here, then those that no other thread is loading, then the rest.
        """
        groups = dict(rows_by_group(located.blocks[located.owners], in_order=False))
        left = {number: located.rows[places] for number, places in groups.items()}
        taken: dict[int, Chunk] = {}

        def take(number: int, wait: bool) -> None:
            if block := cache.get(number, len(left[number]), self.read_block, wait):
                taken[number] = _rows_of(block, left.pop(number))

        for number in filter(cache.has, groups):
            take(number, True)
        run.executor.each(self, [functools.partial(take, x, False) for x in left], run)
        if left and not run.block_budget:
            self._load_ahead(max(left), cache, run)
        run.executor.each(self, [functools.partial(take, x, True) for x in left], run)
        return put_in_order([taken[number] for number in groups], list(groups.values()))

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
    def _kept(self) -> "functools._lru_cache_wrapper[BlockCache]":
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
