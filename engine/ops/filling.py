"""Ops that make tensors: constants, fills, ranges and one-hot rows."""

import builtins
import math
from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.columns import Same
from ..core.folding import constant_list, constant_shape, constant_value
from ..core.op import OPS, Op, PureOp, as_tensor, convert_to_tensor
from ..core.overloads import overloaded
from ..core.tensor import EagerTensor, Tensor, is_symbolic
from ..dtypes import as_dtype
from ..shapes import UNKNOWN, as_shape
from ..spec import TensorSpec
from . import basics
from .basics import cast
from .rules import INDEX_TYPES, as_indices, checked_axis, dense_columns, like_first, zero_of
from .vectors import Vectors, each_value, runs


def constant(
    value: Any, dtype: Any = None, shape: Any = None, name: str | None = "Const"
) -> Tensor:
    """A tensor with this value. Given a `shape`, one value fills it, and more are reshaped."""
    tensor = as_tensor(value, dtype)
    array = np.asarray(tensor) if shape is not None or is_symbolic(tensor) else None
    if array is not None:
        sizes = as_shape(shape).as_list()
        if array.size not in (1, math.prod(sizes)):
            raise TypeError(f"Cannot make a constant of shape {sizes} from {array.size} values.")
        filled = np.full(sizes, array.reshape(())) if array.size == 1 else array.reshape(sizes)
        tensor = EagerTensor(filled)
    return convert_to_tensor(tensor, name=name)


def _total(x: Tensor) -> Tensor:
    """The reductions stand on this module, so their op comes from the table."""
    return OPS["Sum"](x, range(basics.rank(x)))


def _fill(sizes: np.ndarray, value: np.ndarray) -> np.ndarray:
    if value.ndim:
        raise ValueError(f"The value to fill with must be a scalar, got the shape {value.shape}.")
    return np.full(sizes.tolist(), value)


def _fill_rows(sizes: Any, values: Any) -> Any:
    arrays = dense_columns([sizes, values])
    if not arrays or arrays[0].ndim != 2 or arrays[1].ndim != 1 or arrays[0].min(initial=0) < 0:
        return NotImplemented
    if isinstance(sizes, Same):
        return values.repeat(sizes.value.prod()).reshape(len(values), *sizes.value)
    if sizes.shape[1] != 1:
        return NotImplemented
    return Vectors(arrays[1].repeat(sizes[:, 0]), sizes[:, 0]).column()


def _fill_spec(sizes: Tensor, value: Tensor) -> TensorSpec:
    value.shape.with_rank(0)
    if -1 in (constant_list(sizes) or ()):
        raise ValueError("A size must not be -1 here. Take it from a tensor with shape(x).")
    return TensorSpec(constant_shape(sizes), value.dtype)


FILL = PureOp(
    "Fill",
    "index_type T",
    _fill,
    _fill_spec,
    allowed=INDEX_TYPES,
    gradient=lambda node, grad: [None, _total(grad)],
    chunk=_fill_rows,
)


def fill(dims: Any, value: Any, name: str | None = None) -> Tensor:
    """A tensor of the shape `dims` that holds `value` everywhere."""
    return FILL(as_indices(dims), value, name=name)


def _sizes(shape: Any) -> Tensor:
    if isinstance(shape, list | tuple) and any(
        isinstance(size, Tensor) and size.dtype.is_floating for size in shape
    ):
        shape = as_tensor(shape, dtypes.int32)
    sizes = as_indices(shape)
    return basics.reshape(sizes, [1]) if sizes.shape.rank == 0 else sizes


