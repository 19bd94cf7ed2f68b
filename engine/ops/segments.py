"""Ops that combine the rows which have the same id. Their unsorted sum is in `gathering`."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import Op, PureOp, as_tensor
from ..core.tensor import Tensor
from ..dtypes import NUMBERS, REALS, DType
from ..shapes import TensorShape
from ..spec import TensorSpec
from . import filling
from .arithmetic import divide, divide_no_nan, maximum, sqrt, truncatediv
from .basics import cast, shape
from .gathering import combine_segments, gather_segments, segments_spec, unsorted_segment_sum
from .logic import equal, where
from .rules import INDEX_TYPES, as_indices

# Takes the data, the ids, the result and its gradient.
_Derivative = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


def _among_winners(x: Tensor, ids: Tensor, result: Tensor, grad: Tensor) -> Tensor:
    winners = cast(equal(x, gather_segments(result, ids)), grad.dtype)
    ties = unsorted_segment_sum(winners, ids, shape(result)[0])
    return winners * gather_segments(divide_no_nan(grad, ties), ids)


def _product_derivative(x: Tensor, ids: Tensor, result: Tensor, grad: Tensor) -> Tensor:
    is_zero, count = cast(equal(x, 0), x.dtype), shape(result)[0]
    others = gather_segments(grad * unsorted_segment_prod(x + is_zero, ids, count), ids)
    zeros = gather_segments(unsorted_segment_sum(is_zero, ids, count), ids)
    return where(zeros > is_zero, 0, others / (x + is_zero))


def _gradient(derivative: _Derivative) -> Callable[..., list[Tensor | None]]:
    def gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
        x, ids, *count = node.inputs
        return [derivative(x, ids, node.outputs[0], grad), None, *[None] * len(count)]

    return gradient


def _start(ufunc: np.ufunc, x: np.ndarray) -> Any:
    if ufunc.identity is not None:
        return ufunc.identity
    dtype = dtypes.from_numpy(x.dtype)
    return dtype.min if ufunc is np.maximum else dtype.max


def _unsorted(
    name: str, ufunc: np.ufunc, allowed: Collection[DType], derivative: _Derivative
) -> Op:
    return PureOp(
        name,
        "T Tindices Tnumsegments",
        lambda x, ids, count: combine_segments(ufunc, _start(ufunc, x), x, ids, count),
        segments_spec,
        allowed={**INDEX_TYPES, "T": allowed},
        gradient=_gradient(derivative),
    )


def _sorted_spec(x: Tensor, ids: Tensor) -> TensorSpec:
    ids.shape.with_rank(1)
    return TensorSpec(TensorShape([None]) + x.shape.with_rank_at_least(1)[1:], x.dtype)


def _sorted(name: str, ufunc: np.ufunc, allowed: Collection[DType], derivative: _Derivative) -> Op:
    def kernel(x: np.ndarray, ids: np.ndarray) -> np.ndarray:
        if ids.ndim != 1 or x.shape[:1] != ids.shape or (np.diff(ids, prepend=0) < 0).any():
            raise ValueError(
                f"Data of the shape {x.shape} need an id for each row, rising from 0, got {ids}. "
                "For ids in any order, use the unsorted_segment functions."
            )
        present, starts = np.unique(ids, return_index=True)
        rows = np.full((ids.max(initial=-1) + 1, *x.shape[1:]), ufunc.identity or 0, x.dtype)
        rows[present] = ufunc.reduceat(x, starts)
        return rows

    return PureOp(
        name,
        "T Tindices",
        kernel,
        _sorted_spec,
        allowed={"Tindices": dtypes.INDICES, "T": allowed},
        gradient=_gradient(derivative),
    )


UNSORTED_PROD = _unsorted("UnsortedSegmentProd", np.multiply, NUMBERS, _product_derivative)
UNSORTED_MAX = _unsorted("UnsortedSegmentMax", np.maximum, REALS, _among_winners)
UNSORTED_MIN = _unsorted("UnsortedSegmentMin", np.minimum, REALS, _among_winners)
SUM = _sorted("SegmentSum", np.add, NUMBERS, lambda x, ids, _, grad: gather_segments(grad, ids))
PROD = _sorted("SegmentProd", np.multiply, NUMBERS, _product_derivative)
MAX = _sorted("SegmentMax", np.maximum, REALS, _among_winners)
MIN = _sorted("SegmentMin", np.minimum, REALS, _among_winners)


def segment_sum(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row i is the sum of the rows of `data` whose id is i. The ids are sorted."""
    return SUM(data, as_indices(segment_ids), name=name)


def segment_prod(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row i is the product of the rows of `data` whose id is i. The ids are sorted."""
    return PROD(data, as_indices(segment_ids), name=name)


def segment_max(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row i is the maximum of the rows of `data` whose id is i, or 0. The ids are sorted."""
    return MAX(data, as_indices(segment_ids), name=name)


def segment_min(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row i is the minimum of the rows of `data` whose id is i, or 0. The ids are sorted."""
    return MIN(data, as_indices(segment_ids), name=name)


def segment_mean(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row i is the mean of the rows of `data` whose id is i, or 0. The ids are sorted."""
    x = as_tensor(data)
    sums, counts = (segment_sum(part, segment_ids) for part in (x, filling.ones_like(x)))
    quotient = truncatediv if x.dtype.is_integer else divide
    return quotient(sums, maximum(counts, 1), name)


def unsorted_segment_prod(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Row i is the product of the rows of `data` whose id is i. Negative ids are dropped."""
    return UNSORTED_PROD(data, as_indices(segment_ids), num_segments, name=name)


def unsorted_segment_max(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Row i is the maximum of the rows of `data` whose id is i, or the dtype's least value."""
    return UNSORTED_MAX(data, as_indices(segment_ids), num_segments, name=name)


def unsorted_segment_min(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Row i is the minimum of the rows of `data` whose id is i, or the dtype's greatest value."""
    return UNSORTED_MIN(data, as_indices(segment_ids), num_segments, name=name)


def _sums_and_counts(data: Any, ids: Any, count: Any) -> tuple[Tensor, Tensor]:
    """An empty segment counts as 1, so that the counts can divide."""
    x = as_tensor(data)
    sums, counts = (unsorted_segment_sum(part, ids, count) for part in (x, filling.ones_like(x)))
    return sums, maximum(counts, 1)


def unsorted_segment_mean(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Row i is the mean of the rows of `data` whose id is i, or 0. Negative ids are dropped."""
    sums, counts = _sums_and_counts(data, segment_ids, num_segments)
    return divide(sums, counts, name)


def unsorted_segment_sqrt_n(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Row i is the sum of the rows of `data` whose id is i, over the root of their number."""
    sums, counts = _sums_and_counts(data, segment_ids, num_segments)
    return divide(sums, sqrt(counts), name)
