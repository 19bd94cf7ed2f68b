# cython: boundscheck=False, wraparound=False, cdivision=True, freethreading_compatible=True
# mypy: ignore-errors
# ruff: noqa: F821
"""Samples an image under a projective transform, by TensorFlow's float32 steps."""

import cython
from cython import Py_ssize_t as Size
from cython.cimports.libc.math import floorf, roundf, truncf

Value = cython.fused_type(cython.uchar, cython.float)

FILL_MODES = ("CONSTANT", "REFLECT", "WRAP", "NEAREST")
CONSTANT = cython.declare(cython.const[cython.int], 0)
REFLECT = cython.declare(cython.const[cython.int], 1)
WRAP = cython.declare(cython.const[cython.int], 2)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _moved_inside(at: cython.float, size: cython.float, mode: cython.int) -> cython.float:
    """The coordinate that stands in for one past the edge."""
    one: cython.float = 1
    last: cython.float = size - one
    period: cython.float = size + size
    if mode == CONSTANT or 0 <= at <= last:
        return at
    if last <= 0:
        return 0
    if mode == REFLECT:
        at -= period * truncf(at / period)
        if at < -size:
            at += period
        elif at >= size:
            at = period - at - one
        elif at < 0:
            at = -at - one
    elif mode == WRAP:
        at += size * (truncf(-at / last) + one) if at < 0 else -size * truncf(at / last)
    return min(max(at, 0), last)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _offset(y: cython.float, x: cython.float, height: Size, width: Size, channels: Size) -> Size:
    """Where a pixel starts, or -1 if it lies outside, as it does when a coordinate is NaN."""
    if not (0 <= y < cython.cast(cython.double, height)):
        return -1
    if not (0 <= x < cython.cast(cython.double, width)):
        return -1
    return (cython.cast(Size, y) * width + cython.cast(Size, x)) * channels


def warp(
    image: cython.const[Value][:, :, ::1],
    transform: cython.const[cython.float][::1],
    fill: cython.const[Value][::1],
    mode: cython.int,
    bilinear: cython.bint,
    out: Value[:, :, ::1],
) -> None:
    """Fills `out`. `fill` is the pixel outside the image, and `mode` a place in FILL_MODES."""
    height: Size = image.shape[0]
    width: Size = image.shape[1]
    channels: Size = image.shape[2]
    if (transform.shape[0], fill.shape[0], out.shape[2]) != (8, channels, channels):
        raise ValueError("Expected 8 coefficients, and the image's channels in `fill` and `out`.")
    row: Size
    column: Size
    channel: Size
    corner: Size
    at: Size
    one: cython.float = 1
    u: cython.float
    v: cython.float
    x: cython.float
    y: cython.float
    depth: cython.float
    top: cython.float
    left: cython.float
    upper: cython.float
    lower: cython.float
    blend: cython.float
    t: cython.pointer[cython.const[cython.float]] = cython.address(transform[0])
    pixels: cython.pointer[cython.const[Value]] = cython.address(image[0, 0, 0])
    outside: cython.pointer[cython.const[Value]] = cython.address(fill[0])
    near: cython.pointer[cython.const[Value]][4]
    target: cython.pointer[Value]
    with cython.nogil:
        for row in range(out.shape[0]):
            for column in range(out.shape[1]):
                u, v = column, row
                depth = t[6] * u + t[7] * v + one
                x = _moved_inside((t[0] * u + t[1] * v + t[2]) / depth, width, mode)
                y = _moved_inside((t[3] * u + t[4] * v + t[5]) / depth, height, mode)
                target = cython.address(out[row, column, 0])
                if depth == 0 or not bilinear:
                    at = _offset(roundf(y), roundf(x), height, width, channels)
                    near[0] = outside if at < 0 or depth == 0 else pixels + at
                    for channel in range(channels):
                        target[channel] = near[0][channel]
                    continue
                top, left = floorf(y), floorf(x)
                for corner in range(4):
                    at = _offset(top + (corner >> 1), left + (corner & 1), height, width, channels)
                    near[corner] = outside if at < 0 else pixels + at
                u, v = left + one - x, top + one - y
                for channel in range(channels):
                    upper = u * near[0][channel] + (x - left) * near[1][channel]
                    lower = u * near[2][channel] + (x - left) * near[3][channel]
                    blend = v * upper + (y - top) * lower
                    if Value is cython.uchar:
                        target[channel] = cython.cast(cython.int, blend)
                    else:
                        target[channel] = blend
