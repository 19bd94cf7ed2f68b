"""Stages that gather elements into windows, groups and batches of varying size."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes, nest
from ...engine.core import structure
from ...engine.core.columns import column_of
from ...engine.core.tensor import is_symbolic
from ...engine.core.values import box
from ...engine.errors import InvalidArgumentError
from ...engine.shapes import TensorShape
from ...engine.spec import TensorSpec
from ..core.binding import DatasetSpec
from ..core.chunk import Chunk, Row
from ..core.node import Node, frozen, whole_number
from ..core.pieces import is_fault
from ..core.run import Run
from ..sources.arrays import Held
from .batching import batched, misfit
from .sequential import Sequential, split_measure
from .stacking import MisfitError, Padding, Stacking


def _held(spec: Any, rows: Sequence[Row], origin: str) -> np.ndarray:
    """The dataset of these rows, as a component of an element."""
    columns = tuple(column_of(list(values)) for values in zip(*rows))
    return box(Held(spec, columns, len(rows), origin=origin))


@frozen
class Window(Sequential):
    """Each leaf of an element becomes a dataset."""

    name = "window"
    minimums = {"size": 1, "shift": 1, "stride": 1, "drop_remainder": 0}
    size: int
    shift: int
    stride: int
    drop_remainder: bool

    @property
    def spec(self) -> Any:
        return nest.map_structure(DatasetSpec, self.source.spec)

    @property
    def _span(self) -> int:
        return (self.size - 1) * self.stride + 1

    def reach(self, limit: int) -> int:
        needed = self._span if self.drop_remainder else 1
        length = self.source.reach(limit * self.shift + needed)
        return min(len(range(0, length - needed + 1, self.shift)), limit)

    def transform(self, chunks: Iterator[Chunk], position: int, run: Run) -> Iterator[Chunk]:
        held: list[Row | Exception] = []
        start = 0  # Of the next window, in `held`.
        fault = None
        for chunk in chunks:
            held += chunk.rows()
            fault = next(filter(is_fault, chunk.errors.values()), fault)
            starts = range(start, len(held) - self._span + 1, self.shift)
            yield self._windows(held, starts)
            start += len(starts) * self.shift
            done = min(start, len(held))
            del held[:done]
            start -= done
        if not self.drop_remainder:
            yield self._windows(held, range(start, len(held), self.shift))
        if fault := fault or self.source.fault():  # It may have lain between the windows.
            yield Chunk.of_rows([fault])

    def _windows(self, held: list[Row | Exception], starts: range) -> Chunk:
        windows = [held[start : start + self._span : self.stride] for start in starts]
        return Chunk.of_rows(list(map(self._window, windows)))

    def _window(self, rows: list[Any]) -> Row | Exception:
        if errors := [row for row in rows if isinstance(row, Exception)]:
            return errors[0]
        leaves = structure.component_slices(self.source.spec)
        return [_held(leaf, [row[span] for row in rows], self.origin) for leaf, span in leaves]


@frozen
class Grouping(Sequential):
    """Its input is `measured`. A group is given when it is full, and the rest by rising key."""

    def keys(self, measures: np.ndarray) -> list[int]:
        return measures.tolist()

    def capacity(self, key: int) -> int:
        raise NotImplementedError

    def finish(self, key: int, rows: list[Row], run: Run) -> list[Row | Exception]:
        """The elements that one group becomes."""
        raise NotImplementedError

    def transform(self, chunks: Iterator[Chunk], position: int, run: Run) -> Iterator[Chunk]:
        groups: dict[int, list[Row]] = collections.defaultdict(list)
        capacities: dict[int, int] = {}
        for chunk, measures in map(split_measure, chunks):
            keys = iter(self.keys(measures))
            outputs: list[Row | Exception] = []
            for row in chunk.rows():
                if isinstance(row, Exception):
                    outputs.append(row)
                    continue
                group = groups[key := next(keys)]
                group.append(row)
                if len(group) == 1:
                    capacities[key] = self.capacity(key)
                if len(group) == capacities[key]:
                    outputs += self.finish(key, groups.pop(key), run)
            yield Chunk.of_rows(outputs)
        for key in sorted(groups):
            yield Chunk.of_rows(self.finish(key, groups.pop(key), run))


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

    def finish(self, key: int, rows: list[Row], run: Run) -> list[Row | Exception]:
        return [(np.array(key, np.int64), _held(self.source.spec[0], rows, self.origin))]


@frozen
class Bucket(Grouping):
    name = "bucket_by_sequence_length"
    minimums = {"pad_to_bucket_boundary": 0, "drop_remainder": 0}
    boundaries: tuple[int, ...]
    batch_sizes: tuple[int, ...]
    pad_to_bucket_boundary: bool
    drop_remainder: bool
    stacking: Stacking

    def __post_init__(self) -> None:
        super().__post_init__()
        rising = all(a < b for a, b in itertools.pairwise(self.boundaries))
        if (
            not rising
            or len(self.batch_sizes) != len(self.boundaries) + 1
            or min(self.batch_sizes) < 1
        ):
            raise ValueError(
                "bucket_boundaries must rise, and bucket_batch_sizes must hold one more number, "
                f"each above 0: got {list(self.boundaries)} and {list(self.batch_sizes)}."
            )

    def signature(self) -> str:
        return f"{super().signature()} at {list(self.boundaries)} of {list(self.batch_sizes)}"

    @property
    def spec(self) -> Any:
        return self.stacking.spec(self.source.spec[0], None)

    def keys(self, measures: np.ndarray) -> list[int]:
        return np.searchsorted(self.boundaries, measures, side="right").tolist()

    def capacity(self, key: int) -> int:
        too_long = self.pad_to_bucket_boundary and key == len(self.boundaries)
        return 1 if too_long else self.batch_sizes[key]

    def finish(self, key: int, rows: list[Row], run: Run) -> list[Row | Exception]:
        stacking = self.stacking
        if self.pad_to_bucket_boundary and isinstance(stacking, Padding):
            if key == len(self.boundaries):
                problem = (
                    f"{self} pads to the bucket's boundary, so elements must be shorter than "
                    f"{self.boundaries[-1]}. Add a boundary, or filter out longer ones."
                )
                return [InvalidArgumentError(problem)]
            shapes = [
                shape and _filled(shape, self.boundaries[key] - 1) for shape in stacking.shapes
            ]
            stacking = Padding(tuple(shapes), stacking.values)
        if self.drop_remainder and len(rows) < self.batch_sizes[key]:
            return []
        try:
            return [stacking.stack(self.source.spec[0], list(map(list, zip(*rows))))]
        except MisfitError as error:
            return [InvalidArgumentError(f"{self} cannot take an element of bucket {key}. {error}")]


def _filled(shape: TensorShape, size: int) -> TensorShape:
    return TensorShape([size if known is None else known for known in shape])


@frozen
class Rebatch(Sequential):
    """Batches whose sizes go round a list."""

    name = "rebatch"
    minimums = {"drop_remainder": 0}
    batch_sizes: tuple[int, ...]
    drop_remainder: bool

    def signature(self) -> str:
        return f"{super().signature()} of {list(self.batch_sizes)}"

    @property
    def spec(self) -> Any:
        return Stacking().spec(self.source.spec, None)

    def transform(self, chunks: Iterator[Chunk], position: int, run: Run) -> Iterator[Chunk]:
        rows = itertools.chain.from_iterable(map(Chunk.rows, chunks))
        for size in itertools.cycle(self.batch_sizes):
            batch = Chunk.of_rows(list(itertools.islice(rows, size)))
            if batch.errors:
                yield Chunk.of_rows([batch.errors[min(batch.errors)]])
            elif not batch.size or (batch.size < size and self.drop_remainder):
                return
            else:
                try:
                    yield Chunk.of_rows([Stacking().stack(self.source.spec, batch.columns)])
                except MisfitError as error:
                    yield Chunk.of_rows([misfit(self, position + error.row, error, run)])
            position += size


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
