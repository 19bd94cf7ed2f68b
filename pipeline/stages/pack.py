"""`pack`. Rows are planned from the lengths alone, and any thread fills many of them at once."""

import bisect
import functools
import itertools
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from ...engine import dtypes, nest
from ...engine.core.columns import stack_rows
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk, Row, join_chunks
from ..core.description import frozen
from ..core.node import ENDLESS, Node
from ..core.run import Run
from .batch import misfit
from .sequential import Gathered, Inputs, Outputs, Sequential, made_lazily, numbered
from .stacking import Padding, padding_for

_MOST_EMPTY = 2**18

Segment: TypeAlias = tuple[Row, int, int]
"""An element, and where a run of its tokens starts and stops."""


@frozen
class Packing(Sequential):
    name = "pack"
    row_length: int
    split: bool
    truncate: bool
    padding: Padding

    @property
    def spec(self) -> Any:
        def packed(leaf: TensorSpec) -> TensorSpec:
            return TensorSpec([self.row_length, *leaf.shape.as_list()[1:]], leaf.dtype)

        numbers = TensorSpec([self.row_length], dtypes.int32)
        return nest.map_structure(packed, self.source.spec), numbers, numbers

    @functools.cached_property
    def _sequences(self) -> list[int]:
        """The components that are no scalars."""
        return [at for at, shape in enumerate(self.padding.shapes) if shape and shape.rank]

    def measured(
        self, inputs: Chunk, positions: np.ndarray, run: Run
    ) -> list[tuple[int, Any, int]]:
        """Each position, its element or error, and how many of its tokens are packed."""
        first, *others = self._sequences
        elements = list(numbered(inputs, positions))
        if others:
            elements = [(at, self._checked(row, at, run)) for at, row in elements]
        most = self.row_length if self.truncate else 2**62
        return [
            (at, row, 0 if isinstance(row, Exception) else min(len(row[first]), most))
            for at, row in elements
        ]

    def all_measured(self, inputs: Inputs, run: Run) -> Iterator[list[tuple[int, Any, int]]]:
        empty = 0
        for chunk, positions in inputs:
            yield (elements := self.measured(chunk, positions, run))
            is_empty = not (chunk.errors or any(length for _, _, length in elements))
            empty = empty + chunk.size if is_empty else 0
            if empty > _MOST_EMPTY and self.source.length() == ENDLESS:
                raise InvalidArgumentError(
                    f"{self} got no token from {empty:,} sequences in a row, and its input never "
                    "ends. Check that the corpus has text, and that the right column is tokenized."
                )

    def _checked(self, row: Row | Exception, position: int, run: Run) -> Row | Exception:
        if isinstance(row, Exception):
            return row
        if len(set(lengths := [len(row[at]) for at in self._sequences])) == 1:
            return row
        problem = f"Its parts have the lengths {lengths}, which must be equal."
        return misfit(self, position, problem, run)

    def filled(self, rows: list[list[Segment]]) -> Chunk:
        if all(shape and all(shape.as_list()[1:]) for shape in self.padding.shapes):
            return self._alike(rows)
        return join_chunks([self._alike([row]) for row in rows])

    def _alike(self, rows: list[list[Segment]]) -> Chunk:
        """A row's padding is one more segment, so each column is a single concatenation."""
        sample, length = rows[0][0][0], self.row_length
        blank = [
            np.full(array.shape and (length, *array.shape[1:]), value, array.dtype)
            for array, value in zip(sample, self.padding.values)
        ]
        segments: list[Segment] = []
        numbers: list[int] = []
        for row in rows:
            segments += *row, (blank, 0, length - sum([stop - start for _, start, stop in row]))
            numbers += *range(1, len(row) + 1), 0
        sizes = [stop - start for _, start, stop in segments]
        columns = [
            np.concatenate([element[at][start:stop] for element, start, stop in segments])
            if array.ndim
            else stack_rows([element[at] for element, _, _ in segments]).repeat(sizes)
            for at, array in enumerate(sample)
        ]
        ramp, zeros = np.arange(length, dtype=np.int32), np.zeros(length, np.int32)
        places = [(ramp if number else zeros)[:size] for number, size in zip(numbers, sizes)]
        columns += np.array(numbers, np.int32).repeat(sizes), np.concatenate(places)
        return Chunk([x.reshape(len(rows), length, *x.shape[1:]) for x in columns], len(rows))


