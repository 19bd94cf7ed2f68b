"""`take`."""

from collections.abc import Iterator

from ..core.description import frozen
from ..core.lazy import Cursor, LazyChunk
from ..core.node import ENDLESS, Stage
from ..core.run import Run


@frozen
class Take(Stage):
    """A negative number takes everything."""

    name = "take"
    minimums = {"number": None}
    number: int

    def signature(self) -> str:
        return f"take(count={self.number})"

    def count(self, limit: int) -> int:
        limit = limit if self.number < 0 else min(limit, self.number)
        return limit and self.source.count(limit)

    def losses(self) -> list[Exception]:
        """One that was met only by reading ahead is no concern of this stage."""
        losses = self.source.losses()
        return [] if losses and self.count(ENDLESS) == self.number else losses

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        stream = run.stream(self.source, start)
        return stream if self.number < 0 else Cursor(stream).stream(max(self.number - start, 0))
