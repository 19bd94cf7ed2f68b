"""What the ways of packing share. Rows are planned from lengths, and any thread fills them."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...engine import dtypes, nest
from ...engine.core.columns import stack_rows
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk, Row, join_chunks
from ..core.description import frozen
from ..core.node import ENDLESS
from ..core.run import Run
from .batch import misfit
from .piles import lengths_in
from .sequential import Inputs, Sequential
from .stacking import Padding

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
                elements.append(cut(blank, 0, room))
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


def cut(element: Row, start: int, stop: int | None = None) -> Row:
    return [array[start:stop] if array.ndim else array for array in element]
