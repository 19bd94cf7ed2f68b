"""Rows from many columns at once, with no Python for each column that they come from."""

import operator
from collections.abc import Sequence

import numpy as np

from . import _cutting
from ._cutting import Held as Held
from .columns import Borrowed, Column, Strings, merge_columns, take_rows

_STRINGS, _OTHER = "strings", "other"
_LONG_BYTES = 1 << 15  # Longer strings are worth copying here, and not on the thread that trains.
_FORM, _COLUMN = map(operator.attrgetter, ["form", "column"])


def held(column: Column) -> Held:
    """What `pick` takes. Columns of one form have rows that can be copied side by side."""
    if isinstance(column, Strings) and column.ndim == 1:
        return Held(column, _STRINGS, column.buffer, column.spans)
    if isinstance(column, np.ndarray) and column.flags.c_contiguous and column.dtype != object:
        form = f"{column.dtype} {column.shape[1:]}"
        return Held(column, form, column.reshape(-1).view(np.uint8), None)
    return Held(column, _OTHER, b"", None)


def pick(columns: Sequence[Held], numbers: np.ndarray, rows: np.ndarray, lend: bool) -> Column:
    """Row `rows[i]` of `columns[numbers[i]]`, for each i. Each of the columns gives some."""
    forms = set(map(_FORM, columns))
    if forms == {_STRINGS}:
        strings = Borrowed(_cutting.pick_strings(columns, numbers, rows), rows.shape)
        if strings.pieces.total > len(rows) * _LONG_BYTES:
            return np.asarray(strings)
        return strings if lend else strings.settled()
    if len(forms) == 1 and forms != {_OTHER}:
        sample = columns[0].column
        values = np.empty((len(rows), *sample.shape[1:]), sample.dtype)
        _cutting.pick_values(columns, numbers, rows, values.reshape(len(rows), -1).view(np.uint8))
        return values
    plain = list(map(_COLUMN, columns))
    if set(map(type, plain)) == {list}:
        return list(map(operator.getitem, map(plain.__getitem__, numbers.tolist()), rows.tolist()))
    places = np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()[:-1])
    return merge_columns([take_rows(x, rows[own]) for x, own in zip(plain, places)], places)
