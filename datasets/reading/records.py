"""The records of a split, in the order in which TFDS reads them."""

import functools
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import files
from ...engine.core.keys import fold_in
from ...pipeline.core.chunk import Chunk
from ...pipeline.core.description import frozen
from ...pipeline.core.node import Stage
from ...pipeline.core.run import Run, Selection
from ...pipeline.core.seeds import Seed
from ...pipeline.sources.order import InterleavedOrder
from ...pipeline.sources.source import Source
from .shard_ranges import ShardRanges

_EPOCHS_KEPT = 4  # A shuffle after `repeat` reads from neighbouring epochs at once.


@frozen
class SplitRecords(Stage):
    """The ranges take turns. With a `seed`, they are shuffled first."""

    source: Source
    ranges: ShardRanges
    cycle_length: int
    block_length: int
    seed: Seed | None
    reshuffle: bool

    name = "load"
    minimums = {"cycle_length": 1, "block_length": 1}

    def signature(self) -> str:
        runs = np.array([self.ranges.starts, self.ranges.lengths], "<i8").tobytes()
        mixing = " once" if self.seed and not self.reshuffle else ""
        return f"{super().signature()}{mixing} of the slice {zlib.crc32(runs):08x}"

    def __str__(self) -> str:
        if self.seed and self.seed.given is None:
            return f"load with shuffle_files and ReadConfig(shuffle_seed=None) ({self.origin})"
        return super().__str__()

    def count(self, limit: int) -> int:
        return min(self.ranges.size, limit)

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        return [Selection(self.source, self._stored(positions, run), run)]

    def _stored(self, positions: np.ndarray, run: Run) -> np.ndarray:
        if len(self.ranges.starts) == 1:
            return positions + self.ranges.starts[0]
        if self.cycle_length == 1 and not self.seed:
            return self.ranges.in_stored_order(positions)
        run = run if self.reshuffle else run.at_epoch(0)
        starts, order = self._arrangement(run.key(self.seed) if self.seed else None)
        numbers, places = order.locate(positions)
        return starts[numbers] + places

    @functools.cached_property
    def _arrangement(self) -> Callable[[int | None], tuple[np.ndarray, InterleavedOrder]]:
        arrange = functools.partial(_arrange, self.ranges, self.cycle_length, self.block_length)
        return functools.lru_cache(_EPOCHS_KEPT)(arrange)


def _arrange(
    ranges: ShardRanges, cycle_length: int, block_length: int, key: int | None
) -> tuple[np.ndarray, InterleavedOrder]:
    numbers = np.arange(len(ranges.starts))
    if key is not None:
        numbers = fold_in(key, numbers).argsort()
    order = InterleavedOrder(ranges.lengths[numbers], cycle_length, block_length)
    return ranges.starts[numbers], order


@frozen
class IdentifiedRecords(SplitRecords):
    """Pairs of a record and its `tfds_id`."""

    @property
    def spec(self) -> Any:
        return self.source.spec, self.source.spec

    @functools.cached_property
    def _prefixes(self) -> list[bytes]:
        """Each shard's name, with as many folders as tell the shards' folders apart."""
        paths = [files.redact(path).replace("\\", "/").split("/") for path in self.source.paths]
        levels = enumerate(zip(*(path[-2::-1] for path in paths)), start=2)
        depth = next((level for level, names in levels if len(set(names)) > 1), 1)
        return ["/".join(path[-depth:]).encode() for path in paths]

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        stored = self._stored(positions, run)
        chunk = run.read(self.source, stored)
        places = self.ranges.locate(stored[chunk.good_rows()])
        ids = [b"%b__%d" % (self._prefixes[shard], record) for shard, record in places]
        return Chunk([*chunk.columns, np.array(ids, object)], chunk.size, chunk.errors)
