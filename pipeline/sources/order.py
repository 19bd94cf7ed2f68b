"""The order of interleaved files, as arithmetic. It is tf.data's, and so TFDS's.

Slots take turns, each giving a block of examples from its piece of a shard. A turn that gives less
than a block ends the piece, and the slot opens the next unopened piece in the following round.
"""

import heapq

import numpy as np


class InterleavedOrder:
    """Maps positions to pieces and places in them. Its size follows the pieces, not the examples.

    Rounds fall into *spells*, within which no slot changes its piece or the size of its turn.
    """

    def __init__(self, lengths: np.ndarray, cycle_length: int, block_length: int):
        self._lengths, self._cycle, self._block = lengths, cycle_length, block_length
        slot_count = max(min(cycle_length, len(lengths)), 1)
        self._first_rounds, slots = _schedule(lengths // block_length + 1, slot_count)
        last_rounds = self._first_rounds + lengths // block_length

        bounds = np.unique(np.concatenate([[0], last_rounds, last_rounds + 1]))
        self._spell_rounds = bounds[:-1]
        # A slot opens its pieces in rising order, so its current one is the highest so far.
        pieces = np.zeros((len(bounds) - 1, slot_count), np.int64)
        pieces[np.searchsorted(bounds, self._first_rounds), slots] = np.arange(len(lengths))
        pieces = np.maximum.accumulate(pieces, axis=0)
        given = (self._spell_rounds[:, None] - self._first_rounds[pieces]) * block_length
        turns = np.clip(lengths[pieces] - given, 0, block_length)

        self._pieces = pieces.ravel()
        self._slot_count = slot_count
        self._turn_starts = _starts(turns.ravel())
        self._round_sizes = turns.sum(axis=1)
        self._spell_starts = _starts(self._round_sizes * np.diff(bounds))

    def settled(self) -> int:
        """How many positions would stay as they are if more pieces followed these."""
        turn_counts = np.append(self._lengths // self._block + 1, 1)
        next_opening = _schedule(turn_counts, self._cycle)[0, -1]
        given = (next_opening - self._first_rounds) * self._block
        return int(np.clip(given, 0, self._lengths).sum())

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The piece that gives each position, and how many examples it has given before."""
        spells = np.searchsorted(self._spell_starts, positions, side="right") - 1
        rounds, places = np.divmod(
            positions - self._spell_starts[spells], self._round_sizes[spells]
        )
        places += self._turn_starts[spells * self._slot_count]
        turns = np.searchsorted(self._turn_starts, places, side="right") - 1
        pieces = self._pieces[turns]
        rounds += self._spell_rounds[spells] - self._first_rounds[pieces]
        return pieces, rounds * self._block + places - self._turn_starts[turns]


def _schedule(turn_counts: np.ndarray, slot_count: int) -> np.ndarray:
    """The round in which each piece is opened, and its slot, as two rows."""
    free = [(0, slot) for slot in range(slot_count)]
    openings = []
    for count in turn_counts.tolist():
        first_round, slot = free[0]
        openings.append(heapq.heapreplace(free, (first_round + count, slot)))
    return np.array(openings, np.int64).reshape(-1, 2).T


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes) - sizes
