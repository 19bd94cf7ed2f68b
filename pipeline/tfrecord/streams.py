"""The records of a compressed file, which can only be read from its start."""

import zlib
from collections.abc import Iterator

import numpy as np

from ...engine.util.limits import RECORD_BYTES
from . import _frames, frames
from .compression import decompress
from .layout import EMPTY_TABLE, FRAMING, HEADER, count_of, offset_of

Block = tuple[np.ndarray, dict[int, Exception]]


def read_compressed(path: str, compression: str) -> Iterator[Block]:
    """Yields the records in blocks, with errors by row. Damage to the stream is raised."""
    pending, count, offset, needed = bytearray(), 0, 0, FRAMING
    try:
        for data in decompress(path, compression):
            pending += data
            if len(pending) < needed:
                continue
            table = EMPTY_TABLE + _frames.scan(pending, 0)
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
            raise frames.explain(path, count, offset, bytes(pending[: HEADER.size]), len(pending))
    except zlib.error as cause:
        problem = f"the {compression} stream is damaged ({cause})."
        raise frames.damaged(path, count, offset, problem) from None
    except OSError as cause:
        raise frames.inaccessible(frames.place(path, count, offset), path, cause) from None


def _records(path: str, block: bytearray, table: bytes, first: int, base: int) -> Block:
    out = np.empty(count_of(table), object)
    errors: dict[int, Exception] = {}
    failed = set(_frames.read_block(block, 0, table, np.arange(len(out)), out))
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
