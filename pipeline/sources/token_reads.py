"""Copies windows out of one token file.

A process maps the first files that it reads, and reads any others window by window. No map makes
way for another: a shuffle of many files would evict each before its second use.
"""

import mmap
import os

import numpy as np

from .record_file import check_unchanged
from .token_file import TokenFile
from .windows import windows

_MOST_MAPS = 128  # Each holds a descriptor, of which macOS allows 256.
_maps: dict[tuple[TokenFile, int], np.ndarray] = {}


def read_windows(file: TokenFile, length: int, rows: np.ndarray) -> np.ndarray:
    """Some of its `windows`, in the dtype in which they are stored."""
    mapped = _maps.get((file, length))
    if mapped is None and len(_maps) >= _MOST_MAPS:
        return _read_each(file, length, rows.tolist())
    # To touch a mapped page that the file has lost would kill the process with SIGBUS.
    _check(file, os.stat(file.path))
    if mapped is None:
        mapped = _maps[file, length] = windows(_mapped_tokens(file), length)
    return mapped[rows]


def unmap_all() -> None:
    """A read that is under way keeps its map until it ends."""
    _maps.clear()


def _mapped_tokens(file: TokenFile) -> np.ndarray:
    with open(file.path, "rb", buffering=0) as opened:
        mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    dtype, start, size = file.layout
    return np.frombuffer(mapped, dtype, size, start)


def _read_each(file: TokenFile, length: int, rows: list[int]) -> np.ndarray:
    dtype, start = np.dtype(file.layout.dtype), file.layout.start
    step, size = length * dtype.itemsize, (length + 1) * dtype.itemsize
    descriptor = os.open(file.path, os.O_RDONLY)
    try:
        data = b"".join([os.pread(descriptor, size, start + row * step) for row in rows])
        _check(file, os.fstat(descriptor))
    finally:
        os.close(descriptor)
    return np.ndarray((len(rows), length + 1), dtype, data)


def _check(file: TokenFile, now: os.stat_result) -> None:
    """The full check costs more than a window does, so it only confirms a doubt."""
    if now.st_size != file.status.size or now.st_mtime_ns != file.status.modified_ns:
        check_unchanged(file.path, file.status)
