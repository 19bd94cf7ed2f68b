# cython: boundscheck=False, wraparound=False, infer_types=True, cdivision=True
# cython: freethreading_compatible=True
# mypy: ignore-errors
"""Hue and saturation in one pass over the pixels, where NumPy takes some forty.

The compiler uses vectors only where no arithmetic hangs on a condition, so signs and sizes stand in
for the usual cases. Constants are declared, since Cython would make doubles of them.
"""

import cython
import numpy as np
from cython import Py_ssize_t as Size
from cython.cimports.libc.float import DBL_MIN, FLT_MIN
from cython.cimports.libc.math import copysign, copysignf, floor

Real = cython.fused_type(cython.float, cython.double)
RUN = cython.declare(cython.const[Size], 128)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _with_sign(size: Real, sign: Real) -> Real:
    return copysignf(size, sign) if Real is cython.float else copysign(size, sign)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _ratio(part: Real, whole: Real) -> Real:
    """Zero over zero is zero."""
    tiny: Real = FLT_MIN if Real is cython.float else DBL_MIN
    return part / (whole + tiny)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _positive_part(x: Real) -> Real:
    half: Real = 0.5
    return half * (x + abs(x))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clip(x: Real) -> Real:
    """Into [0, 1]."""
    one: Real = 1
    return one - _positive_part(one - _positive_part(x))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _wrap(turns: Real) -> Real:
    """Adds a turn to a negative angle."""
    half: Real = 0.5
    return turns + (half - _with_sign(half, turns))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hue(red: Real, green: Real, blue: Real, low: Real, high: Real) -> Real:
    """From 0 to 1. Either way round from red, green and blue rise and red falls, one at a time."""
    six: Real = 6
    from_red = (green - low) + (blue - low) + (high - red)
    return _wrap(_ratio(_with_sign(from_red, green - blue), six * (high - low)))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paint(
    rgb: cython.pointer[Real], step: Size, hue: Real, chroma: Real, high: Real
) -> cython.void:
    one: Real = 1
    two: Real = 2
    three: Real = 3
    four: Real = 4
    six: Real = 6
    rgb[0] = high - chroma * _clip(two - abs(six * hue - three))
    rgb[step] = high - chroma * _clip(abs(six * hue - two) - one)
    rgb[2 * step] = high - chroma * _clip(abs(six * hue - four) - one)


# Each of these changes pixels in place. A pixel is three of `values`.


def rgb_to_hsv(values: Real[::1]) -> None:
    with cython.nogil:
        for i in range(values.shape[0] // 3):
            pixel = cython.address(values[3 * i])
            low, high = min(pixel[0], pixel[1], pixel[2]), max(pixel[0], pixel[1], pixel[2])
            pixel[0] = _hue(pixel[0], pixel[1], pixel[2], low, high)
            pixel[1] = (high - low) / high if high > 0 else 0
            pixel[2] = high


def hsv_to_rgb(values: Real[::1]) -> None:
    with cython.nogil:
        for i in range(values.shape[0] // 3):
            pixel = cython.address(values[3 * i])
            _paint(pixel, 1, pixel[0], pixel[1] * pixel[2], pixel[2])


def adjust_hue(values: Real[::1], delta: Real) -> None:
    """Lays the channels of some pixels apart at a time, as vectors cannot load every third."""
    backwards: Real = delta - floor(delta) - 1
    count = values.shape[0] // 3
    planes: Real[::1] = np.empty(3 * RUN, np.asarray(values).dtype)
    number: Size
    start: Size
    c: Size
    with cython.nogil:
        for number in range((count + RUN - 1) // RUN):
            start = number * RUN
            run, size = cython.address(values[3 * start]), min(count - start, RUN)
            for i in range(size):
                for c in range(3):
                    planes[c * RUN + i] = run[3 * i + c]
            for i in range(size):
                red, green, blue = planes[i], planes[RUN + i], planes[2 * RUN + i]
                low, high = min(red, green, blue), max(red, green, blue)
                hue: Real = _hue(red, green, blue, low, high) + backwards
                _paint(cython.address(planes[i]), RUN, _wrap(hue), high - low, high)
            for i in range(size):
                for c in range(3):
                    run[3 * i + c] = planes[c * RUN + i]


def adjust_saturation(values: Real[::1], factor: Real) -> None:
    """Stretches each channel's distance from the strongest, until the weakest reaches zero."""
    wanted: Real = max(factor, 0)
    with cython.nogil:
        for i in range(values.shape[0] // 3):
            pixel = cython.address(values[3 * i])
            low, high = min(pixel[0], pixel[1], pixel[2]), max(pixel[0], pixel[1], pixel[2])
            stretch = min(wanted, _ratio(_positive_part(high), high - low))
            for c in range(3):
                pixel[c] = high - (high - pixel[c]) * stretch
