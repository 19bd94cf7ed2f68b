"""ArrayRecord files, with a string for each record. They hold their own index and checksums."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...engine import files
from ...engine.core.columns import Strings
from ...engine.errors import DataLossError, UnimplementedError
from ...engine.util.lazy import lazy_import
from ..core.description import frozen
from .file_source import FileSource
from .reader import Reader
from .record_file import RecordFile

library = lazy_import("array_record.python.array_record_module", extra="array-record")

_FOR_RANDOM_ACCESS = "readahead_buffer_size:0,max_parallelism:0"
_BUFFER_BYTES = 2**15
_OPEN_FILES = 256  # Opening reads a file's whole index, but a process has few descriptors.


@frozen
class ArrayRecords(FileSource):
    lengths: Sequence[int] | None = None
    """How many records each file should hold, where that is known."""

    name = "ArrayRecord"

    def __post_init__(self) -> None:
        super().__post_init__()
        for path in filter(files.is_url, self.paths):
            raise UnimplementedError(
                f"Cannot read {files.redact(path)}: ArrayRecord is read only from a file system. "
                "Copy the files to a disk, or mount the bucket."
            )

    @functools.cached_property
    def reader(self) -> Reader[Any]:
        paths = self.paths
        counts: Sequence[int | None] = self.lengths or [None] * len(paths)
        handles = functools.lru_cache(_OPEN_FILES)(_Handle)
        return Reader(paths, lambda n: _File(paths[n], counts[n], handles), self.lengths)


class _Handle:
    """An open file, which serves one thread at a time of the process that opened it."""

    def __init__(self, path: str, process: int) -> None:
        self._lock = threading.Lock()
        self._reader = library.ArrayRecordReader(
            path, _FOR_RANDOM_ACCESS, file_reader_buffer_size=_BUFFER_BYTES
        )
        if not self._reader.ok():
            self._reader.close()  # Only this says why.
        self.count: int = self._reader.num_records()

    def read(self, rows: list[int]) -> list[bytes]:
        with self._lock:
            return self._reader.read(rows)


class _File(RecordFile):
    """If it has not `expected` records, none of them is read."""

    def __init__(
        self, path: str, expected: int | None, handles: Callable[[str, int], _Handle]
    ) -> None:
        super().__init__(path)
        self._expected, self._handles = expected, handles

    def place(self, row: int) -> str:
        return f"record {row + 1} of {self.path}"

    def offset(self, rows: Any) -> Any:
        """As if all records had one size: the library alone knows where they lie."""
        return rows * (self.status.size // self.count)

    def scan(self) -> None:
        try:
            count = self._handles(self.path, os.getpid()).count
        except RuntimeError as error:
            raise DataLossError(
                f"{self.path} is cut short, damaged or no ArrayRecord file ({error}). {self.remedy}"
            ) from None
        if self._expected not in (None, count):
            raise DataLossError(
                f"{self.path} holds {count:,} records, and its dataset's metadata says "
                f"{self._expected:,}. Restore the file, or prepare the dataset again."
            )
        self.count, self.complete = count, True

    def read_one(self, row: int) -> bytes:
        return self._read([row])[0]

    @staticmethod
    def read_local(parts: Sequence[tuple[Any, np.ndarray]]) -> Strings:
        return Strings.of([record for file, rows in parts for record in file._read(rows.tolist())])

    def _read(self, rows: list[int]) -> list[bytes]:
        self.check_unchanged()
        try:
            return self._handles(self.path, os.getpid()).read(rows)
        except RuntimeError as error:
            raise DataLossError(
                f"Cannot read {self.place(rows[0])}: {error}. Restore the file."
            ) from None
