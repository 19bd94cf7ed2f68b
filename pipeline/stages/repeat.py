"""`repeat`."""

import numpy as np

from ...engine.core.keys import make_key
from ..core.chain import Chain
from ..core.description import frozen
from ..core.node import ENDLESS, Node, Stage, UnknownLengthError
from ..core.run import Run

_PASSES_IN_AN_ENDLESS_EPOCH = 2**32


@frozen
class Repeat(Chain, Stage):
    """A negative number repeats for ever. Each pass is an epoch of its own for the input."""

    name = "repeat"
    minimums = {"number": None}
    number: int

    def signature(self) -> str:
        return f"repeat(count={self.number})"

    def count(self, limit: int) -> int:
        try:
            length = self.source.count(limit) if self.number else 0
        except UnknownLengthError:
            if self.number < 0:
                return limit
            raise
        return length and min(length * self.part_count, limit)

    @property
    def part_count(self) -> int:
        return ENDLESS if self.number < 0 else self.number

    def part(self, number: int, run: Run) -> tuple[Node, Run]:
        passes = _PASSES_IN_AN_ENDLESS_EPOCH if self.number < 0 else self.number
        epoch = run.epoch * passes + number
        # Keys have 64 bits, in which the epochs of nested endless repeats would collide.
        epoch = epoch if epoch < 2**63 else make_key(run.epoch, number)
        return self.source, run.at_epoch(epoch) if self.source.seeds else run

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        passes, own = np.divmod(positions, self.source.count(int(positions.max()) + 1))
        return passes * bool(self.source.seeds), own  # Passes that are alike are read as one.
