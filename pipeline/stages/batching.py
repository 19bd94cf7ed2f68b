"""Batches of a fixed number of elements, and each rank's share of them."""

import functools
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
from ..core.chunk import Chunk, Row
from ..core.node import Node, Stage, frozen
from ..core.pieces import Cursor, Piece, failed
from ..core.run import Run
from .stacking import MisfitError, Stacking


@frozen
class Batch(Stage):
    """With several replicas, it reads only the rows of `rank` in each batch."""

    minimums = {"batch_size": 1, "drop_remainder": 0, "pad_remainder": 0}
    batch_size: int
    drop_remainder: bool
    pad_remainder: bool
    stacking: Stacking
    name: str = "batch"
    num_replicas: int = 1
    rank: int = 0

    @property
    def spec(self) -> Any:
        size = None
        if _static(self.drop_remainder) or _static(self.pad_remainder):
            size = _static(self.batch_size)
        size = size and len(share_of(size, self.num_replicas, self.rank))
        spec = self.stacking.spec(self.source.spec, size)
        return (spec, TensorSpec([size], dtypes.bool)) if self.pad_remainder else spec

    def reach(self, limit: int) -> int:
        whole, rest = divmod(self.source.reach(limit * self.batch_size), self.batch_size)
        return whole + bool(rest and not self.drop_remainder)

    @property
    def drops(self) -> bool:
        return bool(self.drop_remainder)

    @property
    def lookahead(self) -> int:
        return -(-self.source.lookahead * self.num_replicas // self.batch_size)

    def describe(self, position: int, run: Run) -> str | None:
        first = self.source.describe(position * self.batch_size, run) if self.indexed else None
        return first and f"the batch that begins with {first}"

    def _total(self, numbers: np.ndarray) -> int:
        return self.source.reach((int(numbers.max()) + 1) * self.batch_size)

    def expect(self, positions: np.ndarray, run: Run) -> None:
        self.source.expect(_joined(self._spans(positions, self._total(positions))), run)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self._batches(self.source.piece(run), 0, self._total(positions), run, positions)

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        position = start * self.batch_size
        return self._flowing(Cursor(self.source.stream(run, position)), position, run)

    def _flowing(self, cursor: Cursor, position: int, run: Run) -> Iterator[Piece]:
        size = self.batch_size
        while available := cursor.available():
            piece = cursor.take(max(available // size, 1) * size)
            if piece.size < size and self.drop_remainder:
                yield from map(failed, list(piece.faults.values())[:1])
                return
            read = functools.partial(self._batches, piece, position, piece.size, run)
            errors = {at // size: error for at, error in piece.faults.items()}
            yield Piece(-(-piece.size // size), read, piece.serial, errors)
            position += piece.size

    def _whole_batches(self, numbers: np.ndarray, total: int) -> np.ndarray | None:
        """Their rows, unless one of them is the remainder or they are shared with other ranks."""
        if self.num_replicas > 1 or (int(numbers.max()) + 1) * self.batch_size > total:
            return None
        return (numbers[:, None] * self.batch_size + np.arange(self.batch_size)).ravel()

    def _spans(self, numbers: np.ndarray, total: int) -> list[range]:
        """The rows that this rank reads for each batch, out of `total`."""
        spans = []
        for number in numbers.tolist():
            start = number * self.batch_size
            size = self.batch_size if self.pad_remainder else min(self.batch_size, total - start)
            own = share_of(size, self.num_replicas, self.rank)
            spans.append(range(start + own.start, min(start + own.stop, total)))
        return spans

    def _batches(self, piece: Piece, first: int, total: int, run: Run, numbers: Any) -> Chunk:
        if (rows := self._whole_batches(numbers, total)) is not None:
            chunk = run.gather(self.source, piece, rows)
            if whole := self._reshaped(chunk, len(numbers)):
                return whole
            counts = reads = [self.batch_size] * len(numbers)
        else:
            spans = self._spans(numbers, total)
            counts = list(map(len, spans))
            # A rank with no row of its own reads one anyway, to learn the shapes.
            starts = [number * self.batch_size for number in numbers.tolist()]
            spans = [span or range(start, start + 1) for span, start in zip(spans, starts)]
            rows, reads = _joined(spans), list(map(len, spans))
            chunk = run.gather(self.source, piece, rows)
        chunk = Chunk(list(map(dense, chunk.columns)), chunk.size, chunk.errors)
        stops = np.cumsum(reads).tolist()
        return Chunk.of_rows(
            [
                self._batch(chunk.between(stop - read, stop), count, first + rows[stop - read], run)
                for stop, read, count in zip(stops, reads, counts)
            ]
        )

    def _reshaped(self, chunk: Chunk, count: int) -> Chunk | None:
        """Whole batches without a copy, where the columns allow it."""
        whole = [column for column in chunk.columns if not isinstance(column, list)]
        if chunk.errors or self.pad_remainder or len(whole) < len(chunk.columns):
            return None
        if not self.stacking.keeps_dense(self.source.spec):
            return None
        shape = count, self.batch_size
        whole = [x if isinstance(x, Strings) else np.ascontiguousarray(x) for x in whole]
        return Chunk([x.reshape(shape + x.shape[1:]) for x in whole], count)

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
        size = len(share_of(self.batch_size, self.num_replicas, self.rank))
        return [*(_padded(array, size) for array in batch), np.arange(size) < count]


def _static(value: Any) -> Any:
    if not is_symbolic(value):
        return value
    return None if (known := constant_value(value)) is None else int(known)


def _joined(spans: list[range]) -> np.ndarray:
    return np.concatenate([np.arange(span.start, span.stop) for span in spans])


def _padded(array: np.ndarray, size: int) -> np.ndarray:
    if len(array) == size:
        return array
    blank = b"" if array.dtype == object else 0
    return np.concatenate(
        [array, np.full((size - len(array), *array.shape[1:]), blank, array.dtype)]
    )


def share_of(size: int, num_replicas: int, rank: int) -> range:
    """A rank's rows of a batch. Where they do not divide evenly, lower ranks have one more."""
    each, more = divmod(size, num_replicas)
    return range(rank * each + min(rank, more), (rank + 1) * each + min(rank + 1, more))


def rows_between(spec: Any, batch: Row, start: int, stop: int) -> Row:
    """Some rows of a batch that fits `spec`."""
    element = structure.builder(spec, plain=False)(batch)
    sliced = nest.map_structure(lambda leaf: None if leaf is None else leaf[start:stop], element)
    return list(map(np.asarray, structure.to_components(spec, sliced)))


def misfit(stage: Stage, position: int, error: Exception, run: Run) -> Exception:
    place = stage.source.describe(position, run)
    element = f"element {position}" + (f" ({place})" if place else "")
    return InvalidArgumentError(f"{stage} cannot take {element}. {error}")


def batched(source: Node, size: Any, drop: Any, pad: Any, stacking: Stacking) -> Batch:
    node = Batch(source, size, drop, pad, stacking, stacking.method)
    if node.pad_remainder and node.drop_remainder:
        raise ValueError("A remainder is dropped or padded, not both. Leave out one of the two.")
    if node.pad_remainder and source.spec_is_known:
        for leaf in nest.flatten(node.spec):
            if len(leaf._component_specs()) > 1:
                raise TypeError(f"pad_remainder needs dense tensors, not {leaf}. Make it dense.")
    return node
