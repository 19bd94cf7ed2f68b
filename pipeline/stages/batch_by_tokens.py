"""`batch_by_tokens`."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.core.columns import Column, dense
from ..core.chunk import Chunk, Row
from ..core.description import frozen
from ..core.node import Node
from ..core.run import Run
from ..core.world import WHOLE, Share
from .batch import misfit
from .piles import Pile, lengths_in
from .sequential import Gathered, Inputs, Outputs, Sequential
from .stacking import Padding, padding_for


@frozen
class BatchByTokens(Sequential):
    """Fills each batch in order, while its rows times its longest row stay within the budget.

    Before `distribute`, a batch goes past the budget rather than leave a rank without a row.
    """

    name = "batch_by_tokens"
    minimums = {"budget": 1}
    budget: int
    padding: Padding
    share: Share = WHOLE

    @property
    def spec(self) -> Any:
        return self.padding.spec(self.source.spec, None)

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        gathered, budget, least = Gathered(), self.budget, self.share.least_rows
        pile, size, longest, last = Pile(), 0, 0, 0
        full: Pile | None = None  # A batch that waits until enough rows follow to make another.
        for chunk, positions in inputs:
            chunk, lengths = self._measured(chunk, positions, run)
            good = gathered.add_errors(chunk, positions).tolist()
            columns, start = list(map(dense, chunk.columns)), 0
            for row, length in enumerate(lengths.tolist()):
                size += 1
                if length > longest:
                    longest = length
                if longest * size > budget and not full and size > least:
                    pile.add(columns, good, start, row)
                    full, pile, start, size, longest = pile, Pile(), row, 1, length
                if full and size >= least:
                    gathered.add(self._batch(full.columns()), full.positions, good[row])
                    full = None
            pile.add(columns, good, start, len(good))
            last = int(positions.max(initial=last))
            yield gathered.outputs(pile.positions, full.positions if full else ())
        if size:
            if full:  # Too few rows followed, so they join it.
                full.add(pile.columns(), pile.positions, 0, size)
                pile = full
            gathered.add(self._batch(pile.columns()), pile.positions, last)
            yield gathered.outputs()

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        if inputs.errors or inputs.size == 1:
            return super().remake(inputs, positions, offset, run)
        return Chunk.of_rows([self._batch(list(map(dense, inputs.columns)))])

    @functools.cached_property
    def _sequences(self) -> list[int]:
        """The components whose lengths count: those that vary, if any do."""
        shapes = [shape for shape in self.padding.shapes if shape is not None]
        varying = [at for at, shape in enumerate(shapes) if shape.rank and shape[0] is None]
        return varying or [at for at, shape in enumerate(shapes) if shape.rank]

    def _measured(self, chunk: Chunk, positions: np.ndarray, run: Run) -> tuple[Chunk, np.ndarray]:
        """The chunk, in which what exceeds the budget has failed, and the good rows' lengths."""
        lengths = np.ones(chunk.good_count, np.int64)
        for at in self._sequences if chunk.good_count else ():
            lengths = np.maximum(lengths, lengths_in(chunk.columns[at]))
        is_over = lengths > self.budget
        problem = "It has {} tokens. Raise the budget, or cut or filter such elements."
        errors = {
            row: misfit(self, int(positions[row]), problem.format(length), run)
            for row, length in zip(chunk.good_rows()[is_over].tolist(), lengths[is_over])
        }
        return chunk.failing(errors), lengths[~is_over]

    def _batch(self, columns: list[Column]) -> Row:
        return self.padding.stack(self.source.spec, columns)


def batched_by_tokens(source: Node, budget: int, padding_values: Any) -> Node:
    padding = padding_for(source.spec, None, padding_values)
    if not any(shape and shape.rank for shape in padding.shapes):
        raise ValueError(f"batch_by_tokens needs elements with a sequence, not {source.spec}.")
    return BatchByTokens(source, budget, padding)
