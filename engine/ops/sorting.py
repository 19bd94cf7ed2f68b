"""Ops that order, search and count values."""

from typing import Any, NamedTuple

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.folding import constant_value
from ..core.op import Op, PureOp, as_tensor
from ..core.tensor import Tensor
from ..dtypes import DType, as_dtype
from ..spec import TensorSpec
from . import filling
from .arithmetic import maximum, minimum
from .basics import cast, expand_dims, reshape, shape, size
from .gathering import gather, unsorted_segment_sum
from .logic import where
from .reductions import reduce_max, reduce_prod
from .reordering import swap_with_last
from .rules import as_indices


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


class Unique(NamedTuple):
    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


def _check_k(length: int | None, k: Any) -> None:
    if k is not None and (k < 0 or (length is not None and k > length)):
        raise ValueError(f"Cannot take the top {k} of {length} values.")


def _top_k(x: np.ndarray, k: np.ndarray, *, sorted: bool) -> list[np.ndarray]:
    _check_k(x.shape[-1], k)
    falling = np.invert(x) if x.dtype.kind in "iu" else -x
    order = falling.argsort(kind="stable")[..., : k.item()]
    return [np.take_along_axis(x, order, -1), order.astype(np.int32)]


def _top_k_specs(x: Tensor, k: Tensor, *, sorted: bool) -> list[TensorSpec]:
    _check_k(x.shape.with_rank_at_least(1)[-1], known := constant_value(k))
    return [TensorSpec(x.shape[:-1] + [known], dtype) for dtype in (x.dtype, dtypes.int32)]


def _top_k_gradient(node: Any, grad: Tensor, _: Any) -> list[Tensor | None]:
    x, sizes = node.inputs[0], shape(node.inputs[0])
    starts = reshape(filling.range(reduce_prod(sizes[:-1])) * sizes[-1], sizes[:-1])
    positions = expand_dims(starts, -1) + node.outputs[1]
    return [reshape(unsorted_segment_sum(grad, positions, size(x)), sizes), None]


TOP_K = PureOp(
    "TopKV2",
    "T int32",
    _top_k,
    _top_k_specs,
    attrs={"sorted": True},
    allowed={"T": dtypes.REALS},
    gradient=_top_k_gradient,
    chunk=on_dense(lambda x, k, **attrs: _top_k(x, k, **attrs) if x.ndim > 1 else NotImplemented),
)


def top_k(input: Any, k: Any = 1, sorted: bool = True, name: str | None = None) -> TopK:
    """The `k` greatest values along the last axis, and their positions. Ties keep their order."""
    return TopK(*TOP_K(input, k, sorted=sorted, name=name))


def _sorted(values: Any, axis: int, direction: str, part: int) -> Tensor:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"Expected the direction ASCENDING or DESCENDING, got {direction!r}.")
    x = as_tensor(values)
    if axis != -1:
        return swap_with_last(_sorted(swap_with_last(x, axis), -1, direction, part), axis)
    if direction == "DESCENDING":
        return top_k(x, shape(x)[-1])[part]
    flip = (lambda x: ~x) if x.dtype.is_integer else (lambda x: -x)
    result = top_k(flip(x), shape(x)[-1])
    return result.indices if part else flip(result.values)


def sort(
    values: Any, axis: int = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    """`values` in order along `axis`."""
    return _sorted(values, axis, direction, 0)


def argsort(
    values: Any,
    axis: int = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The positions that put `values` in order along `axis`. Ties always keep their order."""
    return _sorted(values, axis, direction, 1)


def _unique(x: np.ndarray, *, out_idx: DType) -> list[np.ndarray]:
    if x.ndim != 1:
        raise ValueError(f"Expected a vector, got the shape {x.shape}.")
    _, firsts, groups = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
    order = firsts.argsort()
    return [x[firsts[order]], order.argsort()[groups].astype(out_idx.as_numpy_dtype)]


UNIQUE = PureOp(
    "Unique",
    "T",
    _unique,
    lambda x, *, out_idx: [TensorSpec([None], x.dtype), TensorSpec(x.shape.with_rank(1), out_idx)],
    attrs={"out_idx": dtypes.int32},
)


def unique(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> Unique:
    """The distinct values of a vector in the order first seen, and where each value went."""
    return Unique(*UNIQUE(x, out_idx=as_dtype(out_idx), name=name))


def unique_with_counts(
    x: Any, out_idx: Any = dtypes.int32, name: str | None = None
) -> UniqueWithCounts:
    """`unique`, and how often each distinct value occurs."""
    y, idx = unique(x, out_idx, name)
    return UniqueWithCounts(y, idx, unsorted_segment_sum(filling.ones_like(idx), idx, size(y)))


def bincount(
    arr: Any,
    weights: Any = None,
    minlength: Any = None,
    maxlength: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """How often each integer from 0 on occurs, or the sum of its weights."""
    ids = reshape(cast(as_indices(arr), dtypes.int32), [-1])
    needed = maximum(reduce_max(ids) + 1, 0)
    # Gathering each id from the range refuses the negative ones.
    ids = gather(filling.range(needed), ids)
    length = needed if minlength is None else maximum(needed, minlength)
    length = length if maxlength is None else minimum(length, maxlength)
    weights = filling.ones_like(ids, dtype) if weights is None else reshape(weights, [-1])
    return unsorted_segment_sum(weights, where(ids < length, ids, -1), length, name)


def _searching(name: str, side: Any) -> Op:
    def kernel(rows: np.ndarray, values: np.ndarray, *, out_type: DType) -> np.ndarray:
        found = [row.searchsorted(x, side) for row, x in zip(rows, values, strict=True)]
        return np.array(found, out_type.as_numpy_dtype).reshape(values.shape)

    def infer(rows: Tensor, values: Tensor, *, out_type: DType) -> TensorSpec:
        return TensorSpec(values.shape, out_type)

    return PureOp(name, "T T", kernel, infer, attrs={"out_type": dtypes.int32})


_SEARCHES = {"left": _searching("LowerBound", "left"), "right": _searching("UpperBound", "right")}


def searchsorted(
    sorted_sequence: Any,
    values: Any,
    side: str = "left",
    out_type: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Where each value would go along the last axis of `sorted_sequence` to keep its order."""
    if side not in _SEARCHES:
        raise ValueError(f"Expected the side 'left' or 'right', got {side!r}.")
    rows = as_tensor(sorted_sequence)
    values = as_tensor(values, dtype_hint=rows.dtype)
    flat = [reshape(x, [reduce_prod(shape(x)[:-1]), shape(x)[-1]]) for x in (rows, values)]
    return reshape(_SEARCHES[side](*flat, out_type=as_dtype(out_type)), shape(values), name)
