"""One uncompressed file, whose records are read by their row."""

import errno
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import files
from ...engine.core.columns import Strings
from ...engine.errors import FailedPreconditionError, OpError
from ..tfrecord.frames import inaccessible
from . import _spans

_GAP_WORTH_READING = 4096  # Bytes a record, up to which one read beats a read for each.
_FEW_ROWS = 8  # To read each of so few costs less than to find out whether they are close.
_START_AND_STOP = np.array([0, 1])


def check_unchanged(path: str, before: files.Status) -> None:
    if files.has_changed(path, before):
        raise FailedPreconditionError(
            f"{files.redact(path)} has changed since this dataset first read it. "
            "Make the dataset again to read what it holds now."
        )


def read_spans(owners: Sequence[Any], counts: list[int], spans: np.ndarray) -> bytes:
    """The spans end to end. Each of `owners`, which has a `path` and a `status`, has so many."""
    data, found = _spans.read([os.fsencode(file.path) for file in owners], counts, spans)
    for file, now in zip(owners, found.tolist()):
        if now != [file.status.size, file.status.modified_ns]:
            with open(file.path, "rb"):  # The system says why, where it can.
                check_unchanged(file.path, file.status)
            raise OSError(errno.EIO, os.strerror(errno.EIO), file.path)
    return data


class RecordFile:
    """A format states `scan`, `offset` and `place`. Nothing stays open between calls."""

    status: files.Status
    """As it was when the file was first scanned."""
    has_checksums = False
    """Whether `unpack` notices a file that has changed."""
    scan_holds_the_gil = False
    """Then threads would only slow the scans of local files."""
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
        return Strings(block, self.spans(rows) - base).flat()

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

    @staticmethod
    def read_local(parts: Sequence[tuple[Any, np.ndarray]]) -> Strings:
        """Some rows each of files of this format, one file's after another's."""
        owners = [file for file, _ in parts]
        spans = np.concatenate([file.spans(rows) for file, rows in parts])
        if len(parts) == 1 and len(spans) > _FEW_ROWS and (whole := _close_together(spans)):
            return Strings(read_spans(owners, [1], np.array([whole])), spans - whole[0])
        data = read_spans(owners, [len(rows) for _, rows in parts], spans)
        return Strings.end_to_end(data, spans[:, 1] - spans[:, 0])

    def spans(self, rows: np.ndarray) -> np.ndarray:
        return self.offset(rows[:, None] + _START_AND_STOP)


def _close_together(spans: np.ndarray) -> tuple[int, int] | None:
    """The range of all the spans, if it is worth reading whole."""
    first, last = int(spans.min()), int(spans.max())
    is_close = last - first <= np.diff(spans).sum() + _GAP_WORTH_READING * len(spans)
    return (first, last) if is_close else None
