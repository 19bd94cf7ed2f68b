"""How often each number occurs, in bounded memory."""

import math

import numpy as np

_MOST_VALUES = 4096


class Distribution:
    """Exact until there are too many different values, and then rounded down to a `step`."""

    def __init__(self) -> None:
        self.values = np.empty(0, np.float64)
        self.counts = np.empty(0, np.int64)
        self.step = 0.0
        self.total, self.mean = 0, 0.0
        self.low, self.high = math.inf, -math.inf

    def add(self, numbers: np.ndarray) -> None:
        """Counts the finite ones."""
        numbers = numbers[np.isfinite(numbers)]
        if not len(numbers):
            return
        self.total += len(numbers)
        self.mean += float((numbers / self.total - self.mean / self.total).sum())
        self.low, self.high = min(self.low, numbers.min()), max(self.high, numbers.max())
        self._merge(np.append(self.values, numbers), np.append(self.counts, np.ones_like(numbers)))
        if len(self.values) > _MOST_VALUES:
            # Powers of two nest, so what was rounded before stays in its place.
            wanted = (self.high / 2 - self.low / 2) / (_MOST_VALUES / 4)
            self.step = 2.0 ** math.ceil(math.log2(wanted))
            self._merge(self.values, self.counts)

    def _merge(self, values: np.ndarray, counts: np.ndarray) -> None:
        if self.step:
            values = np.floor(values / self.step) * self.step
        self.values, places = np.unique(values, return_inverse=True)
        self.counts = np.bincount(places, counts).astype(np.int64)

    @property
    def median(self) -> float | None:
        """None once values have been rounded."""
        middle = [(self.total - 1) // 2, self.total // 2]
        halves = self.values[self.counts.cumsum().searchsorted(middle, side="right")] / 2
        return None if self.step else float(halves.sum())

    def histogram(self, bins: int) -> tuple[np.ndarray, np.ndarray]:
        """The edges and the counts of at most that many bins. Whole numbers get whole bins."""
        width = self.high / bins - self.low / bins
        if (self.values == np.floor(self.values)).all():
            width = float(math.floor(width) + 1)
        places = np.floor(np.maximum(self.values / width - self.low / width, 0) + 1e-9)
        counts = np.bincount(places.clip(0, bins - 1).astype(np.intp), self.counts)
        return self.low + width * np.arange(len(counts) + 1), counts.astype(np.int64)
