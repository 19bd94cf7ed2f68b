"""Ops that pick values by their positions, and those that put them back."""

import math
from typing import Any

import numpy as np

from .. import dtypes
from ..core.columns import Same
from ..core.folding import constant_shape, constant_value, moving
from ..core.graph import name_scope
from ..core.op import PureOp, as_tensor
from ..core.overloads import overloaded
from ..core.tensor import Tensor
from ..shapes import UNKNOWN, TensorShape
from ..spec import TensorSpec
from . import filling
from .arithmetic import add, maximum
from .basics import cast, expand_dims, reshape, shape, size, squeeze
from .joining import concat
from .logic import where
from .reductions import broadcast_to, cumsum, reduce_max, reduce_prod, reduce_sum
from .row_gradients import Rows
from .rules import INDEX_TYPES, as_indices, checked_axis, dense_columns, like_first, of_rank
from .vectors import as_vectors


def _in_range(indices: np.ndarray, size: int) -> np.ndarray:
    """NumPy would count a negative index from the end."""
    if indices.size and not (indices.min() >= 0 and indices.max() < size):
        wrong = indices[(indices < 0) | (indices >= size)].flat[0]
        raise IndexError(f"The index {wrong} is not in [0, {size}).")
    return indices.astype(np.intp, copy=False)


def _gather_axes(axis: Any, batch_dims: int, rank: int, index_rank: int) -> tuple[int, int]:
    place, batch = checked_axis(axis, rank), batch_dims + index_rank * (batch_dims < 0)
    if not 0 <= batch <= min(place, index_rank):
        raise ValueError(f"batch_dims is {batch_dims}, past the axis or the rank of the indices.")
    return place, batch


def _gather(x: np.ndarray, indices: np.ndarray, axis: Any, *, batch_dims: int) -> np.ndarray:
    place, batch = _gather_axes(axis, batch_dims, x.ndim, indices.ndim)
    indices = _in_range(indices, x.shape[place])
    if not batch:
        return x.take(indices, place)
    TensorShape(x.shape[:batch]).assert_is_compatible_with(indices.shape[:batch])
    groups = x.shape[:batch], x.shape[batch:place], x.shape[place : place + 1], x.shape[place + 1 :]
    blocks = x.reshape([math.prod(group) for group in groups])
    rows = indices.reshape(len(blocks), math.prod(indices.shape[batch:]))
    picked = blocks[np.arange(len(blocks))[:, None], :, rows].swapaxes(1, 2)
    return picked.reshape(x.shape[:place] + indices.shape[batch:] + x.shape[place + 1 :])


def _gather_spec(x: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int) -> TensorSpec:
    known = constant_value(axis)
    if x.shape.rank is None or indices.shape.rank is None:
        return TensorSpec(UNKNOWN, x.dtype)
    if known is None:
        batch = batch_dims + indices.shape.rank * (batch_dims < 0)
        return TensorSpec(of_rank(x.shape.rank + indices.shape.rank - 1 - batch), x.dtype)
    place, batch = _gather_axes(known, batch_dims, x.shape.rank, indices.shape.rank)
    return TensorSpec(x.shape[:place] + indices.shape[batch:] + x.shape[place + 1 :], x.dtype)


def _gather_rows(x: Any, indices: Any, axis: Any, *, batch_dims: int) -> Any:
    if not isinstance(axis, Same) or batch_dims:
        return NotImplemented
    if not (arrays := dense_columns([x, indices])):
        if isinstance(x, Same) and axis.value == 0 and (ids := as_vectors(indices)):
            return ids._replace(values=_gather(x.value, ids.values, 0, batch_dims=0)).column()
        return NotImplemented
    place = checked_axis(axis.value, arrays[0].ndim - 1)
    if isinstance(x, Same):
        return np.moveaxis(_gather(x.value, indices, place, batch_dims=0), place, 0)
    if isinstance(indices, Same):
        return _gather(x, indices.value, place + 1, batch_dims=0)
    return _gather(x, indices, place + 1, batch_dims=1)


def _as_rows(grad: Tensor, indices: Tensor, x: Tensor) -> Tensor:
    sizes = shape(x)
    values = reshape(grad, concat([[size(indices)], sizes[1:]], 0))
    return Rows(values, reshape(indices, [-1]), sizes[0]).dense()


def _gather_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    x, indices, axis = node.inputs
    if constant_value(axis) == 0:
        return [_as_rows(grad, indices, x), None, None]
    # Gathering the position of each value tells where its gradient goes.
    positions = GATHER(reshape(filling.range(size(x)), shape(x)), indices, axis, **node._attrs)
    return [reshape(unsorted_segment_sum(grad, positions, size(x)), shape(x)), None, None]


GATHER = PureOp(
    "GatherV2",
    "Tparams Tindices Taxis",
    _gather,
    _gather_spec,
    attrs={"batch_dims": 0},
    allowed=INDEX_TYPES,
    gradient=_gather_gradient,
    chunk=_gather_rows,
    fold=moving(_gather),
)


