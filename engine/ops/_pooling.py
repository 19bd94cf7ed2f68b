# cython: boundscheck=False, wraparound=False, infer_types=True, freethreading_compatible=True
# mypy: ignore-errors
"""The gradient of max pooling, for which NumPy takes five slow passes for each tap."""

import cython
import numpy as np
from cython import Py_ssize_t as Size
from cython.cimports.libc.limits import INT_MAX

Real = cython.fused_type(cython.float, cython.double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _note_matches(
    pixel: cython.pointer[cython.const[Real]],
    greatest: cython.pointer[cython.const[Real]],
    channels: Size,
    place: cython.int,
    winners: cython.p_int,
) -> cython.void:
    for c in range(channels):  # With a branch in place of the mask, the compiler uses no vectors.
        mask: cython.int = -cython.cast(cython.int, pixel[c] == greatest[c])
        winners[c] += (place - winners[c]) & mask


def add_to_maxima(
    images: cython.const[Real][:, :, :, ::1],
    maxima: cython.const[Real][:, :, :, ::1],
    grad: cython.const[Real][:, :, :, ::1],
    rows: cython.const[Size][:, ::1],
    columns: cython.const[Size][:, ::1],
    out: Real[:, :, :, ::1],
) -> None:
    """Adds each window's `grad` to `out`, at the first of its pixels that equals its maximum.

    `rows` and `columns` hold where each window starts and stops, which may be outside the images.
    """
    count, height, width = images.shape[0], images.shape[1], images.shape[2]
    channels = images.shape[3]
    pooled = count, rows.shape[0], columns.shape[0], channels
    shapes = np.shape(maxima), np.shape(grad), np.shape(out), rows.shape[1], columns.shape[1]
    if shapes != (pooled, pooled, np.shape(images), 2, 2):
        raise ValueError(f"Expected maxima and gradients of the shape {pooled}, got {shapes[:2]}.")
    if height * width > INT_MAX:
        raise ValueError(f"Expected at most {INT_MAX:,} pixels an image, got {height} × {width}.")
    winners: cython.int[::1] = np.empty(channels, np.intc)  # Places in an image, for each channel.
    with cython.nogil:
        for i in range(count):
            for row in range(rows.shape[0]):
                top, bottom = max(rows[row, 0], 0), min(rows[row, 1], height)
                for column in range(columns.shape[0]):
                    left, right = max(columns[column, 0], 0), min(columns[column, 1], width)
                    if top >= bottom or left >= right:
                        continue
                    winners[:] = top * width + left  # Nothing equals a maximum that is NaN.
                    for y in range(bottom - 1, top - 1, -1):
                        for x in range(right - 1, left - 1, -1):
                            _note_matches(
                                cython.address(images[i, y, x, 0]),
                                cython.address(maxima[i, row, column, 0]),
                                channels,
                                y * width + x,
                                cython.address(winners[0]),
                            )
                    sums = cython.address(out[i, 0, 0, 0])
                    for c in range(channels):
                        sums[winners[c] * channels + c] += grad[i, row, column, c]
