"""The pieces of shards that a split expression selects, as runs of positions."""

from collections.abc import Sequence

import numpy as np

from ..metadata.splits import FileInstruction


class Pieces:
    """Piece i is `lengths[i]` records from `starts[i]` on, when the shards lie end to end."""

    def __init__(self, pieces: Sequence[FileInstruction]):
        shards = {piece.filename: piece.examples_in_shard for piece in pieces}
        self.paths, self.shard_lengths = list(shards), list(shards.values())
        firsts = dict(zip(shards, np.cumsum([0, *shards.values()]).tolist()))
        self.starts = np.array([firsts[piece.filename] + piece.skip for piece in pieces], np.int64)
        self.lengths = np.array([piece.take for piece in pieces], np.int64)
        self._ends = np.cumsum(self.lengths)
        self.size = int(self.lengths.sum())

    def in_stored_order(self, positions: np.ndarray) -> np.ndarray:
        """The positions in the shards, when the pieces are read one after another."""
        pieces = np.searchsorted(self._ends, positions, side="right")
        return self.starts[pieces] + self.lengths[pieces] - (self._ends[pieces] - positions)
