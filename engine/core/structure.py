"""Structures of tensors and composites, their specs, and their flat lists of components."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import nest
from ..spec import CompositeTensor, NoneTensorSpec, TensorSpec, TypeSpec
from ._dicts import Dicts
from .columns import Column, Strings, rows_of
from .op import as_tensor
from .tensor import EagerTensor


def as_leaf(value: Any) -> Any:
    """`value` as a tensor, unless it is a composite or None."""
    return value if value is None or isinstance(value, CompositeTensor) else as_tensor(value)


def spec_of(structure: Any) -> Any:
    """The specs of a structure whose leaves are tensors, composites or None."""
    return nest.map_structure(
        lambda leaf: NoneTensorSpec() if leaf is None else leaf._type_spec, structure
    )


def component_specs(spec: Any) -> list[TensorSpec]:
    return [part for leaf in nest.flatten(spec) for part in leaf._component_specs()]


def component_slices(spec: Any) -> list[tuple[TypeSpec, slice]]:
    """Each leaf of `spec`, with the place of its components in the flat list."""
    leaves = nest.flatten(spec)
    ends = [0, *itertools.accumulate(len(leaf._component_specs()) for leaf in leaves)]
    return [(leaf, slice(*span)) for leaf, span in zip(leaves, itertools.pairwise(ends))]


def to_components(spec: Any, structure: Any) -> list[Any]:
    pairs = zip(nest.flatten(spec), nest.flatten_up_to(spec, structure))
    return [part for leaf, value in pairs for part in leaf._to_components(value)]


def from_components(spec: Any, tensors: Sequence[Any]) -> Any:
    leaves = [leaf._from_components(tensors[span]) for leaf, span in component_slices(spec)]
    return nest.pack_sequence_as(spec, leaves)


def common_spec(first: Any, second: Any) -> Any:
    """The tightest specs that cover both structures. Raises ValueError or TypeError if none do."""
    nest.assert_same_structure(first, second, check_types=False)
    leaves = []
    for path, a, b in zip(nest.paths(first), nest.flatten(first), nest.flatten(second)):
        leaves.append(a._common(b))
        if leaves[-1] is None:
            raise TypeError(f"{a} and {b} do not agree{path and ' at ' + path}.")
    return nest.pack_sequence_as(first, leaves)


def builder(spec: Any, *, plain: bool) -> Callable[[Sequence[np.ndarray]], Any]:
    """Turns the arrays of one element into its structure: of plain values, or of eager tensors."""
    spans = iter(component_slices(spec))

    def leaf_builder(leaf: TypeSpec) -> Callable[[Sequence[np.ndarray]], Any]:
        _, span = next(spans)
        if isinstance(leaf, TensorSpec):
            pick = operator.itemgetter(span.start)
            if plain:
                return lambda arrays: array if (array := pick(arrays)).ndim else array[()]
            return lambda arrays: EagerTensor(pick(arrays))

        def composite(arrays: Sequence[np.ndarray]) -> Any:
            value = leaf._from_components([EagerTensor(array) for array in arrays[span]])
            return leaf._to_plain(value) if plain else value

        return composite

    return nest.packer(spec, leaf_builder)


def column_builder(spec: Any, *, plain: bool) -> Callable[[Sequence[Column], int], Iterator[Any]]:
    """`builder` for each of so many rows of columns. Common structures take no Python for a row."""
    if isinstance(spec, TensorSpec):
        return lambda columns, count: _tensors(columns[0], plain)
    if type(spec) not in (tuple, dict) or not spec:
        build = builder(spec, plain=plain)
        return lambda columns, count: map(
            build, zip(*map(rows_of, columns)) if columns else itertools.repeat((), count)
        )
    parts, start = {}, 0
    for key, child in nest.items(spec):
        own = slice(start, start := start + len(component_specs(child)))
        parts[key] = column_builder(child, plain=plain), own
    keys = list(spec) if type(spec) is dict else []
    in_order = [parts[key] for key in keys or parts]
    join = functools.partial(Dicts, keys) if keys else zip

    def elements(columns: Sequence[Column], count: int) -> Iterator[Any]:
        return join(*[build(columns[own], count) for build, own in in_order])

    return elements


def _tensors(column: Column, plain: bool) -> Iterator[Any]:
    if not plain:
        return map(EagerTensor, rows_of(column))
    if isinstance(column, list):
        return (array if array.ndim else array[()] for array in column)
    return column.values() if isinstance(column, Strings) else iter(column)
