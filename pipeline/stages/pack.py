"""`pack`. Rows are planned from the lengths alone, and any thread fills many of them at once."""

import bisect
import functools
import itertools
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...engine import dtypes, nest
from ...engine.core.columns import stack_rows
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk, Row, join_chunks
from ..core.description import frozen
from ..core.lazy import LazyChunk
from ..core.node import ENDLESS, Node
from ..core.run import Run
from .batch import misfit
from .piles import lengths_in
from .sequential import Gathered, Inputs, Outputs, Sequential, made_lazily
from .stacking import Padding, padding_for

_MOST_EMPTY = 2**18

Plan: TypeAlias = tuple[list[Row], int]
"""Elements or cuts of them, end to end over one row or several, and the room that they leave."""
Sized: TypeAlias = tuple[int, Any, int]
"""A position, its element or error, and how many tokens that has."""


class Measured(NamedTuple):
    chunk: Chunk
    positions: np.ndarray
    lengths: np.ndarray
    """Those of the good rows."""

    def elements(self) -> Iterator[Sized]:
        lengths = np.zeros(self.chunk.size, np.int64)
        lengths[self.chunk.good_rows()] = self.lengths
        return zip(self.positions.tolist(), self.chunk.rows(), lengths.tolist())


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

    def measured(self, chunk: Chunk, positions: np.ndarray, run: Run) -> Measured:
        """The chunk as it is to be packed: checked, and truncated if that was asked for."""
        if not chunk.good_count:
            return Measured(chunk, positions, np.zeros(0, np.int64))
        parts = np.stack([lengths_in(chunk.columns[at]) for at in self._sequences], axis=1)
        lengths = parts[:, 0]
        if (uneven := (parts != parts[:, :1]).any(axis=1)).any():
            problem = "Its parts have the lengths {}, which must be equal."
            errors = {
                row: misfit(self, int(positions[row]), problem.format(found), run)
                for row, found in zip(chunk.good_rows()[uneven].tolist(), parts[uneven].tolist())
            }
            chunk, lengths = chunk.failing(errors), lengths[~uneven]
        if self.truncate and (lengths > (most := self.row_length)).any():
            columns = [
                [array[:most] for array in column] if at in self._sequences else column
                for at, column in enumerate(chunk.columns)
            ]
            chunk, lengths = Chunk(columns, chunk.size, chunk.errors), lengths.clip(max=most)
        return Measured(chunk, positions, lengths)

    def all_measured(self, inputs: Inputs, run: Run) -> Iterator[Measured]:
        empty = 0
        for chunk, positions in inputs:
            yield (measured := self.measured(chunk, positions, run))
            is_empty = not (chunk.errors or measured.lengths.any())
            empty = empty + chunk.size if is_empty else 0
            if empty > _MOST_EMPTY and self.source.length() == ENDLESS:
                raise InvalidArgumentError(
                    f"{self} got no token from {empty:,} sequences in a row, and its input never "
                    "ends. Check that the corpus has text, and that the right column is tokenized."
                )

    @functools.cached_property
    def _rows_are_alike(self) -> bool:
        return all(shape and all(shape.as_list()[1:]) for shape in self.padding.shapes)

    def filled(self, plans: list[Plan]) -> Chunk:
        if self._rows_are_alike:
            return self._alike(plans)
        return join_chunks([self._alike([plan]) for plan in plans])

    def _alike(self, plans: list[Plan]) -> Chunk:
        """Padding is one more element, so each column is a single concatenation."""
        sample, length = plans[0][0][0], self.row_length
        blank = [
            np.full(array.shape and (length, *array.shape[1:]), value, array.dtype)
            for array, value in zip(sample, self.padding.values)
        ]
        elements: list[Row] = []
        blanks: list[int] = []
        for own, room in plans:
            elements += own
            if room:
                blanks.append(len(elements))
                elements.append(_cut(blank, 0, room))
        parts = [[element[at] for element in elements] for at in range(len(sample))]
        sizes = lengths_in(parts[self._sequences[0]])
        columns = [np.concatenate(x) if x[0].ndim else stack_rows(x).repeat(sizes) for x in parts]
        ids, positions = _segments(sizes, blanks, length)
        rows = [column.reshape(*ids.shape, *column.shape[1:]) for column in columns]
        return Chunk([*rows, ids, positions], len(ids))


