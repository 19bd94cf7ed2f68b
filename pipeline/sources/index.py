"""Where the records of one local file lie."""

import array
import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np

from ...engine import files
from ...engine.errors import FailedPreconditionError

_GAP_WORTH_READING = 4096  # Bytes a record, up to which one read beats a read for each.

Scan = Callable[[IO[bytes], int], tuple[list[bytes], int]]
"""Given a file and an offset, gives the next few records and the offset at which they end."""


class FileIndex:
    """`count` records are known so far. A file that cannot be read further ends in its `error`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.count = 0
        self.complete = False
        self.error: Exception | None = None
        self._stamp: tuple[int, int] | None = None

    def extend(self) -> None:
        """Counts some more records. One thread at a time calls this."""
        raise NotImplementedError

    def _spans(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    @contextlib.contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with files.op_errors():
            if self._stamp is None:
                files.seekable_status(self.path)
            with open(self.path, "rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                stamp = status.st_size, status.st_mtime_ns
                if self._stamp not in (None, stamp):
                    raise FailedPreconditionError(
                        f"{self.path} has changed since this dataset first read it. "
                        "Make the dataset again to read what it holds now."
                    )
                self._stamp = stamp
                yield file

    def fetch(self, rows: np.ndarray) -> list[bytes]:
        starts, stops = self._spans(rows)
        first, last = int(starts.min()), int(stops.max())
        with self._open() as file:
            if last - first > (stops - starts).sum() + _GAP_WORTH_READING * len(rows):
                return [_read(file, *span) for span in zip(starts.tolist(), stops.tolist())]
            block = _read(file, first, last)
        return [block[a:b] for a, b in zip((starts - first).tolist(), (stops - first).tolist())]


def _read(file: IO[bytes], start: int, stop: int) -> bytes:
    file.seek(start)
    data = file.read(stop - start)
    while len(data) < stop - start and (more := file.read(stop - start - len(data))):
        data += more  # One call reads less than 2 GiB.
    return data


class ScannedIndex(FileIndex):
    """For records of any length, which are found by reading the file as far as is needed."""

    def __init__(self, path: str, scan: Scan) -> None:
        super().__init__(path)
        self._scan = scan
        self._edges = array.array("q", [0])
        self._lock = threading.Lock()  # An array cannot grow while NumPy looks at it.

    def extend(self) -> None:
        with self._open() as file:
            records, end = self._scan(file, self._edges[-1])
            is_last = end == os.fstat(file.fileno()).st_size
        edges = np.cumsum([0, *map(len, records)], dtype=np.int64)
        with self._lock:
            self._edges[-1:] = array.array("q", (edges + end - edges[-1]).tobytes())
        self.count, self.complete = len(self._edges) - 1, is_last

    def _spans(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with self._lock:
            starts, stops = np.frombuffer(self._edges, np.int64)[np.add.outer([0, 1], rows)]
        return starts, stops


class EvenIndex(FileIndex):
    """For records of one length. `count_in` says how many a file of some size holds."""

    def __init__(self, path: str, start: int, length: int, count_in: Callable[[int], int]) -> None:
        super().__init__(path)
        self._start, self._length, self._count_in = start, length, count_in

    def extend(self) -> None:
        with self._open() as file:
            self.count, self.complete = self._count_in(os.fstat(file.fileno()).st_size), True

    def _spans(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        starts = self._start + rows * self._length
        return starts, starts + self._length
