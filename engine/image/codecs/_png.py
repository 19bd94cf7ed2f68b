# cython: boundscheck=True, wraparound=False, infer_types=True, freethreading_compatible=True
# cython: show_performance_hints=False
# mypy: ignore-errors
"""The framing and row filters of plain PNG files: 8 bits, no palette, no interlacing.

Inflating is a library's job. Whatever is unusual or damaged is declined, and left to libpng.
"""

import cython
from cython import Py_ssize_t, bint, p_const_uchar, p_uchar, uchar, uint
from cython.cimports.libc.string import memcmp, memcpy, memmove, memset

SIGNATURE_BYTES = cython.declare(cython.const[cython.Py_ssize_t], 8)
HEADER_END = cython.declare(cython.const[Py_ssize_t], 29)
FRAME_BYTES = cython.declare(cython.const[Py_ssize_t], 12)  # A chunk's length, kind and checksum.
# Below this many bytes, handing the GIL over costs more than the work.
WORTH_RELEASING = cython.declare(cython.const[cython.Py_ssize_t], 16384)

NONE = cython.declare(cython.const[cython.uchar], 0)
SUB = cython.declare(cython.const[cython.uchar], 1)
UP = cython.declare(cython.const[cython.uchar], 2)
AVERAGE = cython.declare(cython.const[cython.uchar], 3)
PAETH = cython.declare(cython.const[cython.uchar], 4)

# What a byte adds to a CRC, by how many bytes follow it. zlib's own `crc32` would take the GIL
# back after each chunk, and a photo has hundreds.
_crcs = cython.declare(cython.uint[2048])


@cython.cfunc
def _fill_crcs() -> cython.void:
    for byte in range(256):
        crc: uint = byte
        for following in range(8):
            for _ in range(8):
                crc = (crc >> 1) ^ (crc & 1) * cython.cast(uint, 0xEDB88320)
            _crcs[256 * following + byte] = crc


_fill_crcs()


@cython.cfunc
@cython.nogil
def _checksum(data: cython.const[cython.uchar][::1], start: Py_ssize_t, stop: Py_ssize_t) -> uint:
    crc: uint = 0xFFFFFFFF
    while stop - start >= 8:
        mixed: uint = 0
        for i in range(4):
            mixed ^= _crcs[256 * (7 - i) + ((data[start + i] ^ crc >> 8 * i) & 255)]
            mixed ^= _crcs[256 * (3 - i) + data[start + 4 + i]]
        crc = mixed
        start += 8
    for at in range(start, stop):
        crc = (crc >> 8) ^ _crcs[(data[at] ^ crc) & 255]
    return ~crc


@cython.cfunc
@cython.nogil
def _big_endian(data: cython.const[cython.uchar][::1], start: Py_ssize_t) -> uint:
    number: uint = 0
    for i in range(4):
        number = number << 8 | data[start + i]
    return number


@cython.cfunc
@cython.nogil
def _join_chunks(
    data: cython.const[cython.uchar][::1], start: Py_ssize_t, stop: Py_ssize_t, streams: uchar[::1]
) -> Py_ssize_t:
    """Joins the IDAT chunks of data[start:stop] at streams[start]. Their size; 0 if declined."""
    joined: Py_ssize_t = 0
    has_ended: bint = False
    at = start + SIGNATURE_BYTES
    while stop - at >= FRAME_BYTES:
        length: cython.longlong = _big_endian(data, at)
        if length > stop - at - FRAME_BYTES:
            return 0
        kind, content = cython.address(data[at + 4]), at + 8
        if _checksum(data, at + 4, content + length) != _big_endian(data, content + length):
            return 0
        if memcmp(kind, b"IEND", 4) == 0:
            return joined
        if memcmp(kind, b"IDAT", 4) == 0 and not has_ended:
            memcpy(cython.address(streams[start + joined]), cython.address(data[content]), length)
            joined += length
        elif kind[0] & 0x20 or at == start + SIGNATURE_BYTES:  # Optional, or the header.
            has_ended = joined > 0
        else:
            return 0
        at += FRAME_BYTES + length
    return 0


