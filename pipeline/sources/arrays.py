"""Elements that are in memory: `from_tensors` and `from_tensor_slices`."""

import functools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.core import structure
from ...engine.core.columns import Column, column_of, repeated, share
from ...engine.core.values import box
from ...engine.elements import as_element, node_arguments
from ...engine.spec import CompositeTensor, TensorSpec
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.node import Node
from ..core.run import Run
from .checksums import column_checksum, sample_digest
from .source import Source


@frozen
class Held(Source):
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
        return list(map(column_checksum, self.chunk.columns))

    def checksum(self) -> str:
        return sample_digest(self.chunk)

    def count(self, limit: int) -> int:
        return min(self.chunk.size, limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self.chunk.take(positions)


@frozen
class Tensors(Held):
    """One element, whose components are `columns`."""

    name = "from_tensors"

    @functools.cached_property
    def chunk(self) -> Chunk:
        return Chunk([array[None] for array in self.columns], 1)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return Chunk([repeated(array, len(positions)) for array in self.columns], len(positions))


@frozen
class Slices(Held):
    """The rows of `columns`, which are the components of one batch."""

    batch_spec: Any

    @functools.cached_property
    def chunk(self) -> Chunk:
        return unstacked(self.batch_spec, self.columns)


def unstacked(spec: Any, components: Sequence[np.ndarray]) -> Chunk:
    """The rows of one batch that fits `spec`."""
    if isinstance(spec, TensorSpec) and np.ndim(components[0]):
        return Chunk(list(components), len(components[0]))
    columns: list[Column] = []
    sizes = {}
    for path, (leaf, where) in zip(nest.paths(spec), structure.component_slices(spec)):
        if isinstance(leaf, TensorSpec):
            columns.append(components[where.start])
            sizes[path] = len(columns[-1]) if np.ndim(columns[-1]) else None
        elif components[where]:
            rows = leaf._unstack(components[where])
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
        node.count(1)  # Unequal lengths are an error of this call.
    return node
