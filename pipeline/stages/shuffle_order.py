"""Shuffled orders as functions of position. Stored states depend on their exact values."""

import math
from typing import Any

import numpy as np

from ...engine.core.keys import fold_in, make_key

_LARGEST_TABLE = 1 << 16
_ROUNDS = 4
_SLAB = 1 << 14
_KEPT_POSITIONS = 1 << 18


class Permutation:
    """A permutation of `range(size)`: a table if it is small, else a Feistel network."""

    def __init__(self, size: int, key: int) -> None:
        self._size = size
        if size <= _LARGEST_TABLE:
            self._table = np.argsort(fold_in(key, np.arange(size)))
            return
        self._width = math.isqrt(size - 1) + 1
        self._height = -(-size // self._width)

        def shifts(count: int, bound: int, *words: int) -> np.ndarray:
            return (fold_in(make_key(key, *words), np.arange(count)) % bound).astype(np.int64)

        self._rounds = [
            (shifts(self._height, self._width, at, 0), shifts(self._width, self._height, at, 1))
            for at in range(_ROUNDS)
        ]

    def __call__(self, places: np.ndarray) -> np.ndarray:
        if self._size <= _LARGEST_TABLE:
            return self._table[places]
        # The grid has a few cells too many. Going on from those keeps it a permutation.
        result = self._on_grid(places)
        while len(outside := np.flatnonzero(result >= self._size)):
            result[outside] = self._on_grid(result[outside])
        return result

    def _on_grid(self, cells: np.ndarray) -> np.ndarray:
        rows, columns = np.divmod(cells, self._width)
        for by_row, by_column in self._rounds:
            columns = (columns + by_row[rows]) % self._width
            rows = (rows + by_column[columns]) % self._height
        return rows * self._width + columns


class SlabOrder:
    """An order that is computed a slab of steps at a time."""

    def __init__(self, least_steps: int = 0) -> None:
        self._slab_steps = max(_SLAB, least_steps)
        self._slabs: dict[int, np.ndarray] = {}

    def _compute_slab(self, start: int) -> np.ndarray:
        raise NotImplementedError

    def _by_slab(self, steps: np.ndarray) -> np.ndarray:
        numbers, places = np.divmod(steps, self._slab_steps)
        first, last = int(numbers.min()), int(numbers.max())
        if first == last:
            return self._slab(first)[places]
        result = np.empty_like(steps)
        for number in range(first, last + 1) if last - first < 4 else np.unique(numbers).tolist():
            if len(own := np.flatnonzero(numbers == number)):
                result[own] = self._slab(number)[places[own]]
        return result

    def _slab(self, number: int) -> np.ndarray:
        if (slab := self._slabs.get(number)) is None:
            slab = self._compute_slab(number * self._slab_steps)
            # Replaced, never edited, since other threads read it.
            kept = list(self._slabs.items())[-max(_KEPT_POSITIONS // len(slab), 2) :]
            self._slabs = dict([*kept, (number, slab)])
        return slab


class BufferOrder(SlabOrder):
    """The order of a shuffle buffer of `size` slots, which start with the first positions.

    Step t emits the slot `hash(t) % size` and refills it with position `size + t`. When the input
    has run out, what is left in the slots is permuted.
    """

    def __init__(self, size: int, key: int) -> None:
        super().__init__(size)
        self._size, self._key = size, key
        self._last_buffer: tuple[int, np.ndarray | None] = 0, None
        self._tails: dict[int, tuple[Permutation, np.ndarray | None]] = {}

    def positions(self, steps: np.ndarray, length: int) -> np.ndarray:
        """What these steps emit. `length` is the input's, or at least `size` past every step."""
        refills = max(length - self._size, 0)
        if not refills:
            return self._tail(length, 0)[0](steps)
        in_tail = steps >= refills
        if not in_tail.any():
            return self._by_slab(steps)
        order, buffer = self._tail(length, refills)
        result = np.empty_like(steps)
        result[in_tail] = buffer[order(steps[in_tail] - refills)]
        if not in_tail.all():
            result[~in_tail] = self._by_slab(steps[~in_tail])
        return result

    def _tail(self, length: int, refills: int) -> tuple[Permutation, Any]:
        """The order of the slots once the input has run out, and what refills have put in them."""
        if length not in self._tails:
            order = Permutation(length - refills, make_key(self._key, length))
            self._tails[length] = order, self.buffer_at(refills) if refills else None
        return self._tails[length]

    def _slots(self, start: int, stop: int) -> np.ndarray:
        return (fold_in(self._key, np.arange(start, stop)) % self._size).astype(np.intp)

    def buffer_at(self, step: int) -> np.ndarray:
        """Scans back until every slot's last refill is found, in about `size * ln size` steps."""
        known_step, known = self._last_buffer
        if known is None or known_step > step:
            known_step, known = 0, np.arange(self._size)
        buffer = np.full(self._size, -1)
        while step > known_step and buffer.min() < 0:
            start = max(step - self._slab_steps, known_step)
            np.maximum.at(buffer, self._slots(start, step), np.arange(start, step) + self._size)
            step = start
        return np.maximum(buffer, known)

    def _compute_slab(self, start: int) -> np.ndarray:
        buffer = self.buffer_at(start)
        self._last_buffer = start, buffer
        slots = self._slots(start, start + self._slab_steps)
        emitted = buffer[slots]
        # Where an earlier step of this slab had the same slot, its refill is what is emitted.
        by_slot = np.argsort(slots.astype(np.min_scalar_type(self._size)), kind="stable")
        again = np.flatnonzero(np.diff(slots[by_slot]) == 0)
        emitted[by_slot[again + 1]] = by_slot[again] + (start + self._size)
        return emitted