def zeros(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of zeros, of False or of empty strings."""
    return FILL(_sizes(shape), zero_of(as_dtype(dtype).as_numpy_dtype), name=name or "zeros")


def ones(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of ones."""
    return FILL(_sizes(shape), as_tensor(1, dtype), name=name or "ones")


def _filling_like(name: str, kernel: Any, **options: Any) -> Op:
    chunk = each_value(kernel)
    return PureOp(name, "T", kernel, like_first, gradient=lambda *_: [None], chunk=chunk, **options)


ZEROS_LIKE = _filling_like("ZerosLike", lambda x: np.full(x.shape, zero_of(x.dtype)))
ONES_LIKE = _filling_like("OnesLike", np.ones_like, allowed={"T": dtypes.NUMBERS | {dtypes.bool}})


@overloaded("first_values")
def zeros_like(input: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """Zeros in the shape of `input`, and by default in its dtype."""
    x = as_tensor(input)
    if x.shape.is_fully_defined() or dtype not in (None, x.dtype):
        return zeros(basics.shape(x), dtype or x.dtype, name or "zeros_like")
    return ZEROS_LIKE(x, name=name or "zeros_like")


@overloaded("first_values")
def ones_like(input: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """Ones in the shape of `input`, and by default in its dtype."""
    x = as_tensor(input)
    if x.shape.is_fully_defined() or dtype not in (None, x.dtype):
        return ones(basics.shape(x), dtype or x.dtype, name or "ones_like")
    return ONES_LIKE(x, name=name or "ones_like")


def _range_length(start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> int:
    first, end, step = start.item(), limit.item(), delta.item()
    if step == 0 or (end - first) * step < 0:
        raise ValueError(f"Steps of {step} do not lead from {first} to {end}.")
    if start.dtype.kind == "i":
        return len(builtins.range(first, end, step))
    return math.ceil((limit - start) / delta)


def _range(start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> np.ndarray:
    return start + np.arange(_range_length(start, limit, delta)).astype(start.dtype) * delta


def _range_rows(start: Any, limit: Any, delta: Any) -> Any:
    """Counting up in ones, as for the positions of tokens."""
    if not isinstance(delta, Same) or delta.value.dtype.kind != "i" or delta.value.tolist() != 1:
        return NotImplemented
    bounds = dense_columns([start, limit])
    if not bounds or any(x.ndim != 1 for x in bounds) or (bounds[1] < bounds[0]).any():
        return NotImplemented
    lengths = bounds[1].astype(np.intp) - bounds[0]
    return Vectors(runs(bounds[0], lengths).astype(delta.value.dtype), lengths).column()


def _range_spec(*bounds: Tensor) -> TensorSpec:
    for bound in bounds:
        bound.shape.with_rank(0)
    values = [constant_value(bound) for bound in bounds]
    known = all(value is not None for value in values)
    return TensorSpec([_range_length(*values) if known else None], bounds[0].dtype)


RANGE = PureOp(
    "Range",
    "Tidx Tidx Tidx",
    _range,
    _range_spec,
    allowed={"Tidx": dtypes.INDICES | dtypes.FLOATS},
    chunk=_range_rows,
)


def range(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = "range"
) -> Tensor:
    """The numbers from `start` up to `limit`, in steps of `delta`; from 0 if given one bound."""
    return RANGE(*range_bounds(start, limit, delta, dtype), name=name)


def range_bounds(start: Any, limit: Any, delta: Any, dtype: Any) -> list[Tensor]:
    """A range's arguments in one dtype: `dtype`, or else the widest of theirs."""
    if limit is None:
        start, limit = 0, start
    bounds = [as_tensor(bound, dtype_hint=dtype) for bound in (start, limit, delta)]
    dtype = dtype or max((x.dtype for x in bounds), key=lambda t: (t.is_floating, t.size))
    return [cast(bound, dtype) for bound in bounds]


def _one_hot(indices: Any, depth: Any, on: Any, off: Any, *, axis: int) -> np.ndarray:
    if depth < 0:
        raise ValueError(f"The depth must not be negative, got {depth}.")
    rows = np.where(indices[..., None] == np.arange(depth.item()), on, off)
    return rows if axis == -1 else np.moveaxis(rows, -1, axis)


def _one_hot_spec(indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, *, axis: int) -> Any:
    sizes = indices.shape.dims
    depth.shape.with_rank(0)
    if sizes is None:
        return TensorSpec(UNKNOWN, on.dtype)
    sizes.insert(checked_axis(axis, len(sizes) + 1), constant_value(depth))
    return TensorSpec(sizes, on.dtype)


def _one_hot_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    is_on = ONE_HOT(*node.inputs[:2], as_tensor(1, grad.dtype), 0, **node._attrs)
    return [None, None, _total(grad * is_on), _total(grad * (1 - is_on))]


ONE_HOT = PureOp(
    "OneHot",
    "TI int32 T T",
    _one_hot,
    _one_hot_spec,
    attrs={"axis": -1},
    allowed={"TI": dtypes.INTEGERS},
    gradient=_one_hot_gradient,
    chunk=on_dense(lambda *inputs, axis: _one_hot(*inputs, axis=axis + (axis >= 0))),
)


@overloaded("first_values")
def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """A row of `depth` values for each index, on at that index. One out of range is all off."""
    given = [as_tensor(value, dtype) for value in (on_value, off_value) if value is not None]
    dtype = given[0].dtype if given else dtype or dtypes.float32
    if given and given[-1].dtype is not dtype:
        raise TypeError(f"on_value is {dtype.name}, but off_value is {given[-1].dtype.name}.")
    on = as_tensor(1, dtype) if on_value is None else given[0]
    off = as_tensor(0, dtype) if off_value is None else given[-1]
    axis = -1 if axis is None else axis
    return ONE_HOT(as_indices(indices), depth, on, off, axis=axis, name=name or "one_hot")
