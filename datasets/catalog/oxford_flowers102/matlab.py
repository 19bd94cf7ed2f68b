"""As much of MATLAB's level 5 format as lists of whole numbers need."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....engine.errors import DataLossError

_HEADER_BYTES = 128
_BYTE_ORDERS = {b"IM": "<", b"MI": ">"}
_COMPRESSED = 15
_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8"}


def read_vectors(path: Path) -> dict[str, list[int]]:
    """The numbers of each variable in a `.mat` file."""
    content = path.read_bytes()
    vectors = {}
    try:
        order = _BYTE_ORDERS[content[_HEADER_BYTES - 2 : _HEADER_BYTES]]
        for _, variable in _elements(content[_HEADER_BYTES:], order):
            _flags, _shape, (_, name), (kind, numbers) = _elements(variable, order)
            values = np.frombuffer(numbers, order + _NUMBERS[kind])
            vectors[name.decode()] = values.astype(int).tolist()
    except (KeyError, ValueError, struct.error, zlib.error) as error:
        raise DataLossError(f"{path} is no whole MATLAB 5 file of numbers.") from error
    return vectors


def _elements(content: bytes, order: str) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset < len(content):
        kind, size = struct.unpack_from(f"{order}II", content, offset)
        tag, start = offset, offset + 8
        if kind >> 16:  # Up to four bytes of data take the place of the size.
            kind, size, start = kind & 0xFFFF, kind >> 16, offset + 4
        (data,) = struct.unpack_from(f"{size}s", content, start)
        offset = start + size
        if kind == _COMPRESSED:
            yield from _elements(zlib.decompress(data), order)
        else:
            yield kind, data
            offset += -(offset - tag) % 8
