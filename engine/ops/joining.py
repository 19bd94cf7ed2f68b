"""Ops that join tensors and take them apart."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.columns import Same, spread
from ..core.folding import constant_list, constant_value, moving
from ..core.op import PureOp, as_tensor, convert_to_tensor
from ..core.overloads import overloaded
from ..core.tensor import Operand, Tensor
from ..spec import TensorSpec
from .basics import cast, identity, reshape, shape, size
from .filling import range as range_of
from .filling import zeros_like
from .reductions import reduce_sum
from .rules import (
    INDEX_TYPES,
    as_indices,
    checked_axis,
    dense_columns,
    merged_shape,
    of_rank,
    replaced,
    static_axis,
    total,
)
from .vectors import Vectors, as_vectors, runs


def _filled(node: Any, grads: Sequence[Tensor | None]) -> list[Tensor]:
    """An output that nothing uses has None for its gradient."""
    return [zeros_like(y) if grad is None else grad for y, grad in zip(node.outputs, grads)]


def _pack(*parts: np.ndarray, axis: int) -> np.ndarray:
    if axis == 0 and all(x.ndim == 0 and x.dtype.kind != "O" for x in parts):
        return np.array(parts)
    return np.stack(parts, axis)


def _pack_spec(*parts: Tensor, axis: int) -> TensorSpec:
    sizes = merged_shape([x.shape for x in parts]).dims
    if sizes is not None:
        sizes.insert(checked_axis(axis, len(sizes) + 1), len(parts))
    return TensorSpec(sizes, parts[0].dtype)


def _pack_rows(*columns: Any, axis: int) -> Any:
    arrays = dense_columns(columns)
    return np.stack(arrays, checked_axis(axis, arrays[0].ndim) + 1) if arrays else NotImplemented


def _unpack(x: np.ndarray, *, num: int, axis: int) -> list[np.ndarray]:
    rows = np.moveaxis(x, axis, 0) if axis else x
    if len(rows) != num:
        raise ValueError(f"Expected {num} parts along axis {axis}, got the shape {x.shape}.")
    return [rows[row, ...] for row in range(num)]


def _unpack_specs(x: Tensor, *, num: int, axis: int) -> list[TensorSpec]:
    sizes = x.shape.dims
    if sizes is not None and sizes.pop(checked_axis(axis, len(sizes))) not in (None, num):
        raise ValueError(f"Expected {num} parts along axis {axis}.")
    return [TensorSpec(sizes, x.dtype)] * num


def _unpack_gradient(node: Any, *grads: Tensor | None) -> list[Tensor]:
    return [stack(_filled(node, grads), node._attrs["axis"])]


def _fold_pack(*parts: Tensor, axis: int) -> Any:
    """Among scalars, a part of unknown rank is a scalar too."""
    if not parts[0].dtype.is_integer or all(x.shape.rank != 0 for x in parts):
        return moving(_pack, slice(None))(*parts, axis=axis)
    values = [constant_value(x) for x in parts]
    return np.array([None if x is None else x.item() for x in values], object)


PACK = PureOp(
    "Pack",
    "T*",
    _pack,
    _pack_spec,
    attrs={"axis": 0},
    gradient=lambda node, grad: unstack(grad, len(node.inputs), node._attrs["axis"]),
    chunk=_pack_rows,
    fold=_fold_pack,
)
UNPACK = PureOp(
    "Unpack",
    "T",
    _unpack,
    _unpack_specs,
    attrs={"num": None, "axis": 0},
    gradient=_unpack_gradient,
    chunk=on_dense(
        lambda x, *, num, axis: _unpack(x, num=num, axis=checked_axis(axis, x.ndim - 1) + 1)
    ),
    fold=moving(_unpack),
)


@overloaded("stack")
def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Tensors of one shape, joined along a new axis."""
    if axis == 0 and (isinstance(values, Operand | np.ndarray) or not _has_operand(values)):
        return convert_to_tensor(values, name=name)
    first = next(iter(values), None)
    if isinstance(first, Tensor) and first.shape.rank is not None:
        checked_axis(axis, first.shape.rank + 1)
    return PACK(*values, axis=axis, name=name)