@frozen
class InOrder(Packing):
    """Its offset is how many tokens of a row's first sequence went into earlier rows."""

    minimums = {"row_length": 1, "split": 0, "truncate": 0}

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        segments: list[Segment] = []
        held: list[int] = []
        gathered, room, start, at = Gathered(self.filled), self.row_length, offset, 0
        for elements in self.all_measured(inputs, run):
            for at, row, length in elements:
                if not length and isinstance(row, Exception):
                    gathered.add(row, [at], at, 0, offset)
                    continue
                while start < length:
                    size = length - start
                    if size > room and (not room or (segments and not self.split)):
                        gathered.add(segments, held, at, offset, start)
                        segments, held, room, offset = [], [], self.row_length, start
                    size = size if size < room else room
                    segments.append((row, start, start := start + size))
                    held.append(at)
                    room -= size
                start = 0
            yield gathered.outputs(held)
        if segments:
            gathered.add(segments, held, at, offset)
            yield gathered.outputs()


@frozen
class BestFit(Packing):
    """Takes `window` sequences at a time, and puts each, longest first, in the fullest row it fits.

    One that is longer than a row first fills rows of its own. An entry's offset is the number of
    such a row, from 1, or else 0. A place is a window's start, and how many rows it has given.
    """

    minimums = {"row_length": 1, "truncate": 0, "window": 1}
    window: int

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        elements = itertools.chain.from_iterable(self.all_measured(inputs, run))
        while window := list(itertools.islice(elements, self.window)):
            yield self._outputs(window, offset)
            offset = 0

    def _outputs(self, window: list[tuple[int, Any, int]], skipped: int) -> Outputs:
        planned, first, last = self._planned(window)[skipped:], window[0][0], window[-1][0]
        entries = [entry for entry, _ in planned]

        def place(at: int) -> list[int]:
            return [first, skipped + at + 1] if at + 1 < len(entries) else [last + 1, 0]

        rows = made_lazily([row for _, row in planned], self.filled)
        return Outputs(rows, (entries.__getitem__, place, 8 * len(window) + 16 * len(entries)))

    def _planned(self, window: list[tuple[int, Any, int]]) -> list[tuple[list[int], Any]]:
        """Each row's entry and segments, in the order of the rows' longest sequences."""
        rows: list[tuple[list[int], Any]] = []
        rests: list[tuple[int, int, Segment]] = []
        for at, element, length in window:
            if length:
                start = self._last_start(length)
                rests.append((start - length, at, (element, start, length)))
                for number in range(1, start // self.row_length + 1):
                    rows.append(([number, at], [self._whole_row(element, number)]))
            elif isinstance(element, Exception):
                rows.append(([0, at], element))
        rooms: list[tuple[int, int]] = []  # With the number of each one's row, tightest first.
        for minus_size, at, segment in sorted(rests):
            if (tightest := bisect.bisect_left(rooms, (-minus_size,))) < len(rooms):
                room, number = rooms.pop(tightest)
            else:
                room, number = self.row_length, len(rows)
                rows.append(([0], []))
            rows[number][0].append(at)
            rows[number][1].append(segment)
            if room := room + minus_size:
                bisect.insort(rooms, (room, number))
        return sorted(rows, key=lambda row: row[0][1])

    def _last_start(self, length: int) -> int:
        return max(length - 1, 0) // self.row_length * self.row_length

    def _whole_row(self, element: Row, number: int) -> Segment:
        return element, (number - 1) * self.row_length, number * self.row_length

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        elements = self.measured(inputs, positions, run)
        if errors := [row for _, row, _ in elements if isinstance(row, Exception)]:
            return Chunk.of_rows(errors[:1])
        row = [(element, self._last_start(length), length) for _, element, length in elements]
        if offset and offset * self.row_length <= row[0][1]:
            return self.filled([[self._whole_row(row[0][0], offset)]])
        if not offset and sum(stop - start for _, start, stop in row) <= self.row_length:
            return self.filled([row])
        return self.unmade()


def packed(
    source: Node, length: int, split: bool, truncate: bool, window: int | None, padding_values: Any
) -> Node:
    padding = padding_for(source.spec, None, padding_values)
    if not all(padding.shapes) or not any(shape and shape.rank for shape in padding.shapes):
        raise ValueError(
            f"pack needs sequences, with at most scalars beside them, not {source.spec}. Pick or "
            "make those in a map, as with fl.tokenize."
        )
    if window is None:
        return InOrder(source, length, split, truncate, padding)
    if split:
        raise ValueError("pack fills rows by split=True or by a window, not both. Leave out one.")
    return BestFit(source, length, split, truncate, padding, window)
