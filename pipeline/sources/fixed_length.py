"""Files of records that all have one length, between a header and a footer."""

import functools
from collections.abc import Iterator

from ...engine import files
from ...engine.errors import InvalidArgumentError
from ...engine.util.limits import RECORD_BYTES
from ..core.node import frozen
from .index import EvenIndex, FileIndex
from .node import RecordFiles


@frozen
class FixedLengthRecords(RecordFiles):
    record_bytes: int
    header_bytes: int
    footer_bytes: int

    name = "FixedLengthRecordDataset"
    minimums = {"record_bytes": 1, "header_bytes": 0, "footer_bytes": 0}

    def _check_length(self, path: str) -> None:
        RECORD_BYTES.check(f"Each record of {files.redact(path)}", self.record_bytes)

    def _count_in(self, path: str, size: int) -> int:
        self._check_length(path)
        count, left_over = divmod(size - self.header_bytes - self.footer_bytes, self.record_bytes)
        if count < 0 or left_over:
            raise InvalidArgumentError(
                f"{files.redact(path)} holds {size:,} bytes, which is not a header of "
                f"{self.header_bytes}, whole records of {self.record_bytes:,} and a footer of "
                f"{self.footer_bytes}. Check those sizes and compression_type, or restore the file."
            )
        return count

    def index(self, path: str) -> FileIndex:
        count_in = functools.partial(self._count_in, path)
        return EvenIndex(path, self.header_bytes, self.record_bytes, count_in)

    def records(self, blocks: Iterator[bytes], path: str) -> Iterator[list[bytes]]:
        self._check_length(path)
        pending, size, length = bytearray(), 0, self.record_bytes
        for block in blocks:
            pending += block[max(self.header_bytes - size, 0) :]
            size += len(block)
            end = max(len(pending) - self.footer_bytes, 0) // length * length
            whole = bytes(pending[:end])
            del pending[:end]
            yield [whole[start : start + length] for start in range(0, end, length)]
        self._count_in(path, size)
