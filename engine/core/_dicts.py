# cython: infer_types=True, freethreading_compatible=True, auto_pickle=False
# mypy: ignore-errors
"""A dict for each row, which in Python costs as much as the rest of an iterator's step."""

import cython

_END = cython.declare(object, object())


def dicts(keys: list, *columns):
    """Of the keys, and of each iterator's next value."""
    blank: dict = dict.fromkeys(keys)  # A copy has its keys in place already.
    count: cython.Py_ssize_t = len(keys)
    while True:
        row: dict = blank.copy()
        for at in range(count):
            if (value := next(columns[at], _END)) is _END:
                return
            row[keys[at]] = value
        yield row