def _segments(sizes: np.ndarray, blanks: list[int], length: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of segment ids and of positions. A segment starts with an element or a row."""
    firsts, total = sizes.cumsum() - sizes, sizes.sum()
    starts = np.union1d(firsts, np.arange(0, total, length))
    sizes, indents = np.diff(starts, append=total), (starts % length).astype(np.int32)
    ids = (np.arange(len(starts)) - starts.searchsorted(starts - indents) + 1).astype(np.int32)
    padding = starts.searchsorted(firsts[blanks])
    ids[padding], indents[padding] = 0, length  # So its positions are negative, and clipped.
    positions = indents.repeat(sizes).reshape(-1, length)
    np.subtract(np.arange(length, dtype=np.int32), positions, out=positions)
    if blanks:
        np.maximum(positions, 0, out=positions)
    return ids.repeat(sizes).reshape(-1, length), positions


def _cut(element: Row, start: int, stop: int | None = None) -> Row:
    return [array[start:stop] if array.ndim else array for array in element]


@frozen
class InOrder(Packing):
    """Its offset is how many tokens of a row's first sequence went into earlier rows."""

    minimums = {"row_length": 1, "split": 0, "truncate": 0}

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        segments: list[Row] = []
        held: list[int] = []
        gathered, room, start, last = Gathered(self.filled, offset), self.row_length, offset, 0
        for chunk, positions, lengths in self.all_measured(inputs, run):
            if len(lengths) and lengths[0] <= start:  # It is empty, or has shrunk since a save.
                lengths[0] = start = 0
            good = gathered.add_errors(chunk, positions)[lengths > 0].tolist()
            elements = list(itertools.compress(chunk.good(), lengths.tolist()))
            edges = [0, *lengths[lengths > 0].cumsum().tolist()]
            at = 0  # The next element, of which `start` tokens are placed.
            while at < len(elements):
                placed = edges[at] + start
                if edges[at + 1] - placed > room and segments:
                    gathered.add((segments, room), held, good[at], offset, start)
                    segments, held, room, offset = [], [], self.row_length, start
                if (stop := bisect.bisect_right(edges, placed + room, at) - 1) == at:
                    segments.append(_cut(elements[at], start, start + room))
                    held.append(good[at])
                    start, room = start + room, 0
                else:  # All before `stop` fit to their ends.
                    segments.append(_cut(elements[at], start) if start else elements[at])
                    segments += elements[at + 1 : stop]
                    held += good[at:stop]
                    at, start, room = stop, 0, room - (edges[stop] - placed)
            last = int(positions.max(initial=last))
            yield gathered.outputs(held)
        if segments:
            gathered.add((segments, room), held, last, offset)
            yield gathered.outputs()


@frozen
class Split(InOrder):
    """Row n is the tokens from n times its length on, so rows need no planning one by one."""

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        elements: list[Row] = []
        held: list[int] = []
        edges, last = np.array([-offset]), 0  # Of the elements, counted from the open row's start.
        parts = itertools.chain.from_iterable(
            map(_apart_from_errors, self.all_measured(inputs, run))
        )
        for chunk, positions, lengths in parts:
            last = int(positions[-1])
            if chunk.errors:
                yield _one(chunk, [0, last], [last + 1, -int(edges[0]), *held])
                continue
            if not held and lengths[0] <= -edges[0]:  # It is empty, or has shrunk since a save.
                lengths[0] = edges[0] = 0
            elements = [*elements, *itertools.compress(chunk.good(), lengths.tolist())]
            held = held + positions[lengths > 0].tolist()
            edges = np.append(edges, edges[-1] + lengths[lengths > 0].cumsum())
            # A row is given upon the first token of the next.
            count = max(int(edges[-1]) - 1, 0) // self.row_length
            yield self._outputs(elements, held, edges, count)
            edges = edges - count * self.row_length
            first = int(edges.searchsorted(0, side="right")) - 1
            elements, held, edges = elements[first:], held[first:], edges[first:]
        if held:
            row = self._rows(elements, edges, np.zeros(1, np.int64))
            yield _one(row, [-int(edges[0]), *held], [last + 1, 0])

    def _outputs(self, elements: list[Row], held: list[int], edges: Any, count: int) -> Outputs:
        def start_of(row: int) -> tuple[int, int]:
            at = int(edges.searchsorted(row * self.row_length, side="right")) - 1
            return at, row * self.row_length - int(edges[at])

        def entry(row: int) -> list[int]:
            at, offset = start_of(row)
            return [offset, *held[at : edges.searchsorted((row + 1) * self.row_length)]]

        def place(row: int) -> list[int]:
            at, offset = start_of(row + 1)
            return [held[at] + 1, offset, held[at]]

        rows = LazyChunk(count, functools.partial(self._rows, elements, edges))
        return Outputs(rows, (entry, place, 6 * len(held)))

    def _rows(self, elements: list[Row], edges: np.ndarray, rows: np.ndarray) -> Chunk:
        """Neighbouring rows have one plan, in which only the two outer elements are cut."""
        is_apart = (np.diff(rows) != 1) | (not self._rows_are_alike)
        plans = []
        for own in np.split(rows * self.row_length, np.flatnonzero(is_apart) + 1):
            start, stop = int(own[0]), int(own[-1]) + self.row_length
            first = int(edges.searchsorted(start, side="right")) - 1
            inside = elements[first : edges.searchsorted(stop)]
            inside[-1] = _cut(inside[-1], 0, stop - edges[first + len(inside) - 1])
            inside[0] = _cut(inside[0], start - edges[first])
            plans.append((inside, max(stop - int(edges[-1]), 0)))
        return self.filled(plans)


def _apart_from_errors(measured: Measured) -> Iterator[Measured]:
    """Runs of good rows, and each error alone."""
    chunk, positions, lengths = measured
    edges = sorted({0, chunk.size, *chunk.errors, *(row + 1 for row in chunk.errors)})
    for (start, stop), good in zip(
        itertools.pairwise(edges), chunk.good_rows().searchsorted(edges)
    ):
        yield Measured(
            chunk.between(start, stop), positions[start:stop], lengths[good:][: stop - start]
        )


def _one(chunk: Chunk, entry: list[int], place: list[int]) -> Outputs:
    return Outputs(chunk, (lambda _: entry, lambda _: place, 5 * len(entry + place)))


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
                rests.append((at, _cut(element, start), length - start))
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
        return [_cut(element, (number - 1) * self.row_length, number * self.row_length)], 0

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        chunk, _, lengths = self.measured(inputs, positions, run)
        if chunk.errors:
            return Chunk.of_rows([chunk.errors[min(chunk.errors)]])
        elements, starts = list(chunk.good()), list(map(self._last_start, lengths.tolist()))
        if offset and offset * self.row_length <= starts[0]:
            return self.filled([self._whole_row(elements[0], offset)])
        if not offset and (room := self.row_length - int(lengths.sum()) + sum(starts)) >= 0:
            return self.filled([(list(map(_cut, elements, starts)), room)])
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
        return (Split if split else InOrder)(source, length, split, truncate, padding)
    if split:
        raise ValueError("pack fills rows by split=True or by a window, not both. Leave out one.")
    return BestFit(source, length, split, truncate, padding, window)
