"""`pack` with a window."""

import bisect
from collections.abc import Iterator

import numpy as np

from ...engine.ops.vectors import runs
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.lazy import LazyChunk
from ..core.run import Run
from .pack_rows import Measured, Packing, Segments
from .sequential import Inputs, Outputs


@frozen
class BestFit(Packing):
    """Takes `window` sequences at a time, and puts each, longest first, in the fullest row it fits.

    One that is longer than a row first fills rows of its own. An entry's offset is the number of
    such a row, from 1, or else 0. A place is a window's start, and how many rows it has given.
    """

    minimums = {"row_length": 1, "truncate": 0, "window": 1}
    window: int

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        for window in _windows(self.all_measured(inputs, run), self.window):
            yield self._outputs(window, offset)
            offset = 0

    def _outputs(self, window: Measured, skipped: int) -> Outputs:
        chunk, positions, lengths = window
        plan, good = self._planned(lengths), positions[chunk.good_rows()]
        firsts, failed = plan.counts.cumsum() - plan.counts, sorted(chunk.errors)
        # Rows and errors come in the order of their longest sequences.
        leaders = np.append(good[plan.elements[firsts]], positions[failed])
        order = leaders.argsort(kind="stable")[skipped:]
        # Notes outlive the rows, so they must not keep the elements alive.
        inputs, counts, length = good[plan.elements], plan.counts, self.row_length
        is_rest = plan.starts + plan.sizes == lengths[plan.elements]
        numbers = np.where(is_rest, 0, plan.starts // length + 1)

        def entry(at: int) -> list[int]:
            if (row := order[at]) >= len(counts):
                return [0, int(leaders[row])]
            return [int(numbers[firsts[row]]), *inputs[firsts[row] :][: counts[row]].tolist()]

        def place(at: int) -> list[int]:
            is_last = at + 1 == len(order)
            return [int(positions[-1]) + 1, 0] if is_last else [int(positions[0]), skipped + at + 1]

        def read(at: np.ndarray) -> Chunk:
            rows = order[at]
            good, bad = rows[rows < len(counts)], np.flatnonzero(rows >= len(counts)).tolist()
            errors = {x: chunk.errors[failed[rows[x] - len(counts)]] for x in bad}
            made = self.filled(chunk.columns, plan.of_rows(good)) if len(good) else Chunk([], 0)
            return Chunk([], len(rows), errors).replacing_good(made)

        weight = 3 * len(inputs) + 4 * len(leaders)
        return Outputs(LazyChunk(len(order), read), (entry, place, weight))

    def _planned(self, lengths: np.ndarray) -> Segments:
        """First the rows that long sequences fill alone, and then those for what is left."""
        length, whole = self.row_length, self._whole_rows(lengths)
        rests = lengths - whole * length
        longest_first = np.argsort(-rests, kind="stable")[: np.count_nonzero(rests)]
        rows = np.array(_fitted(rests[longest_first].tolist(), length), np.int64)
        elements, alone = longest_first[rows.argsort(kind="stable")], np.ones(whole.sum(), np.int64)
        return Segments(
            np.append(np.arange(len(whole)).repeat(whole), elements),
            np.append(runs(0, whole), whole[elements]) * length,
            np.append(alone * length, rests[elements]),
            np.append(alone, np.bincount(rows)),
        )

    def _whole_rows(self, lengths: np.ndarray) -> np.ndarray:
        return np.maximum(lengths - 1, 0) // self.row_length

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        chunk, _, lengths = self.measured(inputs, positions, run)
        if chunk.errors:
            return Chunk.of_rows([chunk.errors[min(chunk.errors)]])
        whole, length = self._whole_rows(lengths), self.row_length
        if offset:
            starts, sizes = np.array([(offset - 1) * length]), np.array([length])
        else:
            starts, sizes = whole * length, lengths - whole * length
        if offset > whole[0] or sizes.sum() > length:
            return self.unmade()
        plan = Segments(np.arange(len(sizes)), starts, sizes, np.array([len(sizes)]))
        return self.filled(chunk.columns, plan)


def _fitted(sizes: list[int], length: int) -> list[int]:
    """The row of each size: the first of the fullest that have room for it."""
    most, rows, count = len(sizes), [], 0
    rooms: list[int] = []  # Each is `room * most + row`, tightest first.
    for size in sizes:
        if (tightest := bisect.bisect_left(rooms, size * most)) < len(rooms):
            room = rooms.pop(tightest) - size * most
        else:
            room, count = (length - size) * most + count, count + 1
        rows.append(room % most)
        if room >= most:
            bisect.insort(rooms, room)
    return rows


def _windows(parts: Iterator[Measured], size: int) -> Iterator[Measured]:
    pending, room = [], size
    for part in parts:
        start = 0
        while start < part.chunk.size:
            count = min(room, part.chunk.size - start)
            pending.append(part.between(start, start := start + count))
            if not (room := room - count):
                yield Measured.joined(pending)
                pending, room = [], size
    if pending:
        yield Measured.joined(pending)
