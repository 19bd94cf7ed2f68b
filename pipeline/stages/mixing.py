"""Stages that draw on several datasets at once: zipping, sampling and choosing."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.core.keys import fold_in
from ...engine.core.tensor import is_symbolic
from ...engine.errors import InvalidArgumentError
from ..core.chunk import Chunk, zip_chunks
from ..core.marks import SPACING
from ..core.node import Node, frozen
from ..core.pieces import Cursor, Piece, failed, read_groups, skipping
from ..core.run import Run
from ..core.seeds import Seed
from .chaining import shared_spec
from .randomness import apart, repeated_parts


@frozen
class Zip(Node):
    sources: tuple[Node, ...]
    outline: Any
    """The structure of an element, with any leaves, inside a list so that it is no argument."""
    name: str = "zip"

    @property
    def spec(self) -> Any:
        return nest.pack_sequence_as(self.outline[0], [node.spec for node in self.sources])

    def reach(self, limit: int) -> int:
        for node in self.sources:
            limit = node.reach(limit)
        return limit

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return zip_chunks([node.read(positions, run) for node in self.sources])

    def expect(self, positions: np.ndarray, run: Run) -> None:
        for node in self.sources:
            node.expect(positions, run)

    def describe(self, position: int, run: Run) -> str | None:
        return " with ".join(filter(None, (n.describe(position, run) for n in self.sources)))

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        return _zipped([Cursor(node.stream(run, start)) for node in self.sources])


def _zipped(cursors: list[Cursor]) -> Iterator[Piece]:
    def read(pieces: list[Piece], rows: np.ndarray) -> Chunk:
        return zip_chunks([piece.read(rows) for piece in pieces])

    # Every input is asked, so that a cache in each sees its end.
    while size := min(cursor.available() for cursor in cursors):
        pieces = [cursor.take(size) for cursor in cursors]
        errors = {at: error for piece in pieces for at, error in piece.faults.items()}
        yield Piece(size, functools.partial(read, pieces), any(p.serial for p in pieces), errors)


def _woven(cursors: Sequence[Cursor], choices: np.ndarray) -> Piece:
    """The next element of each chosen cursor. All of them are available."""
    places = np.empty_like(choices)
    pieces, errors = {}, {}
    for choice in set(choices.tolist()):
        rows = np.flatnonzero(choices == choice)
        places[rows] = np.arange(len(rows))
        pieces[choice] = cursors[choice].take(len(rows))
        errors.update({int(rows[at]): error for at, error in pieces[choice].faults.items()})
    serial = any(piece.serial for piece in pieces.values())

    def read(rows: np.ndarray) -> Chunk:
        return read_groups(
            choices[rows], places[rows], lambda c, r: pieces[c].read(r), serial=serial
        )

    return Piece(len(choices), read, serial, errors)


def _ready_count(cursors: Sequence[Cursor], choices: np.ndarray) -> int:
    """How many of `choices` can be served from the cursors' current pieces."""
    count = len(choices)
    for choice in dict.fromkeys(choices.tolist()):
        rows = np.flatnonzero(choices[:count] == choice)
        if len(rows) and len(rows) > (available := cursors[choice].available()):
            count = int(rows[available])
    return count


@frozen
class Mixing(Node):
    indexed = False
    minimums = {"stop_on_empty_dataset": 0}
    sources: tuple[Node, ...]
    stop_on_empty_dataset: bool

    @property
    def spec(self) -> Any:
        return shared_spec(self, self.sources)

    def mix(self, cursors: list[Cursor], run: Run) -> Iterator[Piece]:
        raise NotImplementedError

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        repeated = repeated_parts(self.sources)
        streams = (node.stream(apart(run, at, repeated), 0) for at, node in enumerate(self.sources))
        return skipping(self.mix(list(map(Cursor, streams)), run), start)


@frozen
class Sample(Mixing):
    """Draw t picks a dataset by its share of the weights of those that have not ended."""

    name = "sample_from_datasets"
    weights: Any
    seed: Seed
    rerandomize_each_iteration: bool

    def signature(self) -> str:
        return f"{super().signature()} by {np.round(self.weights, 6).tolist()}"

    def mix(self, cursors: list[Cursor], run: Run) -> Iterator[Piece]:
        key = (run if self.rerandomize_each_iteration else run.at_epoch(0)).key(self.seed)
        weights, draw, count = np.array(self.weights, np.float64), 0, 1
        while weights.any():
            fractions = (fold_in(key, np.arange(draw, draw + count)) >> 11) / 2.0**53
            edges = np.cumsum(weights)
            choices = np.searchsorted(edges / edges[-1], fractions, side="right")
            if served := _ready_count(cursors, choices):
                yield _woven(cursors, choices[:served])
            elif self.stop_on_empty_dataset:
                return
            else:
                weights[choices[0]] = 0
            draw, count = draw + max(served, 1), min(2 * served + 1, SPACING)


@frozen
class Choose(Mixing):
    name = "choose_from_datasets"
    choices: Node

    def mix(self, cursors: list[Cursor], run: Run) -> Iterator[Piece]:
        ended: set[int] = set()
        for choices in self._choices(run):
            if isinstance(choices, Exception):
                yield failed(choices)
                continue
            while len(choices := choices[~np.isin(choices, list(ended))]):
                if served := _ready_count(cursors, choices):
                    yield _woven(cursors, choices[:served])
                else:
                    ended.add(int(choices[0]))
                    if self.stop_on_empty_dataset or len(ended) == len(cursors):
                        return
                choices = choices[served:]

    def _choices(self, run: Run) -> Iterator[np.ndarray | Exception]:
        for chunk in run.chunks(self.choices):
            values = np.asarray(chunk.columns[0] if chunk.good_count else [], np.int64)
            if not chunk.errors and np.isin(values, range(len(self.sources))).all():
                yield values
                continue
            for row in chunk.rows():
                yield row if isinstance(row, Exception) else self._checked(int(row[0]))

    def _checked(self, choice: int) -> np.ndarray | Exception:
        if 0 <= choice < len(self.sources):
            return np.array([choice])
        return InvalidArgumentError(
            f"{self} has {len(self.sources)} datasets, numbered from 0, but the choice is {choice}."
        )


def checked_weights(weights: Any, count: int) -> Any:
    if is_symbolic(weights):
        return weights
    if hasattr(weights, "element_spec"):
        raise TypeError("The weights must be fixed. For changing ones, use choose_from_datasets.")
    shares = np.ones(count) if weights is None else np.array(weights, np.float64)
    if shares.shape != (count,) or not (
        np.isfinite(shares).all() and shares.min() >= 0 < shares.max()
    ):
        raise ValueError(
            f"{count} datasets need as many weights, none negative and not all 0: got {weights}."
        )
    return shares
