"""The base of stages that must see their input in order, and the simplest of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.core.columns import join_columns, rows_of
from ...engine.errors import InvalidArgumentError, ResourceExhaustedError, annotate
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk, join_chunks
from ..core.marks import SPACING, Mark
from ..core.node import ENDLESS, Node, Stage, frozen
from ..core.pieces import Piece, ready, skipping
from ..core.run import Run
from ..sources.arrays import unstacked


class SafePoint(int):
    """The stage has taken this many inputs and holds none back, so it could start again here."""


@frozen
class Sequential(Stage):
    indexed = False
    reach = Node.reach

    def transform(
        self, chunks: Iterator[Chunk], position: int, run: Run
    ) -> Iterator[Chunk | SafePoint]:
        """Its output for the input from `position` on, which is 0 or a safe point."""
        raise NotImplementedError

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        mark = run.marks.before(self, run.epoch, start)
        outputs = self.transform(run.chunks(self.source, mark.taken), mark.taken, run)
        return skipping(self._marking(outputs, mark, run), start - mark.made)

    def _marking(
        self, outputs: Iterator[Chunk | SafePoint], last: Mark, run: Run
    ) -> Iterator[Piece]:
        made = last.made
        for output in outputs:
            if isinstance(output, Chunk):
                made += output.size
                yield ready(output)
            elif output // SPACING > last.taken // SPACING:
                run.marks.add(self, run.epoch, last := Mark(made, 0, int(output)))


@frozen
class Stateless(Sequential):
    """Each element of its input gives any number of its own, whatever came before."""

    def convert(self, chunk: Chunk, position: int) -> Chunk:
        raise NotImplementedError

    def transform(
        self, chunks: Iterator[Chunk], position: int, run: Run
    ) -> Iterator[Chunk | SafePoint]:
        for chunk in chunks:
            yield self.convert(chunk, position)
            position += chunk.size
            yield SafePoint(position)


def split_measure(chunk: Chunk) -> tuple[Chunk, np.ndarray]:
    """The elements of a `measured` chunk, and the scalar of each good one."""
    if not chunk.good_count:
        return chunk, np.zeros(0, bool)
    *columns, scalars = chunk.columns
    return Chunk(columns, chunk.size, chunk.errors), np.asarray(scalars)


@frozen
class Filter(Stateless):
    name = "filter"

    @property
    def spec(self) -> Any:
        return self.source.spec[0]

    def convert(self, chunk: Chunk, position: int) -> Chunk:
        chunk, keep = split_measure(chunk)
        if keep.all():
            return chunk
        return chunk.take(np.delete(np.arange(chunk.size), chunk.good_rows()[~keep]))


@frozen
class TakeWhile(Sequential):
    name = "take_while"

    @property
    def spec(self) -> Any:
        return self.source.spec[0]

    def transform(
        self, chunks: Iterator[Chunk], position: int, run: Run
    ) -> Iterator[Chunk | SafePoint]:
        for chunk, holds in map(split_measure, chunks):
            if not holds.all():
                yield chunk.between(0, int(chunk.good_rows()[holds.argmin()]))
                return
            yield chunk
            position += chunk.size
            yield SafePoint(position)


@frozen
class Unique(Sequential):
    name = "unique"

    def transform(self, chunks: Iterator[Chunk], position: int, run: Run) -> Iterator[Chunk]:
        seen: set[Any] = set()
        for chunk in chunks:
            repeats = []
            values = [value.item() for column in chunk.columns for value in rows_of(column)]
            for row, value in zip(chunk.good_rows().tolist(), values):
                if value in seen:
                    repeats.append(row)
                seen.add(value)
            yield chunk.take(np.delete(np.arange(chunk.size), repeats))


@frozen
class Unbatch(Stateless):
    name = "unbatch"

    @property
    def spec(self) -> Any:
        return nest.map_structure(lambda leaf: leaf._unbatch(), self.source.spec)

    def reach(self, limit: int) -> int:
        specs = nest.flatten(self.source.spec) if self.source.spec_is_known else []
        rows = next(filter(None, (s.shape[0] for s in specs if isinstance(s, TensorSpec))), None)
        if rows is None:
            return super().reach(limit)
        return min(self.source.reach(-(-limit // rows)) * rows, limit)

    def convert(self, chunk: Chunk, position: int) -> Chunk:
        if not chunk.good_count:
            return chunk
        spec = self.source.spec
        if not chunk.errors and all(isinstance(leaf, TensorSpec) for leaf in nest.flatten(spec)):
            sizes = {tuple(row.shape[:1] for row in rows_of(column)) for column in chunk.columns}
            if len(sizes) == 1 and () not in (shapes := sizes.pop()):
                columns = [join_columns(list(column)) for column in chunk.columns]
                return Chunk(columns, sum(size for (size,) in shapes))
        parts = [self._rows_of(spec, row, at) for at, row in enumerate(chunk.rows(), position)]
        return join_chunks(parts)

    def _rows_of(self, spec: Any, batch: Any, position: int) -> Chunk:
        try:
            return (
                Chunk.of_rows([batch]) if isinstance(batch, Exception) else unstacked(spec, batch)
            )
        except ValueError as error:
            problem = InvalidArgumentError(f"{error}\n  in {self}, on element {position}")
            return Chunk.of_rows([problem])


@frozen
class IgnoreErrors(Sequential):
    name = "ignore_errors"
    minimums = {"max_errors": 0}
    max_errors: int | None
    log: Any

    def signature(self) -> str:
        return f"{self.name}()"

    def fault(self) -> None:
        return None

    def transform(
        self, chunks: Iterator[Chunk], position: int, run: Run
    ) -> Iterator[Chunk | SafePoint]:
        ignored = in_a_row = 0
        for chunk in chunks:
            errors = sorted(chunk.errors.items())
            for number, (row, error) in enumerate(errors):
                if ignored == self.max_errors:
                    yield Chunk(chunk.columns, chunk.good_count).between(0, row - number)
                    problem = f"has ignored max_errors={ignored} errors, and here is one more"
                    yield self._giving_up(problem, error)
                    return
                ignored += 1
                run.executor.errors_ignored += 1
                if self.log:
                    self.log("%s dropped element %d: %s", self, position + row, error)
            if chunk.good_count:
                in_a_row = chunk.size - 1 - int(chunk.good_rows()[-1])
                yield Chunk(chunk.columns, chunk.good_count)
            elif (in_a_row := in_a_row + chunk.size) > SPACING and in_a_row > self._hopeless():
                yield self._giving_up("finds only errors in an endless input", errors[-1][1])
                return
            position += chunk.size
            if self.max_errors is None:  # A restored run could not know the count so far.
                yield SafePoint(position)

    def _hopeless(self) -> float:
        """After this many errors in a row, a repeated input has shown all that it has."""
        if not any(node.length() == ENDLESS for node in self.upstream):
            return float("inf")
        lengths = (node.length() or 16 * SPACING for node in self.upstream)
        return 2 * max((length for length in lengths if length < ENDLESS), default=0)

    def _giving_up(self, problem: str, last: Exception) -> Chunk:
        error = ResourceExhaustedError(f"{self} {problem}: {type(last).__name__}: {last}")
        error.__cause__ = last
        annotate(error, "Mend the cause. The dataset ends here.")
        return Chunk.of_rows([error])
