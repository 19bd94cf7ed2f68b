"""`window`."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.core import structure
from ...engine.core.columns import dense
from ...engine.core.values import box
from ..core.binding import DatasetSpec
from ..core.chunk import Chunk, Row, join_chunks
from ..core.description import frozen
from ..core.lazy import LazyChunk, ready
from ..core.node import Stage
from ..core.run import Place, Run, Selection
from ..sources.arrays import Held


@frozen
class Window(Stage):
    """Each leaf of an element becomes a dataset. It streams, so that overlaps are read once."""

    name = "window"
    indexed, drops = False, True
    minimums = {"size": 1, "shift": 1, "stride": 1, "drop_remainder": 0}
    size: int
    shift: int
    stride: int
    drop_remainder: bool

    @property
    def spec(self) -> Any:
        return nest.map_structure(DatasetSpec, self.source.spec)

    @property
    def _width(self) -> int:
        return (self.size - 1) * self.stride + 1

    def count(self, limit: int) -> int:
        needed = self._width if self.drop_remainder else 1
        length = self.source.count(limit * self.shift + needed)
        return min(len(range(0, length - needed + 1, self.shift)), limit)

    def _inputs(self, number: int, run: Run) -> range:
        start = number * self.shift
        return range(start, run.count_input(self.source, start + self._width), self.stride)

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        inputs = [at for number in positions.tolist() for at in self._inputs(number, run)]
        return [Selection(self.source, np.unique(inputs), run.part())]

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        (selection,) = self.select(positions, run)
        inputs, find = selection.read(), selection.positions.searchsorted
        windows = (inputs.take(find(self._inputs(n, run))) for n in positions.tolist())
        return Chunk.of_rows(list(map(self._window, windows)))

    def places(self, start: int, run: Run) -> list[Place]:
        first = start and min(start * self.shift, self._inputs(start - 1, run).stop)
        return [Place(self.source, first, run.part())]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        (place,) = self.places(start, run)
        held: list[Chunk] = []
        read, next_start = place.start, start * self.shift
        for chunk, positions in place.numbered_chunks():
            read += chunk.size
            if read > next_start:
                held.append(chunk.between(max(next_start - int(positions[0]), 0), chunk.size))
            if read >= next_start + self._width:
                inputs = join_chunks(held)
                starts = range(0, inputs.size - self._width + 1, self.shift)
                yield self._windows(inputs, starts)
                next_start += (done := len(starts) * self.shift)
                held = [inputs.between(done, inputs.size)] if done < inputs.size else []
        run.end_input(read)
        if held and not self.drop_remainder:
            yield self._windows(join_chunks(held), range(0, read - next_start, self.shift))

    def _windows(self, inputs: Chunk, starts: range) -> LazyChunk:
        """Each is a view of `inputs`, unless some of those have failed."""
        columns = list(map(dense, inputs.columns))

        def at(start: int) -> Chunk:
            rows = slice(start, stop := min(start + self._width, inputs.size), self.stride)
            if inputs.errors:
                return inputs.take(np.arange(start, stop, self.stride))
            return Chunk([column[rows] for column in columns], len(range(start, stop, self.stride)))

        return ready(Chunk.of_rows([self._window(at(start)) for start in starts]))

    @functools.cached_property
    def _leaves(self) -> list[tuple[Any, slice]]:
        return structure.component_slices(self.source.spec)

    def _window(self, rows: Chunk) -> Row | Exception:
        if rows.errors:
            return rows.errors[min(rows.errors)]
        return [
            box(Held(leaf, tuple(rows.columns[own]), rows.size, origin=self.origin))
            for leaf, own in self._leaves
        ]
