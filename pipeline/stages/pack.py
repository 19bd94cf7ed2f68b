"""`pack`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import dtypes, nest
from ...engine.spec import TensorSpec
from ..core.chunk import Row
from ..core.description import frozen
from ..core.node import Node
from ..core.run import Run
from .batch import misfit
from .sequential import Gathered, Inputs, Outputs, Sequential, numbered
from .stacking import Padding, padding_for


@frozen
class Pack(Sequential):
    """Lays sequences end to end in rows of `row_length`, in order.

    Its offset is how many tokens of a row's first sequence went into earlier rows.
    """

    name = "pack"
    minimums = {"row_length": 1, "split": 0, "truncate": 0}
    row_length: int
    split: bool
    truncate: bool
    padding: Padding

    @property
    def spec(self) -> Any:
        def packed(leaf: TensorSpec) -> TensorSpec:
            return TensorSpec([self.row_length] + leaf.shape[1:], leaf.dtype)

        numbers = TensorSpec([self.row_length], dtypes.int32)
        return nest.map_structure(packed, self.source.spec), numbers, numbers

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        segments: list[Row] = []
        held: list[int] = []
        gathered, room, start, at = Gathered(), self.row_length, offset, 0
        for chunk, positions in inputs:
            for at, row in numbered(chunk, positions):
                if isinstance(row := self._checked(row, at, run), Exception):
                    gathered.add(row, [at], at, 0, offset)
                    continue
                stop = min(len(row[0]), self.row_length) if self.truncate else len(row[0])
                while start < stop:
                    if not room or (stop - start > room and segments and not self.split):
                        gathered.add(self._packed(segments), held, at, offset, start)
                        segments, held, room, offset = [], [], self.row_length, start
                    size = min(stop - start, room)
                    segments.append([array[start : start + size] for array in row])
                    held.append(at)
                    start, room = start + size, room - size
                start = 0
            yield gathered.outputs(held)
        if segments:
            gathered.add(self._packed(segments), held, at, offset)
            yield gathered.outputs()

    def _checked(self, row: Row | Exception, position: int, run: Run) -> Row | Exception:
        if isinstance(row, Exception) or len(row) == 1 or len(set(map(len, row))) == 1:
            return row
        problem = f"Its parts have the lengths {list(map(len, row))}, which must be equal."
        return misfit(self, position, problem, run)

    def _packed(self, segments: list[Row]) -> Row:
        lengths = np.array([len(segment[0]) for segment in segments])
        ids = np.arange(1, len(segments) + 1, dtype=np.int32).repeat(lengths)
        places = np.arange(len(ids)) - (np.cumsum(lengths) - lengths).repeat(lengths)
        arrays = [*map(np.concatenate, zip(*segments)), ids, places.astype(np.int32)]
        row = []
        for array, blank in zip(arrays, [*self.padding.values, 0, 0]):
            row.append(np.full((self.row_length, *array.shape[1:]), blank, array.dtype))
            row[-1][: len(array)] = array
        return row


def packed(source: Node, length: int, split: bool, truncate: bool, padding_values: Any) -> Node:
    padding = padding_for(source.spec, None, padding_values)
    if not all(shape and shape.rank for shape in padding.shapes):
        raise ValueError(
            f"pack needs elements made only of sequences, not {source.spec}. Pick those in a map."
        )
    return Pack(source, length, split, truncate, padding)
