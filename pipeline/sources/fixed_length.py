"""Files of records that all have one length, between a header and a footer."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import files
from ...engine.core.columns import Strings
from ...engine.errors import InvalidArgumentError
from ...engine.util.limits import RECORD_BYTES
from ..core.description import frozen
from .file_source import FileSource
from .record_file import RecordFile


@frozen
class FixedLengthRecords(FileSource):
    record_bytes: int
    header_bytes: int
    footer_bytes: int

    name = "FixedLengthRecordDataset"
    minimums = {"record_bytes": 1, "header_bytes": 0, "footer_bytes": 0}

    def _check_length(self, path: str) -> None:
        RECORD_BYTES.check(f"Each record of {files.redact(path)}", self.record_bytes)

    def count_in(self, path: str, size: int) -> int:
        self._check_length(path)
        count, left_over = divmod(size - self.header_bytes - self.footer_bytes, self.record_bytes)
        if count < 0 or left_over:
            raise InvalidArgumentError(
                f"{files.redact(path)} holds {size:,} bytes, which is not a header of "
                f"{self.header_bytes}, whole records of {self.record_bytes:,} and a footer of "
                f"{self.footer_bytes}. Check those sizes and compression_type, or restore the file."
            )
        return count

    def file(self, path: str) -> RecordFile:
        return _FixedLengthFile(path, self)

    def split(self, blocks: Iterator[bytes], path: str) -> Iterator[Strings]:
        self._check_length(path)
        pending, size, length = bytearray(), 0, self.record_bytes
        for block in blocks:
            pending += block[max(self.header_bytes - size, 0) :]
            size += len(block)
            end = max(len(pending) - self.footer_bytes, 0) // length * length
            spans = np.add.outer(np.arange(0, end, length), (0, length))
            yield Strings(bytes(pending[:end]), spans)
            del pending[:end]
        self.count_in(path, size)


class _FixedLengthFile(RecordFile):
    def __init__(self, path: str, source: FixedLengthRecords) -> None:
        super().__init__(path)
        self._source = source

    def scan(self) -> None:
        self.count, self.complete = self._source.count_in(self.path, self.status.size), True

    def place(self, row: int) -> str:
        return self._source.place(self.path, row)

    def offset(self, rows: Any) -> Any:
        return self._source.header_bytes + rows * self._source.record_bytes
