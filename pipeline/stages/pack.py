"""`pack`, and its two ways of keeping the order."""

import bisect
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.chunk import Chunk, Row
from ..core.description import frozen
from ..core.lazy import LazyChunk
from ..core.node import Node
from ..core.run import Run
from .pack_rows import Measured, Packing, cut
from .pack_window import BestFit
from .sequential import Gathered, Inputs, Outputs
from .stacking import padding_for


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
                    segments.append(cut(elements[at], start, start + room))
                    held.append(good[at])
                    start, room = start + room, 0
                else:  # All before `stop` fit to their ends.
                    segments.append(cut(elements[at], start) if start else elements[at])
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
            inside[-1] = cut(inside[-1], 0, stop - edges[first + len(inside) - 1])
            inside[0] = cut(inside[0], start - edges[first])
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