@overloaded("gather")
def gather(
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    axis: Any = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """The slices of `params` at `indices` along `axis`. The first `batch_dims` axes are shared."""
    axis = batch_dims if axis is None else axis
    return GATHER(params, as_indices(indices), axis, batch_dims=batch_dims, name=name)


def _coordinates(indices: np.ndarray, sizes: Any) -> tuple[Any, ...]:
    if not indices.ndim or indices.shape[-1] > len(sizes):
        raise ValueError(f"Indices of the shape {indices.shape} do not point into {tuple(sizes)}.")
    return tuple(_in_range(indices[..., axis], sizes[axis]) for axis in range(indices.shape[-1]))


def _gather_nd(x: np.ndarray, indices: np.ndarray) -> np.ndarray:
    index = _coordinates(indices, x.shape)
    return x[(*index, ...)] if index else np.broadcast_to(x, indices.shape[:-1] + x.shape)


def _gather_nd_spec(x: Tensor, indices: Tensor) -> TensorSpec:
    depth = indices.shape.with_rank_at_least(1)[-1]
    rest = UNKNOWN if depth is None else x.shape.with_rank_at_least(depth)[depth:]
    return TensorSpec(indices.shape[:-1] + rest, x.dtype)


def _gather_nd_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    x, indices = node.inputs
    if indices.shape.rank == 2 and indices.shape[1] == 1:
        return [_as_rows(grad, indices, x), None]
    return [scatter_nd(indices, grad, shape(x, indices.dtype)), None]


GATHER_ND = PureOp(
    "GatherNd",
    "Tparams Tindices",
    _gather_nd,
    _gather_nd_spec,
    allowed=INDEX_TYPES,
    gradient=_gather_nd_gradient,
)


def gather_nd(params: Any, indices: Any, batch_dims: int = 0, name: str | None = None) -> Tensor:
    """The values or slices of `params` at the coordinates along the last axis of `indices`."""
    indices = as_indices(indices)
    if batch_dims:
        sizes, count = shape(indices), len(indices.shape)
        coordinates = []
        for axis in range(batch_dims):
            line = reshape(filling.range(sizes[axis]), [-1] + [1] * (count - 1 - axis))
            coordinates.append(
                broadcast_to(cast(line, indices.dtype), concat([sizes[:-1], [1]], 0))
            )
        indices = concat([*coordinates, indices], -1)
    return GATHER_ND(params, indices, name=name)


def _scattered(into: np.ndarray, indices: np.ndarray, updates: np.ndarray, *, add: bool) -> Any:
    index = _coordinates(indices, into.shape)
    TensorShape(updates.shape).assert_is_compatible_with(
        indices.shape[:-1] + into.shape[len(index) :]
    )
    if add:
        np.add.at(into, index, updates)
    else:
        into[(*index, ...)] = updates
    return into


def _updated_spec(x: Tensor, indices: Tensor, updates: Tensor) -> TensorSpec:
    _gather_nd_spec(x, indices).shape.assert_is_compatible_with(updates.shape)
    return like_first(x)


SCATTER_ND = PureOp(
    "ScatterNd",
    "Tindices T Tindices",
    lambda indices, x, sizes: _scattered(np.zeros(sizes.tolist(), x.dtype), indices, x, add=True),
    lambda indices, x, sizes: TensorSpec(constant_shape(sizes), x.dtype),
    allowed=INDEX_TYPES,
    gradient=lambda node, grad: [None, gather_nd(grad, node.inputs[0]), None],
)
TENSOR_SCATTER_UPDATE = PureOp(
    "TensorScatterUpdate",
    "T Tindices T",
    lambda x, indices, updates: _scattered(x.copy(), indices, updates, add=False),
    _updated_spec,
    allowed=INDEX_TYPES,
    gradient=lambda node, grad: [
        tensor_scatter_nd_update(grad, node.inputs[1], filling.zeros_like(node.inputs[2])),
        None,
        gather_nd(grad, node.inputs[1]),
    ],
)


def scatter_nd(indices: Any, updates: Any, shape: Any, name: str | None = None) -> Tensor:
    """Zeros of the given shape, with `updates` added at the coordinates `indices`."""
    indices = as_indices(indices)
    return SCATTER_ND(indices, updates, cast(as_indices(shape), indices.dtype), name=name)


def tensor_scatter_nd_update(
    tensor: Any, indices: Any, updates: Any, name: str | None = None
) -> Tensor:
    """A copy of `tensor` with `updates` at the coordinates `indices`."""
    return TENSOR_SCATTER_UPDATE(tensor, indices, updates, name=name)


def tensor_scatter_nd_add(
    tensor: Any, indices: Any, updates: Any, name: str | None = None
) -> Tensor:
    """`tensor` with `updates` added at the coordinates `indices`."""
    x = as_tensor(tensor)
    return add(x, scatter_nd(indices, as_tensor(updates, dtype_hint=x.dtype), shape(x)), name)


def combine_segments(
    ufunc: np.ufunc, start: Any, x: np.ndarray, ids: np.ndarray, count: Any
) -> np.ndarray:
    """`count` rows of `start`, each combined with the rows of `x` that have its id."""
    TensorShape(x.shape[: ids.ndim]).assert_is_compatible_with(ids.shape)
    rows = np.full((count.item(), *x.shape[ids.ndim :]), start, x.dtype)
    width, kept = math.prod(rows.shape[1:]), ids >= 0
    # `at` is many times faster on vectors than on rows.
    places = _in_range(ids[kept], len(rows))[:, None] * width + np.arange(width)
    ufunc.at(rows.reshape(-1), places.ravel(), x[kept].ravel())
    return rows


def segments_spec(x: Tensor, ids: Tensor, count: Tensor) -> TensorSpec:
    rest = UNKNOWN if ids.shape.rank is None else x.shape[ids.shape.rank :]
    return TensorSpec(TensorShape([constant_value(count)]) + rest, x.dtype)


def gather_segments(rows: Tensor, ids: Tensor) -> Tensor:
    """The row for each id, and zeros for a negative one."""
    nothing = filling.zeros(concat([[1], shape(rows)[1:]], 0), rows.dtype)
    return gather(concat([nothing, rows], 0), maximum(ids + 1, 0))


UNSORTED_SEGMENT_SUM = PureOp(
    "UnsortedSegmentSum",
    "T Tindices Tnumsegments",
    lambda x, ids, count: combine_segments(np.add, 0, x, ids, count),
    segments_spec,
    allowed={**INDEX_TYPES, "T": dtypes.NUMBERS},
    gradient=lambda node, grad: [gather_segments(grad, node.inputs[1]), None, None],
)


def unsorted_segment_sum(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Row i is the sum of the rows of `data` whose id is i. Negative ids are dropped."""
    return UNSORTED_SEGMENT_SUM(data, as_indices(segment_ids), num_segments, name=name)


def _stitch(*inputs: np.ndarray, N: int, T: Any) -> np.ndarray:
    indices, parts = inputs[:N], inputs[N:]
    count = max(int(index.max(initial=-1)) for index in indices) + 1
    result = np.zeros((count, *parts[0].shape[indices[0].ndim :]), parts[0].dtype)
    for index, part in zip(indices, parts):
        result[_in_range(index, count)] = part
    return result


def _stitch_spec(*inputs: Tensor, N: int, T: Any) -> TensorSpec:
    index, part = inputs[0], inputs[N]
    rest = UNKNOWN if index.shape.rank is None else part.shape[index.shape.rank :]
    return TensorSpec(TensorShape([None]) + rest, part.dtype)


# Its inputs are N tensors of positions, then N tensors of values.
DYNAMIC_STITCH = PureOp("DynamicStitch", "_*", _stitch, _stitch_spec, attrs={"N": None, "T": None})


def boolean_mask(
    tensor: Any, mask: Any, axis: int | None = None, name: str | None = "boolean_mask"
) -> Tensor:
    """The slices of `tensor` where `mask` holds. The mask covers the axes from `axis` on."""
    x, mask, first = as_tensor(tensor), as_tensor(mask), int(axis or 0)
    if not mask.shape.rank:
        raise ValueError(
            f"The mask needs a known rank of 1 or more, and has the shape {mask.shape}."
        )
    end = first + mask.shape.rank
    x.shape[first:end].assert_is_compatible_with(mask.shape)
    with name_scope(name, "boolean_mask", [x, mask]) as scope:
        if mask.shape.rank > 1:
            sizes = shape(x)
            x = reshape(x, concat([sizes[:first], [reduce_prod(sizes[first:end])], sizes[end:]], 0))
            mask = reshape(mask, [-1])
        return gather(x, squeeze(where(mask), 1), axis=first, name=scope)


def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = dtypes.bool, name: str | None = None
) -> Tensor:
    """A row of `maxlen` flags for each length, of which the first `length` hold."""
    lengths = as_indices(lengths)
    with name_scope(name, "SequenceMask", [lengths, maxlen]):
        maxlen = maximum(reduce_max(lengths), 0) if maxlen is None else as_tensor(maxlen)
        maxlen.shape.with_rank(0)
        return cast(filling.range(maxlen) < cast(expand_dims(lengths, -1), maxlen.dtype), dtype)


def repeat(input: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    """Each slice along `axis`, `repeats` times in a row. With no axis, `input` is flattened."""
    x, repeats = as_tensor(input), cast(as_indices(repeats), dtypes.int32)
    repeats.shape.with_rank_at_most(1)
    with name_scope(name, "Repeat", [x, repeats]) as scope:
        if axis is None or x.shape.rank == 0:
            x, axis = reshape(x, [-1]), 0
        counts = broadcast_to(repeats, [shape(x)[axis]])
        ends = cumsum(counts)
        # A slot's source is the number of runs that have ended by then.
        ended = unsorted_segment_sum(filling.ones_like(ends), ends, reduce_sum(counts) + 1)
        return gather(x, cumsum(ended)[:-1], axis=axis, name=scope)
