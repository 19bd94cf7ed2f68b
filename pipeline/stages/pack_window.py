"""`pack` with a window."""

import bisect
import itertools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.chunk import Chunk, Row
from ..core.description import frozen
from ..core.run import Run
from .pack_rows import Measured, Packing, Plan, Sized, cut
from .sequential import Inputs, Outputs, made_lazily


@frozen
class BestFit(Packing):
    """Takes `window` sequences at a time, and puts each, longest first, in the fullest row it fits.

    One that is longer than a row first fills rows of its own. An entry's offset is the number of
    such a row, from 1, or else 0. A place is a window's start, and how many rows it has given.
    """

    minimums = {"row_length": 1, "truncate": 0, "window": 1}
    window: int

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        chunks = self.all_measured(inputs, run)
        elements = itertools.chain.from_iterable(map(Measured.elements, chunks))
        while window := list(itertools.islice(elements, self.window)):
            yield self._outputs(window, offset)
            offset = 0

    def _outputs(self, window: list[Sized], skipped: int) -> Outputs:
        planned, first, last = self._planned(window)[skipped:], window[0][0], window[-1][0]
        entries = [entry for entry, _ in planned]

        def place(at: int) -> list[int]:
            return [first, skipped + at + 1] if at + 1 < len(entries) else [last + 1, 0]

        rows = made_lazily([row for _, row in planned], self.filled)
        return Outputs(rows, (entries.__getitem__, place, 8 * len(window) + 16 * len(entries)))

    def _planned(self, window: list[Sized]) -> list[tuple[list[int], Any]]:
        """Each row's entry and plan, in the order of the rows' longest sequences."""
        rows: list[tuple[list[int], Any]] = []
        rests: list[Sized] = []
        for at, element, length in window:
            if length > self.row_length:
                start = self._last_start(length)
                rests.append((at, cut(element, start), length - start))
                for number in range(1, start // self.row_length + 1):
                    rows.append(([number, at], self._whole_row(element, number)))
            elif length:
                rests.append((at, element, length))
            elif isinstance(element, Exception):
                rows.append(([0, at], element))
        return sorted([*rows, *self._fitted(rests)], key=lambda row: row[0][1])

    def _fitted(self, sequences: list[Sized]) -> list[tuple[list[int], Plan]]:
        rows: list[tuple[list[int], list[Row]]] = []
        rooms: list[tuple[int, int]] = []  # With the number of each one's row, tightest first.
        for at, element, size in sorted(sequences, key=operator.itemgetter(2), reverse=True):
            if (tightest := bisect.bisect_left(rooms, (size,))) < len(rooms):
                room, number = rooms.pop(tightest)
            else:
                room, number = self.row_length, len(rows)
                rows.append(([0], []))
            entry, segments = rows[number]
            entry.append(at)
            segments.append(element)
            if room := room - size:
                bisect.insort(rooms, (room, number))
        left = {number: room for room, number in rooms}
        return [(entry, (segments, left.get(at, 0))) for at, (entry, segments) in enumerate(rows)]

    def _last_start(self, length: int) -> int:
        return max(length - 1, 0) // self.row_length * self.row_length

    def _whole_row(self, element: Row, number: int) -> Plan:
        return [cut(element, (number - 1) * self.row_length, number * self.row_length)], 0

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        chunk, _, lengths = self.measured(inputs, positions, run)
        if chunk.errors:
            return Chunk.of_rows([chunk.errors[min(chunk.errors)]])
        elements, starts = list(chunk.good()), list(map(self._last_start, lengths.tolist()))
        if offset and offset * self.row_length <= starts[0]:
            return self.filled([self._whole_row(elements[0], offset)])
        if not offset and (room := self.row_length - int(lengths.sum()) + sum(starts)) >= 0:
            return self.filled([(list(map(cut, elements, starts)), room)])
        return self.unmade()
