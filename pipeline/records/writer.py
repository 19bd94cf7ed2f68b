"""Writing TFRecord files."""

import dataclasses
import os
import zlib
from typing import Any, Self

from ...engine import files
from ...engine.core.tensor import Tensor
from ...engine.errors import FailedPreconditionError
from . import frames, index
from .frames_twin import FOOTER, FRAMING, count_of, entry, offset_of

COMPRESSION_TYPES = ("", "ZLIB", "GZIP")


def compression_name(compression_type: Any) -> str:
    """`""`, `"ZLIB"` or `"GZIP"`, from any of TensorFlow's ways to say it."""
    if isinstance(compression_type, TFRecordOptions):
        compression_type = compression_type.compression_type
    if isinstance(compression_type, Tensor):
        compression_type = compression_type.numpy()
    if isinstance(compression_type, bytes):
        compression_type = compression_type.decode()
    if compression_type in range(len(COMPRESSION_TYPES)):
        return COMPRESSION_TYPES[compression_type]
    if compression_type is None or compression_type in COMPRESSION_TYPES:
        return compression_type or ""
    raise ValueError(f"compression_type must be '', 'GZIP' or 'ZLIB': got {compression_type!r}")


def window_bits(compression: str, bits: int = zlib.MAX_WBITS) -> int:
    """zlib's `wbits` for a kind of stream."""
    return bits + 16 if compression == "GZIP" and bits <= zlib.MAX_WBITS else bits


@dataclasses.dataclass
class TFRecordOptions:
    """How to compress a TFRecord file. The settings are zlib's; buffer sizes have no effect."""

    compression_type: Any = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None
    mem_level: int | None = None
    compression_strategy: int | None = None

    def __post_init__(self) -> None:
        compression_name(self.compression_type)

    @staticmethod
    def get_compression_type_string(options: Any) -> str:
        return compression_name(options)


def _compressor(options: TFRecordOptions) -> Any:
    if not (compression := compression_name(options)):
        return None
    return zlib.compressobj(
        -1 if options.compression_level is None else options.compression_level,
        options.compression_method or zlib.DEFLATED,
        window_bits(compression, options.window_bits or zlib.MAX_WBITS),
        options.mem_level or 9,
        options.compression_strategy or zlib.Z_DEFAULT_STRATEGY,
    )


class TFRecordWriter:
    """Writes records to a file or URL. `options` is `"GZIP"`, `"ZLIB"` or `TFRecordOptions`."""

    _file: Any = None

    def __init__(self, path: files.Location, options: Any = None) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        self._path = files.location(path)
        self._compressor = _compressor(options)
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
        frame = frames.frame(record)
        try:
            self._file.write(self._compressor.compress(frame) if self._compressor else frame)
        except OSError as error:
            error.filename = files.redact(self._path)
            raise files.as_op_error(error) from None

    @files.op_errors()
    def flush(self) -> None:
        """Hands what was written to the system."""
        if self._file is not None:
            if self._compressor:
                self._file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
            self._file.flush()

    @files.op_errors()
    def close(self) -> None:
        """Finishes the file."""
        file, self._file = self._file, None
        if file is not None:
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
        self._table = bytearray(frames.EMPTY_TABLE)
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
        self._table += entry(end, int.from_bytes(frame[-FOOTER.size :], "little"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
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
