"""Sources that are read in blocks: runs of rows that cost as much as one of them."""

import collections
import dataclasses
import functools
import os
import threading
from typing import NamedTuple

import numpy as np

from ...engine.core.picking import Held, held, pick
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
        cache = self._cache(run)
        if not run.block_budget or (numbers == numbers[0]).all():
            return self._read_blocks(numbers, rows, cache, run)

        # In a shuffle, each row is of another block, and nearly all of those are loaded.
        is_here, here = cache.pick_loaded(numbers, rows)
        if here and here.size == len(rows):
            return here
        rest = self._read_blocks(numbers[~is_here], rows[~is_here], cache, run)
        places = np.flatnonzero(is_here), np.flatnonzero(~is_here)
        return put_in_order([here, rest], places) if here else rest

    def _read_blocks(
        self, numbers: np.ndarray, rows: np.ndarray, cache: "_Cache", run: Run
    ) -> Chunk:
        """First what is here, then what no other thread is loading, and only then the rest."""
        groups = dict(rows_by_group(numbers, in_order=False))
        own = {number: rows[places] for number, places in groups.items()}
        taken: dict[int, Chunk] = {}

        def take(number: int, wait: bool) -> None:
            if block := cache.get(self, number, len(own[number]), run.block_budget, wait):
                taken[number] = _rows_of(block, own[number])

        for number in filter(cache.has, own):
            take(number, True)
        for wait in False, True:
            if missing := [functools.partial(take, x, wait) for x in own if x not in taken]:
                run.executor.each(self, missing, run)
        return put_in_order([taken[number] for number in own], list(groups.values()))

    @functools.cached_property
    def _unshuffled_room(self) -> int:
        return min(_UNSHUFFLED_BLOCKS * int(self.blocks.bytes.max(initial=0)), BUDGET_BYTES)

    def _cache(self, run: Run) -> "_Cache":
        """An iterator's blocks go with it. Those of `ds[i]` stay for the next call."""
        caches, key = (
            (run.executor.kept, self) if run.executor.pool.size else (self._kept, os.getpid())
        )
        return caches.get(key) or caches.setdefault(key, _Cache(len(self._edges)))

    @functools.cached_property
    def _kept(self) -> dict[object, "_Cache"]:
        return {}


def _rows_of(block: Chunk | OpError, rows: np.ndarray) -> Chunk:
    if isinstance(block, Chunk):
        return block.take(rows)
    return Chunk.of_rows([type(block)(block.message) for _ in rows])  # Each gains its own notes.


@dataclasses.dataclass(slots=True)
class _Entry:
    size: int
    content: Chunk | OpError | None = None
    loading: threading.Lock = dataclasses.field(default_factory=threading.Lock)


class _Cache:
    """Decoded blocks. Each goes once all its rows are read, or when it is the longest unused."""

    def __init__(self, count: int) -> None:
        self._lock = threading.Lock()
        self._unread = np.zeros(count, np.int64)
        self._pickable: dict[int, list[Held]] = {}
        self._entries: collections.OrderedDict[int, _Entry] = collections.OrderedDict()
        self._size = 0

    def has(self, number: int) -> bool:
        return (entry := self._entries.get(number)) is not None and entry.content is not None

    def pick_loaded(self, numbers: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Chunk | None]:
        """Which of the rows are in blocks that are loaded and free of errors, and those rows."""
        used, owners, counts = np.unique(numbers, return_inverse=True, return_counts=True)
        with self._lock:
            is_loaded = np.fromiter(map(self._pickable.__contains__, used.tolist()), bool)
            loaded = used[is_loaded]
            blocks = list(map(self._pickable.__getitem__, loaded.tolist()))
            collections.deque(map(self._entries.move_to_end, loaded.tolist()), maxlen=0)
            self._count_read(loaded, counts[is_loaded])
        is_here = is_loaded[owners]
        if not blocks:
            return is_here, None
        owners, rows = (is_loaded.cumsum() - 1)[owners[is_here]], rows[is_here]
        return is_here, Chunk([pick(each, owners, rows) for each in zip(*blocks)], len(rows))

    def _count_read(self, numbers: np.ndarray, rows: np.ndarray | int) -> None:
        self._unread[numbers] -= rows
        for number in numbers[self._unread[numbers] <= 0].tolist():
            self._drop(number)

    def _drop(self, number: int) -> None:
        self._size -= self._entries.pop(number).size
        self._pickable.pop(number, None)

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
                entry = _Entry(int(source.blocks.bytes[number]))
                self._unread[number] = source.blocks.rows[number]
                while self._entries and self._size + entry.size > room:
                    self._drop(next(iter(self._entries)))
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
            if self._entries.get(number) is entry:
                if budget and number not in self._pickable:
                    self._offer(number, entry.content)
                self._count_read(np.array([number]), rows)
        return entry.content

    def _offer(self, number: int, block: Chunk | OpError) -> None:
        if isinstance(block, Chunk) and not block.errors:
            self._pickable[number] = list(map(held, block.columns))
