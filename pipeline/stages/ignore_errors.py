"""`ignore_errors`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.errors import ResourceExhaustedError, annotate
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.journal import Note
from ..core.node import ENDLESS
from ..core.run import Run
from .sequential import Inputs, Outputs, Sequential

_MANY_IN_A_ROW = 1024


@frozen
class IgnoreErrors(Sequential):
    """Its offset is how many it has ignored."""

    name = "ignore_errors"
    minimums = {"max_errors": 0}
    max_errors: int | None
    log: Any

    def signature(self) -> str:
        return f"{self.name}()"

    def losses(self) -> list[Exception]:
        return []

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        ignored, in_a_row = offset, 0
        run.executor.errors_ignored += ignored
        for chunk, positions in inputs:
            errors, good = sorted(chunk.errors.items()), Chunk(chunk.columns, chunk.good_count)
            notes = _notes(positions, chunk.good_rows(), ignored)
            for number, (row, error) in enumerate(errors):
                if self.max_errors is not None and ignored >= self.max_errors:
                    yield Outputs(good.between(0, row - number), notes)
                    problem = f"has ignored max_errors={ignored} errors, and here is one more"
                    yield self._giving_up(problem, error)
                    return
                ignored += 1
                run.executor.errors_ignored += 1
                if self.log:
                    self.log("%s dropped element %d: %s", self, positions[row], error)
            if good.size:
                in_a_row = chunk.size - 1 - int(chunk.good_rows()[-1])
                yield Outputs(good, notes)
            elif (in_a_row := in_a_row + chunk.size) > _MANY_IN_A_ROW and self._hopeless(in_a_row):
                yield self._giving_up("finds only errors in an endless input", errors[-1][1])
                return
        run.losses.clear()

    def _hopeless(self, in_a_row: int) -> bool:
        """Whether a repeated input has shown all that it has."""
        lengths = [node.length() or 16 * _MANY_IN_A_ROW for node in self.upstream]
        return ENDLESS in lengths and in_a_row > 2 * max(set(lengths) - {ENDLESS}, default=0)

    def _giving_up(self, problem: str, last: Exception) -> Outputs:
        error = ResourceExhaustedError(f"{self} {problem}: {type(last).__name__}: {last}")
        error.__cause__ = last
        annotate(error, "Mend the cause. The dataset ends here.")
        return Outputs(Chunk.of_rows([error]), None)


def _notes(positions: np.ndarray, good: np.ndarray, ignored: int) -> tuple[Note, Note, int]:
    return (
        lambda at: [0, int(positions[good[at]])],
        lambda at: [int(positions[good[at]]) + 1, ignored + int(good[at]) - at],
        2 * len(positions),
    )
