"""Pieces: runs of elements that are counted but not yet computed.

A stream is an iterator of pieces. Making them is sequential and cheap; reading them is the work,
which any thread may do, and which is never done for elements that a later stage skips.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .chunk import Chunk, join_chunks

_FAULT = "_feedline_fault"  # The mark stays on an error through all the stages that buffer it.


class Piece(NamedTuple):
    size: int
    read: Callable[[np.ndarray], Chunk]
    """Computes some rows, which come in rising order."""
    serial: bool = False
    """Reading calls a function that must see the elements one at a time and in order."""
    faults: Mapping[int, Exception] = {}
    """The errors that cut a source short, by row. They hide elements, so none may be dropped."""

    def between(self, start: int, stop: int) -> "Piece":
        if stop - start == self.size:
            return self
        read = self.read
        errors = {at - start: e for at, e in self.faults.items() if start <= at < stop}
        return Piece(stop - start, lambda rows: read(rows + start), self.serial, errors)


def ready(chunk: Chunk) -> Piece:
    """The piece of elements that are already computed."""

    def read(rows: np.ndarray) -> Chunk:
        if len(rows) == chunk.size:
            return chunk
        start, stop = int(rows[0]), int(rows[-1]) + 1
        return chunk.between(start, stop) if stop - start == len(rows) else chunk.take(rows)

    faults = {at: error for at, error in chunk.errors.items() if is_fault(error)}
    return Piece(chunk.size, read, faults=faults)


def from_source(chunk: Chunk) -> Piece:
    """Like `ready`, for a source whose errors may stand for any number of elements."""
    for error in chunk.errors.values():
        vars(error)[_FAULT] = True
    return ready(chunk)


def is_fault(row: object) -> bool:
    return isinstance(row, Exception) and _FAULT in vars(row)


def failed(error: Exception) -> Piece:
    """The piece of one error, which stands for all that could not be read."""
    return from_source(Chunk([], 1, {0: error}))


def join_pieces(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    starts = [0, *itertools.accumulate(piece.size for piece in pieces)]

    def read(rows: np.ndarray) -> Chunk:
        first = bisect.bisect_right(starts, rows[0]) - 1
        last = bisect.bisect_right(starts, rows[-1])
        cuts = itertools.pairwise(rows.searchsorted(starts[first : last + 1]).tolist())
        parts = [(number, rows[a:b]) for number, (a, b) in enumerate(cuts, first) if a < b]
        return join_chunks([pieces[number].read(own - starts[number]) for number, own in parts])

    errors = {
        start + at: error
        for start, piece in zip(starts, pieces)
        for at, error in piece.faults.items()
    }
    return Piece(starts[-1], read, any(piece.serial for piece in pieces), errors)


def read_groups(
    groups: np.ndarray,
    positions: np.ndarray,
    read: Callable[[int, np.ndarray], Chunk],
    *,
    serial: bool,
) -> Chunk:
    """Reads each position from its group, in one `read(group, positions)` a group where it may."""
    if (groups == groups[0]).all():
        return read(int(groups[0]), positions)
    order = np.arange(len(groups)) if serial else np.argsort(groups, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    chunk = join_chunks([read(int(groups[part[0]]), positions[part]) for part in parts])
    return chunk if (np.diff(order) > 0).all() else chunk.take(np.argsort(order))


class Cursor:
    """Takes any number of elements at a time from a stream."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._pieces = iter(pieces)
        self._piece = join_pieces([])
        self._taken = 0

    def available(self) -> int:
        """How many elements can be taken without waiting again; 0 at the stream's end."""
        while self._taken == self._piece.size:
            if (piece := next(self._pieces, None)) is None:
                return 0
            self._piece, self._taken = piece, 0
        return self._piece.size - self._taken

    def take(self, count: int) -> Piece:
        """The next `count` elements, or all that are left."""
        return join_pieces(list(self.take_pieces(count)))

    def take_pieces(self, count: int) -> Iterator[Piece]:
        while count and (size := min(count, self.available())):
            self._taken += size
            count -= size
            yield self._piece.between(self._taken - size, self._taken)


def skipping(pieces: Iterable[Piece], count: int) -> Iterator[Piece]:
    """The stream without its first `count` elements."""
    for piece in pieces:
        if piece.size > count:
            yield piece.between(count, piece.size)
        count = max(count - piece.size, 0)
