"""Writing TFRecord files."""

import itertools
import os
import zlib
from collections.abc import Sequence
from typing import Any, Self

from ...engine import files
from ...engine.errors import FailedPreconditionError
from ...engine.files.ownership import abandon
from . import _frames, frames, index
from .compression import TFRecordOptions, compressor
from .layout import EMPTY_TABLE, FOOTER, FRAMING, count_of, offset_of


class TFRecordWriter:
    """Writes records to a file or URL. `options` is `"GZIP"`, `"ZLIB"` or `TFRecordOptions`."""

    _file: Any = None

    def __init__(self, path: files.Location, options: Any = None) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        self._path = files.location(path)
        self._compressor = compressor(options)
        self._process = os.getpid()
        with files.op_errors():
            self._file = files.open(path, "wb")

    def write(self, record: Any) -> None:
        """Appends one record: bytes, text, or a string tensor."""
        record = record.numpy() if hasattr(record, "numpy") else record
        record = record.encode() if isinstance(record, str) else record
        if not isinstance(record, bytes | bytearray):
            raise TypeError(
                f"A record must be bytes: got {type(record).__name__}. "
                "For an Example, write example.SerializeToString()."
            )
        if self._file is None:
            raise FailedPreconditionError(f"The writer of {files.redact(self._path)} is closed.")
        if os.getpid() != self._process:
            raise FailedPreconditionError(
                f"The writer of {files.redact(self._path)} belongs to the process that this one "
                "was forked from. Open a writer in each process, each on a file of its own."
            )
        frame = frames.frame(record)
        try:
            self._file.write(self._compressor.compress(frame) if self._compressor else frame)
        except OSError as error:
            error.filename = files.redact(self._path)
            raise files.as_op_error(error) from None

    @files.op_errors()
    def flush(self) -> None:
        """Hands what was written to the system."""
        if self._file is not None and os.getpid() == self._process:
            if self._compressor:
                self._file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
            self._file.flush()

    @files.op_errors()
    def close(self) -> None:
        """Finishes the file."""
        file, self._file = self._file, None
        if file is None:
            return
        if os.getpid() != self._process:
            abandon(file)
            return
        with file:
            if self._compressor:
                file.write(self._compressor.flush())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()  # Programs rely on this, as TensorFlow's writer does the same.


class ShardWriter:
    """Writes a shard and its index. When the `with` block ends well, both are on the disk."""

    def __init__(self, path: files.Location) -> None:
        self.path = files.location(path)
        self._table = bytearray(EMPTY_TABLE)
        self._process = os.getpid()
        self._file = files.open(path, "wb")

    @property
    def num_records(self) -> int:
        return count_of(self._table)

    @property
    def num_bytes(self) -> int:
        """The size of the records, without their frames."""
        return offset_of(self._table, -1) - FRAMING * self.num_records

    def write(self, record: bytes) -> None:
        frame = frames.frame(record)
        self._file.write(frame)
        end = offset_of(self._table, -1) + len(frame)
        self._table += _frames.entry(end, int.from_bytes(frame[-FOOTER.size :], "little"))

    def write_all(self, records: Sequence[bytes]) -> None:
        """As `write` for each, in a fraction of the time."""
        sizes = list(map(len, records))
        headers = {size: frames.header_for(size) for size in set(sizes)}
        footers = map(FOOTER.pack, map(_frames.masked_crc, records))
        parts = zip(map(headers.__getitem__, sizes), records, footers)
        block = b"".join(itertools.chain.from_iterable(parts))
        self._file.write(block)
        self._table += _frames.scan(block, offset_of(self._table, -1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if os.getpid() != self._process:
            abandon(self._file)
            return
        with self._file:
            if failure is not None:
                return
            self._sync(self._file)
        with files.open(self.path + index.SUFFIX, "wb") as file:
            file.write(index.encode(bytes(self._table)))
            self._sync(file)

    def _sync(self, file: Any) -> None:
        if not files.is_url(self.path):
            file.flush()
            os.fsync(file.fileno())
