"""The shape and dtype of one leaf of a feature, and trees of them."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.util.limits import NESTING_DEPTH

Shape = tuple[int | None, ...]


@dataclasses.dataclass
class TensorInfo:
    """A leaf's shape and dtype. `sequence_rank` counts the sequences around it."""

    shape: Shape
    dtype: Any
    default_value: Any = None
    sequence_rank: int = 0
    minimum: float | None = None
    maximum: float | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        self.shape = tuple(None if size is None else int(size) for size in self.shape)
        NESTING_DEPTH.check("A feature's shape", len(self.shape))
        if any(size is not None and not 0 <= size < 2**63 for size in self.shape):
            raise ValueError(f"A shape holds sizes, and None where unknown: got {self.shape}.")
        self.dtype = dtypes.as_dtype(self.dtype)

    @property
    def tf_dtype(self) -> dtypes.DType:
        return self.dtype

    @property
    def np_dtype(self) -> Any:
        return np.dtype(self.dtype.as_numpy_dtype).type

    @property
    def stand_in(self) -> Any:
        """What is read where an example lacks the value; None if it must be there."""
        if self.default_value is not None or not self.optional:
            return self.default_value
        if self.dtype.is_numeric:
            return self.dtype.min
        return False if self.dtype.is_bool else b""

    @property
    def least_bytes(self) -> int:
        """The size of the value where every unknown size is 1."""
        return math.prod(self.sizes(unknown=1)) * np.dtype(self.np_dtype).itemsize

    def sizes(self, unknown: int) -> list[int]:
        """The shape, with a number in place of None."""
        return [unknown if size is None else size for size in self.shape]

    def in_sequence(self, length: int | None) -> "TensorInfo":
        shape = (length, *self.shape)
        return dataclasses.replace(self, shape=shape, sequence_rank=self.sequence_rank + 1)

    def __repr__(self) -> str:
        return f"TensorInfo(shape={self.shape}, dtype={self.dtype!r})"


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Maps over a tree of dicts. Unlike in `nest`, lists and tuples are leaves."""
    if isinstance(tree, dict):
        return {key: map_leaves(function, child) for key, child in tree.items()}
    return function(tree)


def check_shape(actual: tuple[int, ...], declared: Shape) -> None:
    if actual != declared and (
        len(actual) != len(declared)
        or any(want is not None and want != size for size, want in zip(actual, declared))
    ):
        raise ValueError(f"Expected the shape {declared}, and got {actual}.")
