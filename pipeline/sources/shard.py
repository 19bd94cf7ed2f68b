"""One uncompressed TFRecord file, read by record number."""

import os
from typing import NamedTuple

import numpy as np

from ...engine import files
from ...engine.errors import DataLossError, OpError
from ...engine.util.limits import RECORD_BYTES
from ..tfrecord import frames, index
from ..tfrecord.frames import EMPTY_TABLE, kernels
from ..tfrecord.frames_twin import ENTRY, FOOTER, FRAMING, HEADER, count_of, entry, offset_of


class Shard(NamedTuple):
    """What a file held when it was opened. It keeps no file open."""

    path: str
    table: bytes
    error: OpError | None
    """What reading past the table gives, if the file is missing or its end could not be found."""
    status: files.Status | None
    scanned: bool
    """False while the table is only the word of a stored index."""

    @property
    def length(self) -> int:
        """The number of records, and one more to stand for all that `error` hides."""
        return count_of(self.table) + (self.error is not None)

    def offset(self, record: int) -> int:
        return offset_of(self.table, min(record, count_of(self.table)))

    def fresh_error(self) -> OpError:
        """A copy of `error`, so that each one that is raised has its own traceback."""
        assert self.error is not None
        return type(self.error)(self.error.message)

    def read(self, records: np.ndarray) -> tuple[np.ndarray, list[int]]:
        """These records, and the rows that failed."""
        out = np.empty(len(records), object)
        if not files.is_url(self.path):
            shards = [(os.fsencode(self.path), self.table)]
            starts = np.zeros(1, np.int64)
            return out, kernels.read_files(shards, starts, records, RECORD_BYTES.value, out)[0]
        spans = [(self.offset(record), self.offset(record + 1)) for record in records.tolist()]
        limit = RECORD_BYTES.value + FRAMING
        ranges = [
            (self.path, start, end if end - start <= limit else start + 1) for start, end in spans
        ]
        failed = []
        for row, block in enumerate(files.read_ranges(ranges)):
            here = slice(row, row + 1)
            if kernels.read_block(block, spans[row][0], self.table, records[here], out[here]):
                failed.append(row)
        return out, failed

    def explain(self, record: int) -> tuple[OpError, bool]:
        """Why a record failed, and whether that is certain: a stale table may be the cause."""
        if record >= count_of(self.table):
            return self.fresh_error(), True
        start, end = self.offset(record), self.offset(record + 1)
        try:
            now = files.status(self.path)
            head, tail = files.read_ranges(
                [(self.path, start, start + HEADER.size), (self.path, end - FOOTER.size, end)]
            )
        except OSError as error:
            return frames.inaccessible(self.path, record, start, error), True
        assert self.status is not None
        if now.size != self.status.size:
            problem = (
                f"the file changed while it was being read: it had {self.status.size:,} bytes, "
                f"and now has {now.size:,}."
            )
            return frames.damaged(self.path, record, start, problem), True
        stored = self.table[ENTRY.size * (record + 1) : ENTRY.size * (record + 2)]
        in_place = head == frames.header_for(max(end - start - FRAMING, 0))
        in_place &= stored == entry(end, int.from_bytes(tail, "little"))
        if not in_place and now != self.status:
            problem = "the file changed while it was being read."
            return frames.damaged(self.path, record, start, problem), True
        return frames.explain(self.path, record, start, head, now.size - start), in_place

    def rescanned(self) -> "Shard":
        """The shard as a scan finds it. Where damage stops the scan, the stored table may stand."""
        assert self.status is not None
        table, error = index.build(self.path, self.status, overrule=self.table != EMPTY_TABLE)
        # The scan's last entry is not compared: the damage may begin in its tag.
        if (
            error
            and self.offset(self.length) == self.status.size
            and self.table.startswith(table[: -ENTRY.size])
        ):
            return self._replace(scanned=True)
        return self._replace(table=table, error=error, scanned=True)


def open_shard(path: str, expected: int | None = None) -> Shard:
    """Finds or builds a file's index. If it has not `expected` records, none of them is read."""
    try:
        status = files.seekable_status(path)
        if expected is None and index.is_index(path):  # Patterns such as `*.tfrecord*` match it.
            return Shard(path, EMPTY_TABLE, None, status, scanned=True)
        table = index.find(path, status)
        shard = Shard(path, table or EMPTY_TABLE, None, status, scanned=False)
        if table is None or expected not in (None, shard.length) or not _ends_are_in_place(shard):
            shard = shard.rescanned()
    except OSError as error:
        return Shard(path, EMPTY_TABLE, frames.inaccessible(path, 0, 0, error), None, scanned=True)
    except OpError as error:
        return Shard(path, EMPTY_TABLE, error, None, scanned=True)
    if expected is not None and (miscount := miscounted(shard, expected)):
        return shard._replace(table=EMPTY_TABLE, error=miscount)
    return shard


def miscounted(shard: Shard, expected: int) -> OpError | None:
    """The error for a shard that has not the number of records that its dataset says."""
    count = count_of(shard.table)
    if shard.error is not None:
        return type(shard.error)(f"{shard.error} The file should hold {expected:,} records.")
    if count == expected:
        return None
    first_wrong = min(count, expected)
    return DataLossError(
        f"Cannot read {frames.place(shard.path, first_wrong, shard.offset(first_wrong))}: "
        f"the file holds {count:,} records, but its dataset's metadata says {expected:,}. "
        f"{frames.RESTORE}"
    )


def _ends_are_in_place(shard: Shard) -> bool:
    return not shard.length or not shard.read(np.array([0, shard.length - 1], np.int64))[1]
