"""Checksums of data in memory, which are equal in every process."""

import itertools
import os
import zlib
from typing import Any

import numpy as np

from ...engine.core.columns import Column, row_of
from ..core.chunk import Chunk

_SAMPLE = 32
_TEXT_BYTES = 256


def column_checksum(column: Column) -> int:
    if isinstance(column, list):
        return zlib.crc32(repr(list(map(column_checksum, column))).encode())
    if column.dtype == object:
        return zlib.crc32(repr(np.asarray(column).tolist()).encode())
    return zlib.crc32(np.ascontiguousarray(column).reshape(-1).view(np.uint8).data)


def sample_positions(size: int) -> np.ndarray:
    """A few positions, evenly spread from the first to the last."""
    return np.unique([step * (size - 1) // (_SAMPLE - 1) for step in range(_SAMPLE)])[:size]


def sample_digest(chunk: Chunk) -> str:
    """Of a few values in a few rows, so it takes the same time for any amount of data."""
    rows = sample_positions(chunk.good_count).tolist()
    samples = [_sample(row_of(column, row)) for column in chunk.columns for row in rows]
    return f"{zlib.crc32(b''.join(samples)):08x}"


def _sample(array: np.ndarray) -> bytes:
    values = array.flat[sample_positions(array.size)]
    if array.dtype != object:
        return values.tobytes()
    texts = [value for value in values if isinstance(value, bytes)]  # Others are datasets.
    return b"".join(b"%d %b %b" % (len(x), x[:_TEXT_BYTES], x[-_TEXT_BYTES:]) for x in texts)


def object_checksum(value: Any, depth: int = 6) -> int:
    """Of a few of the plain values that a dataset holds, such as its paths or its indices."""
    if isinstance(value, str | bytes | int | float | range | os.PathLike | np.generic):
        return zlib.crc32(ascii(value).encode())
    if not depth or not hasattr(type(value), "__len__"):
        return 0
    if hasattr(value, "__array__") and not hasattr(value, "iloc"):
        array = np.asarray(value)
        parts = [array.flat[at] for at in sample_positions(array.size)]
    elif isinstance(value, list | tuple):
        parts = [value[at] for at in sample_positions(len(value)).tolist()]
    else:
        fields = value if isinstance(value, dict) else getattr(value, "__dict__", {})
        parts = list(itertools.islice(fields.values(), _SAMPLE))
    return zlib.crc32(repr([object_checksum(part, depth - 1) for part in parts]).encode())
