"""The order of interleaved files, as arithmetic. It is tf.data's, and so TFDS's.

Slots take turns, each giving a block of examples from its file. A turn that gives less
than a block ends the file, and the slot opens the next unopened file in the following round.
"""

import functools
import heapq
from typing import NamedTuple

import numpy as np

from ..core.description import frozen
from ..core.node import Stage
from ..core.run import Run, Selection
from .file_source import FileSource


class InterleavedOrder:
    """Maps positions to files and places in them. Its size follows the files, not the examples.

    Rounds fall into *phases*, within which no slot changes its file or the size of its turn.
    """

    def __init__(self, lengths: np.ndarray, cycle_length: int, block_length: int):
        self._lengths, self._cycle, self._block = lengths, cycle_length, block_length
        slot_count = max(min(cycle_length, len(lengths)), 1)
        self._first_rounds, slots = _schedule(lengths // block_length + 1, slot_count)
        last_rounds = self._first_rounds + lengths // block_length

        bounds = np.array(sorted({0, *last_rounds.tolist(), *(last_rounds + 1).tolist()}))
        self._phase_rounds = bounds[:-1]
        # A slot opens its files in rising order, so its current one is the highest so far.
        files = np.zeros((len(bounds) - 1, slot_count), np.int64)
        files[np.searchsorted(bounds, self._first_rounds), slots] = np.arange(len(lengths))
        files = np.maximum.accumulate(files, axis=0)
        given = (self._phase_rounds[:, None] - self._first_rounds[files]) * block_length
        turns = np.clip(lengths[files] - given, 0, block_length)

        self._files = files.ravel()
        self._slot_count = slot_count
        self._turn_starts = _starts(turns.ravel())
        self._round_sizes = turns.sum(axis=1)
        self._phase_starts = _starts(self._round_sizes * np.diff(bounds))

    def settled(self) -> int:
        """How many positions would stay as they are if more files followed these."""
        turn_counts = np.append(self._lengths // self._block + 1, 1)
        next_opening = _schedule(turn_counts, self._cycle)[0, -1]
        given = (next_opening - self._first_rounds) * self._block
        return int(np.clip(given, 0, self._lengths).sum())

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The file that gives each position, and how many examples it has given before."""
        phases = np.searchsorted(self._phase_starts, positions, side="right") - 1
        rounds, places = np.divmod(
            positions - self._phase_starts[phases], self._round_sizes[phases]
        )
        places += self._turn_starts[phases * self._slot_count]
        turns = np.searchsorted(self._turn_starts, places, side="right") - 1
        files = self._files[turns]
        rounds += self._phase_rounds[phases] - self._first_rounds[files]
        return files, rounds * self._block + places - self._turn_starts[turns]


def _schedule(turn_counts: np.ndarray, slot_count: int) -> np.ndarray:
    """The round in which each file is opened, and its slot, as two rows."""
    free = [(0, slot) for slot in range(slot_count)]
    openings = []
    for count in turn_counts.tolist():
        first_round, slot = free[0]
        openings.append(heapq.heapreplace(free, (first_round + count, slot)))
    return np.array(openings, np.int64).reshape(-1, 2).T


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes) - sizes


class _Schedule(NamedTuple):
    """The order of the files that have been counted so far, right for `size` positions."""

    starts: np.ndarray
    order: InterleavedOrder
    size: int


@frozen
class RecordsInTurn(Stage):
    """A record from each of `num_parallel_reads` files in turn."""

    source: FileSource
    num_parallel_reads: int

    name = "TFRecordDataset"
    minimums = {"num_parallel_reads": 1}

    @functools.cached_property
    def _schedules(self) -> dict[int, _Schedule]:
        return {}

    def _schedule(self, limit: int) -> _Schedule:
        """Counts twice as many files at each step, until `limit` positions are settled."""
        count, total = self.num_parallel_reads, len(self.source.paths)
        while True:
            if count not in self._schedules:
                starts = self.source.reader.starts(count)
                order = InterleavedOrder(np.diff(starts), self.num_parallel_reads, 1)
                size = order.settled() if count < total else int(starts[-1])
                self._schedules[count] = _Schedule(starts, order, size)
            if self._schedules[count].size >= limit or count >= total:
                return self._schedules[count]
            count *= 2

    def count(self, limit: int) -> int:
        return min(self._schedule(limit).size, limit)

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        return [Selection(self.source, self._stored(positions, run), run)]

    def _stored(self, positions: np.ndarray, run: Run) -> np.ndarray:
        starts, order, _ = self._schedule(int(positions.max()) + 1)
        numbers, records = order.locate(positions)
        return starts[numbers] + records
