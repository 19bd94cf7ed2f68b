"""Static shapes, in which the rank or any dimension may be unknown."""

import math
import operator
from collections.abc import Iterator
from typing import Any, overload


class TensorShape:
    """A shape as far as it is known. `TensorShape(None)` has an unknown rank."""

    __slots__ = ("_dims",)
    _dims: tuple[int | None, ...] | None

    def __init__(self, dims: Any) -> None:
        if dims is None or isinstance(dims, TensorShape):
            self._dims = dims if dims is None else dims._dims
            return
        try:
            sizes = tuple(dims)
        except TypeError:
            sizes = (dims,)
        self._dims = tuple([size if size is None else operator.index(size) for size in sizes])
        if any(size is not None and size < 0 for size in self._dims):
            raise ValueError(f"Dimensions must be >= 0, or None when unknown: got {sizes}.")

    @property
    def rank(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    ndims = rank

    @property
    def dims(self) -> list[int | None] | None:
        return None if self._dims is None else list(self._dims)

    def as_list(self) -> list[Any]:
        if self._dims is None:
            raise ValueError("This shape's rank is unknown. State it with set_shape first.")
        return list(self._dims)

    def is_fully_defined(self) -> bool:
        return self._dims is not None and None not in self._dims

    def num_elements(self) -> int | None:
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def is_compatible_with(self, other: Any) -> bool:
        theirs = as_shape(other)._dims
        if self._dims is None or theirs is None or self._dims == theirs:
            return True
        return len(self._dims) == len(theirs) and all(
            a is None or b is None or a == b for a, b in zip(self._dims, theirs)
        )

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {as_shape(other)} are incompatible.")

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined.")

    def assert_has_rank(self, rank: int) -> None:
        self.with_rank(rank)

    def merge_with(self, other: Any) -> "TensorShape":
        """All that the two shapes know together."""
        other = as_shape(other)
        self.assert_is_compatible_with(other)
        if self._dims is None or other._dims is None:
            return other if self._dims is None else self
        return TensorShape([b if a is None else a for a, b in zip(self._dims, other._dims)])

    def most_specific_compatible_shape(self, other: Any) -> "TensorShape":
        """Only what the two shapes agree on."""
        other = as_shape(other)
        if self._dims is None or self.rank != other.rank:
            return UNKNOWN
        return TensorShape([a if a == b else None for a, b in zip(self._dims, other)])

    def concatenate(self, other: Any) -> "TensorShape":
        theirs = as_shape(other)._dims
        return UNKNOWN if self._dims is None or theirs is None else TensorShape(self._dims + theirs)

    def with_rank(self, rank: int) -> "TensorShape":
        if self.rank not in (None, rank):
            raise ValueError(f"Shape {self} must have rank {rank}.")
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> "TensorShape":
        if self.rank is not None and self.rank < rank:
            raise ValueError(f"Shape {self} must have rank at least {rank}.")
        return self

    def with_rank_at_most(self, rank: int) -> "TensorShape":
        if self.rank is not None and self.rank > rank:
            raise ValueError(f"Shape {self} must have rank at most {rank}.")
        return self

    @overload
    def __getitem__(self, key: slice) -> "TensorShape": ...
    @overload
    def __getitem__(self, key: int) -> Any: ...
    def __getitem__(self, key: int | slice) -> Any:
        if isinstance(key, slice):
            return UNKNOWN if self._dims is None else TensorShape(self._dims[key])
        return None if self._dims is None else self._dims[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.as_list())

    def __len__(self) -> int:
        return len(self.as_list())

    def __bool__(self) -> bool:
        return self._dims is not None

    __add__ = concatenate

    def __radd__(self, other: Any) -> "TensorShape":
        return as_shape(other).concatenate(self)

    def __eq__(self, other: object) -> bool:
        try:
            return self._dims == as_shape(other)._dims
        except (TypeError, ValueError):
            return NotImplemented

    def __hash__(self) -> int:
        return hash(self._dims)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        return "<unknown>" if self._dims is None else str(self._dims)


UNKNOWN = TensorShape(None)
SCALAR = TensorShape(())


def as_shape(shape: Any) -> TensorShape:
    return shape if type(shape) is TensorShape else TensorShape(shape)