def image_data(files) -> list[bytes]:
    """The compressed rows of each file, or of none if one is declined or has another header."""
    data: cython.const[cython.uchar][::1] = b"".join(files)
    streams: uchar[::1] = bytearray(len(data))
    found = []
    start: Py_ssize_t = 0
    for file in files:
        stop: Py_ssize_t = start + len(file)
        if stop - start < WORTH_RELEASING:
            size = _join_chunks(data, start, stop, streams)
        else:
            with cython.nogil:
                size = _join_chunks(data, start, stop, streams)
        if not size or stop - start < HEADER_END:
            return []
        if memcmp(cython.address(data[0]), cython.address(data[start]), HEADER_END):
            return []
        found.append(cython.address(streams[start])[:size])
        start = stop
    return found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paeth(left: cython.int, up: cython.int, corner: cython.int) -> cython.int:
    to_left, to_up, to_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
    other = up if to_up <= to_corner else corner
    return left if (to_left <= to_up) & (to_left <= to_corner) else other


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _predict(
    method: uchar,
    row: p_const_uchar,
    above: p_const_uchar,
    out: p_uchar,
    width: Py_ssize_t,
    channels: cython.int,
) -> cython.void:
    """Each byte waits for its left neighbour, so that is kept in a register, for each channel."""
    left = cython.declare(cython.uchar[4], [0, 0, 0, 0])
    corner = cython.declare(cython.uchar[4], [0, 0, 0, 0])
    for x in range(width):
        for c in range(channels):
            at = x * channels + c
            up: uchar = above[at]
            guess: cython.int = left[c]
            if method == AVERAGE:
                guess = (guess + up) >> 1
            elif method == PAETH:
                guess = _paeth(guess, up, corner[c])
            left[c] = row[at] + guess
            out[at], corner[c] = left[c], up


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _paeth_of_mask(
    row: p_const_uchar, above: p_const_uchar, out: p_uchar, width: Py_ssize_t
) -> cython.void:
    """Masks are mostly flat. Once a pixel equals the one above it, so do all that add nothing."""
    left: uchar = 0
    corner: uchar = 0
    at: Py_ssize_t = 0
    while at < width:
        if left == corner and at + 8 <= width and memcmp(row + at, b"\0\0\0\0\0\0\0\0", 8) == 0:
            left = corner = above[at + 7]
            memmove(out + at, above + at, 8)
            at += 8
        else:
            left, corner = row[at] + _paeth(left, above[at], corner), above[at]
            out[at] = left
            at += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unfilter_row(
    row: p_const_uchar, above: p_const_uchar, out: p_uchar, width: Py_ssize_t, channels: cython.int
) -> bint:
    method, row = row[0], row + 1
    if method == NONE:
        memcpy(out, row, width * channels)
    elif method == UP:
        for at in range(width * channels):
            out[at] = row[at] + above[at]
    elif method == SUB:  # With a constant, each method gets a loop of its own.
        _predict(SUB, row, above, out, width, channels)
    elif method == AVERAGE:
        _predict(AVERAGE, row, above, out, width, channels)
    elif method == PAETH and channels == 1:
        _paeth_of_mask(row, above, out, width)
    elif method == PAETH:
        _predict(PAETH, row, above, out, width, channels)
    return method <= PAETH


@cython.cfunc
@cython.nogil
def _unfilter(rows: cython.const[cython.uchar][::1], out: uchar[:, :, :, ::1]) -> bint:
    height, width, channels = out.shape[1], out.shape[2], out.shape[3]
    for image in range(out.shape[0]):
        # Zeros lie above the first row. Each is read before it is overwritten.
        above = cython.address(out[image, 0, 0, 0])
        memset(above, 0, width * channels)
        for y in range(height):
            row = cython.address(rows[(image * height + y) * (1 + width * channels)])
            pixels = cython.address(out[image, y, 0, 0])
            if channels == 1:  # With a constant, the loop over channels is unrolled.
                is_known = _unfilter_row(row, above, pixels, width, 1)
            elif channels == 2:
                is_known = _unfilter_row(row, above, pixels, width, 2)
            elif channels == 3:
                is_known = _unfilter_row(row, above, pixels, width, 3)
            else:
                is_known = _unfilter_row(row, above, pixels, width, 4)
            if not is_known:
                return False
            above = pixels
    return True


def unfilter(rows: cython.const[cython.uchar][::1], out: uchar[:, :, :, ::1]) -> bool:
    """Fills [images, height, width, channels] from inflated rows. False if a filter is unknown."""
    size = out.shape[0] * out.shape[1] * (1 + out.shape[2] * out.shape[3])
    if out.shape[3] > 4 or len(rows) != size:
        raise ValueError("out must have up to 4 channels, and as many pixels as the rows")
    if size < WORTH_RELEASING:
        is_known = _unfilter(rows, out)
    else:
        with cython.nogil:
            is_known = _unfilter(rows, out)
    return is_known
