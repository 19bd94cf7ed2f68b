"""Copies windows out of one token file. The maps are the process's, and their number is bounded."""

import functools
import mmap
import os

import numpy as np

from .record_file import check_unchanged
from .token_file import TokenFile
from .windows import windows

_OPEN_FILES = 128  # Each map holds a descriptor, of which macOS allows 256.
_FEW_ROWS = 8  # As in a shuffle of hundreds of files, which would evict each map before its reuse.


def read_windows(file: TokenFile, length: int, rows: np.ndarray) -> np.ndarray:
    """Some of its `windows`, in the dtype in which they are stored."""
    if len(rows) <= _FEW_ROWS:
        return _read_each(file, length, rows.tolist())
    # To touch a mapped page that the file has lost would kill the process with SIGBUS.
    _check(file, os.stat(file.path))
    found = _mapped_windows(file, length)[rows]
    _check(file, os.stat(file.path))
    return found


def unmap_all() -> None:
    """A read that is under way keeps its map until it ends."""
    _mapped_windows.cache_clear()


@functools.lru_cache(_OPEN_FILES)
def _mapped_windows(file: TokenFile, length: int) -> np.ndarray:
    with open(file.path, "rb", buffering=0) as opened:
        mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    dtype, start, size = file.layout
    return windows(np.frombuffer(mapped, dtype, size, start), length)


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
