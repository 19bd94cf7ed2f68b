"""Sources that need no files: arrays, ranges and Python generators."""

import functools
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes, files, nest
from ...engine.core import structure
from ...engine.core.columns import Column, column_of, rows_of
from ...engine.core.keys import fold_in
from ...engine.core.values import box
from ...engine.errors import InvalidArgumentError, NotFoundError, annotate
from ...engine.spec import CompositeTensor, TensorSpec
from ..core.chunk import Chunk
from ..core.elements import Conformer, as_element, node_arguments
from ..core.executor import Pace
from ..core.functions import as_element_error, share
from ..core.node import Node, frozen
from ..core.pieces import Piece, failed, ready, skipping
from ..core.run import Run
from ..core.seeds import Seed


@frozen
class Held(Node):
    """Elements that are in memory."""

    name = "from_tensor_slices"
    element_spec: Any
    columns: tuple[Any, ...]
    size: int

    @property
    def spec(self) -> Any:
        return self.element_spec

    @functools.cached_property
    def chunk(self) -> Chunk:
        return Chunk(list(map(share, self.columns)), self.size)

    def signature(self) -> str:
        shapes = [str(np.shape(column[0])) if len(column) else "" for column in self.chunk.columns]
        shown = " ".join(shapes) if len(shapes) <= 3 else f"{zlib.crc32(str(shapes).encode()):08x}"
        return f"{self.name}({self.chunk.size} elements of {shown})"

    def contents(self) -> object:
        return list(map(_checksum, self.chunk.columns))

    def reach(self, limit: int) -> int:
        return min(self.chunk.size, limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self.chunk.take(positions)


def _checksum(column: Column) -> int:
    if isinstance(column, list):
        return zlib.crc32(repr(list(map(_checksum, column))).encode())
    if column.dtype == object:
        return zlib.crc32(repr(column.tolist()).encode())
    return zlib.crc32(np.ascontiguousarray(column).reshape(-1).view(np.uint8).data)


@frozen
class Tensors(Held):
    """One element, whose components are `columns`."""

    name = "from_tensors"

    @functools.cached_property
    def chunk(self) -> Chunk:
        return Chunk([array[None] for array in self.columns], 1)


@frozen
class Slices(Held):
    """The rows of `columns`, which are the components of one batch."""

    batch_spec: Any

    @functools.cached_property
    def chunk(self) -> Chunk:
        return unstacked(self.batch_spec, self.columns)


def unstacked(spec: Any, components: Sequence[np.ndarray]) -> Chunk:
    """The rows of one batch that fits `spec`."""
    columns: list[Column] = []
    sizes = {}
    for path, (leaf, span) in zip(nest.paths(spec), structure.component_slices(spec)):
        if isinstance(leaf, TensorSpec):
            columns.append(components[span.start])
            sizes[path] = len(columns[-1]) if np.ndim(columns[-1]) else None
        elif components[span]:
            rows = leaf._unstack(components[span])
            width = len(leaf._unbatch()._component_specs())
            columns += [column_of([row[at] for row in rows]) for at in range(width)]
            sizes[path] = len(rows)
    counts = set(sizes.values())
    if len(counts) != 1 or None in counts:
        found = ", ".join(f"{path or 'it'} has {size}" for path, size in sizes.items())
        raise ValueError(f"All parts must have the same number of rows, but {found}.")
    return Chunk(columns, counts.pop() or 0)


def from_tensors(value: Any) -> Node:
    spec = structure.spec_of(element := as_element(value))
    return Tensors(spec, node_arguments(spec, element), 1)


def from_tensor_slices(value: Any) -> Node:
    if isinstance(value, list) and value and hasattr(value[0], "element_spec"):
        spec = functools.reduce(structure.common_spec, map(structure.spec_of, value))
        return Held(spec, ([box(dataset._node) for dataset in value],), len(value))
    if isinstance(value, list) and value and isinstance(value[0], dict):
        raise ValueError("from_tensor_slices takes a dict of columns, not a list of dicts.")
    if hasattr(value, "to_numpy") and not isinstance(value, CompositeTensor):
        value = value.to_numpy()
    whole = structure.spec_of(element := as_element(value))
    spec = nest.map_structure(lambda leaf: leaf._unbatch(), whole)
    node = Slices(spec, node_arguments(whole, element), 0, whole)
    if not node.tensors:
        node.reach(1)  # Unequal lengths are an error of this call.
    return node


@frozen
class FileNames(Held):
    name = "list_files"

    @property
    def _names(self) -> list[str]:
        return [name.item().decode() for name in rows_of(self.chunk.columns[0])]

    def signature(self) -> str:
        names = list(map(files.basename, self._names))
        return f"{self.name}({len(names)} names, {zlib.crc32(ascii(names).encode()):08x})"

    def contents(self) -> object:
        return [files.status(name) for name in self._names if not files.isdir(name)]

    @functools.cached_property
    def chunk(self) -> Chunk:
        patterns = [pattern.decode() for pattern in self.columns[0].ravel()]
        names = sorted(name.encode() for pattern in patterns for name in files.glob(pattern))
        if not names:
            raise NotFoundError(
                f"No files match {', '.join(map(files.redact, patterns))}. "
                "Check the folder, and that the pattern ends in a wildcard such as *."
            )
        return Chunk([share(np.array(names, object))], len(names))


def list_files(patterns: Any) -> Node:
    spec = TensorSpec((), dtypes.string)
    node = FileNames(spec, node_arguments(spec, as_element(patterns)), 0)
    if not node.tensors:
        node.reach(1)
    return node


@frozen
class Range(Node):
    """With no `stop` it never ends."""

    name = "range"
    minimums = {"start": None, "stop": None, "step": None}
    start: int
    stop: int | None
    step: int
    dtype: dtypes.DType

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stop is not None and isinstance(self.step, int) and not self.step:
            raise InvalidArgumentError("The step of range must not be 0.")

    @property
    def spec(self) -> Any:
        return TensorSpec((), self.dtype)

    def reach(self, limit: int) -> int:
        if self.stop is None:
            return limit
        return min(max(-((self.start - self.stop) // self.step), 0), limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        values = positions * self.step + self.start
        return Chunk([values.astype(self.dtype.as_numpy_dtype, copy=False)], len(positions))


@frozen
class Random(Node):
    name = "random"
    seed: Seed
    once: bool

    @property
    def spec(self) -> Any:
        return TensorSpec((), dtypes.int64)

    def reach(self, limit: int) -> int:
        return limit

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        key = (run.at_epoch(0) if self.once else run).key(self.seed)
        return Chunk([(fold_in(key, positions) >> 32).astype(np.int64)], len(positions))


@frozen
class Generated(Node):
    name = "from_generator"
    indexed = False
    pace = Pace(on_demand=True)
    generator: Callable[..., Iterable[Any]]
    args: tuple[Any, ...]
    element_spec: Any

    @property
    def spec(self) -> Any:
        return self.element_spec

    def signature(self) -> str:
        return f"{self.name}({_checksum(list(self.args)):08x})"

    @functools.cached_property
    def _probed(self) -> dict[int, tuple[list[Piece], Iterator[Piece]]]:
        """What a probe has taken, and the rest, for a generator that runs only once.

        It goes by process, since a forked child would share the offsets of the generator's files.
        """
        return {}

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        return skipping(self._pieces(run), start)

    def _pieces(self, run: Run) -> Iterator[Piece]:
        taken, rest = self._probed.pop(os.getpid(), ([], self._generate()))
        if run.probing:
            self._probed[os.getpid()] = taken, rest
        yield from list(taken)
        for piece in rest:
            if run.probing:
                taken.append(piece)
            yield piece

    def _generate(self) -> Iterator[Piece]:
        advice = "Yield that from the generator, or change output_signature."
        conform = Conformer(self.element_spec, convert=True, advice=advice)
        position = 0
        try:
            for item in self.generator(*(array.copy()[()] for array in self.args)):
                try:
                    piece = ready(Chunk([array[None] for array in conform(item)], 1))
                except InvalidArgumentError as error:
                    piece = ready(Chunk.of_rows([self._blamed(error, position)]))
                yield piece
                position += 1
        except Exception as error:
            yield failed(self._blamed(as_element_error(error), position))

    def _blamed(self, error: Exception, position: int) -> Exception:
        annotate(error, f"in {self}, at element {position}")
        return error


def from_generator(generator: Callable[..., Iterable[Any]], args: Sequence[Any], spec: Any) -> Node:
    if not callable(generator):
        raise TypeError(
            f"from_generator needs a function to call in each epoch, not a "
            f"{type(generator).__name__}. Pass the generator function without calling it."
        )
    values = as_element(tuple(args))
    return Generated(generator, node_arguments(structure.spec_of(values), values), spec)
