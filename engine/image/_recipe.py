# cython: boundscheck=False, wraparound=False, cdivision=True, infer_types=True
# mypy: ignore-errors
# cython: freethreading_compatible=True
"""The loops of the ImageNet recipe: choosing a crop, resizing it, and normalizing.

A *window* says what to make of an image. It has a row for the height and one for the width, each
`start, length, scaled, skip`: take `length` pixels from `start`, resize them to `scaled`, and keep
as many as the result holds, from `skip`.
"""

import cython
from cython import Py_ssize_t as Size
from cython.cimports.libc.math import ceil, exp, fabs, log, rint, sqrt
from cython.cimports.libc.stdint import int64_t, uint8_t
from cython.cimports.libc.stdlib import calloc, free

LANES = cython.declare(cython.const[Size], 4)

Image = cython.struct(pixels=cython.pointer[cython.const[uint8_t]], height=Size, width=Size)
# Output pixel i is a sum of the `taps` pixels from first[i], each times its weight.
Filter = cython.struct(taps=Size, first=cython.pointer[cython.Py_ssize_t], weights=cython.p_float)


def choose_windows(
    sizes: cython.const[int64_t][:, :],
    draws: cython.const[cython.float][:, :],
    scale: tuple[cython.double, cython.double],
    ratio: tuple[cython.double, cython.double],
    windows: int64_t[:, :, ::1],
) -> None:
    """Sets `start` and `length` as torchvision does. Two draws place a crop, and two try a size."""
    row: Size
    attempt: Size
    axis: Size
    for row in range(sizes.shape[0]):
        rows: cython.double = sizes[row, 0]
        columns: cython.double = sizes[row, 1]
        is_drawn: cython.bint = False
        for attempt in range(2, draws.shape[1] - 1, 2):
            area = rows * columns * (scale[0] + draws[row, attempt] * (scale[1] - scale[0]))
            aspect = ratio[0] * exp(draws[row, attempt + 1] * log(ratio[1] / ratio[0]))
            height, width = rint(sqrt(area / aspect)), rint(sqrt(area * aspect))
            is_drawn = 0 < height <= rows and 0 < width <= columns
            if is_drawn:
                break
        if not is_drawn:  # The middle of the image, as much as has an allowed ratio.
            height = min(rows, max(rint(columns / ratio[0]), 1))
            width = min(columns, max(rint(rows * ratio[1]), 1))
        windows[row, 0, 1] = cython.cast(int64_t, height)
        windows[row, 1, 1] = cython.cast(int64_t, width)
        for axis in range(2):
            slack = sizes[row, axis] - windows[row, axis, 1]
            share: cython.double = draws[row, axis]
            start = cython.cast(int64_t, share * (slack + 1))
            windows[row, axis, 0] = start if is_drawn else slack // 2


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _triangle(window: cython.pointer[cython.const[int64_t]], size: Size) -> Filter:
    """Pillow's bilinear filter, which widens as the image shrinks. The caller frees its tables."""
    start, length, skip = window[0], window[1], window[3]
    step = cython.cast(cython.double, length) / window[2]
    radius: cython.double = max(step, 1.0)
    taps: Size = min(cython.cast(cython.Py_ssize_t, ceil(2 * radius)), length)
    first = cython.cast(
        cython.pointer[cython.Py_ssize_t], calloc(size, cython.sizeof(cython.Py_ssize_t))
    )
    weights = cython.cast(cython.p_float, calloc(size * taps, cython.sizeof(cython.float)))
    pixel: Size
    tap: Size
    for pixel in range(size if first and weights else 0):
        center = (skip + pixel + 0.5) * step
        low: Size = min(
            max(cython.cast(cython.Py_ssize_t, center - radius + 0.5), 0), length - taps
        )
        first[pixel] = start + low
        own = weights + pixel * taps
        total: cython.double = 0
        for tap in range(taps):
            own[tap] = max(radius - fabs(low + tap + 0.5 - center), 0.0)
            total += own[tap]
        for tap in range(taps):
            own[tap] /= total
    return Filter(taps, first, weights)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _blend_rows(
    rows: cython.pointer[cython.const[uint8_t]],
    stride: Size,
    weights: cython.p_float,
    taps: Size,
    line: cython.p_float,
    count: Size,
) -> cython.void:
    """The first pass takes one row or two, so that the others can all take two."""
    at: Size
    tap: Size
    upper: cython.float = weights[0]
    lower: cython.float = weights[1 - taps % 2]
    if taps % 2:
        for at in range(count):
            line[at] = upper * rows[at]
    else:
        for at in range(count):
            line[at] = upper * rows[at] + lower * rows[at + stride]
    for tap in range(2 - taps % 2, taps, 2):
        upper, lower, pair = weights[tap], weights[tap + 1], rows + tap * stride
        for at in range(count):
            line[at] += upper * pair[at] + lower * pair[at + stride]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _blend_columns(
    line: cython.p_float,
    across: Filter,
    taps: Size,
    channels: Size,
    sums: cython.p_float,
    width: Size,
) -> cython.void:
    """Always sums four lanes, which compilers make one vector. The next pixel covers the excess."""
    pixel: Size
    tap: Size
    for pixel in range(width):
        values = line + (across.first[pixel] - across.first[0]) * channels
        weights = across.weights + pixel * taps
        a: cython.float = 0.5
        b: cython.float = 0.5
        c: cython.float = 0.5
        d: cython.float = 0.5
        for tap in range(taps):
            a += weights[tap] * values[0]
            b += weights[tap] * values[1]
            c += weights[tap] * values[2]
            d += weights[tap] * values[3]
            values += channels
        own = sums + pixel * channels
        own[0], own[1], own[2], own[3] = a, b, c, d


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _resize(image: Image, down: Filter, across: Filter, out: uint8_t[:, :, ::1]) -> cython.int:
    if not (down.first and down.weights and across.first and across.weights):
        raise MemoryError
    height, width, channels = out.shape[0], out.shape[1], out.shape[2]
    left, right = across.first[0], across.first[width - 1] + across.taps
    bottom = down.first[height - 1] + down.taps
    if min(left, down.first[0]) < 0 or right > image.width or bottom > image.height:
        raise ValueError("A window reaches outside its image.")
    count, stride = (right - left) * channels, image.width * channels
    floats = count + width * channels + 2 * LANES
    line = cython.cast(cython.p_float, calloc(floats, cython.sizeof(cython.float)))
    if not line:
        raise MemoryError
    sums = line + count + LANES
    row: Size
    at: Size
    for row in range(height):
        rows = image.pixels + down.first[row] * stride + left * channels
        _blend_rows(rows, stride, down.weights + row * down.taps, down.taps, line, count)
        # With a constant count, the commonest filters are unrolled.
        if across.taps == 2:
            _blend_columns(line, across, 2, channels, sums, width)
        elif across.taps == 3:
            _blend_columns(line, across, 3, channels, sums, width)
        elif across.taps == 4:
            _blend_columns(line, across, 4, channels, sums, width)
        else:
            _blend_columns(line, across, across.taps, channels, sums, width)
        pixels = cython.address(out[row, 0, 0])
        for at in range(width * channels):
            pixels[at] = cython.cast(cython.int, sums[at])
    free(line)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _resize_window(
    image: Image, window: cython.const[int64_t][:, ::1], out: uint8_t[:, :, ::1]
) -> cython.int:
    if min(window[0, 1], window[0, 2], window[1, 1], window[1, 2]) < 1:
        raise ValueError("A window is empty.")
    down = _triangle(cython.address(window[0, 0]), out.shape[0])
    across = _triangle(cython.address(window[1, 0]), out.shape[1])
    try:
        return _resize(image, down, across, out)
    finally:
        free(down.first)
        free(down.weights)
        free(across.first)
        free(across.weights)


