"""A column: the values of one tensor for many elements.

It is *dense*, an array whose first axis counts the elements, or a list of arrays where their
shapes differ or they are too large to be worth copying together.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Column: TypeAlias = np.ndarray | list[np.ndarray]

_STACK_BYTES = 1 << 15


class Same(NamedTuple):
    """Stands for a column while a plan runs, where every element has this one value."""

    value: np.ndarray


def rows_of(column: Column | Same) -> Any:
    """An iterable of each element's array. It is endless for `Same`."""
    if isinstance(column, Same):
        return itertools.repeat(column.value)
    if isinstance(column, np.ndarray) and column.ndim == 1:
        return [column[row, ...] for row in range(len(column))]
    return column


def row_of(column: Column, row: int) -> np.ndarray:
    return column[row, ...] if isinstance(column, np.ndarray) else column[row]


def stack_rows(rows: Sequence[np.ndarray]) -> np.ndarray:
    """A dense column of arrays with one shape."""
    return np.stack(rows) if rows[0].dtype == object else np.array(rows)


def column_of(rows: list[np.ndarray]) -> Column:
    """Dense where that is possible and cheap."""
    if len(rows) == 1:
        return rows[0][None]
    if rows and rows[0].nbytes <= _STACK_BYTES:
        shape, dtype = rows[0].shape, rows[0].dtype
        if all(row.shape == shape and row.dtype == dtype for row in rows):
            return stack_rows(rows)
    return rows


def spread(column: Column | Same, count: int) -> Column:
    if isinstance(column, Same):
        return np.broadcast_to(column.value, (count, *column.value.shape))
    return column


def take_rows(column: Any, rows: np.ndarray | slice) -> Any:
    if isinstance(column, Same):
        return column
    if isinstance(rows, slice):
        return column[rows]
    if isinstance(column, list):
        return [column[row] for row in rows.tolist()]
    # `take` is the faster, but first copies the whole of an array that is not contiguous.
    return column.take(rows, axis=0) if column.flags.c_contiguous else column[rows]


def join_columns(parts: Sequence[Column]) -> Column:
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    kinds = {(p.shape[1:], p.dtype) if isinstance(p, np.ndarray) else None for p in parts}
    if len(kinds) == 1 and None not in kinds:
        return np.concatenate(parts)
    return [row for part in parts for row in rows_of(part)]
