"""Records from an object store, where a request costs far more than the bytes that it brings."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...engine import files
from ...engine.util.limits import RECORD_BYTES
from ..tfrecord.frames import kernels
from ..tfrecord.frames_twin import FRAMING, TAG_BITS
from .shard import Shard

BLOCK_BYTES = 2**21
BUDGET_BYTES = 2**28
_MERGE_GAP = 2**16
_REQUEST_BYTES = 2**23
_OVERHEAD = 200  # Python's own bytes for each record that is held.


class Wanted(NamedTuple):
    shard: Shard
    start: int
    """The position of the shard's first record."""
    records: np.ndarray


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
            fetched = _fetch(claimed)
        finally:
            with self._lock:
                for each in claimed:
                    for position in (each.start + each.records).tolist():
                        del self._coming[position]
                self._held.update(fetched)
                self._held_bytes += sum(map(len, fetched.values())) + _OVERHEAD * len(fetched)
                while self._held_bytes > BUDGET_BYTES:
                    self._held_bytes -= len(self._held.popitem(last=False)[1]) + _OVERHEAD
            arrived.set()

    def read(self, wanted: Sequence[Wanted]) -> dict[int, bytes]:
        """The records by position, less any that failed or that another thread took."""
        self.expect(wanted)
        positions = [
            position for each in wanted for position in (each.start + each.records).tolist()
        ]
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
        """Marks as coming the records that this thread will fetch."""
        shard, start, records = wanted
        entries = np.frombuffer(shard.table, "<u8")
        limit = min(RECORD_BYTES.value, BUDGET_BYTES // 4)
        claimed = []
        for record in records.tolist():
            if not self._lacks(start + record) or record >= len(entries) - 1:
                continue
            block = range(record, record + 1)
            if self._credit >= BLOCK_BYTES:
                edge = shard.offset(record) // BLOCK_BYTES * BLOCK_BYTES
                edges = np.array([edge, edge + BLOCK_BYTES], np.uint64) << TAG_BITS
                block = range(*entries[:-1].searchsorted(edges))
            for each in block:
                size = shard.offset(each + 1) - shard.offset(each) - FRAMING
                if self._lacks(start + each) and size <= limit:
                    self._coming[start + each] = arrived
                    self._credit -= size + _OVERHEAD
                    claimed.append(each)
        return Wanted(shard, start, np.array(sorted(claimed), np.int64))

    def _lacks(self, position: int) -> bool:
        return position not in self._held and position not in self._coming


def _fetch(wanted: Sequence[Wanted]) -> dict[int, bytes]:
    runs = [run for each in wanted for run in _runs(each)]
    ranges = [
        (shard.path, shard.offset(int(records[0])), shard.offset(int(records[-1]) + 1))
        for shard, _, records in runs
    ]
    fetched = {}
    with contextlib.suppress(OSError):  # Whoever reads these records will meet the error again.
        for run, (_, base, _), block in zip(runs, ranges, files.read_ranges(ranges)):
            out = np.empty(len(run.records), object)
            kernels.read_block(block, base, run.shard.table, run.records, out)
            pairs = zip((run.start + run.records).tolist(), out.tolist())
            fetched.update({position: record for position, record in pairs if record is not None})
    return fetched


def _runs(wanted: Wanted) -> Iterator[Wanted]:
    """Splits sorted records into the groups that one request each will bring."""
    if len(wanted.records):
        entries = np.frombuffer(wanted.shard.table, "<u8")
        starts, ends = entries[wanted.records] >> TAG_BITS, entries[wanted.records + 1] >> TAG_BITS
        apart = starts[1:] - ends[:-1] > _MERGE_GAP
        apart |= np.diff(starts // _REQUEST_BYTES) > 0
        for records in np.split(wanted.records, np.flatnonzero(apart) + 1):
            yield wanted._replace(records=records)
