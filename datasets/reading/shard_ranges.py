"""The ranges of shards that a split expression selects, as runs of positions."""

from collections.abc import Sequence

import numpy as np

from ..metadata.splits import FileInstruction


class ShardRanges:
    """Range i is `lengths[i]` records from `starts[i]` on, when the shards lie end to end."""

    def __init__(self, ranges: Sequence[FileInstruction]):
        shards = {each.filename: each.examples_in_shard for each in ranges}
        self.paths, self.shard_lengths = list(shards), list(shards.values())
        firsts = dict(zip(shards, np.cumsum([0, *shards.values()]).tolist()))
        self.starts = np.array([firsts[each.filename] + each.skip for each in ranges], np.int64)
        self.lengths = np.array([each.take for each in ranges], np.int64)
        self._ends = np.cumsum(self.lengths)
        self.size = int(self.lengths.sum())

    def in_stored_order(self, positions: np.ndarray) -> np.ndarray:
        """The positions in the shards, when the ranges are read one after another."""
        ranges = np.searchsorted(self._ends, positions, side="right")
        return self.starts[ranges] + self.lengths[ranges] - (self._ends[ranges] - positions)
