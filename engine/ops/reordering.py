"""Ops that reorder the axes of a tensor, or the values along them."""

from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.folding import constant_list, constant_value
from ..core.op import PureOp, as_tensor
from ..core.tensor import Tensor
from ..spec import TensorSpec
from .logic import equal, where
from .reductions import every_axis
from .rules import INDEX_TYPES, as_indices, checked_axis, distinct_axes, like_first, of_rank


def _transpose_spec(x: Tensor, perm: Tensor) -> TensorSpec:
    order = constant_list(perm)
    if order is None or None in order:
        return TensorSpec(of_rank(x.shape.rank if order is None else len(order)), x.dtype)
    sizes = x.shape.with_rank(len(order))
    return TensorSpec([sizes[axis] for axis in distinct_axes(order, len(order))], x.dtype)


def _row_axes(axes: np.ndarray, column: np.ndarray) -> list[int]:
    return [axis + 1 for axis in distinct_axes(axes.tolist(), column.ndim - 1)]


INVERT_PERMUTATION = PureOp(
    "InvertPermutation",
    "T",
    lambda x: np.argsort(distinct_axes(x.tolist(), len(x))).astype(x.dtype),
    like_first,
    allowed={"T": dtypes.INDICES},
)
TRANSPOSE = PureOp(
    "Transpose",
    "T Tperm",
    lambda x, perm: x.transpose(perm.tolist()),
    _transpose_spec,
    allowed=INDEX_TYPES,
    gradient=lambda node, grad: [transpose(grad, INVERT_PERMUTATION(node.inputs[1])), None],
    chunk=on_dense(lambda x, perm: x.transpose(0, *_row_axes(perm, x))),
)


def transpose(
    a: Any, perm: Any = None, conjugate: bool = False, name: str | None = "transpose"
) -> Tensor:
    """`a` with its axes in the order `perm`; by default, reversed."""
    x = as_tensor(a)
    if conjugate and x.dtype.is_complex:
        raise NotImplementedError("Conjugation is not supported. Use numpy_function.")
    return TRANSPOSE(
        x, reverse(every_axis(x), [0]) if perm is None else as_indices(perm), name=name
    )


def swap_with_last(value: Any, axis: int | None, name: str | None = "transpose") -> Any:
    """`value` with `axis` and the last axis exchanged. None stands for the last."""
    if axis in (None, -1):
        return value
    x = as_tensor(value)
    if x.shape.rank is None:
        axes = every_axis(x)
        moved, last = axes[axis], axes[-1]
        return transpose(
            x, where(equal(axes, last), moved, where(equal(axes, moved), last, axes)), name=name
        )
    order, place = list(range(len(x.shape))), checked_axis(axis, len(x.shape))
    order[place], order[-1] = order[-1], order[place]
    return transpose(x, order, name=name)


def _reverse_spec(x: Tensor, axes: Tensor) -> TensorSpec:
    axes.shape.with_rank(1)
    if x.shape.rank is not None and (known := constant_value(axes)) is not None:
        distinct_axes(known.tolist(), x.shape.rank)
    return like_first(x)


REVERSE = PureOp(
    "ReverseV2",
    "T Tidx",
    lambda x, axes: np.flip(x, axes.tolist()),
    _reverse_spec,
    allowed=INDEX_TYPES,
    gradient=lambda node, grad: [reverse(grad, node.inputs[1]), None],
    chunk=on_dense(lambda x, axes: np.flip(x, tuple(_row_axes(axes, x)))),
)


def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
    """`tensor` backwards along each of the axes listed. True and False count as 1 and 0."""
    return REVERSE(tensor, as_tensor(axis, dtype_hint=dtypes.int32), name=name)
