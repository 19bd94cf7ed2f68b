"""Compressed files: the ways to name their kind, and zlib's streams in both directions."""

import dataclasses
import itertools
import zlib
from collections.abc import Iterator
from typing import Any

from ...engine.core.tensor import Tensor
from ...engine.files.blocks import blocks_of, inflate, zstd_blocks_of
from . import frames

_TYPES = ("", "ZLIB", "GZIP")


def compression_name(compression_type: Any) -> str:
    """`""`, `"ZLIB"` or `"GZIP"`, from any of TensorFlow's ways to say it."""
    if isinstance(compression_type, TFRecordOptions):
        compression_type = compression_type.compression_type
    if isinstance(compression_type, Tensor):
        compression_type = compression_type.numpy()
    if isinstance(compression_type, bytes):
        compression_type = compression_type.decode()
    if compression_type in range(len(_TYPES)):
        return _TYPES[compression_type]
    if compression_type is None or compression_type in _TYPES:
        return compression_type or ""
    raise ValueError(f"compression_type must be '', 'GZIP' or 'ZLIB': got {compression_type!r}")


def _window_bits(compression: str, bits: int = zlib.MAX_WBITS) -> int:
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


def compressor(options: TFRecordOptions) -> Any:
    if not (compression := compression_name(options)):
        return None
    return zlib.compressobj(
        -1 if options.compression_level is None else options.compression_level,
        options.compression_method or zlib.DEFLATED,
        _window_bits(compression, options.window_bits or zlib.MAX_WBITS),
        options.mem_level or 9,
        options.compression_strategy or zlib.Z_DEFAULT_STRATEGY,
    )


def decompress(path: str, compression: str) -> Iterator[bytes]:
    """Yields blocks of bounded size, however well the file was compressed.

    `compression` may also be `"ZSTD"`. Damage raises `zlib.error` for every kind.
    """
    if compression == "ZSTD":
        yield from zstd_blocks_of(path)
        return
    blocks = blocks_of(path)
    data = next(blocks, b"")
    if (found := frames.compression_of(data)) not in (None, compression):
        raise frames.wrong_compression(path, found, compression)
    yield from inflate(itertools.chain([data], blocks), _window_bits(compression))
