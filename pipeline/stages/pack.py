"""`pack`, and its way of keeping the order."""

import bisect
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.ops.vectors import runs
from ..core.chunk import Chunk, join_chunks
from ..core.description import frozen
from ..core.lazy import LazyChunk
from ..core.node import Node
from ..core.run import Run
from .pack_rows import Measured, Packing, Segments
from .pack_window import BestFit
from .sequential import Inputs, Outputs
from .stacking import padding_for


@frozen
class InOrder(Packing):
    """Each row is a stretch of all the tokens end to end, and is given upon the next one's first.

    Its offset is how many tokens of a row's first sequence went into earlier rows.
    """

    minimums = {"row_length": 1, "split": 0, "truncate": 0}

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        elements, held = Chunk([], 0), np.zeros(0, np.int64)
        edges, last = np.array([-offset]), 0  # Of the elements, counted from the open row's start.
        parts = map(_apart_from_errors, self.all_measured(inputs, run))
        for chunk, positions, lengths in itertools.chain.from_iterable(parts):
            last = int(positions[-1])
            if chunk.errors:
                yield _one(chunk, [0, last], [last + 1, -int(edges[0]), *held.tolist()])
                continue
            if not len(held) and lengths[0] <= -edges[0]:  # It is empty, or shrank since a save.
                lengths[0] = edges[0] = 0
            if len(kept := np.flatnonzero(lengths)) < chunk.size:
                chunk = chunk.take(kept)
            elements, held = join_chunks([elements, chunk]), np.append(held, positions[kept])
            edges = np.append(edges, edges[-1] + lengths[kept].cumsum())
            bounds = self._row_starts(edges)
            yield self._outputs(elements, held, edges, bounds)
            first = int(edges.searchsorted(bounds[-1], side="right")) - 1
            elements, held = elements.between(first, elements.size), held[first:]
            edges = edges[first:] - bounds[-1]
        if len(held):
            row = self.filled(elements.columns, _between(edges, np.array([0]), edges[-1:]))
            yield _one(row, [-int(edges[0]), *held.tolist()], [last + 1, 0])

    def _row_starts(self, edges: np.ndarray) -> np.ndarray:
        """The last is that of the row which stays open."""
        if self.split:
            return np.arange(0, max(edges[-1], 1), self.row_length)
        starts, ends = [0], edges.tolist()
        while ends[-1] > (limit := starts[-1] + self.row_length):
            fitting = ends[bisect.bisect_right(ends, limit) - 1]
            starts.append(fitting if fitting > starts[-1] else limit)
        return np.array(starts)

    def _outputs(self, elements: Chunk, held: np.ndarray, edges: Any, bounds: Any) -> Outputs:
        def start_of(row: int) -> tuple[int, int]:
            at = int(edges.searchsorted(bounds[row], side="right")) - 1
            return at, int(bounds[row] - edges[at])

        def entry(row: int) -> list[int]:
            at, offset = start_of(row)
            return [offset, *held[at : edges.searchsorted(bounds[row + 1])].tolist()]

        def place(row: int) -> list[int]:
            at, offset = start_of(row + 1)
            return [int(held[at]) + 1, offset, int(held[at])]

        def read(rows: np.ndarray) -> Chunk:
            return self.filled(elements.columns, _between(edges, bounds[rows], bounds[rows + 1]))

        return Outputs(
            LazyChunk(len(bounds) - 1, read), (entry, place, 2 * len(held) + len(bounds))
        )


def _between(edges: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Segments:
    """A row for each stretch of tokens."""
    firsts = edges.searchsorted(starts, side="right") - 1
    counts = edges.searchsorted(stops) - firsts
    elements = runs(firsts, counts)
    begins = np.maximum(edges[elements], starts.repeat(counts))
    ends = np.minimum(edges[elements + 1], stops.repeat(counts))
    return Segments(elements, begins - edges[elements], ends - begins, counts)


def _apart_from_errors(measured: Measured) -> Iterator[Measured]:
    """Runs of good rows, and each error alone."""
    errors = measured.chunk.errors
    edges = sorted({0, measured.chunk.size, *errors, *(row + 1 for row in errors)})
    return itertools.starmap(measured.between, itertools.pairwise(edges))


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
        return InOrder(source, length, split, truncate, padding)
    if split:
        raise ValueError("pack fills rows by split=True or by a window, not both. Leave out one.")
    return BestFit(source, length, split, truncate, padding, window)
