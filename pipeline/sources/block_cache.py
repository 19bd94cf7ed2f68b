"""The decoded blocks of one source, while a run reads their rows."""

import collections
import dataclasses
import itertools
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine.core.columns import Borrowed
from ...engine.core.picking import Held, held, pick
from ...engine.errors import OpError
from ..core.chunk import Chunk
from ._locating import locate

BUDGET_BYTES = 2**30
"""The default of `shuffle`. It decides orders, so it never comes from the machine."""

_UNSHUFFLED_BLOCKS = 20  # Sixteen files may take turns.
_AHEAD_BYTES = 2**28
_SPARE_BYTES = 2**25  # For the rows that are read ahead, which no budget makes fewer.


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

    @classmethod
    def among(cls, sizes: Sequence[int], positions: np.ndarray) -> "Located":
        return cls(*locate(np.cumsum([0, *sizes]), positions))


Slices = list[Chunk]
"""A block's rows, in order. To join a large block would take twice its size."""
_Read = Callable[[int], Iterable[Chunk]]


class _Pickable(NamedTuple):
    size: int
    columns: list[Held]


@dataclasses.dataclass(slots=True)
class _Entry:
    size: int = 0
    content: Slices | OpError | None = None
    loading: threading.Lock = dataclasses.field(default_factory=threading.Lock)


