"""The decoded blocks of one source, while a run reads their rows."""

import collections
import dataclasses
import itertools
import threading
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ...engine.core.columns import Borrowed
from ...engine.core.picking import Held, held, pick
from ...engine.errors import OpError
from ..core.chunk import Chunk

BUDGET_BYTES = 2**30
"""The default of `shuffle`. It decides orders, so it never comes from the machine."""

_UNSHUFFLED_BLOCKS = 20  # Sixteen files may take turns.
_AHEAD_BYTES = 2**28


class Located(NamedTuple):
    """Some rows, by block."""

    blocks: np.ndarray
    """The numbers of those that have any."""
    counts: np.ndarray
    """How many each of them has."""
    owners: np.ndarray
    """For each row, where its block is in `blocks`."""
    rows: np.ndarray
    """For each row, where it is in its block."""

    def within(self, is_kept: np.ndarray) -> "Located":
        """Only the rows of some of `blocks`."""
        stays = is_kept[self.owners]
        owners = (is_kept.cumsum() - 1)[self.owners[stays]]
        return Located(self.blocks[is_kept], self.counts[is_kept], owners, self.rows[stays])


@dataclasses.dataclass(slots=True)
class _Entry:
    size: int
    content: Chunk | OpError | None = None
    loading: threading.Lock = dataclasses.field(default_factory=threading.Lock)


class BlockCache:
    """A block goes once all its rows are read, or when it is the longest unused.

    Chunks borrow its strings, and so keep it alive. Those loans are *recalled*, which copies the
    strings, before new blocks take the room of those that have gone, and when the cache goes.
    """

    def __init__(self, rows: np.ndarray, sizes: np.ndarray) -> None:
        self._rows, self._sizes = rows, sizes
        self._unshuffled_room = min(_UNSHUFFLED_BLOCKS * int(sizes.max(initial=0)), BUDGET_BYTES)
        self._lock = threading.Lock()
        self._unread, self._loads = np.zeros((2, len(rows)), np.int64)
        self._pickable: dict[int, list[Held]] = {}
        self._entries: collections.OrderedDict[int, _Entry] = collections.OrderedDict()
        self._loans: weakref.WeakSet[Any] = weakref.WeakSet()
        self._size = self._gone_since_recall = self._recalls = 0
        weakref.finalize(self, _settle, self._loans).atexit = False

    def has(self, number: int) -> bool:
        return (entry := self._entries.get(number)) is not None and entry.content is not None

    def next_to_load(self, awaited: int, reach: int) -> int | None:
        """The first of so many blocks after `awaited` that has not had its turn, and that fits."""
        later = np.arange(awaited + 1, min(awaited + 1 + reach, len(self._rows)))
        near = later[self._sizes[later].cumsum() <= _AHEAD_BYTES]
        is_due = self._loads[near] < self._loads[awaited]
        fits = self._size + self._sizes[near] <= self._unshuffled_room
        return next(iter(near[is_due & fits].tolist()), None)

    def missing_with_room(self, numbers: np.ndarray, budget: int) -> list[int]:
        """Those that are not loaded, if all of them fit beside what is."""
        missing = list(itertools.filterfalse(self._pickable.__contains__, numbers.tolist()))
        needed = sum(self._sizes[number] for number in missing if number not in self._entries)
        return missing if self._size + needed <= self._room(budget) else []

    def _room(self, budget: int) -> int:
        """Beyond the budget, it is for a window's last blocks while the next window's arrive."""
        return budget * 5 // 4 or self._unshuffled_room

    def pick_loaded(self, located: Located) -> tuple[Chunk | None, np.ndarray]:
        """The rows of the blocks that are loaded and free of errors, and which blocks those are."""
        with self._lock:
            is_loaded = np.fromiter(map(self._pickable.__contains__, located.blocks.tolist()), bool)
            located = located if is_loaded.all() else located.within(is_loaded)
            if not (numbers := located.blocks.tolist()):
                return None, is_loaded
            blocks, recalls = list(map(self._pickable.__getitem__, numbers)), self._recalls
            collections.deque(map(self._entries.move_to_end, numbers), maxlen=0)
            self._count_read(located.blocks, located.counts)
        columns = [pick(each, located.owners, located.rows) for each in zip(*blocks)]
        loans = [column.pieces for column in columns if isinstance(column, Borrowed)]
        with self._lock:
            self._loans.update(loans)
            missed_a_recall = recalls != self._recalls
        if missed_a_recall:
            _settle(loans)
        return Chunk(columns, len(located.rows)), is_loaded

    def get(
        self, number: int, rows: int, read: Callable[[int], Chunk], budget: int, wait: bool
    ) -> Chunk | OpError | None:
        """A block of which `rows` will be read. None if it would have to `wait` for a thread.

        `budget` is that of the shuffle which reads them, if any does.
        """
        entry = self._entry(number, self._room(budget))
        if entry.content is None:
            if not wait and entry.loading.locked():
                return None
            with entry.loading:
                try:
                    entry.content = entry.content or read(number)
                except OpError as error:
                    entry.content = error.with_traceback(None)
        with self._lock:
            if self._entries.get(number) is entry:
                if budget and number not in self._pickable:
                    self._offer(number, entry.content)
                self._count_read(np.array([number]), rows)
        return entry.content

    def _entry(self, number: int, room: int) -> _Entry:
        with self._lock:
            if (entry := self._entries.get(number)) is None:
                entry = _Entry(int(self._sizes[number]))
                self._unread[number] = self._rows[number]
                self._loads[number] += 1
                while self._entries and self._size + entry.size > room:
                    self._drop(next(iter(self._entries)))
                self._entries[number], self._size = entry, self._size + entry.size
                if self._size + self._gone_since_recall > room:
                    _settle(self._loans)
                    self._recalls, self._gone_since_recall = self._recalls + 1, 0
            self._entries.move_to_end(number)
        return entry

    def _offer(self, number: int, block: Chunk | OpError) -> None:
        if isinstance(block, Chunk) and not block.errors:
            self._pickable[number] = list(map(held, block.columns))

    def _count_read(self, numbers: np.ndarray, rows: np.ndarray | int) -> None:
        self._unread[numbers] -= rows
        for number in numbers[self._unread[numbers] <= 0].tolist():
            self._drop(number)

    def _drop(self, number: int) -> None:
        size = self._entries.pop(number).size
        self._size, self._gone_since_recall = self._size - size, self._gone_since_recall + size
        self._pickable.pop(number, None)


def _settle(loans: Iterable[Any]) -> None:
    for pieces in loans:
        pieces.settle()
