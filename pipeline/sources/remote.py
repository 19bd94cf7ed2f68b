"""Records from an object store, where a request costs far more than the bytes that it brings."""

import bisect
import contextlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine import files
from ...engine.errors import OpError
from ...engine.util.lazy import lazy_import
from ...engine.util.limits import RECORD_BYTES
from .record_file import RecordFile

futures = lazy_import("concurrent.futures")

SIMULTANEOUS_REQUESTS = 16
BLOCK_BYTES = 2**21
BUDGET_BYTES = 2**28
_MERGE_GAP = 2**16
_REQUEST_BYTES = 2**23
_OVERHEAD = 200  # Python's own bytes for each record that is held.


def side_by_side(
    request: Callable[[Any], Any], arguments: Collection[Any], threads: int = SIMULTANEOUS_REQUESTS
) -> list[Any]:
    if len(arguments) < 2:
        return list(map(request, arguments))
    with futures.ThreadPoolExecutor(threads) as pool:
        return list(pool.map(request, arguments))


class Wanted(NamedTuple):
    file: RecordFile
    start: int
    """The position of the file's first record."""
    rows: np.ndarray

    def positions(self) -> list[int]:
        return (self.start + self.rows).tolist()


class ReadAhead:
    """Fetches the whole block around a wanted record, and holds the others until they are read.

    A shuffle buffer soon asks for them; a global shuffle of a large dataset does not. So blocks
    are paid for with credit, which is earned when held records are read. Without credit, requests
    bring only what is wanted.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: OrderedDict[int, bytes] = OrderedDict()
        self._held_bytes = 0
        self._coming: dict[int, threading.Event] = {}
        self._credit = BUDGET_BYTES

    def expect(self, wanted: Sequence[Wanted]) -> None:
        """Fetches and holds those records that are neither here nor on their way."""
        arrived = threading.Event()
        with self._lock:
            claimed = [self._claim(each, arrived) for each in wanted]
        fetched: dict[int, bytes] = {}
        try:
            with contextlib.suppress(OSError, OpError):  # Whoever reads them will meet it again.
                fetched = _fetch(claimed)
        finally:
            with self._lock:
                for each in claimed:
                    for position in each.positions():
                        del self._coming[position]
                self._held.update(fetched)
                self._held_bytes += sum(map(len, fetched.values())) + _OVERHEAD * len(fetched)
                while self._held_bytes > BUDGET_BYTES:
                    self._held_bytes -= len(self._held.popitem(last=False)[1]) + _OVERHEAD
            arrived.set()

    def read(self, wanted: Sequence[Wanted]) -> dict[int, bytes]:
        """The records by position, less any that failed or that another thread took."""
        self.expect(wanted)
        positions = [position for each in wanted for position in each.positions()]
        for arrival in set(map(self._coming.get, positions)):
            if arrival is not None:
                arrival.wait()
        with self._lock:
            found = {each: self._held.pop(each) for each in positions if each in self._held}
            released = sum(map(len, found.values())) + _OVERHEAD * len(found)
            self._held_bytes -= released
            self._credit = min(self._credit + released * 5 // 4, BUDGET_BYTES)
        return found

    def _claim(self, wanted: Wanted, arrived: threading.Event) -> Wanted:
        """Notes as coming the records that this thread will fetch."""
        file, start, rows = wanted
        known, held, coming = range(file.count), self._held, self._coming
        limit = min(RECORD_BYTES.value, BUDGET_BYTES // 4)
        claimed = []
        for row in rows.tolist():
            if start + row in held or start + row in coming or row not in known:
                continue
            first, last = row, row + 1
            if self._credit >= BLOCK_BYTES:
                edge = int(file.offset(row)) // BLOCK_BYTES * BLOCK_BYTES
                first = bisect.bisect_left(known, edge, hi=row, key=file.offset)
                last = bisect.bisect_left(known, edge + BLOCK_BYTES, lo=row, key=file.offset)
            sizes = np.diff(file.offset(np.arange(first, last + 1))).tolist()
            for position, size in enumerate(sizes, start + first):
                if size <= limit and position not in held and position not in coming:
                    coming[position] = arrived
                    self._credit -= size + _OVERHEAD
                    claimed.append(position)
        return Wanted(file, start, np.array(sorted(claimed), np.int64) - start)


def _fetch(wanted: Sequence[Wanted]) -> dict[int, bytes]:
    runs = [run for each in wanted for run in _runs(each)]
    ranges = [
        (file.path, int(file.offset(rows[0])), int(file.offset(rows[-1] + 1)))
        for file, _, rows in runs
    ]
    fetched = {}
    for run, (_, base, _), block in zip(runs, ranges, files.read_ranges(ranges)):
        pairs = zip(run.positions(), run.file.unpack(block, base, run.rows))
        fetched.update({position: record for position, record in pairs if record is not None})
    unchecked = {run.file for run in runs if not run.file.has_checksums}
    side_by_side(RecordFile.check_unchanged, unchecked)
    return fetched


def _runs(wanted: Wanted) -> Iterator[Wanted]:
    """Splits sorted rows into the groups that one request each will bring."""
    if len(wanted.rows):
        starts, ends = wanted.file.offset(wanted.rows), wanted.file.offset(wanted.rows + 1)
        apart = starts[1:] - ends[:-1] > _MERGE_GAP
        apart |= np.diff(starts // _REQUEST_BYTES) > 0
        for rows in np.split(wanted.rows, np.flatnonzero(apart) + 1):
            yield wanted._replace(rows=rows)