def _has_operand(values: Any) -> bool:
    return any(isinstance(value, Operand) for value in values)


def unstack(
    value: Any, num: int | None = None, axis: int = 0, name: str | None = "unstack"
) -> list[Tensor]:
    """The slices along `axis`, as a list."""
    x = as_tensor(value)
    if num is None and x.shape.rank is not None:
        num = x.shape[checked_axis(axis, x.shape.rank)]
    if num is None:
        raise ValueError(f"Cannot tell the number of parts from the shape {x.shape}. Pass num=.")
    return UNPACK(x, num=num, axis=axis, name=name) if num else []


def _concat(*inputs: np.ndarray) -> np.ndarray:
    return np.concatenate(inputs[:-1], inputs[-1].item())


def _concat_spec(*inputs: Tensor) -> TensorSpec:
    *parts, axis = inputs
    rank = merged_shape([of_rank(x.shape.rank) for x in parts]).with_rank_at_least(1).rank
    place = static_axis(axis, rank)
    if place is None:
        return TensorSpec(of_rank(rank), parts[0].dtype)
    others = merged_shape([replaced(x.shape, place, None) for x in parts if x.shape])
    length = total([x.shape[place] for x in parts])
    return TensorSpec(replaced(others, place, length), parts[0].dtype)


def _concat_rows(*inputs: Any) -> Any:
    *columns, axis = inputs
    if not isinstance(axis, Same):
        return NotImplemented
    if arrays := dense_columns(columns):
        return np.concatenate(arrays, checked_axis(axis.value, arrays[0].ndim - 1) + 1)
    count = next(len(column) for column in columns if isinstance(column, list))
    parts = [part for column in columns if (part := as_vectors(spread(column, count)))]
    if len(parts) < len(columns) or axis.value not in (0, -1):
        return NotImplemented
    lengths = np.sum([part.lengths for part in parts], 0)
    joined, starts = np.empty(lengths.sum(), parts[0].values.dtype), lengths.cumsum() - lengths
    for part in parts:
        joined[runs(starts, part.lengths)] = part.values
        starts += part.lengths
    return Vectors(joined, lengths).column()


def _concat_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    *parts, axis = node.inputs
    return [*split(grad, [shape(x)[axis] for x in parts], cast(axis, dtypes.int32)), None]


CONCAT = PureOp(
    "ConcatV2",
    "T* Tidx",
    _concat,
    _concat_spec,
    allowed=INDEX_TYPES,
    gradient=_concat_gradient,
    chunk=_concat_rows,
    fold=moving(_concat, slice(-1)),
)


@overloaded("concat")
def concat(values: Any, axis: Any, name: str | None = "concat") -> Tensor:
    """Tensors joined along an axis that they have."""
    parts = list(values) if isinstance(values, list | tuple) else [values]
    if not parts:
        raise ValueError("Expected at least one tensor to concatenate.")
    return identity(parts[0], name) if len(parts) == 1 else CONCAT(*parts, axis, name=name)


