"""A ragged tensor as plain arrays."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False)
class RaggedTensorValue:
    """What a session or a NumPy iterator gives for a ragged tensor. It is a sequence of rows."""

    values: "np.ndarray | RaggedTensorValue"
    row_splits: np.ndarray

    @property
    def flat_values(self) -> np.ndarray:
        return self.values if isinstance(self.values, np.ndarray) else self.values.flat_values

    @property
    def nested_row_splits(self) -> tuple[np.ndarray, ...]:
        return (self.row_splits, *getattr(self.values, "nested_row_splits", ()))

    @property
    def ragged_rank(self) -> int:
        return len(self.nested_row_splits)

    @property
    def dtype(self) -> np.dtype:
        return self.flat_values.dtype

    @property
    def shape(self) -> tuple[int | None, ...]:
        return (len(self), None, *self.values.shape[1:])

    def to_list(self) -> list[Any]:
        """The rows as nested Python lists."""
        return self._cut(self.values.tolist())

    tolist = to_list

    def _cut(self, values: Any) -> list[Any]:
        return [values[start:stop] for start, stop in itertools.pairwise(self.row_splits.tolist())]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """A dense array where the rows have one length, else an object array of rows."""
        values, lengths = np.array(self.values, dtype), set(np.diff(self.row_splits).tolist())
        if len(lengths) <= 1:
            return values.reshape(len(self), max(lengths, default=0), *values.shape[1:])
        return np.fromiter(self._cut(values), object, len(self))

    def __len__(self) -> int:
        return len(self.row_splits) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self._cut(np.asarray(self.values)))

    def __getitem__(self, row: int) -> np.ndarray:
        row = range(len(self))[row]
        return np.asarray(self.values)[self.row_splits[row] : self.row_splits[row + 1]]
