"""Inputs that a stage holds back, kept as columns so that no work is done for each row."""

import numpy as np

from ...engine.core.columns import Column, join_columns, lengths_of


class Pile:
    """Runs of rows from any number of chunks, which will make one output."""

    __slots__ = ("_parts", "_width", "positions")

    def __init__(self) -> None:
        self.positions: list[int] = []
        self._parts: list[Column] = []  # Flat, since a list for each run would keep the GC busy.
        self._width = 0

    def add(self, columns: list[Column], positions: list[int], start: int, stop: int) -> None:
        if start < stop:
            self.positions += positions[start:stop]
            self._width = len(columns)
            for column in columns:
                self._parts.append(column[start:stop])

    def columns(self) -> list[Column]:
        parts, width = self._parts, self._width
        if len(parts) == width:
            return parts
        return [join_columns(parts[at::width]) for at in range(width)]


def lengths_in(column: Column) -> np.ndarray:
    """Those of each row's first axis."""
    if isinstance(column, list):
        return lengths_of(column)
    return np.full(len(column), column.shape[1])
