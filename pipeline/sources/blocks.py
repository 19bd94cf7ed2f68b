"""Sources that are read in blocks: runs of rows that cost as much as one of them."""

import collections
import dataclasses
import functools
import os
import threading
from typing import NamedTuple

import numpy as np

from ...engine.core.columns import gather_rows
from ...engine.errors import OpError
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.lazy import put_in_order, rows_by_group
from ..core.run import Run
from .source import Source

BUDGET_BYTES = 2**30
"""The default of `shuffle`. It decides orders, so it never comes from the machine."""

_UNSHUFFLED_BLOCKS = 20  # Sixteen files may take turns.


class Blocks(NamedTuple):
    rows: np.ndarray
    bytes: np.ndarray
    """Once decoded."""

    @property
    def edges(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.rows)]).astype(np.int64)

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The block of each position, and its row there."""
        return _locate(self.edges, positions)


def _locate(edges: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    numbers = edges.searchsorted(positions, side="right") - 1
    return numbers, positions - edges[numbers]


@frozen
class BlockSource(Source):
    """A format states `blocks` and `read_block`."""

    @property
    def blocks(self) -> Blocks:
        raise NotImplementedError

    def read_block(self, number: int) -> Chunk:
        """All of its rows. An OpError is the error of each of them."""
        raise NotImplementedError

    @functools.cached_property
    def _edges(self) -> np.ndarray:
        return self.blocks.edges

    def count(self, limit: int) -> int:
        return min(int(self._edges[-1]), limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        numbers, rows = _locate(self._edges, positions)
        cache, groups = self._cache(run), dict(rows_by_group(numbers, in_order=False))
        own = {number: rows[places] for number, places in groups.items()}
        parts, places = [], []

        # First what is here, then what no other thread is loading, and only then wait for those.
        if run.block_budget and len(own) > 1 and (here := cache.take_loaded(own)):
            parts.append(_gathered(list(here.values()), [own.pop(number) for number in here]))
            places.append(np.concatenate([groups[number] for number in here]))
            here.clear()  # Those that are used up must be gone before others arrive.
        taken: dict[int, Chunk] = {}

        def take(number: int, wait: bool) -> None:
            if block := cache.get(self, number, len(own[number]), run.block_budget, wait):
                taken[number] = _rows_of(block, own[number])

        for number in filter(cache.has, own):
            take(number, True)
        for wait in False, True:
            if missing := [functools.partial(take, x, wait) for x in own if x not in taken]:
                run.executor.each(self, missing, run)
        parts += [taken[number] for number in own]
        return put_in_order(parts, [*places, *(groups[number] for number in own)])

    @functools.cached_property
    def _unshuffled_room(self) -> int:
        return min(_UNSHUFFLED_BLOCKS * int(self.blocks.bytes.max(initial=0)), BUDGET_BYTES)

    def _cache(self, run: Run) -> "_Cache":
        """An iterator's blocks go with it. Those of `ds[i]` stay for the next call."""
        caches, key = (
            (run.executor.kept, self) if run.executor.pool.size else (self._kept, os.getpid())
        )
        return caches.get(key) or caches.setdefault(key, _Cache())

    @functools.cached_property
    def _kept(self) -> dict[object, "_Cache"]:
        return {}


def _gathered(blocks: list[Chunk], rows: list[np.ndarray]) -> Chunk:
    """Rows of many blocks, at little cost for each block."""
    columns = [gather_rows(each, rows) for each in zip(*[block.columns for block in blocks])]
    return Chunk(columns, sum(map(len, rows)))


def _rows_of(block: Chunk | OpError, rows: np.ndarray) -> Chunk:
    if isinstance(block, Chunk):
        return block.take(rows)
    return Chunk.of_rows([type(block)(block.message) for _ in rows])  # Each gains its own notes.


@dataclasses.dataclass(slots=True)
class _Entry:
    unread: int
    size: int
    content: Chunk | OpError | None = None
    loading: threading.Lock = dataclasses.field(default_factory=threading.Lock)


class _Cache:
    """Decoded blocks. Each goes once all its rows are read, or when it is the longest unused."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: collections.OrderedDict[int, _Entry] = collections.OrderedDict()
        self._size = 0

    def has(self, number: int) -> bool:
        return (entry := self._entries.get(number)) is not None and entry.content is not None

    def take_loaded(self, rows: dict[int, np.ndarray]) -> dict[int, Chunk]:
        """`get` for those of the blocks that are loaded and free of errors."""
        blocks = {}
        with self._lock:
            for number, own in rows.items():
                entry = self._entries.get(number)
                if entry and isinstance(block := entry.content, Chunk) and not block.errors:
                    blocks[number] = block
                    self._entries.move_to_end(number)
                    self._count_read(number, entry, len(own))
        return blocks

    def _count_read(self, number: int, entry: _Entry, rows: int) -> None:
        entry.unread -= rows
        if entry.unread <= 0 and self._entries.get(number) is entry:
            self._size -= self._entries.pop(number).size

    def get(
        self, source: BlockSource, number: int, rows: int, budget: int, wait: bool
    ) -> Chunk | OpError | None:
        """A block of which `rows` will be read. None if it would have to `wait` for a thread.

        `budget` is that of the shuffle which reads them, if any does.
        """
        # The rest of the room is for a window's last blocks, while the next window's arrive.
        room = budget * 5 // 4 or source._unshuffled_room
        with self._lock:
            if (entry := self._entries.get(number)) is None:
                entry = _Entry(int(source.blocks.rows[number]), int(source.blocks.bytes[number]))
                while self._entries and self._size + entry.size > room:
                    self._size -= self._entries.popitem(last=False)[1].size
                self._entries[number], self._size = entry, self._size + entry.size
            self._entries.move_to_end(number)
        if entry.content is None:
            if not wait and entry.loading.locked():
                return None
            with entry.loading:
                try:
                    entry.content = entry.content or source.read_block(number)
                except OpError as error:
                    entry.content = error.with_traceback(None)
        with self._lock:
            self._count_read(number, entry, rows)
        return entry.content