class BlockCache:
    """A block goes once all its rows are read, or when it is the longest unused.

    If all blocks fit, chunks borrow their strings, and so keep them alive. Those loans are
    *recalled*, which copies the strings, when new blocks take the room of those that have gone, and
    when the cache goes.
    """

    def __init__(self, rows: np.ndarray, sizes: np.ndarray, budget: int) -> None:
        """`budget` is that of the shuffle which reads the blocks, and 0 if none does."""
        largest = int(sizes.max(initial=1))
        self._lends = int(sizes.sum()) <= budget
        self._rows, self._sizes, self._is_shuffled = rows, sizes, budget > 0
        windows = sizes.sum() / max(budget, largest) if budget and not self._lends else 0
        self.windows_per_row = float(windows / max(rows.sum(), 1))
        # A window's blocks may be larger than the average, and the next window's come early.
        spare = min(max(2 * largest, budget // 8, _SPARE_BYTES), budget // 4)
        self._room = budget + spare if budget else min(_UNSHUFFLED_BLOCKS * largest, BUDGET_BYTES)
        self._lock = threading.Lock()
        self._unread, self._loads = np.zeros((2, len(rows)), np.int64)
        self._pickable: dict[int, list[_Pickable]] = {}
        self._coming: dict[int, _Entry] = {}  # They count in `_size`, but cannot be dropped.
        self._entries: collections.OrderedDict[int, _Entry] = collections.OrderedDict()
        self._loans: weakref.WeakSet[Any] = weakref.WeakSet()
        self._picks: weakref.WeakSet[threading.Lock] = weakref.WeakSet()
        self._size = self._gone_since_recall = 0
        weakref.finalize(self, _settle, self._loans).atexit = False

    def has(self, number: int) -> bool:
        return number in self._entries

    def is_coming(self, number: int) -> bool:
        return number in self._coming

    def is_absent(self, number: int) -> bool:
        return not (self.is_coming(number) or self.has(number))

    def has_room_for(self, number: int) -> bool:
        """Without dropping any block, once those that are coming are whole."""
        with self._lock:
            owed = sum(self._sizes[x] - entry.size for x, entry in self._coming.items())
            return int(self._size + owed + self._sizes[number]) <= self._room

    def missing(self, numbers: np.ndarray) -> list[int]:
        return list(itertools.filterfalse(self._entries.__contains__, numbers.tolist()))

    def next_to_load(self, awaited: int, reach: int) -> int | None:
        """The first of so many blocks after `awaited` that has not had its turn, and that fits."""
        later = np.arange(awaited + 1, min(awaited + 1 + reach, len(self._rows)))
        ahead = self._sizes[later].cumsum()
        room = min(self._room - self._size - self._sizes[awaited], _AHEAD_BYTES)
        is_due = self._loads[later] < self._loads[awaited]
        return next(iter(later[is_due & (ahead <= room)].tolist()), None)

    def pick_loaded(self, located: Located) -> tuple[Chunk | None, np.ndarray]:
        """The rows of the blocks that are loaded and free of errors, and which blocks those are."""
        with (under_way := threading.Lock()):
            return self._pick(located, under_way)  # Its frame, which holds the blocks, ends first.

    def _pick(self, located: Located, under_way: threading.Lock) -> tuple[Chunk | None, np.ndarray]:
        with self._lock:
            self._picks.add(under_way)
            is_loaded = np.fromiter(map(self._pickable.__contains__, located.blocks.tolist()), bool)
            located = located if is_loaded.all() else located.within(is_loaded)
            if not (numbers := located.blocks.tolist()):
                return None, is_loaded
            blocks = list(map(self._pickable.__getitem__, numbers))
            self._note_use(located.blocks, located.counts)
        slices, located = self._by_slice(blocks, located)
        # A `zip` would make an iterator for each slice, and so keep waking the garbage collector.
        by_column = ([each.columns[at] for each in slices] for at in range(len(slices[0].columns)))
        columns = [pick(each, located.owners, located.rows, self._lends) for each in by_column]
        self._loans.update(column.pieces for column in columns if isinstance(column, Borrowed))
        return Chunk(columns, len(located.rows)), is_loaded

    def _by_slice(
        self, blocks: list[list[_Pickable]], located: Located
    ) -> tuple[list[_Pickable], Located]:
        """The slices that have any of the rows, and the rows among those."""
        slices = list(itertools.chain.from_iterable(blocks))
        if len(slices) == len(blocks):
            return slices, located
        sizes = self._rows[located.blocks]
        positions = (sizes.cumsum() - sizes)[located.owners] + located.rows
        found = Located.among([each.size for each in slices], positions)
        return list(map(slices.__getitem__, found.blocks.tolist())), found

    def get(self, number: int, rows: int, read: _Read, wait: bool) -> Slices | OpError | None:
        """A block of which `rows` will be read. None if it would have to `wait` for a thread."""
        with self._lock:
            if not (entry := self._entries.get(number) or self._coming.get(number)):
                entry = self._coming[number] = _Entry()
                self._loads[number] += 1
        if entry.content is None:
            if not wait and entry.loading.locked():
                return None
            with entry.loading:
                entry.content = entry.content or self._load(number, entry, read)
        with self._lock:
            if self._coming.get(number) is entry:
                self._admit(number, self._coming.pop(number))
            if rows and self._entries.get(number) is entry:
                self._note_use(np.array([number]), rows)
        return entry.content

    def _load(self, number: int, entry: _Entry, read: _Read) -> Slices | OpError:
        """Makes room slice by slice, since older blocks end meanwhile and so free some."""
        slices, rows = [], 0
        row_bytes = self._sizes[number] / max(self._rows[number], 1)
        try:
            for each in read(number):
                slices.append(each)
                rows += each.size
                self._charge(entry, round(rows * row_bytes))
        except BaseException as error:
            self._charge(entry, 0)
            if not isinstance(error, OpError):
                raise
            return type(error)(error.message)  # Its traceback and its cause hold what was decoded.
        return slices

    def _admit(self, number: int, entry: _Entry) -> None:
        self._entries[number], self._unread[number] = entry, self._rows[number]
        slices = entry.content
        if self._is_shuffled and isinstance(slices, list) and not any(x.errors for x in slices):
            self._pickable[number] = [_Pickable(x.size, list(map(held, x.columns))) for x in slices]

    def _charge(self, entry: _Entry, size: int) -> None:
        """Sets its size, and drops other blocks until all fit."""
        with self._lock:
            self._size, entry.size = self._size + size - entry.size, size
            while self._entries and self._size > self._room:
                self._drop(next(iter(self._entries)))
            if self._size + self._gone_since_recall > self._room:
                self._recall()

    def _recall(self) -> None:
        """Frees the blocks that have gone. Picks that are under way hold some, and loans others."""
        for under_way in list(self._picks):
            with under_way:
                pass
        _settle(self._loans)
        self._gone_since_recall = 0

    def _note_use(self, numbers: np.ndarray, counts: np.ndarray | int) -> None:
        collections.deque(map(self._entries.move_to_end, numbers.tolist()), maxlen=0)
        self._unread[numbers] -= counts
        for number in numbers[self._unread[numbers] <= 0].tolist():
            self._drop(number)

    def _drop(self, number: int) -> None:
        size = self._entries.pop(number).size
        self._size, self._gone_since_recall = self._size - size, self._gone_since_recall + size
        self._pickable.pop(number, None)


def _settle(loans: Iterable[Any]) -> None:
    for pieces in loans:
        pieces.settle()
