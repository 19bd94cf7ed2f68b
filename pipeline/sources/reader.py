"""Many files of any one format as one sequence of records, read by position."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ...engine import files
from ...engine.core.columns import Strings
from ...engine.errors import OpError, UnavailableError
from ..core.chunk import Chunk
from ..core.cores import usable_cores
from ..core.lazy import inverse, rows_by_group
from ..core.node import ENDLESS
from .record_file import RecordFile
from .remote import SIMULTANEOUS_REQUESTS, ReadAhead, Wanted, side_by_side

File = TypeVar("File", bound=RecordFile)

_STEP_BYTES = 2**22
_SLOW_SECONDS = 0.005
_AHEAD_BYTES, _AHEAD_RECORDS = 2**25, 4096


class Reader(Generic[File]):
    """Serves any thread, and counts no further than it is asked to.

    `make_file` gets a file's number. `lengths` are the numbers of records that the files should
    hold; with them, counting touches no file.
    """

    def __init__(
        self,
        paths: Sequence[files.Location],
        make_file: Callable[[int], File],
        lengths: Sequence[int] | None = None,
    ) -> None:
        if lengths is not None and (len(lengths) != len(paths) or min(lengths, default=0) < 0):
            raise ValueError(
                f"{len(paths)} files need as many lengths, none negative: got {lengths}"
            )
        self.paths = tuple(map(files.absolute, paths))
        self.lengths = None if lengths is None else tuple(lengths)
        self._make_file = make_file
        self._in_store = np.array(list(map(files.is_url, self.paths)), bool)
        self._remote = bool(self._in_store.any())
        self._files: list[File | None] = [None] * len(paths)
        self._unopened = len(paths)
        # Where each of the first `_counted` files starts, and where the last of them ends.
        self._starts = np.cumsum([0, *(self.lengths or [0] * len(paths))], dtype=np.int64)
        self._counted = 0 if lengths is None else len(paths)
        self._known = int(self._starts[-1])  # With the part of the next file that was scanned.
        self._record_bytes = 0
        self._process = 0
        self._enter_process()

    def _enter_process(self) -> None:
        """Makes anew what a thread may have been holding when the process was forked."""
        if self._process != os.getpid():
            self._lock = threading.RLock()
            self._read_ahead = ReadAhead()
            self._process = os.getpid()

    # Counting and locating.

    def count(self, limit: int) -> int:
        """The number of records, or `limit` if there are more."""
        if limit >= ENDLESS and self._counted < len(self.paths):
            self.starts(len(self.paths))
        while self._known < limit and self._counted < len(self.paths):
            self._count_more()
        return min(self._known, limit)

    def starts(self, count: int) -> np.ndarray:
        """The position where each of the first `count` files starts, and where the last ends."""
        count = min(count, len(self.paths))
        self._scan(range(self._counted, count))
        while self._counted < count:
            self._count_more()
        return self._starts[: count + 1]

    def _scan(self, numbers: range) -> None:
        """Whole files. Once they prove slow, as those with no stored index are, many at a time."""

        def scanned(number: int) -> File:
            file = self._files[number] or self._make_file(number)
            while not file.complete:
                file.count_more()
            return file

        self._enter_process()
        with self._lock:
            is_slow = self._remote
            while numbers and not is_slow:
                started, cpu = time.perf_counter(), time.thread_time()
                self._keep(numbers[0], file := scanned(numbers[0]))
                numbers, seconds = numbers[1:], time.perf_counter() - started
                if file.scan_holds_the_gil:  # Then only its waits for the disk can overlap.
                    seconds -= time.thread_time() - cpu
                is_slow = seconds > _SLOW_SECONDS
            threads = SIMULTANEOUS_REQUESTS if self._remote else usable_cores()
            for number, file in zip(numbers, side_by_side(scanned, numbers, threads)):
                self._keep(number, file)

    def _count_more(self) -> None:
        self._enter_process()
        with self._lock:
            if (number := self._counted) == len(self.paths):
                return
            if (file := self._files[number]) is None:
                ahead = min(number + 1, SIMULTANEOUS_REQUESTS) if self._remote else 1
                self._open(range(number, min(number + ahead, len(self.paths))))
                file = self._file(number)
            elif not file.complete:
                file.count_more()
                self._keep(number, file)
            self._known = self._starts[number + 1] = int(self._starts[number]) + file.length
            self._counted += file.complete

    def loss(self) -> OpError | None:
        """The first error that hides an unknown number of records, in the files counted so far."""
        counted = self._files[: self._counted] if self.lengths is None else []
        return next((file.fresh_error() for file in counted if file and file.error), None)

    def problem(self, number: int) -> OpError | None:
        """Why a file is missing, is cut short or has not its length."""
        return self._file(number).error

    def locate(self, position: int) -> tuple[int, int]:
        """The number of the file that holds a position, and its row there."""
        if not 0 <= position < self.count(position + 1):
            raise IndexError(f"These files have no record at position {position}.")
        number = int(self._numbers(position))
        return number, position - int(self._starts[number])

    def describe(self, position: int) -> str:
        number, row = self.locate(position)
        return self._file(number).place(row)

    def _numbers(self, positions: Any) -> Any:
        return self._starts[1 : self._counted + 1].searchsorted(positions, side="right")

    # Opening.

    def _prepare(self, positions: np.ndarray) -> np.ndarray:
        """Opens the files that hold these positions."""
        self._enter_process()
        positions = np.ascontiguousarray(positions, np.int64)
        if (self._unopened or self._counted < len(self.paths)) and len(positions):
            self.locate(int(positions.max()))
            if self.lengths:
                self._open(set(self._numbers(positions).tolist()))
        return positions

    def _file(self, number: int) -> File:
        if not self._files[number]:
            self._open([number])
        file = self._files[number]
        assert file is not None
        return file

    def _open(self, numbers: Iterable[int]) -> None:
        if numbers := [number for number in numbers if not self._files[number]]:
            self._enter_process()
            with self._lock:
                numbers = [number for number in numbers if not self._files[number]]
                run = side_by_side if self._remote else map
                for number, file in zip(numbers, run(self._opened, numbers)):
                    self._keep(number, file)

    def _opened(self, number: int) -> File:
        file = self._make_file(number)
        file.count_more()
        return file

    def _keep(self, number: int, file: File) -> None:
        if file.count:
            self._record_bytes = int(file.offset(file.count)) // file.count or 1
        is_new, self._files[number] = not self._files[number], file
        self._unopened -= is_new

    # Reading.

    def read_chunk(self, positions: np.ndarray) -> Chunk:
        """The records at these positions as one column, with their errors."""
        positions = self._prepare(positions)
        if not self._remote and (column := self._read_local(positions)) is not None:
            return Chunk([column], len(positions))
        records, errors = self._read_each(positions)
        return Chunk([Strings.of(np.delete(records, list(errors)))], len(records), errors)

    def read(self, positions: np.ndarray) -> tuple[np.ndarray, dict[int, Exception]]:
        """The records as `bytes`, and by row the errors of those that are `b""` instead."""
        positions = self._prepare(positions)
        if not self._remote and (column := self._read_local(positions)) is not None:
            return np.asarray(column), {}
        return self._read_each(positions)

    def records(self, start: int = 0, stop: int = 2**62) -> Iterator[bytes]:
        """Yields a range of records in bounded memory, and raises the first error."""
        step = 1
        while start < (end := self.count(min(start + step, stop))):
            records, errors = self.read(np.arange(start, end))
            for row, record in enumerate(records):
                if row in errors:
                    raise errors[row]
                yield record
            longest = max(map(len, records))
            start, step = end, min(2 * step, 1024, _STEP_BYTES // (longest + 1) + 1)

    @property
    def lookahead(self) -> int:
        """How many records ahead to call `expect`: none while memory serves the reads."""
        if not (self._record_bytes and self._waits()):
            return 0
        return min(_AHEAD_BYTES // self._record_bytes, _AHEAD_RECORDS)

    def expect(self, positions: np.ndarray) -> None:
        """Starts fetching records that will soon be read."""
        positions = self._prepare(positions)
        if self._remote:
            self._read_ahead.expect(self._in_stores(positions))

    def _waits(self) -> bool:
        return self._remote

    def _read_local(self, positions: np.ndarray) -> Strings | None:
        """The records of local files, if all are sound."""
        found = rows_by_group(self._numbers(positions), in_order=False)
        parts = [(self._file(n), positions[rows] - self._starts[n]) for n, rows in found]
        if any(file.error and rows.max() >= file.count for file, rows in parts):
            return None
        try:
            records = parts[0][0].read_local(parts)
        except (OSError, OpError):
            return None
        return records[inverse(np.concatenate([x for _, x in found]))] if found[1:] else records

    def _read_each(self, positions: np.ndarray) -> tuple[np.ndarray, dict[int, Exception]]:
        found: dict[int, bytes] = {}
        if self._remote:
            found = self._read_ahead.read(self._in_stores(positions))
            local = positions[~self._in_store[self._numbers(positions)]]
            if len(local) and (column := self._read_local(local)) is not None:
                found.update(zip(local.tolist(), np.asarray(column)))
        records = np.fromiter(map(found.get, positions.tolist()), object, len(positions))
        errors: dict[int, Exception] = {}
        outage = None  # Retrying each of many records would keep the caller waiting for hours.
        for at in [at for at, record in enumerate(records) if record is None]:
            records[at], position = b"", int(positions[at])
            if outage is not None:
                errors[at] = UnavailableError(f"Did not try {self.describe(position)}. {outage}")
                continue
            try:
                records[at] = self._read_one(*self.locate(position))
            except OpError as error:
                errors[at] = error.with_traceback(None)
                outage = error.message if isinstance(error, UnavailableError) else None
        return records, errors

    def _read_one(self, number: int, row: int) -> bytes:
        file = self._file(number)
        if self.lengths and isinstance(file.error, UnavailableError):  # The store may be back.
            self._keep(number, file := self._opened(number))
        if row >= file.count:
            raise file.fresh_error()
        try:
            return file.read_one(row)
        except OSError as error:
            raise file.inaccessible(row, error) from None

    def _in_stores(self, positions: np.ndarray) -> list[Wanted]:
        numbers = self._numbers(positions)
        return [
            Wanted(self._file(number), start, positions[numbers == number] - start)
            for number in np.unique(numbers[self._in_store[numbers]]).tolist()
            for start in [int(self._starts[number])]
        ]
