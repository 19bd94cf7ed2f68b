"""`group_by_window`, and the base of all stages that gather elements by a key."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core import structure
from ...engine.core.columns import Column, dense, take_rows
from ...engine.core.values import box
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ..core.binding import DatasetSpec
from ..core.chunk import Chunk, Row
from ..core.description import frozen
from ..core.run import Run
from ..sources.arrays import Held
from .piles import Pile
from .sequential import Gathered, Inputs, Outputs, Sequential, split_measure


@frozen
class Grouping(Sequential):
    """Its input is `measured`. A group is given when it is full, and the rest by rising key."""

    def keys(self, measures: np.ndarray) -> np.ndarray:
        return measures

    def capacity(self, key: int) -> int:
        raise NotImplementedError

    def finish(self, key: int, columns: list[Column], size: int) -> Row | Exception | None:
        """The element that one group becomes, if any."""
        raise NotImplementedError

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        chunk, measures = split_measure(inputs)
        if not chunk.errors:  # They stay one group, whatever their keys now are.
            key = int(self.keys(measures).max())
            if (row := self.finish(key, list(map(dense, chunk.columns)), chunk.size)) is not None:
                return Chunk.of_rows([row])
        return super().remake(inputs, positions, offset, run)

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        groups: dict[int, tuple[Pile, int]] = {}
        gathered, last = Gathered(), 0

        def give(key: int, last: int) -> None:
            pile, _ = groups.pop(key)
            if (row := self.finish(key, pile.columns(), len(pile.positions))) is not None:
                gathered.add(row, pile.positions, last)

        for measured, positions in inputs:
            chunk, measures = split_measure(measured)
            order, runs = _runs_of_equal(self.keys(measures))
            good = gathered.add_errors(chunk, positions)[order].tolist()
            columns = [dense(take_rows(column, order)) for column in chunk.columns]
            for key, start, stop in runs:
                while start < stop:
                    if key not in groups:
                        groups[key] = Pile(), self.capacity(key)
                    pile, capacity = groups[key]
                    full = start + capacity - len(pile.positions)
                    pile.add(columns, good, start, full if full < stop else stop)
                    if full <= stop:
                        give(key, good[full - 1])
                    start = full
            last = int(positions.max(initial=last))
            yield gathered.outputs(*(pile.positions for pile, _ in groups.values()))
        for key in sorted(groups):
            give(key, last)
        yield gathered.outputs()


def _runs_of_equal(keys: np.ndarray) -> tuple[np.ndarray, Iterator[tuple[int, int, int]]]:
    """The order that sorts `keys`, and each key with where it then starts and stops."""
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return order, zip(distinct.tolist(), edges := starts.tolist(), [*edges[1:], len(keys)])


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

    def finish(self, key: int, columns: list[Column], size: int) -> Row:
        window = Held(self.source.spec[0], tuple(columns), size, origin=self.origin)
        return np.array(key, np.int64), box(window)
