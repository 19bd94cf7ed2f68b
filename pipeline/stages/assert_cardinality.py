"""`assert_cardinality`."""

from collections.abc import Iterator

from ...engine.errors import FailedPreconditionError
from ..core.description import frozen
from ..core.lazy import Cursor, LazyChunk
from ..core.node import ENDLESS, Stage
from ..core.run import Run


@frozen
class AssertCardinality(Stage):
    """Always a stream, so that it sees where its input ends. -1 means that it never does."""

    name = "assert_cardinality"
    indexed = False
    minimums = {"expected": -1}
    expected: int

    def signature(self) -> None:
        return None

    def count(self, limit: int) -> int:
        return limit if self.expected < 0 else min(self.expected, limit)

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        cursor, expected = Cursor(run.stream(self.source, start), start), self.count(ENDLESS)
        yield from cursor.stream(max(expected - start, 0))
        if cursor.position < expected or (cursor.position == expected and cursor.available()):
            found = f"only {cursor.position}" if cursor.position < expected else "more"
            problem = f"{self} expects {self.expected}, but has {found}."
            yield run.failed(FailedPreconditionError(problem))
