"""`zip` and `enumerate`."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import nest
from ..core.chunk import Chunk, zip_chunks
from ..core.description import frozen
from ..core.lazy import Cursor, LazyChunk
from ..core.node import Node
from ..core.run import Place, Run, Selection


@frozen
class Zip(Node):
    sources: tuple[Node, ...]
    outline: Any
    """The structure of an element, with any leaves, inside a list so that it is no argument."""
    name: str = "zip"

    @property
    def spec(self) -> Any:
        return nest.pack_sequence_as(self.outline[0], [node.spec for node in self.sources])

    def count(self, limit: int) -> int:
        for node in self.sources:
            limit = node.count(limit)
        return limit

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        return [Selection(node, positions, run.part(at)) for at, node in enumerate(self.sources)]

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return zip_chunks([each.read() for each in self.select(positions, run)])

    def places(self, start: int, run: Run) -> list[Place]:
        return [Place(node, start, run.part(at)) for at, node in enumerate(self.sources)]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        def read(sides: list[LazyChunk], rows: np.ndarray) -> Chunk:
            return zip_chunks([side.read(rows) for side in sides])

        cursors = [Cursor(place.stream()) for place in self.places(start, run)]
        # Every input is asked, so that a cache in each sees its end.
        while size := min(cursor.available() for cursor in cursors):
            sides = [cursor.take(size) for cursor in cursors]
            yield LazyChunk(size, functools.partial(read, sides), any(x.in_order for x in sides))
