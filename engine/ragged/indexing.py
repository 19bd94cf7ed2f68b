"""Square brackets on a ragged tensor."""

from typing import Any

import numpy as np

from .. import dtypes, ops
from ..core.op import as_tensor
from ..core.tensor import is_symbolic
from ..spec import CompositeTensor
from .partitions import SLICE_ROWS, TAKE_ROWS

_EVERYTHING = slice(None)
_NO_BOUND = np.zeros(0, np.int64)


def getitem(tensor: Any, key: Any) -> Any:
    keys = list(key) if isinstance(key, tuple | list) else [key]
    for place, part in enumerate(keys):
        if part is Ellipsis:
            named = sum(other is not None for other in keys) - 1
            keys[place : place + 1] = [_EVERYTHING] * (len(tensor.shape) - named)
            break
    return _index(tensor, keys)


def take(tensor: Any, rows: Any) -> Any:
    """Some rows of a ragged or dense tensor."""
    if not isinstance(tensor, CompositeTensor):
        return ops.gather(tensor, rows)
    ragged: Any = tensor
    splits, kept = TAKE_ROWS(ragged.row_splits, rows)
    return type(ragged)(take(ragged.values, kept), splits, ragged._width)


def _is_everything(key: Any) -> bool:
    return isinstance(key, slice) and key.start is key.stop is key.step is None


def _index(tensor: Any, keys: list[Any]) -> Any:
    if not keys:
        return tensor
    if not isinstance(tensor, CompositeTensor):
        return tensor[tuple(keys)]
    ragged: Any = tensor
    key, *rest = keys
    if key is None:
        inner = _index(ragged, rest)
        count = inner.nrows() if hasattr(inner, "nrows") else ops.shape(inner)[0]
        return ragged.from_uniform_row_length(inner, count, nrows=1)
    if isinstance(key, slice):
        if not _is_everything(key):
            ragged = take(ragged, ops.range(ragged.nrows())[key])
        return _index_rows(ragged, rest)
    count = ragged.shape[0]
    if count is not None and not is_symbolic(key) and not -count <= int(key) < count:
        raise IndexError(f"Row {int(key)} is out of range: there are {count} rows.")
    row = take(ragged, ops.reshape(as_tensor(key), [1])).values
    return _index(row, rest)


def _index_rows(ragged: Any, keys: list[Any]) -> Any:
    """Applies `keys` inside every row."""
    if not keys:
        return ragged
    key, *rest = keys
    if key is None:
        return ragged.from_uniform_row_length(_index_rows(ragged, rest), 1)
    values, splits, width = ragged.values, ragged.row_splits, ragged._width
    if not isinstance(key, slice):
        if width is None:
            raise ValueError(
                "Cannot index into a ragged dimension, as some rows may be too short. "
                "Use a slice such as [:, :1], or call to_tensor() first."
            )
        column = ops.gather(np.arange(width), key + width * ops.cast(key < 0, as_tensor(key).dtype))
        return _index(
            take(values, ops.cast(splits[:-1], dtypes.int64) + column), [_EVERYTHING, *rest]
        )
    if not _is_everything(key):
        bounds = (key.start, key.stop, key.step)
        splits, kept = SLICE_ROWS(splits, *(_NO_BOUND if x is None else x for x in bounds))
        values = take(values, kept)
        is_known = width is not None and not any(map(is_symbolic, bounds))
        width = len(range(width)[key]) if is_known else None
    return type(ragged)(_index(values, [_EVERYTHING, *rest] if rest else []), splits, width)