def _part_sizes(length: int | None, sizes: list[Any] | None, count: int) -> list[Any]:
    """The sizes of the parts of `length` values: those given, with -1 worked out, or equal ones."""
    if sizes is None:
        if length is not None and length % count:
            raise ValueError(f"Cannot split {length} values into {count} equal parts.")
        return [length and length // count] * count
    known = total([size for size in sizes if size != -1])
    rest = None if length is None or known is None else length - known
    if sizes.count(-1) > 1 or (rest is not None and (rest < 0 if -1 in sizes else rest != 0)):
        raise ValueError(f"Cannot split {length} values into parts of the sizes {sizes}.")
    return [rest if size == -1 else size for size in sizes]


def _split(x: np.ndarray, sizes: Any, axis: Any, *, num_split: int) -> list[np.ndarray]:
    place = checked_axis(axis, x.ndim)
    lengths = _part_sizes(x.shape[place], None if sizes is None else sizes.tolist(), num_split)
    spans = itertools.pairwise([0, *itertools.accumulate(lengths)])
    return [x[(*[slice(None)] * place, slice(*span))] for span in spans]


def _split_specs(x: Tensor, sizes: Any, axis: Tensor, *, num_split: int) -> list[TensorSpec]:
    place = static_axis(axis, x.shape.rank)
    if place is None:
        return [TensorSpec(of_rank(x.shape.rank), x.dtype)] * num_split
    given = None if sizes is None else constant_list(sizes) or [None] * num_split
    lengths = _part_sizes(x.shape[place], given, num_split)
    return [TensorSpec(replaced(x.shape, place, length), x.dtype) for length in lengths]


@on_dense
def _split_rows(x: np.ndarray, sizes: Any, axis: Any, *, num_split: int) -> list[np.ndarray]:
    return _split(x, sizes, checked_axis(axis, x.ndim - 1) + 1, num_split=num_split)


SPLIT = PureOp(
    "Split",
    "int32 T",
    lambda axis, x, **attrs: _split(x, None, axis, **attrs),
    lambda axis, x, **attrs: _split_specs(x, None, axis, **attrs),
    attrs={"num_split": None},
    gradient=lambda node, *grads: [None, concat(_filled(node, grads), node.inputs[0])],
    chunk=lambda axis, x, **attrs: _split_rows(x, Same(None), axis, **attrs),  # type: ignore[arg-type]
)
SPLIT_V = PureOp(
    "SplitV",
    "T Tlen int32",
    _split,
    _split_specs,
    attrs={"num_split": None},
    allowed=INDEX_TYPES,
    gradient=lambda node, *grads: [concat(_filled(node, grads), node.inputs[2]), None, None],
    chunk=_split_rows,
)


def split(
    value: Any,
    num_or_size_splits: Any,
    axis: Any = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """`value` cut along `axis` into a number of equal parts, or into parts of the given sizes."""
    sizes = as_indices(num_or_size_splits)
    count = constant_value(sizes) if sizes.shape.rank == 0 else num or sizes.shape[0]
    if count is None or count < 1:
        raise ValueError(f"Expected a known number of parts, of 1 or more, got {count}.")
    if sizes.shape.rank == 0:
        return SPLIT(axis, value, num_split=int(count), name=name)
    return SPLIT_V(value, sizes, axis, num_split=count, name=name)


def _tile(x: np.ndarray, multiples: np.ndarray) -> np.ndarray:
    if multiples.shape != (x.ndim,):
        raise ValueError(f"Expected {x.ndim} multiples, one for each axis, got {multiples}.")
    return np.tile(x, multiples.tolist())


def _tile_spec(x: Tensor, multiples: Tensor) -> TensorSpec:
    times = constant_list(multiples)
    if times is None:
        return TensorSpec(of_rank(x.shape.rank), x.dtype)
    pairs = zip(x.shape.with_rank(len(times)), times)
    sizes = [0 if 0 in pair else None if None in pair else pair[0] * pair[1] for pair in pairs]
    return TensorSpec(sizes, x.dtype)


def _tile_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    x, multiples = node.inputs
    sizes = reshape(stack([cast(multiples, dtypes.int32), shape(x)], 1), [-1])
    return [reduce_sum(reshape(grad, sizes), range_of(0, size(sizes), 2)), None]


TILE = PureOp(
    "Tile",
    "T Tmultiples",
    _tile,
    _tile_spec,
    allowed=INDEX_TYPES,
    gradient=_tile_gradient,
    chunk=on_dense(lambda x, multiples: _tile(x, np.array([1, *multiples]))),
)


def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    """`input` repeated `multiples[i]` times along each axis i."""
    return TILE(input, as_indices(multiples), name=name)
