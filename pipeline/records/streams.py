"""The records of a compressed file, which can only be read from its start."""

import zlib
from collections.abc import Iterator

import numpy as np

from ...engine import files
from ...engine.errors import OpError
from ...engine.limits import RECORD_BYTES
from . import frames
from .frames import EMPTY_TABLE, kernels
from .frames_twin import FRAMING, HEADER, count_of, offset_of
from .writer import window_bits

_BLOCK_BYTES = 2**19

Block = tuple[np.ndarray, dict[int, Exception]]


def read_compressed(path: str, compression: str) -> Iterator[Block]:
    """Yields the records in blocks, with errors by row. Damage to the stream is the last row."""
    pending, count, offset, needed = bytearray(), 0, 0, FRAMING
    error: OpError | None = None
    try:
        for data in decompress(path, compression):
            pending += data
            if len(pending) < needed:
                continue
            table = EMPTY_TABLE + kernels.scan(pending, 0)
            if count_of(table):
                yield _records(path, pending, table, count, offset)
            count, offset = count + count_of(table), offset + offset_of(table, -1)
            del pending[: offset_of(table, -1)]
            length = frames.stated_length(pending) if len(pending) >= HEADER.size else 0
            if length is None:
                break
            if length > RECORD_BYTES.value:
                raise frames.too_long(path, count, offset, length)
            needed = FRAMING + length
        if pending:
            error = frames.explain(path, count, offset, bytes(pending[: HEADER.size]), len(pending))
    except zlib.error as cause:
        problem = f"the {compression} stream is damaged ({cause})."
        error = frames.damaged(path, count, offset, problem)
    except OSError as cause:
        error = frames.inaccessible(path, count, offset, cause)
    except OpError as cause:
        error = cause
    if error is not None:
        yield np.array([b""], object), {0: error}


def _records(path: str, block: bytearray, table: bytes, first: int, base: int) -> Block:
    out = np.empty(count_of(table), object)
    errors: dict[int, Exception] = {}
    failed = set(kernels.read_block(block, 0, table, np.arange(len(out)), out))
    if len(block) > RECORD_BYTES.value:
        failed |= {row for row, record in enumerate(out) if len(record or b"") > RECORD_BYTES.value}
    for row in failed:
        start = offset_of(table, row)
        head, available = bytes(block[start : start + HEADER.size]), len(block) - start
        out[row], errors[row] = (
            b"",
            frames.explain(path, first + row, base + start, head, available),
        )
    return out, errors


def decompress(path: str, compression: str) -> Iterator[bytes]:
    """Yields pieces of bounded size, however well the file was compressed."""
    pieces = pieces_of(path)
    data = next(pieces, b"")
    if (found := frames.compression_of(data)) not in (None, compression):
        raise frames.wrong_compression(path, found, compression)
    while data:  # Streams may follow one another, as after `cat a.gz b.gz`.
        stream = zlib.decompressobj(window_bits(compression))
        while not stream.eof:
            data = data or next(pieces, b"")
            piece = stream.decompress(data, _BLOCK_BYTES)
            if not (piece or data or stream.eof):
                raise zlib.error("it is cut short")
            yield piece
            data = stream.unconsumed_tail
        data = stream.unused_data or next(pieces, b"")


def pieces_of(path: str) -> Iterator[bytes]:
    """The bytes of a file, which is never open while the consumer waits."""
    size, step = files.seekable_status(path).size, files.block_size(path)
    for start in range(0, size, step):
        end = min(start + step, size)
        block = files.read_range(path, start, end)
        if len(block) < end - start:
            raise zlib.error("the file shrank while it was being read")
        for at in range(0, len(block), _BLOCK_BYTES):
            yield block[at : at + _BLOCK_BYTES]
