"""Chunk rules for short vectors of unequal length, such as tokens, by laying them end to end."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.chunked import elementwise
from ..core.columns import Column, Same, concatenated, lengths_of

_LONGEST = 2048  # Longer rows cost more to copy than to treat one by one.


class Vectors(NamedTuple):
    """The values of all the rows in one array, and the length of each row."""

    values: np.ndarray
    lengths: np.ndarray

    def column(self) -> Column:
        values, lengths = self
        if (lengths == lengths[0]).all():
            return values.reshape(len(lengths), lengths[0], *values.shape[1:])
        ends = itertools.pairwise([0, *lengths.cumsum().tolist()])
        return [values[start:end] for start, end in ends]


def runs(starts: Any, lengths: np.ndarray) -> np.ndarray:
    """`range(start, start + length)` for each pair, end to end."""
    return np.arange(lengths.sum()) + (starts - (lengths.cumsum() - lengths)).repeat(lengths)


def as_vectors(column: Column) -> Vectors | None:
    """None unless every row is a short vector."""
    if isinstance(column, np.ndarray):
        is_short = column.ndim == 2 and column.shape[1] <= _LONGEST
        return Vectors(column.ravel(), np.full(len(column), column.shape[1])) if is_short else None
    if {row.ndim for row in column} != {1}:
        return None
    lengths = lengths_of(column)
    return Vectors(concatenated(column), lengths) if lengths.mean() <= _LONGEST else None


def each_value(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """`elementwise`, which also takes lists of vectors beside scalars."""
    on_arrays = elementwise(kernel)

    def rule(*columns: Any, **attrs: Any) -> Any:
        lists = {id(x): as_vectors(x) for x in columns if isinstance(x, list)}
        if not lists:
            return on_arrays(*columns, **attrs)
        first = next(iter(lists.values()))
        arrays = []
        for column in columns:
            vectors = lists.get(id(column))
            if first and vectors and np.array_equal(vectors.lengths, first.lengths):
                arrays.append(vectors.values)
            elif isinstance(column, Same) and column.value.ndim == 0:
                arrays.append(column.value)
            elif first and isinstance(column, np.ndarray) and column.ndim == 1:
                arrays.append(column.repeat(first.lengths))
            else:
                return NotImplemented
        assert first is not None
        return Vectors(kernel(*arrays, **attrs), first.lengths).column()

    return rule
