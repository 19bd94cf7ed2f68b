"""Files and compressed streams in blocks of bounded size."""

import zlib
from collections.abc import Iterator

from .. import files
from ..util.lazy import lazy_import

pa = lazy_import("pyarrow")

_BLOCK_BYTES = 2**19


def inflate(blocks: Iterator[bytes], window_bits: int) -> Iterator[bytes]:
    """What zlib's streams hold. They may follow one another, as after `cat a.gz b.gz`."""
    data = next(blocks, b"")
    while data:
        stream = zlib.decompressobj(window_bits)
        while not stream.eof:
            data = data or next(blocks, b"")
            block = stream.decompress(data, _BLOCK_BYTES)
            if not (block or data or stream.eof):
                raise zlib.error("it is cut short")
            yield block
            data = stream.unconsumed_tail
        data = stream.unused_data or next(blocks, b"")


def blocks_of(path: str) -> Iterator[bytes]:
    """The bytes of a file, in blocks of bounded size."""
    try:
        for block in files.read_blocks(path):
            for at in range(0, len(block), _BLOCK_BYTES):
                yield block[at : at + _BLOCK_BYTES]
    except EOFError as error:
        raise zlib.error(str(error)) from None


def zstd_blocks_of(path: str) -> Iterator[bytes]:
    """What the Zstandard frames of a file hold, in blocks of bounded size."""
    with files.open(path) as file, pa.input_stream(file, compression="zstd") as stream:
        try:
            while block := stream.read(_BLOCK_BYTES):
                yield block
        except OSError as error:
            if str(error).startswith(("ZSTD", "Truncated")):  # Any other is the storage's own.
                raise zlib.error(str(error)) from None
            raise
