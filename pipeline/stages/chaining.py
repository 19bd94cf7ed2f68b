"""Stages that give one input after another: `repeat` and `concatenate`."""

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...engine.core import structure
from ...engine.core.keys import make_key
from ...engine.core.tensor import NeedsValueError
from ..core.chunk import Chunk
from ..core.marks import SPACING, Mark
from ..core.node import Node, Stage, UnknownLengthError, frozen
from ..core.pieces import Piece, read_groups, skipping
from ..core.run import Run
from .mapping import NoElementError
from .randomness import agree_on_orders, apart, repeated_parts

_PASSES_IN_AN_ENDLESS_EPOCH = 2**32


def chained(
    stage: Node,
    parts: Iterable[Iterator[Piece]],
    mark: Mark,
    run: Run,
    *,
    until_empty: bool = False,
) -> Iterator[Piece]:
    """Joins streams, of which the first goes on from `mark`, and leaves marks along the way."""
    made, first_part, taken = mark
    for part, pieces in enumerate(parts, first_part):
        for piece in pieces:
            done = 0
            while done < piece.size:
                if made % SPACING == 0 and made != mark.made:
                    run.marks.add(stage, run.epoch, Mark(made, part, taken))
                size = min(piece.size - done, SPACING - made % SPACING)
                yield piece.between(done, done + size)
                done, made, taken = done + size, made + size, taken + size
        if until_empty and not taken:
            return
        taken = 0


@frozen
class Repeat(Stage):
    """A negative count repeats for ever. Each pass is an epoch of its own for the input."""

    name = "repeat"
    minimums = {"count": None}
    count: int

    def _pass(self, run: Run, number: int) -> Run:
        passes = _PASSES_IN_AN_ENDLESS_EPOCH if self.count < 0 else self.count
        epoch = run.epoch * passes + number
        # Keys have 64 bits, in which the epochs of nested endless repeats would collide.
        epoch = epoch if epoch < 2**63 else make_key(run.epoch, number)
        return run.at_epoch(epoch) if self.source.seeds else run

    def reach(self, limit: int) -> int:
        try:
            length = self.source.reach(limit) if self.count else 0
        except UnknownLengthError:
            if self.count < 0:
                return limit
            raise
        return length and (limit if self.count < 0 else min(length * self.count, limit))

    def _split(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pass of each position, and its position there."""
        return np.divmod(positions, self.source.reach(int(positions.max()) + 1))

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        passes, positions = self._split(positions)
        if not self.source.seeds:
            return self.source.read(positions, run)
        return read_groups(
            passes,
            positions,
            lambda number, own: self.source.read(own, self._pass(run, number)),
            serial=self.serial,
        )

    def expect(self, positions: np.ndarray, run: Run) -> None:
        passes, positions = self._split(positions)
        for number in set(passes.tolist()):
            self.source.expect(positions[passes == number], self._pass(run, number))

    def describe(self, position: int, run: Run) -> str | None:
        if not self.indexed:
            return None
        number, position = divmod(position, self.source.reach(position + 1))
        return self.source.describe(position, self._pass(run, number))

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        if not self.count:
            return iter(())
        mark = run.marks.before(self, run.epoch, start)
        later = (
            itertools.count(mark.part + 1) if self.count < 0 else range(mark.part + 1, self.count)
        )
        parts = itertools.chain(
            [self.source.stream(self._pass(run, mark.part), mark.taken)],
            (self.source.stream(self._pass(run, number), 0) for number in later),
        )
        return skipping(
            chained(self, parts, mark, run, until_empty=self.count < 0), start - mark.made
        )


def shared_spec(stage: Node, sources: Sequence[Node]) -> Any:
    """The spec that covers the elements of all `sources`."""
    try:
        return functools.reduce(structure.common_spec, [node.spec for node in sources])
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{stage} needs elements of one structure and dtype. {error} "
            "Make them agree with a map."
        ) from None


@frozen
class Concatenate(Node):
    """A chain of calls is one node, however long it is."""

    name = "concatenate"
    sources: tuple[Node, ...]
    checked_spec: Any = None

    @property
    def spec(self) -> Any:
        return shared_spec(self, self.sources) if self.checked_spec is None else self.checked_spec

    @functools.cached_property
    def _repeated(self) -> frozenset[int]:
        return repeated_parts(self.sources)

    def reach(self, limit: int) -> int:
        length, unknown = 0, None
        for node in self.sources:
            try:
                length += node.reach(limit - length) if length < limit else 0
            except UnknownLengthError as error:
                unknown = error
        if unknown and length < limit:
            raise unknown
        return length

    def _split(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The input of each position, and its position there."""
        starts, limit = [0], int(positions.max()) + 1
        for node in self.sources:
            if starts[-1] < limit:
                starts.append(starts[-1] + node.reach(limit - starts[-1]))
        parts = np.searchsorted(starts, positions, side="right") - 1
        return parts, positions - np.array(starts)[parts]

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        def read(part: int, own: np.ndarray) -> Chunk:
            return self.inputs[part].read(own, apart(run, part, self._repeated))

        return read_groups(*self._split(positions), read, serial=self.serial)

    def expect(self, positions: np.ndarray, run: Run) -> None:
        parts, positions = self._split(positions)
        for part in set(parts.tolist()):
            self.inputs[part].expect(positions[parts == part], apart(run, part, self._repeated))

    def describe(self, position: int, run: Run) -> str | None:
        if not self.indexed:
            return None
        (part,), (position,) = self._split(np.array([position]))
        return self.inputs[part].describe(int(position), apart(run, int(part), self._repeated))

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        mark = run.marks.before(self, run.epoch, start)
        parts = [
            node.stream(apart(run, part, self._repeated), mark.taken * (part == mark.part))
            for part, node in enumerate(self.inputs[mark.part :], mark.part)
        ]
        return skipping(chained(self, parts, mark, run), start - mark.made)


def concatenated(first: Node, second: Node) -> Node:
    pair = Concatenate((first, second))
    if first.seeds and second.seeds:
        agree_on_orders(pair)
    sources = first.sources if isinstance(first, Concatenate) else (first,)
    with contextlib.suppress(NeedsValueError, NoElementError):
        return Concatenate((*sources, second), pair.spec)
    return pair
