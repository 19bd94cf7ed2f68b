"""The ways in which a feature's parsed values become tensors."""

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
from .examples import Parsed, Wanted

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

    def batched(self, parsed: Parsed, count: int) -> list[np.ndarray]:
        """The tensors for a vector of `count` Examples."""
        raise NotImplementedError

    def single(self, parsed: Parsed) -> list[np.ndarray]:
        """The tensors for a scalar Example."""
        return [tensor[0, ...] for tensor in self.batched(parsed, 1)]

    def singles(self, parsed: Parsed, count: int) -> list[Any]:
        """`single` for each of many Examples, as a chunk's columns."""
        rows = map(self.single, self._by_example(parsed, count))
        return [column_of(list(tensors)) for tensors in zip(*rows)]

    def _levels(self, parsed: Parsed) -> list[np.ndarray]:
        """The lengths of the rows at each level of nesting, from the Examples inwards."""
        return [parsed.steps, parsed.counts] if self.is_list else [parsed.counts]

    def _by_example(self, parsed: Parsed, count: int) -> Iterator[Parsed]:
        if self.is_list:
            counts = _cut(parsed.raw_counts, parsed.steps)
            sizes = np.diff(_splits(parsed.counts)[_splits(parsed.steps)])
            return map(Parsed, _cut(parsed.values, sizes), counts, parsed.raw_steps[:, None])
        values = _cut(parsed.values, parsed.counts)
        return map(Parsed, values, parsed.raw_counts[:, None], itertools.repeat(None))


@dataclasses.dataclass(frozen=True, eq=False)
class Dense(Layout):
    shape: tuple[int, ...]
    default: np.ndarray | None

    def wanted(self) -> Wanted:
        return Wanted(self.key, KIND_NAMES[self.dtype], math.prod(self.shape), self.default)

    def specs(self, batch: Dims) -> list[TensorSpec]:
        return [TensorSpec(batch + self.shape, self.dtype)]

    def batched(self, parsed: Parsed, count: int) -> list[np.ndarray]:
        return [parsed.values.reshape(count, *self.shape) if self.shape else parsed.values]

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

    def batched(self, parsed: Parsed, count: int) -> list[np.ndarray]:
        rows, lengths = self._rows(parsed)
        padded = np.empty((count, lengths.max(initial=0), *self.shape), rows.dtype)
        padded.fill(self.padding)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = rows
        return [padded, lengths]

    def single(self, parsed: Parsed) -> list[np.ndarray]:
        rows, lengths = self._rows(parsed)
        return [rows, lengths.reshape(())]

    def singles(self, parsed: Parsed, count: int) -> list[Any]:
        rows, lengths = self._rows(parsed)
        return [_cut(rows, lengths), lengths]

    def _rows(self, parsed: Parsed) -> tuple[np.ndarray, np.ndarray]:
        lengths, size = parsed.steps if self.is_list else parsed.counts, math.prod(self.shape)
        if size > 1 and not self.is_list:
            if (odd := lengths[lengths % size > 0]).size:
                raise InvalidArgumentError(
                    f"An Example has {odd[0]} values for the feature {self.key!r}, which do not "
                    f"fill rows of shape {self.shape}. Correct the shape."
                )
            lengths //= size
        return parsed.values.reshape(-1, *self.shape), lengths


class Sparse(Layout):
    """Gives a SparseTensor's indices, values and dense shape."""

    def specs(self, batch: Dims) -> list[TensorSpec]:
        rank = len(batch) + 1 + self.is_list
        indices, shape = TensorSpec([None, rank], dtypes.int64), TensorSpec([rank], dtypes.int64)
        return [indices, TensorSpec([None], self.dtype), shape]

    def batched(self, parsed: Parsed, count: int) -> list[np.ndarray]:
        indices, shape = [np.arange(count)], [count]
        for lengths in self._levels(parsed):
            splits = _splits(lengths)
            within = np.arange(splits[-1]) - splits[:-1].repeat(lengths)
            indices = [*(outer.repeat(lengths) for outer in indices), within]
            shape.append(lengths.max(initial=0))
        return [np.stack(indices, axis=1), parsed.values, np.array(shape, np.int64)]

    def single(self, parsed: Parsed) -> list[np.ndarray]:
        indices, values, shape = self.batched(parsed, 1)
        return [indices[:, 1:], values, shape[1:]]

    def singles(self, parsed: Parsed, count: int) -> list[Any]:
        if self.is_list:
            return super().singles(parsed, count)
        counts = parsed.counts
        places = read_only(np.arange(counts.max())[:, None])
        indices = {length: places[:length] for length in set(counts.tolist())}
        return [[*map(indices.get, counts.tolist())], _cut(parsed.values, counts), counts[:, None]]


@dataclasses.dataclass(frozen=True, eq=False)
class Ragged(Layout):
    """Gives the flat values, then the row splits of each level from the Examples inwards."""

    splits_dtype: DType

    def specs(self, batch: Dims) -> list[TensorSpec]:
        count = batch[0] if batch else 1
        lengths = [None if count is None else count + 1] + [None] * self.is_list
        splits = [TensorSpec([length], self.splits_dtype) for length in lengths]
        return [TensorSpec([None], self.dtype), *splits]

    def batched(self, parsed: Parsed, count: int) -> list[np.ndarray]:
        dtype = self.splits_dtype.as_numpy_dtype
        return [parsed.values, *(_splits(each).astype(dtype) for each in self._levels(parsed))]

    def single(self, parsed: Parsed) -> list[np.ndarray]:
        return self.batched(parsed, 1)

    def singles(self, parsed: Parsed, count: int) -> list[Any]:
        if self.is_list:
            return super().singles(parsed, count)
        splits = np.zeros((count, 2), self.splits_dtype.as_numpy_dtype)
        splits[:, 1] = parsed.counts
        return [_cut(parsed.values, parsed.counts), splits]


def _splits(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], lengths.cumsum()))


def _cut(values: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    return [values[start:end] for start, end in itertools.pairwise(_splits(lengths).tolist())]
