"""Writing TFRecord files."""

import functools
import itertools
import os
import threading
import types
import zlib
from collections.abc import Sequence
from typing import Any, Self

from ...engine import files
from ...engine.errors import FailedPreconditionError
from ...engine.files.ownership import abandon
from . import _frames, frames, index
from .compression import TFRecordOptions, compressor
from .layout import EMPTY_TABLE, FOOTER, FRAMING, count_of, offset_of

_GATHERED_BYTES = 1 << 15  # Small records are framed many at a time.
_header_for = functools.lru_cache(4096)(frames.header_for)

_this = types.SimpleNamespace(process=os.getpid())  # Asking would take a third of a small write.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_this, "process", os.getpid()))


def _framed(records: Sequence[bytes]) -> bytes:
    """Their frames, end to end, with no Python for each."""
    headers = map(_header_for, map(len, records))
    footers = map(FOOTER.pack, map(_frames.masked_crc, records))
    return b"".join(itertools.chain.from_iterable(zip(headers, records, footers)))


def _as_bytes(record: Any) -> bytes:
    record = record.numpy() if hasattr(record, "numpy") else record
    record = record.encode() if isinstance(record, str) else record
    if not isinstance(record, bytes | bytearray):
        raise TypeError(
            f"A record must be bytes: got {type(record).__name__}. "
            "For an Example, write example.SerializeToString()."
        )
    return bytes(record)


class TFRecordWriter:
    """Writes records to a file or URL. `options` is `"GZIP"`, `"ZLIB"` or `TFRecordOptions`."""

    _file: Any = None

    def __init__(self, path: files.Location, options: Any = None) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        self._path = files.location(path)
        self._compressor = compressor(options)
        self._process = os.getpid()
        self._gathered: list[bytes] = []
        self._gathered_bytes = 0
        self._lock = threading.Lock()
        with files.op_errors():
            self._file = files.open(path, "wb")

    def write(self, record: Any) -> None:
        """Appends one record: bytes, text, or a string tensor."""
        record = record if type(record) is bytes else _as_bytes(record)
        if self._file is None:
            raise FailedPreconditionError(f"The writer of {files.redact(self._path)} is closed.")
        if _this.process != self._process:
            raise FailedPreconditionError(
                f"The writer of {files.redact(self._path)} belongs to the process that this one "
                "was forked from. Open a writer in each process, each on a file of its own."
            )
        self._gathered.append(record)
        self._gathered_bytes += len(record) + FRAMING
        if self._gathered_bytes > _GATHERED_BYTES:
            self._write_gathered(self._file)

    def _write_gathered(self, file: Any) -> None:
        with self._lock:
            records, self._gathered_bytes = self._gathered[:], 0
            del self._gathered[: len(records)]  # Another thread may have added one.
            block = _framed(records)
            try:
                file.write(self._compressor.compress(block) if self._compressor else block)
            except OSError as error:
                error.filename = files.redact(self._path)
                raise files.as_op_error(error) from None

    @files.op_errors()
    def flush(self) -> None:
        """Hands what was written to the system."""
        if self._file is not None and os.getpid() == self._process:
            self._write_gathered(self._file)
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
            self._write_gathered(file)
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

    def write_all(self, records: Sequence[bytes]) -> None:
        block = _framed(records)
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
