# cython: boundscheck=False, wraparound=False, infer_types=True, freethreading_compatible=True
# mypy: ignore-errors
"""Mirrors images, which NumPy copies several times more slowly."""

import cython
from cython import Py_ssize_t as Size
from cython.cimports._machine import prefetch
from cython.cimports.libc.stdint import uint8_t
from cython.cimports.libc.string import memcpy

AHEAD_BYTES = cython.declare(cython.const[Size], 2048)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _reverse(
    source: cython.pointer[cython.const[uint8_t]],
    out: cython.pointer[uint8_t],
    count: Size,
    size: Size,
) -> cython.void:
    """Three bytes move as one word, but at the ends of a line. The next item covers the excess."""
    last: Size = (count - 1) * size
    at: Size
    memcpy(out, source + last, size)
    for at in range(1, count - 1):
        memcpy(out + at * size, source + last - at * size, 4 if size == 3 else size)
    memcpy(out + last, source, size)


def reverse_where(
    images: cython.const[uint8_t][:, :, :, ::1],
    flags: cython.const[uint8_t][:],
    out: uint8_t[:, :, :, ::1],
) -> None:
    """Copies [images, lines, items, bytes], with the items reversed where an image has its flag."""
    total, lines, count, size = images.shape[0], images.shape[1], images.shape[2], images.shape[3]
    shapes = flags.shape[0], out.shape[0], out.shape[1], out.shape[2], out.shape[3]
    if shapes != (total, total, lines, count, size) or not count:
        raise ValueError("Each image needs items, a flag, and room for its copy.")
    image: Size
    line: Size
    with cython.nogil:
        for image in range(total):
            if not flags[image] and lines:
                whole = cython.address(images[image, 0, 0, 0])
                memcpy(cython.address(out[image, 0, 0, 0]), whole, lines * count * size)
                continue
            for line in range(lines):
                source = cython.address(images[image, line, 0, 0])
                copy = cython.address(out[image, line, 0, 0])
                for at in range(0, count * size, 64):  # Reading backwards hides what comes next.
                    prefetch(source + at + AHEAD_BYTES)
                    prefetch(copy + at + AHEAD_BYTES)
                if size == 1:  # With a constant size, the commonest pixels need no call.
                    _reverse(source, copy, count, 1)
                elif size == 3:
                    _reverse(source, copy, count, 3)
                elif size == 4:
                    _reverse(source, copy, count, 4)
                elif size == 12:
                    _reverse(source, copy, count, 12)
                else:
                    _reverse(source, copy, count, size)
