"""`shard`."""

import functools
from collections.abc import Iterator

import numpy as np

from ...engine.errors import InvalidArgumentError
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.lazy import LazyChunk
from ..core.node import Stage
from ..core.run import Place, Run, Selection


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

    def count(self, limit: int) -> int:
        return len(range(self.index, self.source.count(limit * self.num_shards), self.num_shards))

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        return [Selection(self.source, positions * self.num_shards + self.index, run)]

    def places(self, start: int, run: Run) -> list[Place]:
        return [Place(self.source, start and (start - 1) * self.num_shards + self.index + 1, run)]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        step = self.num_shards

        def read(lazy: LazyChunk, first: int, rows: np.ndarray) -> Chunk:
            return lazy.read(rows * step + first)

        first = step - 1 if start else self.index
        for lazy in super().stream(run, start):
            if size := len(range(first, lazy.size, step)):
                yield LazyChunk(size, functools.partial(read, lazy, first), lazy.in_order)
            first = (first - lazy.size) % step
