"""`window`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.core import structure
from ...engine.core.columns import column_of
from ...engine.core.values import box
from ..core.binding import DatasetSpec
from ..core.chunk import Chunk, Row
from ..core.description import frozen
from ..core.lazy import LazyChunk, ready
from ..core.node import Stage
from ..core.run import Place, Run, Selection
from ..sources.arrays import Held


def dataset_of(spec: Any, rows: Sequence[Row], origin: str) -> np.ndarray:
    """The dataset of these rows, as a component of an element."""
    columns = tuple(column_of(list(values)) for values in zip(*rows))
    return box(Held(spec, columns, len(rows), origin=origin))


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
        rows = dict(zip(selection.positions.tolist(), selection.read().rows()))
        windows = ([rows[at] for at in self._inputs(n, run)] for n in positions.tolist())
        return Chunk.of_rows(list(map(self._window, windows)))

    def places(self, start: int, run: Run) -> list[Place]:
        first = start and min(start * self.shift, self._inputs(start - 1, run).stop)
        return [Place(self.source, first, run.part())]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        (place,) = self.places(start, run)
        held: list[Row | Exception] = []
        read, first = place.start, start * self.shift - place.start  # Of the next window in `held`.
        for chunk, _ in place.numbered_chunks():
            held += chunk.rows()
            starts = range(first, len(held) - self._width + 1, self.shift)
            yield self._windows(held, starts)
            first += len(starts) * self.shift
            done = min(first, len(held))
            del held[:done]
            read, first = read + chunk.size, first - done
        run.end_input(read)
        if not self.drop_remainder:
            yield self._windows(held, range(first, len(held), self.shift))

    def _windows(self, held: list[Row | Exception], starts: range) -> LazyChunk:
        windows = (held[start : start + self._width : self.stride] for start in starts)
        return ready(Chunk.of_rows(list(map(self._window, windows))))

    def _window(self, rows: list[Any]) -> Row | Exception:
        if errors := [row for row in rows if isinstance(row, Exception)]:
            return errors[0]
        leaves = structure.component_slices(self.source.spec)
        return [dataset_of(leaf, [row[own] for row in rows], self.origin) for leaf, own in leaves]
