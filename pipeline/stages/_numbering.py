# cython: boundscheck=False, wraparound=False, infer_types=True, freethreading_compatible=True
# mypy: ignore-errors
"""Numbers the tokens of packed rows in one pass, for which NumPy takes four."""

import cython
import numpy as np
from cython import Py_ssize_t as Size
from cython.cimports.libc.stdint import int32_t, int64_t


def number(ids, sizes) -> tuple[np.ndarray, np.ndarray]:
    """For each token of these segments, its segment's id and its position there. Id 0 pads."""
    segments: int64_t[:, ::1] = (pairs := np.array([ids, sizes], np.int64))
    if pairs.min(initial=0) < 0 or pairs.max(initial=0) >= 2**31:
        raise ValueError("Ids and sizes must fit int32, and not be negative.")
    total = pairs[1].sum()
    owners: int32_t[::1] = (all_ids := np.empty(total, np.int32))
    places: int32_t[::1] = (positions := np.empty(total, np.int32))
    start: Size = 0
    at: int32_t
    with cython.nogil:
        for segment in range(segments.shape[1]):
            own: int32_t = segments[0, segment]
            for at in range(cython.cast(int32_t, segments[1, segment])):
                owners[start + at], places[start + at] = own, at if own else 0
            start += segments[1, segment]
    return all_ids, positions
