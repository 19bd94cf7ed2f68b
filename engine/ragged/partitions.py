"""Ops on row splits: the n + 1 offsets that cut a vector into n rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.folding import constant_shape
from ..core.op import PureOp
from ..core.tensor import Tensor
from ..shapes import TensorShape
from ..spec import TensorSpec

_INDEX = {"S": dtypes.INDICES}


def splits_of(lengths: Any, dtype: Any = np.int64) -> np.ndarray:
    splits = np.zeros(len(lengths) + 1, dtype)
    np.cumsum(lengths, out=splits[1:])
    return splits


def rowids_of(splits: np.ndarray) -> np.ndarray:
    """The row of each value."""
    return np.arange(len(splits) - 1, dtype=splits.dtype).repeat(np.diff(splits))


def columns_of(splits: np.ndarray) -> np.ndarray:
    """The place of each value in its row."""
    return np.arange(splits[-1]) - splits[:-1].repeat(np.diff(splits))


def _vector(like: Tensor, more: int | None = None) -> TensorSpec:
    """The spec of a vector that is `more` longer than `like`."""
    size = like.shape.with_rank(1)[0]
    return TensorSpec([None if size is None or more is None else size + more], like.dtype)


def _from_lengths(lengths: np.ndarray) -> np.ndarray:
    if lengths.ndim != 1 or (lengths < 0).any():
        raise ValueError(f"Row lengths must be a vector of sizes, got {lengths}.")
    return splits_of(lengths, lengths.dtype)


def _from_rowids(rowids: np.ndarray, count: np.ndarray) -> np.ndarray:
    needed = rowids[-1] + 1 if len(rowids) else 0
    if (np.diff(rowids, prepend=0) < 0).any() or 0 <= count < needed:
        raise ValueError(f"Row ids must rise from 0 and stay below nrows, got {rowids}.")
    return splits_of(np.bincount(rowids, minlength=max(int(count), 0)), rowids.dtype)


def _checked(splits: np.ndarray, count: np.ndarray) -> np.ndarray:
    if splits.ndim != 1 or not len(splits) or splits[0] or (np.diff(splits) < 0).any():
        raise ValueError(f"Row splits must be a vector that rises from 0, got {splits}.")
    if splits[-1] != count:
        raise ValueError(f"The rows hold {splits[-1]} values in all, but there are {count}.")
    return splits


def _same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if not np.array_equal(first, second):
        raise ValueError(
            f"Ragged tensors with the row lengths {np.diff(first)} and {np.diff(second)} "
            "cannot be combined value by value."
        )
    return first


def _runs(starts: np.ndarray, lengths: np.ndarray, step: Any = 1) -> list[np.ndarray]:
    """The splits of rows that are runs of integers, and those integers."""
    splits = splits_of(lengths, starts.dtype)
    return [splits, starts.repeat(lengths) + columns_of(splits) * step]


def _take_rows(splits: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    return _runs(splits[:-1][rows], np.diff(splits)[rows])


def _slice_rows(splits: np.ndarray, start: Any, stop: Any, step: Any) -> list[np.ndarray]:
    """Python's slicing of every row. An empty vector stands for a bound that is None."""
    step = step if step.size else 1
    if step == 0:
        raise ValueError("A slice's step cannot be 0.")
    lengths = np.diff(splits)
    low, high = (0, lengths) if step > 0 else (-1, lengths - 1)
    defaults = (low, high) if step > 0 else (high, low)
    first, last = (
        np.clip(np.where(bound < 0, bound + lengths, bound), low, high) if bound.size else default
        for bound, default in zip((start, stop), defaults)
    )
    counts = np.maximum(-((first - last) // step), 0)
    return _runs((splits[:-1] + first).astype(splits.dtype), counts, step)


def _side_by_side(*levels: np.ndarray) -> list[np.ndarray]:
    """Joins the matching rows of several tensors, whose values stand one after another."""
    if len(counts := {len(splits) - 1 for splits in levels}) > 1:
        raise ValueError(f"The tensors must have equally many rows, got {sorted(counts)}.")
    owners = np.concatenate([rowids_of(splits) for splits in levels])
    return [np.sum(levels, axis=0, dtype=levels[0].dtype), np.argsort(owners, kind="stable")]


def _bounding_shape(values: np.ndarray, *splits: np.ndarray) -> np.ndarray:
    widths = [np.diff(level).max(initial=0) for level in splits]
    return np.array([len(splits[0]) - 1, *widths, *values.shape[1:]], np.int64)


def _places(splits: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each axis that the splits span, the index of every flat value."""
    place = [np.arange(len(splits[0]) - 1)]
    for level in splits:
        lengths = np.diff(level)
        place = [axis.repeat(lengths) for axis in place] + [columns_of(level)]
    return place


def _sparse_indices(values: np.ndarray, *splits: np.ndarray) -> np.ndarray:
    rows, *inner = np.indices(values.shape).reshape(values.ndim, -1)
    return np.stack([axis[rows] for axis in _places(splits)] + inner, axis=1)


def _from_sparse(indices: np.ndarray, shape: np.ndarray) -> np.ndarray:
    splits = _from_rowids(indices[:, 0], shape[0])
    if not np.array_equal(columns_of(splits), indices[:, 1]):
        raise ValueError(
            "A sparse tensor is ragged only if its values fill each row from the left."
        )
    return splits


def _to_dense(shape: Any, values: np.ndarray, default: np.ndarray, *splits: Any) -> np.ndarray:
    bounds = _bounding_shape(values, *splits)
    sizes = np.where(shape < 0, bounds, shape)
    place = _places(splits)
    if (sizes[: len(place)] < bounds[: len(place)]).any():
        kept = np.all([axis < size for axis, size in zip(place, sizes)], axis=0)
        place, values = [axis[kept] for axis in place], values[kept]
    inner: list[Any] = [slice(size) for size in np.minimum(sizes, bounds)[len(place) :]]
    dense = np.empty(sizes, values.dtype)
    dense[...] = default
    dense[(*place, *inner)] = values[(slice(None), *inner)]
    return dense


def _infer_dense(shape: Tensor, values: Tensor, default: Tensor, *splits: Tensor) -> TensorSpec:
    rank = None if values.shape.rank is None else values.shape.rank + len(splits)
    asked = constant_shape(shape) or TensorShape(None if rank is None else [None] * rank)
    return TensorSpec(asked, values.dtype)


def _unpadded_lengths(is_padding: np.ndarray) -> np.ndarray:
    real = ~is_padding.all(axis=tuple(range(2, is_padding.ndim)))
    return (real * np.arange(1, real.shape[1] + 1)).max(axis=1, initial=0)


def _unpad(dense: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    lengths = lengths.clip(0, dense.shape[1])
    return [splits_of(lengths), dense[np.arange(dense.shape[1]) < lengths[:, None]]]


def stack_splits(levels: Sequence[np.ndarray], dtype: Any) -> np.ndarray:
    """The splits of all the rows of `levels`, one after another."""
    return splits_of(np.concatenate([level[1:] - level[:-1] for level in levels]), dtype)


SPLITS_FROM_LENGTHS = PureOp(
    "RowSplitsFromLengths", "S", _from_lengths, lambda x: _vector(x, 1), allowed=_INDEX
)
SPLITS_FROM_ROWIDS = PureOp(
    "RowSplitsFromIds", "S S", _from_rowids, lambda x, count: _vector(x), allowed=_INDEX
)
SPLITS_FROM_SPARSE = PureOp(
    "RowSplitsFromSparse", "S S", _from_sparse, lambda x, shape: TensorSpec([None], x.dtype)
)
CHECKED_SPLITS = PureOp(
    "CheckRowSplits", "S _", _checked, lambda x, count: _vector(x, 0), allowed=_INDEX
)
SAME_SPLITS = PureOp("SameRowSplits", "S S", _same, lambda x, y: _vector(x, 0))
ROW_LENGTHS = PureOp("RowLengths", "S", np.diff, lambda x: _vector(x, -1))
ROW_IDS = PureOp("RowIds", "S", rowids_of, _vector)

# These three give the new splits, and the indices of the values that are kept.
TAKE_ROWS = PureOp(
    "TakeRows",
    "S _",
    _take_rows,
    lambda x, rows: [TensorSpec(_vector(rows, 1).shape, x.dtype), TensorSpec([None], dtypes.int64)],
)
SLICE_ROWS = PureOp(
    "SliceRows",
    "S _ _ _",
    _slice_rows,
    lambda x, *bounds: [_vector(x, 0), TensorSpec([None], dtypes.int64)],
)
SIDE_BY_SIDE = PureOp(
    "JoinRowsSideBySide",
    "S*",
    _side_by_side,
    lambda x, *others: [_vector(x, 0), TensorSpec([None], dtypes.int64)],
)

BOUNDING_SHAPE = PureOp(
    "RaggedBoundingShape",
    "T S*",
    _bounding_shape,
    lambda x, *splits: TensorSpec([x.shape.rank and x.shape.rank + len(splits)], dtypes.int64),
)
TO_DENSE = PureOp("RaggedToDense", "_ T T S*", _to_dense, _infer_dense)
UNPADDED_LENGTHS = PureOp(
    "UnpaddedLengths", "bool", _unpadded_lengths, lambda x: TensorSpec([x.shape[0]], dtypes.int64)
)
UNPAD = PureOp(
    "Unpad",
    "T S",
    _unpad,
    lambda x, lengths: [
        TensorSpec(_vector(lengths, 1).shape, dtypes.int64),
        TensorSpec([None] + x.shape[2:], x.dtype),
    ],
    allowed=_INDEX,
)
SPARSE_INDICES = PureOp(
    "RaggedIndices",
    "T S*",
    _sparse_indices,
    lambda x, *splits: TensorSpec(
        [None, x.shape.rank and x.shape.rank + len(splits)], dtypes.int64
    ),
)
