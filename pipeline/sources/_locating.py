# cython: boundscheck=True, wraparound=False, infer_types=True, freethreading_compatible=True
# mypy: ignore-errors
"""Finds the blocks of scattered positions in one pass, where NumPy would search and then sort."""

import cython
import numpy as np
from cython import Py_ssize_t as Size
from cython.cimports.libc.stdint import int64_t

Numbers = cython.typedef(cython.const[int64_t][:])


def locate(edges: Numbers, positions: Numbers):
    """The arrays of a `Located`. Block i has the positions from `edges[i]` to `edges[i + 1]`."""
    found: int64_t[:, ::1] = (arrays := np.empty((4, positions.shape[0]), np.int64))
    used, counts, owners, rows = found[0], found[1], found[2], found[3]
    # Each block's place in `used`, counted from 1. NumPy's `zeros` would hand the GIL over.
    places: cython.int[::1] = memoryview(bytearray(4 * edges.shape[0])).cast("i")
    size: Size = 0
    for at in range(positions.shape[0]):
        number: Size = 0
        span = edges.shape[0]
        while half := span >> 1:
            number += half * (edges[number + half] <= positions[at])  # No branch to guess wrong.
            span -= half
        if not places[number]:
            used[size], counts[size] = number, 0
            size += 1
            places[number] = size
        owners[at], rows[at] = places[number] - 1, positions[at] - edges[number]
        counts[owners[at]] += 1
    return arrays[0, :size], arrays[1, :size], arrays[2], arrays[3]