@cython.cfunc
def _image(array: cython.const[uint8_t][:, :, ::1], channels: Size) -> Image:
    if array.shape[2] != channels:
        raise ValueError("Each image needs as many channels as its result.")
    return Image(cython.address(array[0, 0, 0]), array.shape[0], array.shape[1])


def resize_windows(
    arrays: list, windows: cython.const[int64_t][:, :, ::1], out: uint8_t[:, :, :, ::1]
) -> None:
    """Fills `out` with each image's window. The rows below what that needs may be missing."""
    count: Size = len(arrays)
    if not 1 <= (channels := out.shape[3]) <= LANES:
        raise ValueError(f"An image must have 1 to {LANES} channels: got {channels}.")
    if (windows.shape[0], windows.shape[1], windows.shape[2]) != (count, 2, 4) or not (
        out.shape[0] == count and out.shape[1] and out.shape[2]
    ):
        raise ValueError("Each image needs a window, and room for its result.")
    images = cython.cast(cython.pointer[Image], calloc(count + 1, cython.sizeof(Image)))
    if not images:
        raise MemoryError
    row: Size
    try:
        for row in range(count):
            images[row] = _image(arrays[row], channels)
        with cython.nogil:
            for row in range(count):
                _resize_window(images[row], windows[row], out[row])
    finally:
        free(images)


def look_up(
    pixels: cython.const[uint8_t][:, :, ::1],
    tables: cython.const[cython.float][:, ::1],
    out: cython.float[:, :, :],
) -> None:
    """`out[image, at, channel] = tables[channel, pixels[image, at, channel]]`, in any layout."""
    count, area, channels = pixels.shape[0], pixels.shape[1], pixels.shape[2]
    shapes = out.shape[0], out.shape[1], out.shape[2], tables.shape[0], tables.shape[1]
    if shapes != (count, area, channels, channels, 256):
        raise ValueError("Each channel needs a table of 256 values, and each pixel a result.")
    image: Size
    channel: Size
    at: Size
    with cython.nogil:
        for image in range(count):
            if channels == 3:  # One pass over the pixels is faster than three.
                for at in range(area):
                    for channel in range(3):
                        out[image, at, channel] = tables[channel, pixels[image, at, channel]]
                continue
            for channel in range(channels):
                for at in range(area):
                    out[image, at, channel] = tables[channel, pixels[image, at, channel]]
