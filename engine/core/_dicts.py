# cython: infer_types=True, freethreading_compatible=True, auto_pickle=False
# mypy: ignore-errors
"""A dict for each row, which in Python costs as much as the rest of an iterator's step."""

import cython


@cython.final
@cython.cclass
class Dicts:
    """Of the keys, and of each iterator's next value. A generator would be slower to resume."""

    keys: tuple
    columns: tuple
    blank: dict

    def __init__(self, keys, *columns):
        self.keys, self.columns = tuple(keys), columns
        # A copy has its keys in place already, which pays once a new dict would have to grow.
        self.blank = dict.fromkeys(keys if len(keys) > 5 else ())

    def __iter__(self):
        return self

    def __next__(self):
        row: dict = self.blank.copy()
        at: cython.Py_ssize_t
        for at in range(len(self.keys)):
            row[self.keys[at]] = next(self.columns[at])
        return row
