"""The base of nodes that give one part after another."""

from collections.abc import Iterator

import numpy as np

from .description import frozen
from .lazy import LazyChunk, rows_by_group
from .node import ENDLESS, Node
from .run import Place, Run, Selection


@frozen
class Chain(Node):
    """Its entries and places are a part's number and a position there."""

    @property
    def part_count(self) -> int:
        """With ENDLESS, the first empty part ends it."""
        raise NotImplementedError

    def part(self, number: int, run: Run) -> tuple[Node, Run]:
        raise NotImplementedError

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The part of each position of an indexed chain, and its position there."""
        raise NotImplementedError

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        numbers, own = (
            self.locate(positions) if self.indexed else np.array(run.entries(positions)).T
        )
        return [
            Selection(node, own[rows], part_run, rows)
            for number, rows in rows_by_group(numbers, in_order=run.policy(self).in_order)
            for node, part_run in [self.part(number, run.part(number))]
        ]

    def places(self, start: int, run: Run) -> list[Place]:
        number, taken = run.place(start) or (0, 0)
        run.has_begun(number)
        return [self._place(number, taken, run)] if self.part_count else []

    def _place(self, number: int, taken: int, run: Run) -> Place:
        node, part_run = self.part(number, run.part(number))
        return Place(node, taken, part_run)

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        first, taken = run.place(start) or (0, 0)
        for number in range(first, self.part_count):
            for lazy in self._place(number, taken, run).stream():
                _note(run, start, lazy.size, number, taken)
                start, taken = start + lazy.size, taken + lazy.size
                yield lazy
            if self.part_count == ENDLESS and not taken:
                return
            taken = 0


def _note(run: Run, start: int, size: int, number: int, taken: int) -> None:
    run.note(start, size, lambda at: [number, taken + at], lambda at: [number, taken + at + 1])
