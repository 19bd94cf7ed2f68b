"""The counter hash behind every random draw. Stored iterator states depend on its exact values."""

from typing import Any

import numpy as np

_MASK = 2**64 - 1
_GOLDEN, _FIRST, _SECOND = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB


def make_key(*words: int) -> int:
    """A 64-bit key that depends on every word and on their order."""
    key = 0
    for word in words:
        key = (key + (int(word) + 1) * _GOLDEN) & _MASK
        key = (key ^ key >> 30) * _FIRST & _MASK
        key = (key ^ key >> 27) * _SECOND & _MASK
        key ^= key >> 31
    return key


def fold_in(keys: Any, counters: Any) -> np.ndarray:
    """One more step of `make_key`, on uint64 arrays that broadcast. It is SplitMix64's output."""
    keys, counters = np.asarray(keys, np.uint64), np.asarray(counters).astype(np.uint64)
    # Arrays wrap around silently, where NumPy's scalars would warn.
    bits = keys + (np.atleast_1d(counters) + 1) * np.uint64(_GOLDEN)
    bits ^= bits >> 30
    bits *= np.uint64(_FIRST)
    bits ^= bits >> 27
    bits *= np.uint64(_SECOND)
    bits ^= bits >> 31
    return bits if keys.ndim or counters.ndim else bits.reshape(())
