"""`group_by_window`, and the base of all stages that gather elements by a key."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core import structure
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ..core.binding import DatasetSpec
from ..core.chunk import Chunk, Row
from ..core.description import frozen
from ..core.run import Run
from .sequential import Gathered, Inputs, Outputs, Sequential, split_measure
from .window import dataset_of


@frozen
class Grouping(Sequential):
    """Its input is `measured`. A group is given when it is full, and the rest by rising key."""

    def keys(self, measures: np.ndarray) -> list[int]:
        return measures.tolist()

    def capacity(self, key: int) -> int:
        raise NotImplementedError

    def finish(self, key: int, rows: list[Row]) -> Row | Exception | None:
        """The element that one group becomes, if any."""
        raise NotImplementedError

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        chunk, measures = split_measure(inputs)
        if not chunk.errors:  # They stay one group, whatever their keys now are.
            row = self.finish(max(self.keys(measures)), list(chunk.good()))
            if row is not None:
                return Chunk.of_rows([row])
        return super().remake(inputs, positions, offset, run)

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        groups: dict[int, tuple[list[Row], list[int], int]] = {}
        gathered, position = Gathered(), 0

        def finish(key: int) -> None:
            rows, held, _ = groups.pop(key)
            if (row := self.finish(key, rows)) is not None:
                gathered.add(row, held, position)

        for measured, positions in inputs:
            chunk, measures = split_measure(measured)
            keys: list[Any] = self.keys(measures)
            for at in sorted(chunk.errors):
                keys.insert(at, None)
            for position, key, row in zip(positions.tolist(), keys, chunk.rows()):
                if key is None:
                    gathered.add(row, [position], position)
                    continue
                if key not in groups:
                    groups[key] = [], [], self.capacity(key)
                rows, held, capacity = groups[key]
                rows.append(row)
                held.append(position)
                if len(held) == capacity:
                    finish(key)
            yield gathered.outputs(*(held for _, held, _ in groups.values()))
        for key in sorted(groups):
            finish(key)
        yield gathered.outputs()


@frozen
class GroupByWindow(Grouping):
    """Its elements are pairs of a key and a dataset."""

    name = "group_by_window"
    minimums = {"window_size": 1}
    window_size: int | None
    window_size_func: Callable[[Any], Any] | None

    @property
    def spec(self) -> Any:
        return TensorSpec((), dtypes.int64), DatasetSpec(self.source.spec[0])

    def capacity(self, key: int) -> int:
        if self.window_size_func is None:
            return self.window_size or 0
        size = int(self.window_size_func(structure.as_leaf(np.int64(key))))
        if size < 1:
            raise InvalidArgumentError(f"{self} needs a window size above 0: key {key} has {size}.")
        return size

    def finish(self, key: int, rows: list[Row]) -> Row:
        return np.array(key, np.int64), dataset_of(self.source.spec[0], rows, self.origin)
