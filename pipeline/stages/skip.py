"""`skip`."""

from collections.abc import Iterator

import numpy as np

from ..core.description import frozen
from ..core.lazy import LazyChunk, skipping
from ..core.node import Stage
from ..core.run import Place, Run, Selection


@frozen
class Skip(Stage):
    """A negative number skips everything."""

    name = "skip"
    minimums = {"number": None}
    number: int

    @property
    def drops(self) -> bool:
        return self.number > 0

    def signature(self) -> str:
        return f"skip(count={self.number})"

    def count(self, limit: int) -> int:
        return (
            0 if self.number < 0 else max(self.source.count(limit + self.number) - self.number, 0)
        )

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        return [Selection(self.source, positions + self.number, run)]

    def places(self, start: int, run: Run) -> list[Place]:
        return [Place(self.source, start and start + self.number, run)]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        if self.number < 0:
            return iter(())
        return skipping(super().stream(run, start), 0 if start else self.number)
