"""A chunk: many elements as columns, with the errors of those that failed."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from ...engine.core.columns import Column, bytes_in, column_of, join_columns, rows_of, take_rows

Row: TypeAlias = Sequence[np.ndarray]
"""The components of one element, in the order of its spec."""
Builder: TypeAlias = Callable[[Sequence[Column], int], Iterator[Any]]
"""Gives the elements of so many rows of columns."""


def rows_in(columns: Sequence[Column], count: int) -> Iterator[Row]:
    return zip(*map(rows_of, columns)) if columns else itertools.repeat((), count)


@dataclasses.dataclass(slots=True)
class Chunk:
    """`size` elements. The columns hold only the good ones, so a failure needs no filler."""

    columns: list[Column]
    size: int
    errors: dict[int, Exception] = dataclasses.field(default_factory=dict)

    @classmethod
    def of_rows(cls, rows: Sequence[Row | Exception]) -> Self:
        good = [row for row in rows if not isinstance(row, Exception)]
        columns = [column_of(list(values)) for values in zip(*good)]
        if len(good) == len(rows):
            return cls(columns, len(rows))
        errors = {at: row for at, row in enumerate(rows) if isinstance(row, Exception)}
        return cls(columns, len(rows), errors)

    @property
    def good_count(self) -> int:
        return self.size - len(self.errors)

    def good_rows(self) -> np.ndarray:
        rows = np.arange(self.size)
        return np.delete(rows, list(self.errors)) if self.errors else rows

    def good(self) -> Iterator[Row]:
        return rows_in(self.columns, self.good_count)

    def rows(self, build: Builder | None = None) -> Iterator[Any]:
        """Each row, or what `build` makes of it, with the errors in their places."""
        good = build(self.columns, self.good_count) if build and self.good_count else self.good()
        if not self.errors:
            return good
        return (self.errors[at] if at in self.errors else next(good) for at in range(self.size))

    def take(self, rows: np.ndarray) -> "Chunk":
        size, errors = len(rows), {}
        if self.errors:
            failed = np.isin(rows, list(self.errors))
            errors = {at: self.errors[rows[at]] for at in np.flatnonzero(failed).tolist()}
            rows = self.good_rows().searchsorted(rows[~failed])
        return Chunk([take_rows(column, rows) for column in self.columns], size, errors)

    def between(self, start: int, stop: int) -> "Chunk":
        if self.errors:
            return self.take(np.arange(start, stop))
        return Chunk([column[start:stop] for column in self.columns], stop - start)

    def failing(self, errors: Mapping[int, Exception]) -> "Chunk":
        """This chunk with more of its rows failed. A row keeps its first error."""
        if not errors:
            return self
        kept = np.flatnonzero(~np.isin(self.good_rows(), list(errors)))
        columns = [take_rows(column, kept) for column in self.columns]
        return Chunk(columns, self.size, {**errors, **self.errors})

    def replacing_good(self, results: "Chunk") -> "Chunk":
        """One result for each good row, with this chunk's errors in their places between them."""
        if not self.errors:
            return results
        rows = self.good_rows()
        errors = {int(rows[at]): error for at, error in results.errors.items()}
        return Chunk(results.columns, self.size, errors | self.errors)

    def estimate_bytes(self) -> int:
        return sum(map(bytes_in, self.columns))


def join_chunks(chunks: Sequence[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    size, errors = 0, {}
    for chunk in chunks:
        errors.update({size + at: error for at, error in chunk.errors.items()})
        size += chunk.size
    parts = zip(*[chunk.columns for chunk in chunks if chunk.good_count])
    return Chunk([join_columns(columns) for columns in parts], size, errors)


def zip_chunks(chunks: Sequence[Chunk]) -> Chunk:
    """The columns side by side. A row that failed in one chunk fails in all, so pairs stay."""
    errors = {at: error for chunk in chunks[::-1] for at, error in chunk.errors.items()}
    columns = [column for chunk in chunks for column in chunk.failing(errors).columns]
    return Chunk(columns, chunks[0].size, errors)
