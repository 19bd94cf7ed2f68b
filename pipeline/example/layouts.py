"""The ways in which a column of parsed values becomes tensors."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core.columns import column_of
from ...engine.core.values import read_only
from ...engine.dtypes import DType
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from .examples import Column, Wanted

KIND_NAMES = {dtypes.string: "bytes", dtypes.float32: "float", dtypes.int64: "int64"}

Dims = tuple[int | None, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """One stored feature, or with `is_list` one feature list, and the tensors made of it."""

    key: str
    dtype: DType
    is_list: bool

    def wanted(self) -> Wanted:
        return Wanted(self.key, KIND_NAMES[self.dtype])

    def specs(self, batch: Dims) -> list[TensorSpec]:
        """`batch` is the shape of the serialized Examples: `()` or `(count,)`."""
        raise NotImplementedError

    def batched(self, column: Column, count: int) -> list[np.ndarray]:
        """The tensors for a vector of `count` Examples."""
        raise NotImplementedError

    def single(self, column: Column) -> list[np.ndarray]:
        """The tensors for a scalar Example."""
        return [tensor[0, ...] for tensor in self.batched(column, 1)]

    def singles(self, column: Column, count: int) -> list[Any]:
        """`single` for each of many Examples, as a chunk's columns."""
        rows = map(self.single, self._by_example(column, count))
        return [column_of(list(tensors)) for tensors in zip(*rows)]

    def _levels(self, column: Column) -> list[np.ndarray]:
        """The lengths of the rows at each level of nesting, from the Examples inwards."""
        return [column.steps, column.counts] if self.is_list else [column.counts]

    def _by_example(self, column: Column, count: int) -> Iterator[Column]:
        if self.is_list:
            counts = _cut(column.raw_counts, column.steps)
            sizes = np.diff(_splits(column.counts)[_splits(column.steps)])
            return map(Column, _cut(column.values, sizes), counts, column.raw_steps[:, None])
        values = _cut(column.values, column.counts)
        return map(Column, values, column.raw_counts[:, None], itertools.repeat(None))


@dataclasses.dataclass(frozen=True, eq=False)
class Dense(Layout):
    shape: tuple[int, ...]
    default: np.ndarray | None

    def wanted(self) -> Wanted:
        return Wanted(self.key, KIND_NAMES[self.dtype], math.prod(self.shape), self.default)

    def specs(self, batch: Dims) -> list[TensorSpec]:
        return [TensorSpec(batch + self.shape, self.dtype)]

    def batched(self, column: Column, count: int) -> list[np.ndarray]:
        return [column.values.reshape(count, *self.shape) if self.shape else column.values]

    singles = batched


@dataclasses.dataclass(frozen=True, eq=False)
class Padded(Layout):
    """Gives the rows, padded within a batch, and how many each Example has."""

    shape: tuple[int, ...]
    padding: Any
    required: bool

    def wanted(self) -> Wanted:
        size = math.prod(self.shape) if self.is_list else None
        return Wanted(self.key, KIND_NAMES[self.dtype], size, required=self.required)

    def specs(self, batch: Dims) -> list[TensorSpec]:
        return [
            TensorSpec((*batch, None, *self.shape), self.dtype),
            TensorSpec(batch, dtypes.int64),
        ]

    def batched(self, column: Column, count: int) -> list[np.ndarray]:
        rows, lengths = self._rows(column)
        padded = np.empty((count, lengths.max(initial=0), *self.shape), rows.dtype)
        padded.fill(self.padding)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = rows
        return [padded, lengths]

    def single(self, column: Column) -> list[np.ndarray]:
        rows, lengths = self._rows(column)
        return [rows, lengths.reshape(())]

    def singles(self, column: Column, count: int) -> list[Any]:
        rows, lengths = self._rows(column)
        return [_cut(rows, lengths), lengths]

    def _rows(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        lengths, size = column.steps if self.is_list else column.counts, math.prod(self.shape)
        if size > 1 and not self.is_list:
            if (odd := lengths[lengths % size > 0]).size:
                raise InvalidArgumentError(
                    f"An Example has {odd[0]} values for the feature {self.key!r}, which do not "
                    f"fill rows of shape {self.shape}. Correct the shape."
                )
            lengths //= size
        return column.values.reshape(-1, *self.shape), lengths


class Sparse(Layout):
    """Gives a SparseTensor's indices, values and dense shape."""

    def specs(self, batch: Dims) -> list[TensorSpec]:
        rank = len(batch) + 1 + self.is_list
        indices, shape = TensorSpec([None, rank], dtypes.int64), TensorSpec([rank], dtypes.int64)
        return [indices, TensorSpec([None], self.dtype), shape]

    def batched(self, column: Column, count: int) -> list[np.ndarray]:
        indices, shape = [np.arange(count)], [count]
        for lengths in self._levels(column):
            splits = _splits(lengths)
            within = np.arange(splits[-1]) - splits[:-1].repeat(lengths)
            indices = [*(outer.repeat(lengths) for outer in indices), within]
            shape.append(lengths.max(initial=0))
        return [np.stack(indices, axis=1), column.values, np.array(shape, np.int64)]

    def single(self, column: Column) -> list[np.ndarray]:
        indices, values, shape = self.batched(column, 1)
        return [indices[:, 1:], values, shape[1:]]

    def singles(self, column: Column, count: int) -> list[Any]:
        if self.is_list:
            return super().singles(column, count)
        counts = column.counts
        places = read_only(np.arange(counts.max())[:, None])
        indices = {length: places[:length] for length in set(counts.tolist())}
        return [[*map(indices.get, counts.tolist())], _cut(column.values, counts), counts[:, None]]


@dataclasses.dataclass(frozen=True, eq=False)
class Ragged(Layout):
    """Gives the flat values, then the row splits of each level from the Examples inwards."""

    splits_dtype: DType

    def specs(self, batch: Dims) -> list[TensorSpec]:
        count = batch[0] if batch else 1
        lengths = [None if count is None else count + 1] + [None] * self.is_list
        splits = [TensorSpec([length], self.splits_dtype) for length in lengths]
        return [TensorSpec([None], self.dtype), *splits]

    def batched(self, column: Column, count: int) -> list[np.ndarray]:
        dtype = self.splits_dtype.as_numpy_dtype
        return [column.values, *(_splits(each).astype(dtype) for each in self._levels(column))]

    def single(self, column: Column) -> list[np.ndarray]:
        return self.batched(column, 1)

    def singles(self, column: Column, count: int) -> list[Any]:
        if self.is_list:
            return super().singles(column, count)
        splits = np.zeros((count, 2), self.splits_dtype.as_numpy_dtype)
        splits[:, 1] = column.counts
        return [_cut(column.values, column.counts), splits]


def _splits(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], lengths.cumsum()))


def _cut(values: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    return [values[start:end] for start, end in itertools.pairwise(_splits(lengths).tolist())]
