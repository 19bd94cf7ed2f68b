# cython: boundscheck=False, wraparound=False, infer_types=True, cdivision=True
# cython: freethreading_compatible=True
# mypy: ignore-errors
"""Hue and saturation in one pass over the pixels, where NumPy takes some forty.

The compiler uses vectors only where no arithmetic hangs on a condition, so signs and sizes stand in
for the usual cases. Constants are declared, since Cython would make doubles of them.
"""

import cython
from cython.cimports.libc.float import DBL_MIN, FLT_MIN
from cython.cimports.libc.math import copysign, copysignf, floor

Real = cython.fused_type(cython.float, cython.double)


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
def _hue(rgb: cython.pointer[Real], low: Real, high: Real) -> Real:
    """From 0 to 1. Either way round from red, green and blue rise and red falls, one at a time."""
    six: Real = 6
    from_red = (rgb[1] - low) + (rgb[2] - low) + (high - rgb[0])
    return _wrap(_ratio(_with_sign(from_red, rgb[1] - rgb[2]), six * (high - low)))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paint(rgb: cython.pointer[Real], hue: Real, chroma: Real, high: Real) -> cython.void:
    one: Real = 1
    two: Real = 2
    three: Real = 3
    four: Real = 4
    six: Real = 6
    rgb[0] = high - chroma * _clip(two - abs(six * hue - three))
    rgb[1] = high - chroma * _clip(abs(six * hue - two) - one)
    rgb[2] = high - chroma * _clip(abs(six * hue - four) - one)


# Each of these changes pixels in place. A pixel is three of `values`.


def rgb_to_hsv(values: Real[::1]) -> None:
    with cython.nogil:
        for i in range(values.shape[0] // 3):
            pixel = cython.address(values[3 * i])
            low, high = min(pixel[0], pixel[1], pixel[2]), max(pixel[0], pixel[1], pixel[2])
            pixel[0] = _hue(pixel, low, high)
            pixel[1] = (high - low) / high if high > 0 else 0
            pixel[2] = high


def hsv_to_rgb(values: Real[::1]) -> None:
    with cython.nogil:
        for i in range(values.shape[0] // 3):
            pixel = cython.address(values[3 * i])
            _paint(pixel, pixel[0], pixel[1] * pixel[2], pixel[2])


def adjust_hue(values: Real[::1], delta: Real) -> None:
    backwards: Real = delta - floor(delta) - 1
    with cython.nogil:
        for i in range(values.shape[0] // 3):
            pixel = cython.address(values[3 * i])
            low, high = min(pixel[0], pixel[1], pixel[2]), max(pixel[0], pixel[1], pixel[2])
            _paint(pixel, _wrap(_hue(pixel, low, high) + backwards), high - low, high)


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
