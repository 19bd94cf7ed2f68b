"""TFRecord files, with a string for each record."""

import copy
import functools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import files
from ...engine.core.columns import Strings
from ...engine.errors import DataLossError
from ...engine.util.limits import RECORD_BYTES
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.lazy import LazyChunk, ready
from ..tfrecord import _frames, frames, index
from ..tfrecord.layout import EMPTY_TABLE, TAG_BITS, count_of
from ..tfrecord.streams import read_compressed
from . import index_cache
from .file_source import FileSource
from .reader import Reader
from .record_file import RecordFile

_COLD_RECORDS = 2**15  # Reading ahead hides whether it is still needed, so it lapses after these.


@frozen
class Records(FileSource):
    lengths: Sequence[int] | None = None
    """How many records each file should hold, where that is known."""

    name = "TFRecordDataset"

    @functools.cached_property
    def indexed(self) -> bool:
        return not self.compression_type

    @functools.cached_property
    def reader(self) -> "RecordReader":
        return RecordReader(self.paths, self.lengths)

    def stream_file(self, path: str) -> Iterator[LazyChunk]:
        for records, errors in read_compressed(path, self.compression_type):
            yield ready(Chunk([records], len(records)).failing(errors))


class _DoubtfulIndexError(Exception):
    """A record failed, and a stale index may be the cause."""


class _TFRecordFile(RecordFile):
    """If it has not `expected` records, none of them is read."""

    has_checksums = True
    remedy = frames.RESTORE

    def __init__(self, path: str, expected: int | None) -> None:
        super().__init__(path)
        self._expected = expected
        self._scanned = False  # So far the table is only the word of a stored index.
        self._use(EMPTY_TABLE)

    def _use(self, table: bytes) -> None:
        self.table, self.count = table, count_of(table)
        self._entries = np.frombuffer(table, "<i8")

    def offset(self, rows: Any) -> Any:
        return self._entries[rows] >> TAG_BITS

    def place(self, row: int) -> str:
        return frames.place(self.path, row, int(self.offset(min(row, self.count))))

    def scan(self) -> None:
        self.complete, expected = True, self._expected
        if expected is None and index.is_index(self.path):  # `*.tfrecord*` matches those too.
            return
        table, error = index_cache.find_table(self.path, self.status), None
        if not (table and expected in (None, count_of(table)) and self._ends_are_in_place(table)):
            table, error = self._scan(table)
        if expected is not None and (error := index.miscount(self.path, table, error, expected)):
            raise error
        self._use(table)
        self.error = error

    def _ends_are_in_place(self, table: bytes) -> bool:
        ends = [0, count_of(table) - 1] if count_of(table) else []
        return None not in index.read_records(self.path, table, ends)

    def _scan(self, stored: bytes | None) -> index.Scan:
        found, self._scanned = index.rescan(self.path, self.status.size, stored), True
        is_news = found.error is None and found.table is not stored
        if is_news and (stored or self.status.size > index_cache.SMALL_FILE):
            index_cache.save_table(self.path, self.status, found.table)
        return found

    def reindexed(self) -> "_TFRecordFile":
        """With a fresh table, unless that would move positions that are already in use."""
        fresh = copy.copy(self)
        table, fresh.error = fresh._scan(self.table)
        fresh._use(table)
        if fresh.length != self.length:
            fresh.error = fresh.error or DataLossError(
                f"The index of {files.redact(self.path)} was stale: it listed {self.length:,} "
                f"records, and the file holds {fresh.length:,}. It has been rebuilt, so run again."
            )
            fresh._use(EMPTY_TABLE)
        return fresh

    def unpack(self, block: bytes, base: int, rows: np.ndarray) -> list[bytes | None]:
        records = np.empty(len(rows), object)
        _frames.read_block(block, base, self.table, rows, records)
        return records.tolist()

    def read_one(self, row: int) -> bytes:
        (record,) = index.read_records(self.path, self.table, [row])
        if record is not None:
            return record
        error, certain = index.explain(self.path, self.status, self.table, row)
        raise error if certain or self._scanned else _DoubtfulIndexError


class RecordReader(Reader[_TFRecordFile]):
    """Uncompressed TFRecord files. One native call reads from any number of local ones."""

    def __init__(
        self, paths: Sequence[files.Location], lengths: Sequence[int] | None = None
    ) -> None:
        places = list(map(files.absolute, paths))
        counts = [None] * len(places) if lengths is None else list(lengths)
        super().__init__(places, lambda n: _TFRecordFile(places[n], counts[n]), lengths)
        self._local_tables: list[tuple[bytes, bytes] | None] = [None] * len(places)
        self._cold_for = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordReader, (self.paths, self.lengths)

    def expect(self, positions: np.ndarray) -> None:
        super().expect(positions := self._prepare(positions))
        self._requests(np.sort(positions)).advise()

    def _requests(self, positions: np.ndarray) -> _frames.Requests:
        return _frames.Requests(self._local_tables, self._starts[: self._counted + 1], positions)

    def _waits(self) -> bool:
        return self._remote or self._cold_for > 0

    def _keep(self, number: int, file: _TFRecordFile) -> None:
        if not self._in_store[number]:
            self._local_tables[number] = os.fsencode(file.path), file.table
        super()._keep(number, file)

    def _read_local(self, positions: np.ndarray) -> Strings | None:
        order, edges = np.argsort(positions), np.zeros(len(positions) + 1, np.int64)
        limit = min(RECORD_BYTES.value, 2**62)
        data, waited = self._requests(positions[order]).read(limit, edges[1:])
        self._cold_for = _COLD_RECORDS if waited else self._cold_for - len(positions)
        spans = np.empty((len(positions), 2), np.int64)
        spans[order, 0], spans[order, 1] = edges[:-1], edges[1:]
        return None if data is None else Strings(data, spans)

    def _read_one(self, number: int, row: int) -> bytes:
        file = self._file(number)
        try:
            return super()._read_one(number, row)
        except _DoubtfulIndexError:
            with self._lock, files.op_errors():
                if self._files[number] is file:
                    self._keep(number, file.reindexed())
        return self._read_one(number, row)
