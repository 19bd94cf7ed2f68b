"""Ops that combine the values along axes, and broadcasting, which is their inverse."""

import math
from collections.abc import Callable, Collection
from typing import Any, Protocol

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.folding import constant_list, constant_shape
from ..core.graph import name_scope
from ..core.op import Op, PureOp, as_tensor
from ..core.overloads import overloaded
from ..core.tensor import Tensor
from ..dtypes import NUMBERS, REALS, DType, as_dtype
from ..shapes import UNKNOWN, TensorShape
from ..spec import TensorSpec
from . import filling
from .arithmetic import exp, log, sqrt, square
from .basics import cast, rank, reshape, shape, size, stop_gradient
from .logic import equal, is_finite, not_equal, where
from .rules import (
    INDEX_TYPES,
    as_indices,
    broadcast_shape,
    checked_axis,
    distinct_axes,
    like_first,
    of_rank,
    replaced,
    static_axis,
)


class Reduction(Protocol):
    def __call__(
        self, input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Tensor: ...


def every_axis(x: Tensor) -> Tensor:
    return filling.range(rank(x)) if x.shape.rank is None else as_indices(range(x.shape.rank))


def _reduced_sizes(sizes: Any, axes: list[int], keep_dims: bool) -> list[Any]:
    return [
        1 if axis in axes else n for axis, n in enumerate(sizes) if keep_dims or axis not in axes
    ]


def _reduce(combine: Any, x: np.ndarray, axes: list[int], keep_dims: bool) -> np.ndarray:
    """Combines along one contiguous axis, so that rounding never depends on the layout."""
    if not axes:
        return x
    if len(axes) == x.ndim and not keep_dims:
        return combine(x.ravel()[None]).astype(x.dtype, copy=False).reshape(())
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    length = math.prod([x.shape[axis] for axis in axes])
    sizes = _reduced_sizes(x.shape, axes, keep_dims)
    rows = np.ascontiguousarray(x.transpose(kept + sorted(axes))).reshape(math.prod(sizes), length)
    return combine(rows).astype(x.dtype, copy=False).reshape(sizes)


def _reduced_spec(x: Tensor, axes: Tensor, *, keep_dims: bool) -> TensorSpec:
    listed = constant_list(axes)
    if x.shape.rank is None or listed is None or None in listed:
        return TensorSpec(of_rank(x.shape.rank) if keep_dims else UNKNOWN, x.dtype)
    return TensorSpec(
        _reduced_sizes(x.shape, distinct_axes(listed, len(x.shape)), keep_dims), x.dtype
    )


def _reduction(
    name: str,
    doc: str,
    combine: Callable[[np.ndarray], Any],
    allowed: Collection[DType],
    derivative: Callable[..., Tensor] | None = None,
) -> Reduction:
    """`derivative(grad, x, axes)` gets the gradient with the reduced axes kept."""

    def kernel(x: np.ndarray, axes: np.ndarray, *, keep_dims: bool) -> np.ndarray:
        return _reduce(combine, x, distinct_axes(axes.ravel().tolist(), x.ndim), keep_dims)

    def chunk(x: np.ndarray, axes: np.ndarray, *, keep_dims: bool) -> np.ndarray:
        shifted = [axis + 1 for axis in distinct_axes(axes.ravel().tolist(), x.ndim - 1)]
        return _reduce(combine, x, shifted, keep_dims)

    def gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
        assert derivative is not None
        x, axes = node.inputs
        if not node._attrs["keep_dims"] and grad.shape.rank != 0:
            grad = reshape(grad, shape(reduce_sum(x, axes, keepdims=True)))
        return [derivative(grad, x, axes), None]

    op = PureOp(
        name,
        "T Tidx" if allowed else "bool Tidx",
        kernel,
        _reduced_spec,
        attrs={"keep_dims": False},
        allowed={**INDEX_TYPES, "T": allowed},
        gradient=derivative and gradient,
        chunk=on_dense(chunk),
    )

    def function(
        input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Tensor:
        x = as_tensor(input_tensor, dtype_hint=None if allowed else dtypes.bool)
        axes = every_axis(x) if axis is None else as_indices(axis)
        result = op(x, axes, keep_dims=bool(keepdims), name=name)
        if axis is None and not keepdims and x.shape.rank is None:
            result.set_shape([])
        return result

    function.__doc__, function.__name__, function.__qualname__ = doc, name, name
    return overloaded("reduce")(function)


def _widened(rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.float32) if rows.itemsize == 2 and rows.dtype.kind in "fV" else rows


def _mean(rows: np.ndarray) -> np.ndarray:
    sums, count = np.add.reduce(_widened(rows), 1), rows.shape[1]
    return np.sign(sums) * (np.abs(sums) // count) if rows.dtype.kind in "iu" else sums / count


def _extreme(ufunc: np.ufunc, end: str) -> Callable[[np.ndarray], np.ndarray]:
    """Of no values, the result is the dtype's `end`."""

    def combine(rows: np.ndarray) -> np.ndarray:
        if rows.shape[1]:
            return ufunc.reduce(rows, 1)
        bound = getattr(as_dtype(rows.dtype), end)
        return np.full(len(rows), bound if rows.dtype.kind in "iu" else float(bound) * math.inf)

    return combine


def _shared_among(grad: Tensor, x: Tensor, axes: Tensor, extreme: Reduction) -> Tensor:
    winners = cast(equal(x, extreme(x, axes, keepdims=True)), grad.dtype)
    return winners * (grad / reduce_sum(winners, axes, keepdims=True))


def _product_derivative(grad: Tensor, x: Tensor, axes: Tensor) -> Tensor:
    is_zero = cast(equal(x, 0), x.dtype)
    others = reduce_prod(x + is_zero, axes, keepdims=True) / (x + is_zero)
    return grad * where(reduce_sum(is_zero, axes, keepdims=True) > is_zero, 0, others)


reduce_sum: Reduction = _reduction(
    "Sum",
    "The sum along `axis`, or of all values.",
    lambda rows: np.add.reduce(_widened(rows), 1),
    NUMBERS,
    lambda g, x, axes: broadcast_to(g, shape(x)),
)
reduce_mean = _reduction(
    "Mean",
    "The mean along `axis`, or of all values. That of integers drops its fraction.",
    _mean,
    NUMBERS,
    lambda g, x, axes: broadcast_to(g * cast(size(g) / size(x), g.dtype), shape(x)),
)
reduce_prod: Reduction = _reduction(
    "Prod",
    "The product along `axis`, or of all values.",
    lambda rows: np.multiply.reduce(rows, 1),
    NUMBERS,
    _product_derivative,
)
reduce_max: Reduction = _reduction(
    "Max",
    "The greatest value along `axis`, or of all.",
    _extreme(np.maximum, "min"),
    REALS,
    lambda g, x, axes: _shared_among(g, x, axes, reduce_max),
)
reduce_min: Reduction = _reduction(
    "Min",
    "The least value along `axis`, or of all.",
    _extreme(np.minimum, "max"),
    REALS,
    lambda g, x, axes: _shared_among(g, x, axes, reduce_min),
)
reduce_all = _reduction("All", "Whether all hold along `axis`.", lambda rows: rows.all(1), ())
reduce_any = _reduction("Any", "Whether any holds along `axis`.", lambda rows: rows.any(1), ())


def reduce_variance(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean."""
    x = as_tensor(input_tensor)
    if x.dtype.is_integer:
        raise TypeError(f"Expected floats, got {x.dtype.name}. Convert them with cast.")
    return reduce_mean(square(x - reduce_mean(x, axis, True)), axis, keepdims, name)


def reduce_std(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The standard deviation."""
    return sqrt(reduce_variance(input_tensor, axis, keepdims), name)


def reduce_logsumexp(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """`log(reduce_sum(exp(x)))`, without overflow."""
    x = as_tensor(input_tensor)
    with name_scope(name, "ReduceLogSumExp", [x]) as scope:
        top = reduce_max(x, axis, True)
        top = stop_gradient(where(is_finite(top), top, 0))
        return reduce_sum(log(reduce_sum(exp(x - top), axis, True)) + top, axis, keepdims, scope)


def count_nonzero(
    input: Any,
    axis: Any = None,
    keepdims: bool = False,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """How many values are not zero, False or empty."""
    x = as_tensor(input)
    flags = not_equal(x, filling.zeros([], x.dtype))
    return cast(reduce_sum(cast(flags, dtypes.int64), axis, keepdims), dtype, name)


def _position_of(name: str, find: Callable[..., Any]) -> Op:
    def kernel(x: np.ndarray, axis: Any, *, output_type: DType) -> np.ndarray:
        return find(x, checked_axis(axis, x.ndim)).astype(output_type.as_numpy_dtype)

    def infer(x: Tensor, axis: Tensor, *, output_type: DType) -> TensorSpec:
        place, count = static_axis(axis, x.shape.rank), x.shape.rank
        sizes = of_rank(count and count - 1) if place is None else replaced(x.shape, place)
        return TensorSpec(sizes, output_type)

    return PureOp(
        name,
        "T Tidx",
        kernel,
        infer,
        attrs={"output_type": dtypes.int64},
        allowed={**INDEX_TYPES, "T": REALS | {dtypes.bool}},
        chunk=on_dense(lambda x, axis, **a: kernel(x, checked_axis(axis, x.ndim - 1) + 1, **a)),
    )


ARG_MAX = _position_of("ArgMax", np.argmax)
ARG_MIN = _position_of("ArgMin", np.argmin)


def argmax(
    input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The first position of the greatest value along `axis`, which is 0 by default."""
    return ARG_MAX(input, 0 if axis is None else axis, output_type=as_dtype(output_type), name=name)


def argmin(
    input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The first position of the least value along `axis`, which is 0 by default."""
    return ARG_MIN(input, 0 if axis is None else axis, output_type=as_dtype(output_type), name=name)


def _running(name: str, ufunc: np.ufunc, gradient: Callable[..., Any]) -> Op:
    def kernel(x: np.ndarray, axis: Any, *, exclusive: bool, reverse: bool) -> np.ndarray:
        result = np.full_like(x, ufunc.identity)
        place, order = checked_axis(axis, x.ndim), slice(None, None, -1 if reverse else 1)
        source, target = x.swapaxes(0, place)[order], result.swapaxes(0, place)[order]
        if exclusive:
            source, target = source[:-1], target[1:]
        ufunc.accumulate(source, 0, x.dtype, target)
        return result

    return PureOp(
        name,
        "T Tidx",
        kernel,
        like_first,
        attrs={"exclusive": False, "reverse": False},
        allowed={**INDEX_TYPES, "T": NUMBERS},
        gradient=gradient,
        chunk=on_dense(lambda x, axis, **a: kernel(x, checked_axis(axis, x.ndim - 1) + 1, **a)),
    )


def _summed_back(node: Any, grad: Tensor) -> Tensor:
    return cumsum(grad, node.inputs[1], node._attrs["exclusive"], not node._attrs["reverse"])


CUMSUM = _running("Cumsum", np.add, lambda node, grad: [_summed_back(node, grad), None])
CUMPROD = _running(
    "Cumprod",
    np.multiply,
    lambda node, grad: [_summed_back(node, grad * node.outputs[0]) / node.inputs[0], None],
)


@overloaded("cumsum")
def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """The running sum. With `exclusive`, each sum stops before its own position."""
    return CUMSUM(x, axis, exclusive=exclusive, reverse=reverse, name=name)


def cumprod(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """The running product. With `exclusive`, each stops before its own position."""
    return CUMPROD(x, axis, exclusive=exclusive, reverse=reverse, name=name)


def _broadcast_spec(x: Tensor, sizes: Tensor) -> TensorSpec:
    wanted = constant_shape(sizes)
    return TensorSpec(wanted.merge_with(broadcast_shape(x.shape, wanted)), x.dtype)


BROADCAST_TO = PureOp(
    "BroadcastTo",
    "T Tidx",
    lambda x, sizes: np.broadcast_to(x, sizes.tolist()),
    _broadcast_spec,
    allowed=INDEX_TYPES,
    gradient=lambda node, grad: [unbroadcast(grad, node.inputs[0]), None],
)


def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """`input` repeated along its missing axes and those of size 1, to fill `shape`."""
    return BROADCAST_TO(input, as_indices(shape), name=name)


def _broadcast_axes(*shapes: np.ndarray) -> list[np.ndarray]:
    first, second = (sizes.tolist() for sizes in shapes)
    if first == second:
        return [shapes[0][:0]] * 2
    count = len(np.broadcast_shapes(first, second))
    padded = ([1] * (count - len(sizes)) + sizes for sizes in (first, second))
    return [
        np.array([axis for axis, n in enumerate(sizes) if n == 1], shapes[0].dtype)
        for sizes in padded
    ]


BROADCAST_GRADIENT_ARGS = PureOp(
    "BroadcastGradientArgs",
    "T T",
    _broadcast_axes,
    lambda x, y: [TensorSpec([None], x.dtype)] * 2,
    allowed={"T": dtypes.INDICES},
)


def unbroadcast(grad: Tensor, x: Tensor) -> Tensor:
    """`grad` summed over the axes along which `x` was broadcast."""
    if x.shape.is_fully_defined() and x.shape == grad.shape:
        return grad
    sizes = shape(x)
    if x.shape.is_fully_defined() and grad.shape.rank is not None:
        padded = TensorShape([1] * (len(grad.shape) - len(x.shape))) + x.shape
        axes: Any = [axis for axis, n in enumerate(padded) if n == 1]
    else:
        axes, _ = BROADCAST_GRADIENT_ARGS(sizes, shape(grad))
    return reshape(reduce_sum(grad, axes), sizes)
