"""What text, CSV and fixed-length files share: local ones are indexed, and others are streams."""

import functools
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

import numpy as np

from ...engine import files
from ...engine.errors import DataLossError, OpError
from ...engine.strings.kernels import array_of
from ..core.chunk import Chunk
from ..core.node import UnknownLengthError, frozen
from ..core.pieces import Piece, failed, read_groups
from ..core.run import Run
from ..tfrecord.compression import decompress, pieces_of
from .index import FileIndex
from .tfrecord import Files


class _Indexes:
    """The indexes of files that follow one another, built no further than they are asked for."""

    def __init__(self, paths: Sequence[str], make: Callable[[str], FileIndex]) -> None:
        self._paths, self._make = paths, make
        self._lock = threading.Lock()
        self.opened: list[FileIndex] = []
        self._starts = np.zeros(len(paths), np.int64)
        self._known = 0

    def reach(self, limit: int) -> int:
        while self._known < limit and self._advance():
            pass
        return min(self._known, limit)

    def _advance(self) -> bool:
        with self._lock:
            if not self.opened or self.opened[-1].complete:
                if len(self.opened) == len(self._paths):
                    return False
                self._starts[len(self.opened)] = self._known
                self.opened.append(self._make(self._paths[len(self.opened)]))
            index = self.opened[-1]
            try:
                index.extend()
            except OpError as error:
                index.error, index.complete = error, True
            start = int(self._starts[len(self.opened) - 1])
            self._known = start + index.count + (index.error is not None)
            return True

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The file of each position, and its row there."""
        self.reach(int(positions.max()) + 1)
        numbers = self._starts[: len(self.opened)].searchsorted(positions, "right") - 1
        return numbers, positions - self._starts[numbers]


@frozen
class RecordFiles(Files):
    """The records of files, one file after another."""

    compression_type: str

    noun: ClassVar[str] = "record"

    def index(self, path: str) -> FileIndex:
        raise NotImplementedError

    def records(self, blocks: Iterator[bytes], path: str) -> Iterator[list[bytes]]:
        """Cuts the content of a whole file into records, some at a time."""
        raise NotImplementedError

    def decode(self, records: list[bytes], rows: np.ndarray, path: str) -> Chunk:
        return Chunk([array_of(records)], len(records))

    def place(self, path: str, row: int) -> str:
        return f"{self.noun} {row + 1} of {files.redact(path)}"

    @functools.cached_property
    def indexed(self) -> bool:
        return not (self.compression_type or any(map(files.is_url, self.paths)))

    @functools.cached_property
    def counts_slowly(self) -> bool:
        return self.indexed

    @functools.cached_property
    def _indexes(self) -> _Indexes:
        return _Indexes(self.paths, self.index)

    def reach(self, limit: int) -> int:
        if not self.indexed:
            raise UnknownLengthError(f"Only reading would tell the length of {self}.")
        return self._indexes.reach(limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return read_groups(*self._indexes.locate(positions), self._read_file, serial=False)

    def _read_file(self, number: int, rows: np.ndarray) -> Chunk:
        index = self._indexes.opened[number]
        is_error = rows >= index.count
        if index.error is not None and is_error.any():
            errors = dict.fromkeys(np.flatnonzero(is_error).tolist(), _fresh(index.error))
            good = rows[~is_error]
            results = self._read_file(number, good) if len(good) else Chunk([], 0)
            return Chunk([], len(rows), errors).replacing_good(results)
        try:
            return self.decode(index.fetch(rows), rows, index.path)
        except OpError as error:
            return Chunk.of_rows([_fresh(error) for _ in rows])

    def describe(self, position: int, run: Run) -> str | None:
        if not self.indexed:
            return None
        numbers, rows = self._indexes.locate(np.array([position]))
        return self.place(self.paths[numbers[0]], int(rows[0]))

    def fault(self) -> Exception | None:
        return next((_fresh(index.error) for index in self._indexes.opened if index.error), None)

    def pieces(self, path: str) -> Iterator[Piece]:
        def read(records: list[bytes], first: int, rows: np.ndarray) -> Chunk:
            return self.decode([records[row] for row in rows.tolist()], rows + first, path)

        count = 0
        try:
            for records in self.stream_records(path):
                yield Piece(len(records), functools.partial(read, records, count))
                count += len(records)
        except OpError as error:
            yield failed(error)

    def stream_records(self, path: str) -> Iterator[list[bytes]]:
        """Reads a file from its start."""
        kind = self.compression_type
        try:
            with files.op_errors():
                blocks = decompress(path, kind) if kind else pieces_of(path)
                yield from filter(None, self.records(filter(None, blocks), path))
        except zlib.error as error:
            raise DataLossError(
                f"Cannot read {files.redact(path)} with compression_type={kind!r}: {error}. "
                "Check the type, or restore the file."
            ) from None


def _fresh(error: Exception) -> Exception:
    """A copy, since an error gains notes on its way to the consumer."""
    return type(error)(*error.args)
