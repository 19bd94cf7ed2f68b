"""`batch_by_tokens`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.chunk import Chunk, Row
from ..core.description import frozen
from ..core.node import Node
from ..core.run import Run
from ..core.world import WHOLE, Share
from .batch import misfit
from .sequential import Gathered, Inputs, Outputs, Sequential, numbered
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
        shapes = [shape for shape in self.padding.shapes if shape is not None]
        varying = [at for at, shape in enumerate(shapes) if shape.rank and shape[0] is None]
        varying = varying or [at for at, shape in enumerate(shapes) if shape.rank]
        rows: list[Row] = []
        held: list[int] = []
        full = 0  # The rows of a batch that waits until enough follow to make another.
        gathered, longest, at, least = Gathered(), 0, 0, self.share.least_rows
        for chunk, positions in inputs:
            for at, row in numbered(chunk, positions):
                if isinstance(row, Exception):
                    gathered.add(row, [at], at)
                elif (length := max([1, *(len(row[number]) for number in varying)])) > self.budget:
                    problem = (
                        f"It has {length} tokens. Raise the budget, or cut or filter such elements."
                    )
                    gathered.add(misfit(self, at, problem, run), [at], at)
                else:
                    is_over = max(longest, length) * (len(rows) + 1) > self.budget
                    if is_over and not full and len(rows) >= least:
                        full, longest = len(rows), 0
                    rows.append(row)
                    held.append(at)
                    longest = max(longest, length)
                    if full and len(rows) - full >= least:
                        gathered.add(self._batch(rows[:full]), held[:full], at)
                        rows, held, full = rows[full:], held[full:], 0
            yield gathered.outputs(held)
        if rows:
            gathered.add(self._batch(rows), held, at)
            yield gathered.outputs()

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        if inputs.errors or inputs.size == 1:
            return super().remake(inputs, positions, offset, run)
        return Chunk.of_rows([self._batch(list(inputs.good()))])

    def _batch(self, rows: list[Row]) -> Row:
        return self.padding.stack(self.source.spec, list(map(list, zip(*rows))))


def batched_by_tokens(source: Node, budget: int, padding_values: Any) -> Node:
    padding = padding_for(source.spec, None, padding_values)
    if not any(shape and shape.rank for shape in padding.shapes):
        raise ValueError(f"batch_by_tokens needs elements with a sequence, not {source.spec}.")
    return BatchByTokens(source, budget, padding)
