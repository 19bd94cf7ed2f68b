"""What the functions of dense tensors do with ragged and sparse ones."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes, ops
from ..core.folding import constant_list
from ..core.op import PureOp, as_tensor
from ..core.overloads import OVERLOADS
from ..errors import UnimplementedError
from ..sparse import SparseTensor
from ..spec import TensorSpec
from .functions import concat, stack
from .indexing import take
from .tensor import RaggedTensor, elementwise

_Dense = Callable[..., Any]
_UFUNCS = {
    "All": np.logical_and,
    "Any": np.logical_or,
    "Max": np.maximum,
    "Min": np.minimum,
    "Prod": np.multiply,
    "Sum": np.add,
}


def _reduce_rows(values: np.ndarray, splits: np.ndarray, *, reduction: str) -> np.ndarray:
    lengths = np.diff(splits)
    if reduction == "Mean":
        sums = _reduce_rows(values, splits, reduction="Sum")
        return (sums.T / lengths.astype(values.dtype)).T
    ufunc, dtype = _UFUNCS[reduction], dtypes.from_numpy(values.dtype)
    empty = dtype.min if reduction == "Max" else dtype.max if reduction == "Min" else ufunc.identity
    result = np.full((len(lengths), *values.shape[1:]), empty, values.dtype)
    result[lengths > 0] = ufunc.reduceat(values, splits[:-1][lengths > 0])
    return result


REDUCE_ROWS = PureOp(
    "ReduceRows",
    "T S",
    _reduce_rows,
    lambda values, splits, *, reduction: TensorSpec(
        [splits.shape[0] and splits.shape[0] - 1] + values.shape[1:], values.dtype
    ),
    attrs={"reduction": "Sum"},
)


def _each_value(dense: _Dense, *args: Any, **kwargs: Any) -> Any:
    """For a function whose tensors broadcast against one another."""
    given = inspect.signature(dense).bind(*args, **kwargs).arguments
    name = given.pop("name", None)
    return elementwise(
        lambda *values: dense(**dict(zip(given, values)), name=name), *given.values()
    )


def _first_values(dense: _Dense, *args: Any, **kwargs: Any) -> Any:
    """For a function that treats each value of its first argument alone."""
    call = inspect.signature(dense).bind(*args, **kwargs)
    x, *others = call.args
    if isinstance(x, RaggedTensor):
        return x.with_flat_values(dense(x.flat_values, *others, **call.kwargs))
    if isinstance(x, SparseTensor):
        return x.with_values(dense(x.values, *others, **call.kwargs))
    return dense(*args, **kwargs)


def _reduce(
    dense: _Dense, input_tensor: Any, axis: Any = None, keepdims: bool = False, name: Any = None
) -> Any:
    x = input_tensor
    if not isinstance(x, RaggedTensor):
        return dense(x, axis, keepdims, name)
    if dense.__name__ == "Mean" and x.dtype.is_integer:
        x = ops.cast(x, dtypes.float64)
    rank = len(x.shape)
    axes = range(rank) if axis is None else constant_list(as_tensor(axis)) or ()
    axes = sorted(range(rank)[one] for one in axes)
    if len(axes) == rank:
        whole = dense(x.flat_values)
        return ops.reshape(whole, [1] * rank) if keepdims else whole
    if len(axes) != 1 or axes[0] < x.ragged_rank:
        raise UnimplementedError(
            f"A ragged tensor is reduced over all its axes, or over one from axis {x.ragged_rank} "
            f"on, and not over {axis}. Call to_tensor() first."
        )
    if axes[0] > 1:
        return x.with_values(_reduce(dense, x.values, axes[0] - 1, keepdims))
    rows = REDUCE_ROWS(x.values, x.row_splits, reduction=dense.__name__, name=name)
    return rows[:, None] if keepdims else rows


def _cumsum(dense: _Dense, x: Any, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(x, RaggedTensor):
        return dense(x, *args, **kwargs)
    sums = ops.gather_nd(dense(x.to_tensor(), *args, **kwargs), x.to_sparse().indices)
    return x.with_flat_values(ops.reshape(sums, ops.shape(x.flat_values)))


def _gather(
    dense: _Dense,
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    axis: Any = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Any:
    if axis or batch_dims:
        raise UnimplementedError("Ragged tensors gather along axis 0. Call to_tensor() first.")
    if isinstance(indices, RaggedTensor):
        return indices.with_flat_values(ops.gather(params, indices.flat_values))
    if not isinstance(params, RaggedTensor):
        return dense(params, indices)
    indices = as_tensor(indices)
    if (indices.shape.rank or 0) > 1:
        return ops.gather(params, RaggedTensor.from_tensor(indices))
    return params[indices] if indices.shape.rank == 0 else take(params, indices)


def _shape(dense: _Dense, input: Any, out_type: Any = None, name: str | None = None) -> Any:
    if isinstance(input, SparseTensor):
        return ops.cast(input.dense_shape, out_type or dtypes.int32, name)
    raise TypeError("A ragged tensor has no one shape. Use its nrows() or bounding_shape().")


def _size(dense: _Dense, input: Any, out_type: Any = None, name: str | None = None) -> Any:
    if isinstance(input, RaggedTensor):
        return dense(input.flat_values, out_type, name)
    return ops.reduce_prod(ops.shape(input, out_type), name=name)


def _expand_dims(dense: _Dense, input: Any, axis: int, name: str | None = None) -> Any:
    if not isinstance(input, RaggedTensor):
        return dense(input, axis, name)
    return input[(*[slice(None)] * range(len(input.shape) + 1)[axis], None)]


OVERLOADS.update(
    each_value=_each_value,
    first_values=_first_values,
    reduce=_reduce,
    concat=lambda dense, *args, **kwargs: concat(*args, **kwargs),
    stack=lambda dense, *args, **kwargs: stack(*args, **kwargs),
    cumsum=_cumsum,
    gather=_gather,
    shape=_shape,
    size=_size,
    expand_dims=_expand_dims,
)
