"""The bases of stages that look at their input's elements in order.

Such a stage writes one generator, `transform`, and says of each output which inputs it is made of.
To make an output again, the generator is run on those alone. To go on from a saved state, it is
run on the inputs that were held back and then on the rest.

An entry is an offset and those inputs. A place is the next input, an offset and the held inputs.
The *offset* is the one number that a stage may carry beside positions, such as how much of its
first input it has already given.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...engine.core.columns import compact
from ...engine.errors import FailedPreconditionError
from ..core.chunk import Chunk, Row, join_chunks
from ..core.description import frozen
from ..core.journal import Note
from ..core.lazy import LazyChunk, ready
from ..core.node import Node, Stage
from ..core.run import Place, Run, Selection

Inputs: TypeAlias = Iterable[tuple[Chunk, np.ndarray]]
"""Chunks, each with the positions of its rows."""


class Outputs(NamedTuple):
    chunk: Chunk | LazyChunk
    notes: tuple[Note, Note, int] | None
    """Their entries, their places and the weight of both."""

    @property
    def lazy(self) -> LazyChunk:
        return ready(self.chunk) if isinstance(self.chunk, Chunk) else self.chunk


@frozen
class Sequential(Stage):
    indexed = False
    count = Node.count

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        raise NotImplementedError

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        inputs = [position for entry in run.entries(positions) for position in entry[1:]]
        return [Selection(self.source, np.unique(inputs), run.part())]

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        (selection,) = self.select(positions, run)
        inputs, results = selection.read(), []
        for offset, *own in run.entries(positions):
            chunk = inputs.take(selection.positions.searchsorted(own))
            made = self.remake(chunk, np.array(own), offset, run)
            results.append(Chunk(list(map(compact, made.columns)), 1, made.errors))
        return join_chunks(results)

    def remake(self, inputs: Chunk, positions: np.ndarray, offset: int, run: Run) -> Chunk:
        """One output from its inputs. A function with draws of its own may have changed them."""
        if inputs.errors:
            return Chunk.of_rows([inputs.errors[min(inputs.errors)]])
        for start in offset, 0:
            for outputs in self.transform([(inputs, positions)], start, run):
                if outputs.chunk.size:
                    return outputs.lazy.read(np.zeros(1, np.int64))
        return self.unmade()

    def unmade(self) -> Chunk:
        problem = (
            f"{self} got other elements than when the state was saved, and makes none of them."
        )
        return Chunk.of_rows([FailedPreconditionError(f"{problem} Draw with random_map.")])

    def places(self, start: int, run: Run) -> list[Place]:
        taken, _, *held = run.place(start) or (0, 0)
        return [Place(self.source, taken, run.part(), np.array(held, np.int64))]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        def place_after(place: Note, at: int) -> list[int]:
            taken, *rest = place(at)
            return [max(taken, first), *rest]  # The last input that it has seen may be a held one.

        first, offset, *_ = run.place(start) or (0, 0)
        inputs = self.places(start, run)[0].numbered_chunks()
        for outputs in self.transform(inputs, offset, run):
            lazy = outputs.lazy
            if outputs.notes:
                entry, place, weight = outputs.notes
                run.note(start, lazy.size, entry, functools.partial(place_after, place), weight)
            start += lazy.size
            yield lazy


@frozen
class Elementwise(Sequential):
    """Each input gives any number of outputs, whatever came before."""

    def convert(self, chunk: Chunk, positions: np.ndarray) -> tuple[Chunk, np.ndarray]:
        """The outputs, and how many of them each input gave."""
        raise NotImplementedError

    def transform(self, inputs: Inputs, offset: int, run: Run) -> Iterator[Outputs]:
        for chunk, positions in inputs:
            outputs, counts = self.convert(chunk, positions)
            offset = min(offset, int(counts[0]))
            chunk = outputs.between(offset, outputs.size) if offset else outputs
            yield Outputs(chunk, counted(positions, counts, offset))
            offset = 0


def counted(positions: np.ndarray, counts: np.ndarray, skipped: int = 0) -> tuple[Note, Note, int]:
    """The notes of outputs, where each input gave so many."""
    ends = np.cumsum(counts)

    def locate(output: int) -> tuple[int, int, int]:
        row = ends.searchsorted(output + skipped, side="right")
        return int(positions[row]), int(output + skipped - ends[row] + counts[row]), counts[row]

    def entry(output: int) -> list[int]:
        position, offset, _ = locate(output)
        return [offset, position]

    def place(output: int) -> list[int]:
        position, offset, count = locate(output)
        return [position + 1, 0] if offset + 1 == count else [position, offset + 1]

    return entry, place, 3 * len(positions)


class Gathered:
    """The outputs of one chunk, for a stage that holds inputs back until they make one."""

    def __init__(self) -> None:
        self._offset = 0
        self._added: list[tuple[Any, tuple[Sequence[int], int, int, int | None]]] = []

    def add(
        self,
        row: Any,
        inputs: Sequence[int],
        last: int,
        offset: int = 0,
        next_offset: int = 0,
    ) -> None:
        """`last` is the input upon which the output is given, which decides their order."""
        self._added.append((row, (inputs, last, offset, next_offset)))

    def add_errors(self, chunk: Chunk, positions: np.ndarray) -> np.ndarray:
        """Each error is an output of its own. Returns the positions of the good rows."""
        for row, error in chunk.errors.items():
            position = int(positions[row])
            self._added.append((error, ([position], position, 0, None)))
        return positions[chunk.good_rows()]

    def outputs(self, *held: Sequence[int]) -> Outputs:
        """Gives what was added. `held` are lists of the inputs still held, which may only grow."""
        added, self._added = sorted(self._added, key=lambda each: each[1][1]), []
        rows, notes = [row for row, _ in added], []
        for _, (inputs, last, offset, following) in added:
            self._offset = self._offset if following is None else following  # Errors keep it.
            notes.append((inputs, last, offset, self._offset))

        def entry(at: int) -> list[int]:
            inputs, _, offset, _ = notes[at]
            return [offset, *inputs]

        def place(at: int) -> list[int]:
            _, last, _, offset = notes[at]
            later = itertools.chain(*(each[0] for each in notes[at + 1 :]), *held)
            return [last + 1, offset, *sorted({position for position in later if position <= last})]

        weight = len(held) + sum(16 + 5 * len(inputs) for inputs, *_ in notes)
        return Outputs(Chunk.of_rows(rows), (entry, place, weight))


def numbered(chunk: Chunk, positions: np.ndarray) -> Iterator[tuple[int, Row | Exception]]:
    return zip(positions.tolist(), chunk.rows())


def split_measure(chunk: Chunk) -> tuple[Chunk, np.ndarray]:
    """The elements of a `measured` chunk, and the scalar of each good one."""
    if not chunk.good_count:
        return chunk, np.zeros(0, bool)
    *columns, scalars = chunk.columns
    return Chunk(columns, chunk.size, chunk.errors), np.asarray(scalars)
