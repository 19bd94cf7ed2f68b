"""`filter`, `take_while` and `unique`, which keep elements by their values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.core.columns import Column
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.lazy import LazyChunk, ready
from ..core.node import Node, Stage
from ..core.run import Run
from .sequential import Elementwise, Inputs, Outputs, counted, split_measure


@frozen
class Filter(Elementwise):
    """Its input is `measured` by the predicate. A failed element stays, as its error."""

    name = "filter"

    @property
    def spec(self) -> Any:
        return self.source.spec[0]

    def convert(self, chunk: Chunk, positions: np.ndarray) -> tuple[Chunk, np.ndarray]:
        chunk, kept = _with_truths(chunk)
        return chunk if kept.all() else chunk.take(np.flatnonzero(kept)), kept

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        return split_measure(inputs)[0]  # It has passed once.


@frozen
class TakeWhile(Filter):
    name = "take_while"

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        for measured, positions in inputs:
            chunk, holds = _with_truths(measured)
            size = chunk.size if holds.all() else int(holds.argmin())
            yield Outputs(chunk.between(0, size), counted(positions, holds))
            if size < chunk.size:
                return


def _with_truths(measured: Chunk) -> tuple[Chunk, np.ndarray]:
    chunk, truths = split_measure(measured)
    kept = np.ones(chunk.size, bool)
    kept[chunk.good_rows() if chunk.errors else slice(None)] = truths
    return chunk, kept


def _items(column: Column) -> list[Any]:
    if isinstance(column, list):
        return [value.item() for value in column]
    return np.asarray(column).reshape(len(column)).tolist()


@frozen
class Unique(Stage):
    """What it has seen is data, which no state holds, so it is replayed."""

    name = "unique"
    indexed = False
    count, places = Node.count, Node.places

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        seen: set[Any] = set()
        for chunk in run.chunks(self.source):
            repeats = []
            values = [value for column in chunk.columns for value in _items(column)]
            for row, value in zip(chunk.good_rows().tolist(), values):
                if value in seen:
                    repeats.append(row)
                seen.add(value)
            yield ready(chunk.take(np.delete(np.arange(chunk.size), repeats)))
