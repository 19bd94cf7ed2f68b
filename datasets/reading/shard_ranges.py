"""The ranges of shards that a split expression selects, as runs of positions."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..metadata.splits import FileInstruction


class ShardRanges:
    """Range i is `lengths[i]` records from `starts[i]` on, when the shards lie end to end."""

    def __init__(self, ranges: Sequence[FileInstruction]):
        shards = {each.filename: each.examples_in_shard for each in ranges}
        self.paths, self.shard_lengths = list(shards), list(shards.values())
        self._firsts = np.cumsum([0, *shards.values()])
        firsts = dict(zip(shards, self._firsts.tolist()))
        self.starts = np.array([firsts[each.filename] + each.skip for each in ranges], np.int64)
        self.lengths = np.array([each.take for each in ranges], np.int64)
        self._ends = np.cumsum(self.lengths)
        self.size = int(self.lengths.sum())

    def in_stored_order(self, positions: np.ndarray) -> np.ndarray:
        """The positions in the shards, when the ranges are read one after another."""
        ranges = np.searchsorted(self._ends, positions, side="right")
        return self.starts[ranges] + self.lengths[ranges] - (self._ends[ranges] - positions)

    def locate(self, stored: np.ndarray) -> Iterator[tuple[int, int]]:
        """For each position in the shards, the number of its shard and its row there."""
        shards = self._firsts.searchsorted(stored, side="right") - 1
        return zip(shards.tolist(), (stored - self._firsts[shards]).tolist())
