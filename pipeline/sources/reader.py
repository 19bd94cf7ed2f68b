"""Many TFRecord files as one sequence of records, read by position."""

import contextlib
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import files
from ...engine.errors import DataLossError, OpError, UnavailableError
from ...engine.util.lazy import lazy_import
from ...engine.util.limits import RECORD_BYTES
from ..core.packed import Packed
from ..tfrecord import frames
from ..tfrecord.frames import kernels
from ..tfrecord.frames_twin import count_of
from .remote import ReadAhead, Wanted
from .shard import Shard, open_shard

futures = lazy_import("concurrent.futures")

_PARALLEL_OPENS = 16
_STEP_BYTES = 2**22
_AHEAD_BYTES, _AHEAD_RECORDS = 2**25, 4096
_COLD_SPELL = 2**15  # Records. Reading ahead hides whether it is still needed, so it lapses.


class RecordReader:
    """Reads uncompressed files by position, from any thread, and keeps none open between calls.

    A file is indexed when it is first needed. `lengths` are the numbers of records that the files
    should hold; with them, counting touches no file.
    """

    def __init__(
        self, paths: Sequence[files.Location], lengths: Sequence[int] | None = None
    ) -> None:
        if lengths is not None and (len(lengths) != len(paths) or min(lengths, default=0) < 0):
            raise ValueError(
                f"{len(paths)} files need as many lengths, none negative: got {lengths}"
            )
        self.paths = tuple(map(files.absolute, paths))
        self.lengths = None if lengths is None else tuple(lengths)
        self._remote = any(map(files.is_url, self.paths))
        self._shards: list[Shard | None] = [None] * len(paths)
        self._local_tables: list[tuple[bytes, bytes] | None] = [None] * len(paths)
        self._unopened = len(paths)
        # Where each of the first `_counted` files starts, and where the last of them ends.
        self._starts = np.zeros(len(paths) + 1, np.int64)
        self._counted = 0
        if lengths is not None:
            self._starts[1:] = np.cumsum(lengths)
            self._counted = len(paths)
        self._record_bytes: int | None = None
        self._cold_for = 0
        self._process = 0
        self._enter_process()

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordReader, (self.paths, self.lengths)

    def _enter_process(self) -> None:
        """Makes anew what a thread may have been holding when the process was forked."""
        if self._process != os.getpid():
            self._lock = threading.RLock()
            self._read_ahead = ReadAhead()
            self._process = os.getpid()

    def reach(self, limit: int) -> int:
        """The number of records, or `limit` if there are more. Opens only the files it must."""
        while self._starts[number := self._counted] < limit and number < len(self.paths):
            self.starts(number + (min(number + 1, _PARALLEL_OPENS) if self._remote else 1))
        return min(int(self._starts[number]), limit)

    def starts(self, count: int) -> np.ndarray:
        """The position where each of the first `count` files starts, and where the last ends."""
        self._enter_process()
        count = min(count, len(self.paths))
        self._open(range(self._counted, count))
        with self._lock:
            while self._counted < count and (shard := self._shards[self._counted]):
                self._starts[self._counted + 1] = self._starts[self._counted] + shard.length
                self._counted += 1
        return self._starts[: count + 1]

    def fault(self) -> OpError | None:
        """The first error that hides an unknown number of records, in the files counted so far."""
        shards = self._shards[: self._counted] if self.lengths is None else []
        return next((shard.fresh_error() for shard in shards if shard and shard.error), None)

    @property
    def lookahead(self) -> int:
        """How many records ahead to call `expect`: none while the page cache serves the reads."""
        if not (self._remote or self._cold_for > 0) or self._record_bytes is None:
            return 0
        return min(_AHEAD_BYTES // self._record_bytes, _AHEAD_RECORDS)

    def read(self, positions: np.ndarray) -> tuple[np.ndarray, dict[int, Exception]]:
        """The records at these positions, and by row the errors of those that are `b""` instead."""
        positions = self._prepare(positions)
        out = np.empty(len(positions), object)
        failed = self._read_local(positions, out)
        if self._remote:
            found = self._read_ahead.read(self._in_stores(positions))
            for row in failed:
                out[row] = found.get(int(positions[row]))
            failed = [row for row in failed if out[row] is None]
        errors: dict[int, Exception] = {}
        outage = None  # Retrying each of many records would keep the caller waiting for hours.
        for row, position in zip(failed, positions[failed].tolist()):
            out[row] = b""
            if outage is not None:
                errors[row] = UnavailableError(f"Did not try {self.describe(position)}. {outage}")
                continue
            try:
                out[row] = self._read_again(position)
            except OpError as error:
                errors[row] = error.with_traceback(None)
                outage = error.message if isinstance(error, UnavailableError) else None
        return out, errors

    def read_packed(self, positions: np.ndarray) -> Packed | None:
        """The records in one buffer, if they are local and all sound. Otherwise, call `read`."""
        if self._remote:
            return None
        positions = self._prepare(positions)
        order = np.argsort(positions)
        starts, edges = self._starts[: self._counted + 1], np.zeros(len(positions) + 1, np.int64)
        data, waited = kernels.read_packed(
            self._local_tables, starts, positions[order], min(RECORD_BYTES.value, 2**62), edges[1:]
        )
        self._note_wait(waited, len(positions))
        spans = np.empty((len(positions), 2), np.int64)
        spans[order, 0], spans[order, 1] = edges[:-1], edges[1:]
        return None if data is None else Packed(data, spans)

    def records(self, start: int = 0, stop: int = 2**62) -> Iterator[bytes]:
        """Yields a range of records in bounded memory, and raises the first error."""
        step = 1
        while start < (end := self.reach(min(start + step, stop))):
            records, errors = self.read(np.arange(start, end))
            for row, record in enumerate(records):
                if row in errors:
                    raise errors[row]
                yield record
            longest = max(map(len, records))
            start, step = end, min(2 * step, 1024, _STEP_BYTES // (longest + 1) + 1)

    def expect(self, positions: np.ndarray) -> None:
        """Starts fetching records that will soon be read."""
        positions = self._prepare(positions)
        self._read_local(positions, None)
        if self._remote:
            self._read_ahead.expect(self._in_stores(positions))

    def locate(self, position: int) -> tuple[int, int]:
        """The number of the file that holds a position, and of the record in that file."""
        if not 0 <= position < self.reach(position + 1):
            raise IndexError(f"These files have no record at position {position}.")
        number = int(self._numbers(position))
        return number, position - int(self._starts[number])

    def describe(self, position: int) -> str:
        """Names the file, the record and the offset."""
        number, record = self.locate(position)
        shard = self._shard(number)
        return frames.place(shard.path, record, shard.offset(record))

    def _numbers(self, positions: Any) -> Any:
        return self._starts[: self._counted + 1].searchsorted(positions, side="right") - 1

    def _prepare(self, positions: np.ndarray) -> np.ndarray:
        """Opens the files that hold these positions."""
        self._enter_process()
        positions = np.ascontiguousarray(positions, np.int64)
        if (self._unopened or self._counted < len(self.paths)) and len(positions):
            self.reach(int(positions.max()) + 1)
            numbers = set(self._numbers(positions).tolist())
            self._open([number for number in numbers if 0 <= number < self._counted])
        return positions

    def _open(self, numbers: Sequence[int]) -> None:
        if all(self._shards[number] for number in numbers):
            return
        with self._lock, contextlib.ExitStack() as stack:
            numbers = [number for number in numbers if not self._shards[number]]
            run = map
            if self._remote and len(numbers) > 1:
                run = stack.enter_context(futures.ThreadPoolExecutor(_PARALLEL_OPENS)).map
            paths = [self.paths[number] for number in numbers]
            lengths = [self.lengths[number] if self.lengths else None for number in numbers]
            for number, shard in zip(numbers, run(open_shard, paths, lengths)):
                self._keep(number, shard)
                self._unopened -= 1

    def _keep(self, number: int, shard: Shard) -> None:
        if not files.is_url(shard.path):
            self._local_tables[number] = os.fsencode(shard.path), shard.table
        if count := count_of(shard.table):
            self._record_bytes = shard.offset(count) // count or 1
        self._shards[number] = shard

    def _shard(self, number: int) -> Shard:
        self._open([number])
        shard = self._shards[number]
        assert shard is not None
        return shard

    def _read_local(self, positions: np.ndarray, out: np.ndarray | None) -> list[int]:
        starts = self._starts[: self._counted + 1]
        limit = RECORD_BYTES.value
        failed, waited = kernels.read_files(self._local_tables, starts, positions, limit, out)
        self._note_wait(waited, len(positions))
        return failed

    def _note_wait(self, waited: bool, count: int) -> None:
        self._cold_for = _COLD_SPELL if waited else self._cold_for - count

    def _in_stores(self, positions: np.ndarray) -> list[Wanted]:
        numbers = self._numbers(positions)
        return [
            Wanted(self._shard(number), int(start), positions[numbers == number] - start)
            for number in sorted(set(numbers.tolist()))
            if 0 <= number < self._counted and files.is_url(self.paths[number])
            for start in [self._starts[number]]
        ]

    def _read_again(self, position: int) -> bytes:
        """Reads one record that failed, with a new index if the old one may be the cause."""
        number, record = self.locate(position)
        shard = self._shard(number)
        if self.lengths and isinstance(shard.error, UnavailableError):  # The store may be back.
            self._keep(number, shard := open_shard(shard.path, self.lengths[number]))
        if record < count_of(shard.table):
            with contextlib.suppress(OSError):
                records, failed = shard.read(np.array([record], np.int64))
                if not failed:
                    return records[0]
        error, certain = shard.explain(record)
        if certain or shard.scanned:
            raise error
        with self._lock, files.op_errors():
            if self._shards[number] is shard:
                self._keep(number, _reindexed(shard))
        return self._read_again(position)


def _reindexed(shard: Shard) -> Shard:
    """The shard with a fresh table, unless that would move positions that are already in use."""
    fresh = shard.rescanned()
    if fresh.length == shard.length:
        return fresh
    error = DataLossError(
        f"The index of {files.redact(shard.path)} was stale: it listed {shard.length:,} records, "
        f"and the file holds {fresh.length:,}. It has been rebuilt, so run again."
    )
    return fresh._replace(table=frames.EMPTY_TABLE, error=fresh.error or error, status=None)
