"""What the ways of packing share. Rows are planned from lengths, and any thread fills them."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine import dtypes, nest
from ...engine.core.columns import (
    Column,
    concatenated,
    dense,
    lengths_of,
    row_of,
    stack_rows,
    take_rows,
)
from ...engine.errors import InvalidArgumentError
from ...engine.ops.vectors import runs
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk, join_chunks
from ..core.description import frozen
from ..core.node import ENDLESS
from ..core.run import Run
from ._numbering import number
from .batch import misfit
from .piles import lengths_in
from .sequential import Inputs, Sequential
from .stacking import Padding

_MOST_EMPTY = 2**18
_BLANK = -1  # The element from which padding is cut.


class Measured(NamedTuple):
    chunk: Chunk
    positions: np.ndarray
    lengths: np.ndarray
    """Those of the good rows."""

    def between(self, start: int, stop: int) -> "Measured":
        first, last = self.chunk.good_rows().searchsorted([start, stop])
        chunk = self.chunk.between(start, stop)
        return Measured(chunk, self.positions[start:stop], self.lengths[first:last])

    @classmethod
    def joined(cls, parts: Sequence["Measured"]) -> "Measured":
        chunks, positions, lengths = zip(*parts)
        return cls(join_chunks(chunks), np.concatenate(positions), np.concatenate(lengths))


class Segments(NamedTuple):
    """The plan of some rows: parts of elements, one row's after another's."""

    elements: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray
    counts: np.ndarray
    """How many each row has."""

    def of_rows(self, rows: np.ndarray) -> "Segments":
        counts = self.counts[rows]
        own = runs(self.counts.cumsum()[rows] - counts, counts)
        return Segments(self.elements[own], self.starts[own], self.sizes[own], counts)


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
        chunk = Chunk(list(map(dense, chunk.columns)), chunk.size, chunk.errors)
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

    def filled(self, columns: list[Column], plan: Segments) -> Chunk:
        if self._rows_are_alike:
            return self._alike(columns, plan)
        rows = np.arange(len(plan.counts))[:, None]
        return join_chunks([self._alike(columns, plan.of_rows(row)) for row in rows])

    def _alike(self, columns: list[Any], plan: Segments) -> Chunk:
        """Padding is one more segment, so each column is a single concatenation."""
        length, ends = self.row_length, plan.counts.cumsum()
        rooms = length - np.add.reduceat(plan.sizes, ends - plan.counts)
        elements, starts, sizes, ids = *plan[:3], runs(1, plan.counts)
        if rooms.any():
            at = ends[rooms > 0]
            elements = np.insert(elements, at, _BLANK)
            sizes = np.insert(sizes, at, rooms[rooms > 0])
            starts, ids = np.insert(starts, at, 0), np.insert(ids, at, 0)
        rows: list[Column] = []
        for column, value in zip(columns, self.padding.values):
            if (sample := row_of(column, int(elements[0]))).ndim:
                blank = np.full((length, *sample.shape[1:]), value, sample.dtype)
                parts = [blank if x == _BLANK else column[x] for x in elements.tolist()]
                cut = np.flatnonzero(sizes < lengths_of(parts))
                for row, start, size in zip(*np.array([cut, starts[cut], sizes[cut]]).tolist()):
                    parts[row] = parts[row][start : start + size]
                tokens = concatenated(parts)
            else:
                own = take_rows(column, elements)
                scalars = stack_rows(own) if isinstance(own, list) else own
                scalars[elements == _BLANK] = value
                tokens = scalars.repeat(sizes)
            rows.append(tokens.reshape(len(rooms), length, *tokens.shape[1:]))
        numbers = [column.reshape(-1, length) for column in number(ids, sizes)]
        return Chunk(rows + numbers, len(rooms))
