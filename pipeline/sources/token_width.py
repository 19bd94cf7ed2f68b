"""Notices bare tokens that are read at the wrong width, on which a model would train unawares."""

from typing import BinaryIO

import numpy as np

_BLOCKS, _BLOCK_BYTES = 4, 4096
_WIDEST = 8
_ENOUGH_BYTES = 512  # Fewer could show any pattern by chance.
_LOWEST_MARKER = -1024  # Padding and ignored labels may be small negative numbers.


def evident_dtype(file: BinaryIO, size: int, given: np.dtype) -> str | None:
    """The dtype that a sample of the file shows, if that is clearly not the given one."""
    if size < _ENOUGH_BYTES or given.byteorder == ">":
        return None
    tokens = _sample(file, size).view(given)
    for name in "int64", "uint32", "uint16":
        width = np.dtype(name).itemsize
        if width > given.itemsize and size % width == 0 and _are_split(tokens, width):
            return name
    for name in "uint16", "uint32":
        if np.dtype(name).itemsize < given.itemsize and _are_joined(tokens, name):
            return name
    if given == np.int16 and tokens.min() < _LOWEST_MARKER:
        return "uint16"
    return None


def _sample(file: BinaryIO, size: int) -> np.ndarray:
    length = min(size, _BLOCK_BYTES) // _WIDEST * _WIDEST
    blocks = []
    for block in range(_BLOCKS):
        file.seek((size - length) * block // (_BLOCKS - 1) // _WIDEST * _WIDEST)
        blocks.append(file.read(length))
    return np.frombuffer(b"".join(blocks), np.uint8)


def _are_split(tokens: np.ndarray, width: int) -> bool:
    """A wide token falls into a low part that varies, and high parts that are next to nothing."""
    parts = tokens.view(f"<u{tokens.itemsize}").reshape(-1, width // tokens.itemsize)
    high = int(parts[:, 1:].max())
    return high < 16 and bool(np.median(parts[:, 0]) > 8 * high)


def _are_joined(tokens: np.ndarray, narrow: str) -> bool:
    """Narrow tokens that are read as one give it high parts as large as its lowest."""
    parts = tokens.view(narrow).reshape(len(tokens), -1)
    is_marker = (tokens < 0) & (tokens >= _LOWEST_MARKER)
    lowest, *higher = np.median(np.where(is_marker[:, None], 0, parts), axis=0)
    return bool(4 * min(higher) > lowest)
