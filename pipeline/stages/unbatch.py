"""`unbatch` and `rebatch`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.core.columns import join_columns, rows_of
from ...engine.core.tensor import is_symbolic
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk, Row, join_chunks
from ..core.description import frozen, whole_number
from ..core.node import Node
from ..core.run import Run
from ..sources.arrays import unstacked
from .batch import batched, misfit
from .function import spec_is_known
from .sequential import Elementwise, Gathered, Inputs, Outputs, Sequential, numbered
from .stacking import MisfitError, Stacking


@frozen
class Unbatch(Elementwise):
    name = "unbatch"

    @property
    def spec(self) -> Any:
        return nest.map_structure(lambda leaf: leaf._unbatch(), self.source.spec)

    def count(self, limit: int) -> int:
        specs = nest.flatten(self.source.spec) if spec_is_known(self.source) else []
        rows = next(filter(None, (s.shape[0] for s in specs if isinstance(s, TensorSpec))), None)
        if rows is None:
            return super().count(limit)
        return min(self.source.count(-(-limit // rows)) * rows, limit)

    def convert(self, chunk: Chunk, positions: np.ndarray) -> tuple[Chunk, np.ndarray]:
        if not chunk.good_count:
            return chunk, np.ones(chunk.size, int)
        spec = self.source.spec
        if not chunk.errors and all(isinstance(leaf, TensorSpec) for leaf in nest.flatten(spec)):
            sizes = {tuple(row.shape[:1] for row in rows_of(column)) for column in chunk.columns}
            if len(sizes) == 1 and () not in (shapes := sizes.pop()):
                columns, counts = [join_columns(list(x)) for x in chunk.columns], np.ravel(shapes)
                return Chunk(columns, int(counts.sum())), counts
        parts = [self._rows_of(spec, row, at) for at, row in numbered(chunk, positions)]
        return join_chunks(parts), np.array([part.size for part in parts])

    def _rows_of(self, spec: Any, batch: Row | Exception, position: int) -> Chunk:
        if isinstance(batch, Exception):
            return Chunk.of_rows([batch])
        try:
            return unstacked(spec, batch)
        except ValueError as error:
            problem = InvalidArgumentError(f"{error}\n  in {self}, on element {position}")
            return Chunk.of_rows([problem])


@frozen
class Rebatch(Sequential):
    """Batches whose sizes go round a list. Its offset is the place in that list."""

    name = "rebatch"
    minimums = {"drop_remainder": 0}
    batch_sizes: tuple[int, ...]
    drop_remainder: bool

    @property
    def spec(self) -> Any:
        return Stacking().spec(self.source.spec, None)

    def signature(self) -> str:
        return f"{super().signature()} of {list(self.batch_sizes)}"

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        gathered = Gathered()
        rows: list[Row | Exception] = []
        held: list[int] = []
        for chunk, positions in inputs:
            for position, row in numbered(chunk, positions):
                rows.append(row)
                held.append(position)
                if len(rows) == self.batch_sizes[offset]:
                    following = (offset + 1) % len(self.batch_sizes)
                    gathered.add(self._batch(rows, held[0], run), held, position, offset, following)
                    rows, held, offset = [], [], following
            yield gathered.outputs(held)
        if rows and not (self.drop_remainder and not Chunk.of_rows(rows).errors):
            gathered.add(self._batch(rows, held[0], run), held, held[-1], offset)
            yield gathered.outputs()

    def _batch(self, rows: list[Row | Exception], first: int, run: Run) -> Row | Exception:
        if (batch := Chunk.of_rows(rows)).errors:
            return batch.errors[min(batch.errors)]
        try:
            return Stacking().stack(self.source.spec, batch.columns)
        except MisfitError as error:
            return misfit(self, first + error.row, error, run)


def rebatched(rows: Node, batch_size: Any, drop_remainder: bool) -> Node:
    given = [batch_size] if is_symbolic(batch_size) else np.ravel(batch_size).tolist()
    sizes = tuple(whole_number(size, "batch_size of rebatch", 1) for size in given)
    if len(set(sizes)) != 1:
        return Rebatch(rows, sizes, drop_remainder)
    # Where the batches that came divide evenly, there is no remainder, and the size is static.
    leaf = nest.flatten(rows.inputs[0].spec)[0]
    before = leaf.shape[0] if isinstance(leaf, TensorSpec) and not is_symbolic(batch_size) else None
    divides = before is not None and before % sizes[0] == 0
    return batched(rows, sizes[0], drop_remainder or divides, False, Stacking())
