"""One uncompressed file, whose records are read by their row."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import files
from ...engine.core.columns import Strings
from ...engine.errors import FailedPreconditionError, OpError
from ..tfrecord.frames import inaccessible

_GAP_WORTH_READING = 4096  # Bytes a record, up to which one read beats a read for each.
_FEW_ROWS = 8  # To read each of so few costs less than to find out whether they are close.
_START_AND_STOP = np.array([0, 1])


def check_unchanged(path: str, before: files.Status) -> None:
    if files.has_changed(path, before):
        raise FailedPreconditionError(
            f"{files.redact(path)} has changed since this dataset first read it. "
            "Make the dataset again to read what it holds now."
        )


class RecordFile:
    """A format states `scan`, `offset` and `place`. Nothing stays open between calls."""

    status: files.Status
    """As it was when the file was first scanned."""
    has_checksums = False
    """Whether `unpack` notices a file that has changed."""
    joins_records = True
    """Whether local reads give one buffer. Large records that will be cut up are spared a copy."""
    remedy = "Restore the file if it was lost."

    def __init__(self, path: str) -> None:
        self.path = path
        self.count = 0
        """How many records are known so far."""
        self.complete = False
        self.error: OpError | None = None
        """Why nothing can be found after them. It stands for all the records that it hides."""

    def scan(self) -> None:
        """Raises `count`, and sets `complete` at the file's end. One thread at a time calls it."""
        raise NotImplementedError

    def offset(self, rows: Any) -> Any:
        """Where a row starts, or each of an array of them. Row `count` is where the last ends."""
        raise NotImplementedError

    def place(self, row: int) -> str:
        """Names a row in messages."""
        raise NotImplementedError

    def unpack(self, block: bytes, base: int, rows: np.ndarray) -> Sequence[bytes | None]:
        """The records in a block that was found at offset `base`, with None for damaged ones."""
        return Strings(block, self._spans(rows) - base).flat()

    def check_unchanged(self) -> None:
        """Follows each read of records that have no checksums."""
        check_unchanged(self.path, self.status)

    @property
    def length(self) -> int:
        """The positions that it takes: one for each record, and one for `error`."""
        return self.count + (self.error is not None)

    def count_more(self) -> None:
        """A step of `scan`. A failure ends the file, and becomes its `error`."""
        try:
            if not hasattr(self, "status"):
                self.status = files.seekable_status(self.path)
            self.scan()
        except OSError as error:
            self.error, self.complete = self.inaccessible(self.count, error), True
        except OpError as error:
            self.error, self.complete = error.with_traceback(None), True

    def fresh_error(self) -> OpError:
        """A copy of `error`, since an error gains notes on its way to the consumer."""
        assert self.error is not None
        return type(self.error)(self.error.message)

    def inaccessible(self, row: int, error: OSError) -> OpError:
        return inaccessible(self.place(row), self.path, error, self.remedy)

    def read_one(self, row: int) -> bytes:
        """A record, or the error that says why not."""
        record = files.read_range(self.path, int(self.offset(row)), int(self.offset(row + 1)))
        self.check_unchanged()
        return record

    def read_local(self, rows: np.ndarray) -> Strings | np.ndarray:
        records: Any
        spans = self._spans(rows)
        if len(rows) > _FEW_ROWS and (whole := _close_together(spans)):
            records = Strings(files.read_range(self.path, *whole), spans - whole[0])
        else:
            records = np.fromiter(self._read_each(spans.tolist()), object)
        self.check_unchanged()
        return Strings.of(records) if self.joins_records else np.asarray(records)

    def _read_each(self, spans: list[list[int]]) -> Iterator[bytes]:
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            for start, stop in spans:
                data = os.pread(descriptor, stop - start, start)  # It reads less than 2 GiB.
                is_whole = len(data) == stop - start
                yield data if is_whole else files.read_range(self.path, start, stop)
        finally:
            os.close(descriptor)

    def _spans(self, rows: np.ndarray) -> np.ndarray:
        return self.offset(rows[:, None] + _START_AND_STOP)


def _close_together(spans: np.ndarray) -> tuple[int, int] | None:
    """The range of all the spans, if it is worth reading whole."""
    first, last = int(spans.min()), int(spans.max())
    is_close = last - first <= np.diff(spans).sum() + _GAP_WORTH_READING * len(spans)
    return (first, last) if is_close else None
