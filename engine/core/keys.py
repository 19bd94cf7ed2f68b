"""The counter hash behind every random draw. Stored iterator states depend on its exact values."""

from typing import Any

import numpy as np

from . import _keys

_GOLDEN = 0x9E3779B97F4A7C15


def make_key(*words: int) -> int:
    """A 64-bit key that depends on every word and on their order."""
    key = 0
    for word in words:
        key = _keys.mixed((key + (int(word) + 1) * _GOLDEN) % 2**64)
    return key


def fold_in(keys: Any, counters: Any) -> np.ndarray:
    """One more step of `make_key`, on uint64 arrays that broadcast."""
    keys, counters = np.asarray(keys, np.uint64), np.asarray(counters).astype(np.uint64)
    # Arrays wrap around silently, where NumPy's scalars would warn.
    bits = np.add(keys, (np.atleast_1d(counters) + 1) * np.uint64(_GOLDEN), order="C")
    _keys.mix_in_place(bits.reshape(-1))
    return bits if keys.ndim or counters.ndim else bits.reshape(())
