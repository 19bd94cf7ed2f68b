"""What the shape rules, kernels and chunk rules of many ops share."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.columns import count_of, spread
from ..core.folding import constant_value
from ..core.op import as_tensor
from ..core.tensor import Tensor
from ..shapes import UNKNOWN, TensorShape
from ..spec import TensorSpec

INEXACT = dtypes.NUMBERS - dtypes.INTEGERS
SIGNED = frozenset(dtype for dtype in dtypes.NUMBERS if not dtype.is_unsigned)

# The `allowed` of every op with indices, under the names that GraphDefs give to their types.
INDEX_TYPES = dict.fromkeys(
    ["Index", "Taxis", "Tdim", "Tidx", "Tlen", "Tmultiples", "Tnumsegments", "Tpaddings", "Tperm"]
    + ["Tshape", "index_type"],
    dtypes.INDICES,
) | {"Tindices": dtypes.INTEGERS}


def as_indices(value: Any) -> Tensor:
    """Sizes, axes or positions as a tensor. An empty list holds integers here."""
    if isinstance(value, TensorShape):
        value.assert_is_fully_defined()
        value = value.as_list()
    is_empty = isinstance(value, list | tuple | range) and not value
    return as_tensor(value, dtypes.int32 if is_empty else None)


def checked_axis(axis: Any, rank: int) -> int:
    """`axis` counted from the front."""
    axis = axis.item() if isinstance(axis, np.ndarray) else axis
    if not -rank <= axis < rank:
        raise ValueError(f"Expected an axis in the range [{-rank}, {rank}), got {axis}.")
    return axis % rank


def distinct_axes(axes: list[int], rank: int) -> list[int]:
    places = [checked_axis(axis, rank) for axis in axes]
    if len(set(places)) != len(places):
        raise ValueError(f"The axes {axes} name one axis twice.")
    return places


def static_axis(axis: Tensor, rank: int | None) -> int | None:
    """`checked_axis` while a graph is built; None where it is not known yet."""
    value = constant_value(axis)
    return None if value is None or rank is None else checked_axis(value, rank)


def of_rank(rank: int | None) -> TensorShape:
    return UNKNOWN if rank is None else TensorShape([None] * rank)


def replaced(sizes: Any, axis: int, *new: Any) -> list[Any]:
    """`sizes` with any number of new ones in place of that at `axis`."""
    return [*sizes[:axis], *new, *sizes[axis + 1 :]]


def total(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else sum(size or 0 for size in sizes)


def _broadcast_pair(first: TensorShape, second: TensorShape) -> TensorShape:
    if first == second:
        return first
    if first.rank is None or second.rank is None:
        return UNKNOWN
    sizes = []
    for pair in itertools.zip_longest(first[::-1], second[::-1], fillvalue=1):
        known = set(pair) - {1, None}
        if len(known) > 1:
            raise ValueError(f"Dimensions must be equal or 1, but are {pair[0]} and {pair[1]}.")
        sizes.append(known.pop() if known else None if None in pair else 1)
    return TensorShape(sizes[::-1])


def broadcast_shape(*shapes: TensorShape) -> TensorShape:
    return functools.reduce(_broadcast_pair, shapes)


def merged_shape(shapes: Sequence[TensorShape | list[Any]]) -> TensorShape:
    """All that the shapes know together. Raises ValueError if they disagree."""
    return functools.reduce(TensorShape.merge_with, shapes, UNKNOWN)


def like_first(x: Tensor, *others: Tensor, **attrs: Any) -> TensorSpec:
    return TensorSpec(x.shape, x.dtype)


def zero_of(dtype: Any) -> np.ndarray:
    """Zero, False or the empty string, for a NumPy dtype."""
    return np.array(b"", object) if np.dtype(dtype).kind == "O" else np.zeros((), dtype)


def contiguous(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """`kernel` on arrays in C order. NumPy rounds some functions differently in other layouts."""
    return lambda *arrays, **attrs: kernel(*[np.asarray(x, order="C") for x in arrays], **attrs)


def dense_columns(columns: Sequence[Any]) -> list[Any] | None:
    """Every column as an array, or None if one is a list."""
    if any(isinstance(column, list) for column in columns):
        return None
    count = count_of(columns)
    return [spread(column, count) for column in columns]
