"""The lengths of vectors, and scaling to a length."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.graph import name_scope
from ..core.op import as_tensor
from ..core.tensor import Tensor
from . import arithmetic
from .arithmetic import add_n, maximum, rsqrt, sqrt, square
from .basics import identity
from .logic import where
from .reductions import reduce_max, reduce_sum
from .row_gradients import rows_of


def norm(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The p-norm of the vectors along `axis` or of all values; over two axes, Frobenius's."""
    x = as_tensor(tensor)
    if ord in ("euclidean", "fro") or (ord == 2 and np.size(axis) == 1):
        return sqrt(reduce_sum(square(x), axis, keepdims), name)
    if isinstance(ord, str) or ord <= 0 or np.size(axis) > 1:
        raise ValueError(f"Expected 'euclidean', or a positive ord with one axis, got {ord!r}.")
    if ord == math.inf:
        return reduce_max(abs(x), axis, keepdims, name)
    return arithmetic.pow(reduce_sum(abs(x) ** ord, axis, keepdims), 1 / ord, name)


def l2_normalize(
    x: Any, axis: Any = None, epsilon: float = 1e-12, name: str | None = None
) -> Tensor:
    """`x` scaled to length 1 along `axis`."""
    x = as_tensor(x)
    scale = rsqrt(maximum(reduce_sum(square(x), axis, keepdims=True), epsilon))
    return arithmetic.multiply(x, scale, name)


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Tensor:
    """`t`, scaled down if its length along `axes` is more than `clip_norm`."""
    if rows := rows_of(t):
        return rows._replace(values=clip_by_norm(rows.values, clip_norm, axes)).dense(name)
    x = as_tensor(t)
    squares = reduce_sum(square(x), axes, keepdims=True)
    length = where(squares > 0, sqrt(where(squares > 0, squares, 1)), 0)  # No NaN in the gradient.
    return arithmetic.realdiv(x * clip_norm, maximum(length, clip_norm), name)


def global_norm(t_list: Sequence[Any], name: str | None = None) -> Tensor:
    """The length of all the tensors taken as one vector. None is skipped."""
    with name_scope(name, "global_norm", t_list) as scope:
        # As in TensorFlow, a row that was looked up twice counts as two.
        parts = [rows.values if (rows := rows_of(x)) else x for x in t_list if x is not None]
        return sqrt(add_n([reduce_sum(square(x)) for x in parts]), scope)


def clip_by_global_norm(
    t_list: Sequence[Any], clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Tensor | None], Tensor]:
    """The tensors scaled alike to a global norm of at most `clip_norm`, and their norm before."""
    tensors = [None if x is None else as_tensor(x) for x in t_list]
    with name_scope(name, "clip_by_global_norm", tensors):
        length = global_norm(tensors) if use_norm is None else identity(use_norm)
        # An infinite norm makes everything NaN, so that it cannot pass unnoticed.
        scale = clip_norm / maximum(length, clip_norm) + (length - length)
        return [None if x is None else _scaled(x, scale) for x in tensors], length


def _scaled(x: Tensor, scale: Tensor) -> Tensor:
    return rows._replace(values=rows.values * scale).dense() if (rows := rows_of(x)) else x * scale
