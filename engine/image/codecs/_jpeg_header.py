# cython: boundscheck=True, wraparound=False, freethreading_compatible=True
# mypy: ignore-errors
"""The walk over a JPEG's header, which in Python would hold the GIL longest of a photo's work."""

import cython
from cython import Py_ssize_t as Size


def walk(data: cython.const[cython.uchar][::1]) -> tuple:
    """The fields of `jpeg.Header`. Junk between the segments is passed over, as libjpeg does."""
    offset: Size = 2
    frame: Size = 0
    adobe = restarts = has_junk = False
    segments = [slice(0, offset)]
    while offset < data.shape[0] - 10:
        marker: cython.int = data[offset + 1]
        if data[offset] != 0xFF or marker in (0x00, 0x01, 0xFF) or 0xD0 <= marker < 0xDA:
            offset += 1  # Junk, or a marker that has no length.
            has_junk = True
            continue
        if marker == 0xDA and frame:  # The first scan.
            height, width = _number(data, frame + 5), _number(data, frame + 7)
            components = data[frame + 9]
            is_one_pass = data[frame + 1] <= 0xC1 and data[offset + 4] == components
            is_plain = is_one_pass and not (restarts or has_junk)
            return height, width, components, adobe, offset, segments, frame + 5, is_plain
        if 0xC0 <= marker < 0xD0 and marker not in (0xC4, 0xC8, 0xCC):
            frame = offset
        elif marker == 0xDD:
            restarts = _number(data, offset + 4) > 0
        elif marker == 0xEE and bytes(data[offset + 4 : offset + 9]) == b"Adobe":
            adobe = True
        end: Size = offset + 2 + _number(data, offset + 2)
        if not 0xE1 <= marker < 0xEE:  # Metadata.
            segments.append(slice(offset, end))
        offset = end
    raise ValueError("it ends before its pixels begin")


@cython.cfunc
def _number(data: cython.const[cython.uchar][::1], offset: Size) -> cython.int:
    return data[offset] << 8 | data[offset + 1]
