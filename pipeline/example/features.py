"""The descriptions of features that the parsing functions take."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...engine import dtypes


class FixedLenFeature(NamedTuple):
    """A dense tensor of one shape. Without a `default_value`, every Example must have it."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of rows of one shape. In a batch, they are padded with `default_value`."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """Any number of values, as a SparseTensor."""

    dtype: Any


class SparseFeature(NamedTuple):
    """A SparseTensor of the shape `size`, from a feature of values and one of indices per axis."""

    index_key: str | Sequence[str]
    value_key: str
    dtype: Any
    size: Any
    already_sorted: bool = False

    @property
    def _index_keys(self) -> list[str]:
        return [self.index_key] if isinstance(self.index_key, str) else list(self.index_key)


@dataclasses.dataclass(frozen=True)
class StoredPartition:
    """Cuts values into rows as the int64 feature `key` says."""

    key: str


@dataclasses.dataclass(frozen=True)
class RaggedFeature:
    """Any number of values, cut into nested rows by `partitions`, the outermost first."""

    dtype: Any
    value_key: str | None = None
    partitions: Any = ()
    row_splits_dtype: Any = dtypes.int32
    validate: bool = False
    """Partitions are checked whether or not this is set."""

    class RowSplits(StoredPartition):
        """The feature holds where each row starts, and where the last one ends."""

    class RowLengths(StoredPartition):
        """The feature holds the length of each row."""

    class RowStarts(StoredPartition):
        """The feature holds where each row starts."""

    class RowLimits(StoredPartition):
        """The feature holds where each row ends."""

    class ValueRowIds(StoredPartition):
        """The feature holds the row of each value."""

    class UniformRowLength(NamedTuple):
        """Every row has this length."""

        length: int
