"""Stages that pass on some of their input's elements, chosen by position alone."""

from collections.abc import Iterator

import numpy as np

from ...engine.errors import FailedPreconditionError, InvalidArgumentError
from ..core.executor import Pace
from ..core.node import ENDLESS, Stage, frozen
from ..core.pieces import Cursor, Piece, failed
from ..core.run import Run


@frozen
class Take(Stage):
    """A negative count takes everything."""

    name = "take"
    minimums = {"count": None}
    count: int

    def reach(self, limit: int) -> int:
        limit = limit if self.count < 0 else min(limit, self.count)
        return limit and self.source.reach(limit)

    def fault(self) -> Exception | None:
        """One that was met only by reading ahead is no concern of this stage."""
        fault = self.source.fault()
        return None if fault and self.reach(ENDLESS) == self.count else fault

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        pieces = self.source.stream(run, start)
        return pieces if self.count < 0 else Cursor(pieces).take_pieces(max(self.count - start, 0))


@frozen
class Skip(Stage):
    """A negative count skips everything."""

    name = "skip"
    minimums = {"count": None}
    count: int

    @property
    def drops(self) -> bool:
        return self.count > 0

    def reach(self, limit: int) -> int:
        return 0 if self.count < 0 else max(self.source.reach(limit + self.count) - self.count, 0)

    def locate(self, positions: np.ndarray, run: Run) -> np.ndarray:
        return positions + self.count

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        if self.count < 0:
            return iter(())
        if start:
            return self.source.stream(run, start + self.count)
        return self._from_start(Cursor(self.source.stream(run, 0)))

    def _from_start(self, cursor: Cursor) -> Iterator[Piece]:
        faults = [
            error for piece in cursor.take_pieces(self.count) for error in piece.faults.values()
        ]
        while size := cursor.available():
            yield cursor.take(size)
        yield from map(failed, faults[:1])


@frozen
class Shard(Stage):
    name = "shard"
    minimums = {"num_shards": 1, "index": 0}
    num_shards: int
    index: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.tensors and self.index >= self.num_shards:
            raise InvalidArgumentError(
                f"The index of shard must be below num_shards={self.num_shards}: got {self.index}."
            )

    @property
    def drops(self) -> bool:
        return self.num_shards > 1

    def reach(self, limit: int) -> int:
        return len(range(self.index, self.source.reach(limit * self.num_shards), self.num_shards))

    def locate(self, positions: np.ndarray, run: Run) -> np.ndarray:
        return positions * self.num_shards + self.index

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        return self._strided(self.source.stream(run, start * self.num_shards))

    def _strided(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        first, step, dropped = self.index, self.num_shards, None
        for piece in pieces:
            if own := range(first, piece.size, step):
                yield _picked(piece, own)
            dropped = next((e for at, e in piece.faults.items() if at not in own), dropped)
            first = (first - piece.size) % step
        if dropped:
            yield failed(dropped)


def _picked(piece: Piece, own: range) -> Piece:
    errors = {own.index(at): error for at, error in piece.faults.items() if at in own}
    return Piece(
        len(own), lambda rows: piece.read(rows * own.step + own.start), piece.serial, errors
    )


@frozen
class Prefetch(Stage):
    """A hint to the executor, which does the work."""

    name = "prefetch"
    minimums = {"buffer_size": -1}
    buffer_size: int

    @property
    def pace(self) -> Pace:
        return Pace(prefetch=abs(self.buffer_size)) if self.buffer_size else self.source.pace

    def signature(self) -> None:
        return None


@frozen
class AssertLength(Stage):
    """Always a stream, so that it sees where its input ends. -1 means that it never does."""

    name = "assert_cardinality"
    indexed = False
    minimums = {"expected": -1}
    expected: int

    def signature(self) -> None:
        return None

    def reach(self, limit: int) -> int:
        return limit if self.expected < 0 else min(self.expected, limit)

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        return self._checked(Cursor(self.source.stream(run, start)), start)

    def _checked(self, cursor: Cursor, count: int) -> Iterator[Piece]:
        expected = self.reach(ENDLESS)
        for piece in cursor.take_pieces(max(expected - count, 0)):
            count += piece.size
            yield piece
        if count < expected or (count == expected and cursor.available()):
            found = f"only {count}" if count < expected else "more"
            yield failed(
                FailedPreconditionError(f"{self} expects {self.expected}, but has {found}.")
            )
