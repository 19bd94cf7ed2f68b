"""Batches of sequences that waste little on padding: under a token budget, or packed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import dtypes, nest
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk, Row
from ..core.node import Node, frozen
from ..core.run import Run
from .batching import misfit
from .sequential import SafePoint, Sequential
from .stacking import Padding, padding_for


def _numbered(chunks: Iterator[Chunk], position: int) -> Iterator[tuple[int, Row | Exception]]:
    return enumerate((row for chunk in chunks for row in chunk.rows()), position)


@frozen
class BatchByTokens(Sequential):
    """Fills each batch in order, while its rows times its longest row stay within the budget."""

    name = "batch_by_tokens"
    minimums = {"budget": 1}
    budget: int
    padding: Padding

    @property
    def spec(self) -> Any:
        return self.padding.spec(self.source.spec, None)

    def transform(
        self, chunks: Iterator[Chunk], position: int, run: Run
    ) -> Iterator[Chunk | SafePoint]:
        shapes = [shape for shape in self.padding.shapes if shape is not None]
        varying = [at for at, shape in enumerate(shapes) if shape.rank and shape[0] is None]
        varying = varying or [at for at, shape in enumerate(shapes) if shape.rank]
        rows: list[Row] = []
        longest = 0
        for at, row in _numbered(chunks, position):
            if isinstance(row, Exception):
                yield Chunk.of_rows([row])
            elif (length := max([1, *(len(row[number]) for number in varying)])) > self.budget:
                problem = (
                    f"It has {length} tokens. Raise the budget, or cut or filter such elements."
                )
                yield Chunk.of_rows([misfit(self, at, ValueError(problem), run)])
            else:
                if max(longest, length) * (len(rows) + 1) > self.budget:
                    yield self._batch(rows)
                    yield SafePoint(at)
                    rows, longest = [], 0
                rows.append(row)
                longest = max(longest, length)
        if rows:
            yield self._batch(rows)

    def _batch(self, rows: list[Row]) -> Chunk:
        return Chunk.of_rows([self.padding.stack(self.source.spec, list(map(list, zip(*rows))))])


@frozen
class Pack(Sequential):
    """Lays sequences end to end in rows of `row_length`, in order."""

    name = "pack"
    minimums = {"row_length": 1, "split": 0, "truncate": 0}
    row_length: int
    split: bool
    truncate: bool
    padding: Padding

    @property
    def spec(self) -> Any:
        def packed(leaf: TensorSpec) -> TensorSpec:
            return TensorSpec([self.row_length] + leaf.shape[1:], leaf.dtype)

        marks = TensorSpec([self.row_length], dtypes.int32)
        return nest.map_structure(packed, self.source.spec), marks, marks

    def transform(
        self, chunks: Iterator[Chunk], position: int, run: Run
    ) -> Iterator[Chunk | SafePoint]:
        segments: list[Row] = []
        room = self.row_length
        for at, row in _numbered(chunks, position):
            if not isinstance(row, Exception) and len(set(map(len, row))) > 1:
                problem = f"Its parts have the lengths {list(map(len, row))}, which must be equal."
                row = misfit(self, at, ValueError(problem), run)
            if isinstance(row, Exception):
                yield Chunk.of_rows([row])
                continue
            start, stop = 0, min(len(row[0]), self.row_length) if self.truncate else len(row[0])
            while start < stop:
                if not room or (stop - start > room and segments and not self.split):
                    yield self._packed(segments)
                    segments, room = [], self.row_length
                    if not start:
                        yield SafePoint(at)
                size = min(stop - start, room)
                segments.append([array[start : start + size] for array in row])
                start, room = start + size, room - size
        if segments:
            yield self._packed(segments)

    def _packed(self, segments: list[Row]) -> Chunk:
        lengths = np.array([len(segment[0]) for segment in segments])
        ids = np.arange(1, len(segments) + 1, dtype=np.int32).repeat(lengths)
        places = np.arange(len(ids)) - (np.cumsum(lengths) - lengths).repeat(lengths)
        arrays = [*map(np.concatenate, zip(*segments)), ids, places.astype(np.int32)]
        columns = []
        for array, blank in zip(arrays, [*self.padding.values, 0, 0]):
            columns.append(np.full((1, self.row_length, *array.shape[1:]), blank, array.dtype))
            columns[-1][0, : len(array)] = array
        return Chunk(list(columns), 1)


def batched_by_tokens(source: Node, budget: int, padding_values: Any) -> Node:
    padding = padding_for(source.spec, None, padding_values)
    if not any(shape and shape.rank for shape in padding.shapes):
        raise ValueError(f"batch_by_tokens needs elements with a sequence, not {source.spec}.")
    return BatchByTokens(source, budget, padding)


def packed(source: Node, length: int, split: bool, truncate: bool, padding_values: Any) -> Node:
    padding = padding_for(source.spec, None, padding_values)
    if not all(shape and shape.rank for shape in padding.shapes):
        raise ValueError(
            f"pack needs elements made only of sequences, not {source.spec}. Pick those in a map."
        )
    return Pack(source, length, split, truncate, padding)
