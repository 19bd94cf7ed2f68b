"""`batch`, `padded_batch` and `ragged_batch`, and each rank's share of their batches."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import dtypes, nest
from ...engine.core import structure
from ...engine.core.columns import Strings, dense
from ...engine.core.folding import constant_value
from ...engine.core.tensor import is_symbolic
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk, Row, join_chunks
from ..core.description import frozen
from ..core.lazy import Cursor, LazyChunk
from ..core.node import Node, Stage
from ..core.run import Place, Run, Selection
from ..core.world import WHOLE, Share
from ..sources.origins import describe
from .function import FunctionStage, spec_is_known
from .stacking import MisfitError, Stacking


@frozen
class Batch(Stage):
    """It reads only the rows of `share` in each batch."""

    minimums = {"batch_size": 1, "drop_remainder": 0, "pad_remainder": 0}
    batch_size: int
    drop_remainder: bool
    pad_remainder: bool
    stacking: Stacking
    name: str = "batch"
    share: Share = WHOLE
    in_turn: bool = False
    """The ranks take a row each in turn, as the parts of a shuffle of blocks do."""

    @property
    def spec(self) -> Any:
        size = None
        if _static(self.drop_remainder) or _static(self.pad_remainder):
            size = _static(self.batch_size)
        size = self.share.static_size(size)
        spec = self.stacking.spec(self.source.spec, size)
        return (spec, TensorSpec([size], dtypes.bool)) if self.pad_remainder else spec

    def count(self, limit: int) -> int:
        whole, rest = divmod(self.source.count(limit * self.batch_size), self.batch_size)
        return whole + bool(rest and not self.drop_remainder)

    @property
    def drops(self) -> bool:
        return bool(self.drop_remainder)

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        rows, _ = self.rows_of(positions, self._total(positions, run))
        return [Selection(self.source, rows, run.part())]

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        inputs = run.part().indexable(self.source)
        return self._batches(inputs, 0, self._total(positions, run), run, positions)

    def places(self, start: int, run: Run) -> list[Place]:
        taken = start and run.count_input(self.source, start * self.batch_size)
        return [Place(self.source, taken, run.part())]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        (place,), size = self.places(start, run), self.batch_size
        cursor = Cursor(place.stream(), place.start)
        while available := cursor.available():
            first, lazy = cursor.position, cursor.take(max(available // size, 1) * size)
            if lazy.size < size:
                run.end_input(cursor.position)
                if self.drop_remainder:
                    return
            read = functools.partial(self._batches, lazy, first, lazy.size, run)
            yield LazyChunk(-(-lazy.size // size), read, lazy.in_order)

    @functools.cached_property
    def _has_no_function(self) -> bool:
        return not any(isinstance(node, FunctionStage) for node in self.upstream)

    @functools.cached_property
    def _stacks_as_they_are(self) -> bool:
        return self.stacking.keeps_dense(self.source.spec)

    def _total(self, numbers: np.ndarray, run: Run) -> int:
        return run.count_input(self.source, (int(numbers.max()) + 1) * self.batch_size)

    def rows_of(self, numbers: np.ndarray, total: int) -> tuple[np.ndarray, list[int]]:
        """The rows, out of `total`, that this rank reads for some batches, and how many each has.

        A rank with no row of its own reads one anyway, to learn the shapes.
        """
        starts, size = numbers * self.batch_size, self.batch_size
        replicas, rank = self.share.now()
        if replicas == 1 and int(starts.max()) + size <= total:
            return (starts[:, None] + np.arange(size)).ravel(), [size] * len(starts)
        rows, counts = [], []
        for start in starts.tolist():
            whole = size if self.pad_remainder else min(size, total - start)
            own = range(rank, whole, replicas) if self.in_turn else self.share.of(whole)
            own_rows = np.arange(start + own.start, min(start + own.stop, total), own.step)
            rows.append(own_rows if len(own_rows) else np.array([start]))
            counts.append(len(own_rows))
        return np.concatenate(rows), counts

    def _batches(self, inputs: LazyChunk, first: int, total: int, run: Run, numbers: Any) -> Chunk:
        chunk = self._gathered(inputs, first, total, run, numbers)
        last, rest = divmod(total, self.batch_size)
        if not 0 < rest < self.share.least_rows or self.pad_remainder:
            return chunk
        error = self.share.refusal(f"The last batch of {self}", rest)
        return chunk.failing(dict.fromkeys(np.flatnonzero(numbers == last).tolist(), error))

    def _gathered(self, inputs: LazyChunk, first: int, total: int, run: Run, numbers: Any) -> Chunk:
        rows, counts = self.rows_of(numbers, total)
        if self._has_no_function and run.policy(self).from_files:
            chunk = inputs.read(rows)  # Joining parts would cost as much as reading them.
        elif self._stacks_as_they_are:
            chunk = run.executor.gather_alike(self.source, inputs, rows, run)
        else:
            chunk = join_chunks(list(run.gather(self.source, inputs, rows)))
        return self.stacked(chunk, first + rows, counts, run)

    def stacked(self, chunk: Chunk, positions: np.ndarray, counts: list[int], run: Run) -> Chunk:
        """The batches of the elements at `positions`, of which each has so many."""
        if min(counts) == max(counts) > 0 and (whole := self._reshaped(chunk, len(counts))):
            return whole
        chunk = Chunk(list(map(dense, chunk.columns)), chunk.size, chunk.errors)
        edges = itertools.pairwise(itertools.accumulate((n or 1 for n in counts), initial=0))
        return Chunk.of_rows(
            [
                self._batch(chunk.between(start, stop), count, positions[start], run)
                for (start, stop), count in zip(edges, counts)
            ]
        )

    def _reshaped(self, chunk: Chunk, count: int) -> Chunk | None:
        """Whole batches without a copy, where the columns allow it."""
        columns: list[Any] = chunk.columns
        if chunk.errors or self.pad_remainder or any(isinstance(x, list) for x in columns):
            return None
        if not self._stacks_as_they_are:
            return None
        columns = [x if isinstance(x, Strings) else np.ascontiguousarray(x) for x in columns]
        return Chunk([x.reshape(count, chunk.size // count, *x.shape[1:]) for x in columns], count)

    def _batch(self, rows: Chunk, count: int, first: int, run: Run) -> Row | Exception:
        if rows.errors:
            return rows.errors[min(rows.errors)]
        spec = self.source.spec
        try:
            batch = self.stacking.stack(spec, rows.columns)
        except MisfitError as error:
            return misfit(self, int(first) + error.row, error, run)
        if count < rows.size:
            batch = rows_between(self.stacking.spec(spec, None), batch, 0, 0)
        if not self.pad_remainder:
            return batch
        size = len(self.share.of(self.batch_size))
        return [*(_padded(array, size) for array in batch), np.arange(size) < count]


def _static(value: Any) -> Any:
    if not is_symbolic(value):
        return value
    return None if (known := constant_value(value)) is None else int(known)


def _padded(array: np.ndarray, size: int) -> np.ndarray:
    if len(array) == size:
        return array
    blank = b"" if array.dtype == object else 0
    return np.concatenate(
        [array, np.full((size - len(array), *array.shape[1:]), blank, array.dtype)]
    )


def rows_between(spec: Any, batch: Row, start: int, stop: int) -> Row:
    """Some rows of a batch that fits `spec`."""
    element = structure.builder(spec, plain=False)(batch)
    sliced = nest.map_structure(lambda leaf: None if leaf is None else leaf[start:stop], element)
    return list(map(np.asarray, structure.to_components(spec, sliced)))


def misfit(stage: Stage, position: int, problem: object, run: Run) -> Exception:
    place = describe(stage.source, position, run)
    element = f"element {position}" + (f" ({place})" if place else "")
    return InvalidArgumentError(f"{stage} cannot take {element}. {problem}")


def batched(source: Node, size: Any, drop: Any, pad: Any, stacking: Stacking) -> Batch:
    node = Batch(source, size, drop, pad, stacking, stacking.method)
    if node.pad_remainder and node.drop_remainder:
        raise ValueError("A remainder is dropped or padded, not both. Leave out one of the two.")
    if node.pad_remainder and spec_is_known(source):
        for leaf in nest.flatten(node.spec):
            if len(leaf._component_specs()) > 1:
                raise TypeError(f"pad_remainder needs dense tensors, not {leaf}. Make it dense.")
    return node
