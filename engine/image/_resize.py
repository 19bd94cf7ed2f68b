# cython: boundscheck=False, wraparound=False, initializedcheck=False, infer_types=True
# cython: freethreading_compatible=True
# mypy: ignore-errors
"""The loops of resizing, on images of any strides. `resampling.py` says where the pixels lie.

Each loop first gathers the pixels that it needs into dense rows, which the compiler can blend with
vector instructions. Every coordinate is clamped to its image, so none leads outside a buffer.
"""

import cython
import numpy as np
from cython import Py_ssize_t, double, p_char, p_float, p_Py_ssize_t
from cython.cimports._machine import prefetch
from cython.cimports.cpython.buffer import PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.cpython.mem import PyMem_Calloc, PyMem_Free
from cython.cimports.libc.math import ceil, floor
from cython.cimports.libc.string import memcpy, memset

Image = cython.typedef(cython.pointer[Py_buffer])  # noqa: F821  Cython knows the name.
Value = cython.fused_type(cython.uchar, cython.float)


@cython.final
@cython.cclass
class _Images:
    """Holds the buffers of many images, so that one release of the GIL serves them all."""

    each: Image
    count: Py_ssize_t
    widest: Py_ssize_t

    def __cinit__(self, arrays, out, itemsizes: tuple):
        if len(arrays) != len(out):
            raise ValueError("out must have a place for each image")
        self.each = cython.cast(Image, PyMem_Calloc(len(out), cython.sizeof(self.each[0])))
        if not self.each:
            raise MemoryError
        channels: Py_ssize_t = out.shape[3]
        for i in range(len(out)):
            image = self.each + i
            PyObject_GetBuffer(arrays[i], image, PyBUF_STRIDES)
            self.count += 1
            if image.ndim != 3 or not image.len or image.shape[2] != channels:
                raise ValueError("each image must be non-empty, of rank 3, with out's channels")
            if image.itemsize not in itemsizes:
                raise ValueError(f"an image's values must have a size in {itemsizes}")
            self.widest = max(self.widest, image.shape[1])

    def __dealloc__(self):
        for i in range(self.count):
            PyBuffer_Release(self.each + i)
        PyMem_Free(self.each)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clamp(at: double, size: Py_ssize_t) -> Py_ssize_t:
    """The pixel at or before `at`, or else the nearest that there is. NaN gives the first."""
    return cython.cast(Py_ssize_t, min(at, size - 1)) if at > 0 else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _row(image: Image, y: Py_ssize_t) -> p_char:
    return cython.cast(p_char, image.buf) + y * image.strides[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy(
    out: p_char,
    step: Py_ssize_t,
    row: p_char,
    offsets: p_Py_ssize_t,
    count: Py_ssize_t,
    size: Py_ssize_t,
) -> cython.void:
    for i in range(count):
        memcpy(out + i * step, row + offsets[i], size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _gather(
    image: Image, y: Py_ssize_t, offsets: p_Py_ssize_t, count: Py_ssize_t, to: cython.p_void
) -> cython.void:
    """Lays side by side the pixels that are `offsets` bytes into row `y`."""
    out, row = cython.cast(p_char, to), _row(image, y)
    pixel = image.shape[2] * image.itemsize
    # Whole pixels are copied where their channels lie side by side, and single values if not.
    pieces = 1 if image.strides[2] == image.itemsize else image.shape[2]
    size = pixel if pieces == 1 else image.itemsize
    # Three bytes take two moves, and four take one. The next pixel overwrites the spare byte, which
    # is safe to read wherever another row lies further on in memory.
    if size == 3 and row < max(_row(image, 0), _row(image, image.shape[0] - 1)) and pieces == 1:
        _copy(out, 3, row, offsets, count - 1, 4)
        memcpy(out + 3 * (count - 1), row + offsets[count - 1], 3)
        return
    for _ in range(pieces):
        if size == 1:  # A constant size turns memcpy into moves.
            _copy(out, pixel, row, offsets, count, 1)
        elif size == 3:
            _copy(out, pixel, row, offsets, count, 3)
        elif size == 4:
            _copy(out, pixel, row, offsets, count, 4)
        elif size == 12:
            _copy(out, pixel, row, offsets, count, 12)
        else:
            _copy(out, pixel, row, offsets, count, size)
        out, row = out + size, row + image.strides[2]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _expect(image: Image, y: double) -> cython.void:
    """Shrinking skips rows, which the processor does not foresee."""
    row = _row(image, _clamp(y, image.shape[0]))
    for at in range(0, min(image.shape[1] * image.strides[1], 4096), 64):
        prefetch(row + at)


def _check_grids(ys, xs, out):
    if not out.size or ys.shape != out.shape[:2] or xs.shape != out.shape[::2]:
        raise ValueError("out must be non-empty, with a coordinate for each row and column")


def nearest(arrays, ys, xs, out) -> None:
    """Fills out[i, y, x] with the pixel of arrays[i] at or before (ys[i, y], xs[i, x])."""
    _check_grids(ys, xs, out)
    images = _Images(arrays, out, (out.itemsize,))
    down: cython.const[cython.double][:, :] = ys
    across: cython.const[cython.double][:, :] = xs
    pixels: cython.uchar[:, :, :, ::1] = out.view(np.uint8)
    width = across.shape[1]
    offsets: Py_ssize_t[::1] = np.empty(width, np.intp)
    with cython.nogil:
        for i in range(images.count):
            image = images.each + i
            for x in range(width):
                offsets[x] = _clamp(across[i, x], image.shape[1]) * image.strides[1]
            for y in range(down.shape[1]):
                _expect(image, down[i, min(y + 2, down.shape[1] - 1)])
                row, to = _clamp(down[i, y], image.shape[0]), cython.address(pixels[i, y, 0, 0])
                _gather(image, row, cython.address(offsets[0]), width, to)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lerp(start: cython.float, stop: cython.float, weight: cython.float) -> cython.float:
    return start + (stop - start) * weight


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _blend_halves(
    values: cython.pointer[Value], weights: p_float, count: Py_ssize_t, out: p_float
) -> cython.void:
    for i in range(count):
        out[i] = _lerp(values[i], values[count + i], weights[i])


@cython.final
@cython.cclass
class _Bilinear:
    """Blends across and then down, in float32, which is TensorFlow's arithmetic to the bit."""

    width: Py_ssize_t
    offsets: Py_ssize_t[::1]  # Of the pixel to the left of each column, then of those to the right.
    weights: cython.float[:, ::1]
    gathered: cython.float[::1]
    # The last even and odd rows that were blended across. Enlarging uses each many times.
    lines: cython.float[:, ::1]
    held: Py_ssize_t[2]

    def __cinit__(self, width: Py_ssize_t, channels: Py_ssize_t):
        self.width = width
        self.offsets = np.empty(2 * width, np.intp)
        self.weights = np.empty((width, channels), np.float32)
        self.gathered = np.empty(2 * width * channels, np.float32)
        self.lines = np.empty((2, width * channels), np.float32)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def aim(self, image: Image, xs: cython.const[cython.double][:]) -> cython.void:
        self.held[0] = self.held[1] = -1
        for x in range(self.width):
            self.offsets[x] = _clamp(xs[x], image.shape[1]) * image.strides[1]
            self.offsets[self.width + x] = _clamp(ceil(xs[x]), image.shape[1]) * image.strides[1]
            weight: cython.float = xs[x] - floor(xs[x])
            for c in range(image.shape[2]):
                self.weights[x, c] = weight

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def line(self, image: Image, at: double) -> p_float:
        y = _clamp(at, image.shape[0])
        line, count = cython.address(self.lines[y & 1, 0]), self.lines.shape[1]
        if self.held[y & 1] != y:
            self.held[y & 1] = y
            values, weights = cython.address(self.gathered[0]), cython.address(self.weights[0, 0])
            _gather(image, y, cython.address(self.offsets[0]), 2 * self.width, values)
            if image.itemsize == 1:
                _blend_halves(cython.cast(cython.p_uchar, values), weights, count, line)
            else:
                _blend_halves(values, weights, count, line)
        return line

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def fill(self, image: Image, y: double, out: p_float) -> cython.void:
        top, bottom = self.line(image, y), self.line(image, ceil(y))
        weight: cython.float = y - floor(y)
        for i in range(self.lines.shape[1]):
            out[i] = _lerp(top[i], bottom[i], weight)


def bilinear(arrays, ys, xs, out) -> None:
    """Fills out[i, y, x] from arrays[i], uint8 or float32, around (ys[i, y], xs[i, x])."""
    _check_grids(ys, xs, out)
    images = _Images(arrays, out, (1, 4))
    down: cython.const[cython.double][:, :] = ys
    across: cython.const[cython.double][:, :] = xs
    pixels: cython.float[:, :, :, ::1] = out
    blender = _Bilinear(pixels.shape[2], pixels.shape[3])
    with cython.nogil:
        for i in range(images.count):
            blender.aim(images.each + i, across[i])
            for y in range(down.shape[1]):
                later = down[i, min(y + 2, down.shape[1] - 1)]
                _expect(images.each + i, later)
                _expect(images.each + i, later + 1)
                blender.fill(images.each + i, down[i, y], cython.address(pixels[i, y, 0, 0]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_row(
    values: cython.pointer[Value], weight: cython.float, count: Py_ssize_t, sums: p_float
) -> cython.void:
    for i in range(count):
        sums[i] += values[i] * weight


@cython.final
@cython.cclass
class _Filter:
    """Sums the source's rows into one line, and then that line's pixels into each column."""

    rows: cython.const[cython.Py_ssize_t][:, ::1]
    row_weights: cython.const[cython.float][:, ::1]
    columns: cython.const[cython.Py_ssize_t][:, ::1]
    column_weights: cython.const[cython.float][:, ::1]
    count: Py_ssize_t  # Of the pixels in the line.
    is_dense: cython.bint  # Whether the source's rows can be read where they lie.
    offsets: Py_ssize_t[::1]  # Where each pixel of the line lies in the source's rows.
    places: Py_ssize_t[:, ::1]  # Where each tap lies in the line.
    gathered: cython.float[::1]
    line: cython.float[::1]
    sums: cython.float[::1]

    def __cinit__(self, down: tuple, across: tuple, widest: Py_ssize_t, channels: Py_ssize_t):
        self.rows, self.row_weights = down
        self.columns, self.column_weights = across
        width, taps = self.columns.shape[0], self.columns.shape[1]
        most = min(widest, 2 * width * taps)  # Of any wider image, the line holds only the taps.
        self.offsets = np.empty(most, np.intp)
        self.places = np.empty((width, taps), np.intp)
        self.gathered = np.empty(most * channels, np.float32)
        # `sum_across` runs up to three values past the last pixel.
        self.line = np.zeros(most * channels + 3, np.float32)
        self.sums = np.empty(width * channels + 3, np.float32)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def aim(self, image: Image) -> cython.void:
        width, taps = self.columns.shape[0], self.columns.shape[1]
        channels, size = image.shape[2], image.itemsize
        # Shrinking without antialiasing may skip most pixels. Then the line holds only the taps.
        is_sparse: cython.bint = 2 * width * taps < image.shape[1]
        self.count = width * taps if is_sparse else image.shape[1]
        self.is_dense = (
            not is_sparse
            and image.strides[1] == channels * size
            and (image.strides[2] == size or channels == 1)
            and (cython.cast(Py_ssize_t, image.buf) | image.strides[0]) & (size - 1) == 0
        )
        for x in range(self.count):
            self.offsets[x] = x * image.strides[1]
        for x in range(width):
            for tap in range(taps):
                place = _clamp(self.columns[x, tap], image.shape[1])
                if is_sparse:
                    self.offsets[x * taps + tap] = place * image.strides[1]
                    place = x * taps + tap
                self.places[x, tap] = place * channels

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def sum_down(self, image: Image, y: Py_ssize_t) -> cython.void:
        line, count = cython.address(self.line[0]), self.count * image.shape[2]
        memset(line, 0, count * cython.sizeof(cython.float))
        for tap in range(self.rows.shape[1]):
            row, weight = _clamp(self.rows[y, tap], image.shape[0]), self.row_weights[y, tap]
            if weight == 0:
                continue
            values: cython.p_void = _row(image, row)
            if not self.is_dense:
                values = cython.address(self.gathered[0])
                _gather(image, row, cython.address(self.offsets[0]), self.count, values)
            if image.itemsize == 1:
                _add_row(cython.cast(cython.p_uchar, values), weight, count, line)
            else:
                _add_row(cython.cast(p_float, values), weight, count, line)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def sum_across(self, channels: Py_ssize_t, out: p_float) -> cython.void:
        """Sums four channels at once, as a vector. The next pixel overwrites the spare ones."""
        width, taps = self.columns.shape[0], self.columns.shape[1]
        line, sums = cython.address(self.line[0]), cython.address(self.sums[0])
        total = cython.declare(cython.float[4])
        for x in range(width):
            places = cython.address(self.places[x, 0])
            weights = cython.address(self.column_weights[x, 0])
            for first in range(0, channels, 4):
                memset(total, 0, cython.sizeof(total))
                for tap in range(taps):
                    for lane in range(4):
                        total[lane] += line[places[tap] + first + lane] * weights[tap]
                memcpy(sums + x * channels + first, total, cython.sizeof(total))
        memcpy(out, sums, width * channels * cython.sizeof(cython.float))


def weigh(arrays, down: tuple, across: tuple, out) -> None:
    """Fills `out` with weighted sums of the pixels of arrays, uint8 or float32.

    `down` and `across` are the source's indices and their weights, each [rows or columns, taps].
    """
    for (indices, shares), size in zip((down, across), out.shape[1:3]):
        if not (out.size and indices.size) or indices.shape != shares.shape or len(indices) != size:
            raise ValueError("out must be non-empty, with taps for each row and column")
    images = _Images(arrays, out, (1, 4))
    pixels: cython.float[:, :, :, ::1] = out
    summer = _Filter(down, across, images.widest, pixels.shape[3])
    with cython.nogil:
        for i in range(images.count):
            summer.aim(images.each + i)
            for y in range(pixels.shape[1]):
                summer.sum_down(images.each + i, y)
                summer.sum_across(pixels.shape[3], cython.address(pixels[i, y, 0, 0]))
