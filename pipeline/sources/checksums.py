"""Checksums of data in memory, which are equal in every process."""

import zlib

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
