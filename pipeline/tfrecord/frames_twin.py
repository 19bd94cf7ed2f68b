"""The plain twin of `_frames.c`.

A *table* is little-endian 64-bit entries: a zero, then one for each record. An entry holds the
offset where its record ends, above a *tag*: the low 16 bits of the record's stored checksum.
"""

import bisect
import contextlib
import os
import struct
from typing import Any

import numpy as np

from ...engine import files
from ...engine.util.lazy import lazy_import

google_crc32c = lazy_import("google_crc32c")

HEADER = struct.Struct("<QI")
FOOTER = struct.Struct("<I")
ENTRY = struct.Struct("<Q")
FRAMING = HEADER.size + FOOTER.size
TAG_BITS = 16


def entry(end: int, checksum: int) -> bytes:
    return ENTRY.pack(end << TAG_BITS | checksum % 2**TAG_BITS)


def offset_of(table: bytes | bytearray, record: int) -> int:
    """Where a record starts. Record -1 is the end of the last one."""
    return ENTRY.unpack_from(table, ENTRY.size * record)[0] >> TAG_BITS


def count_of(table: bytes | bytearray) -> int:
    return len(table) // ENTRY.size - 1


def masked_crc(data: Any) -> int:
    """CRC-32C, masked as TFRecord stores it."""
    crc = google_crc32c.value(bytes(data))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def scan(block: bytes | bytearray, base: int) -> bytes:
    """The entries of the whole frames with sound headers that begin a block found at `base`."""
    entries, offset = bytearray(), 0
    while offset + FRAMING <= len(block):
        length, checksum = HEADER.unpack_from(block, offset)
        end = offset + FRAMING + length
        if end > len(block) or checksum != masked_crc(block[offset : offset + 8]):
            break
        entries += entry(base + end, *FOOTER.unpack_from(block, end - FOOTER.size))
        offset = end
    return bytes(entries)


def read_block(
    block: bytes | bytearray, base: int, table: bytes, records: np.ndarray, out: np.ndarray
) -> list[int]:
    """Copies records into `out` from a block found at `base`. Returns the rows that failed."""
    failed = []
    for row, record in enumerate(records.tolist()):
        start, end = _byte_range(table, record)
        frame = block[start - base : end - base] if base <= start <= end else b""
        payload = frame[HEADER.size : -FOOTER.size]
        if (
            scan(frame, start)
            == table[ENTRY.size * (record + 1) : ENTRY.size * (record + 2)]
            != b""
            and FOOTER.pack(masked_crc(payload)) == frame[-FOOTER.size :]
        ):
            out[row] = bytes(payload)
        else:
            failed.append(row)
    return failed


def read_files(
    tables: list[tuple[bytes, bytes] | None],
    starts: np.ndarray,
    positions: np.ndarray,
    limit: int,
    ends: np.ndarray,
) -> tuple[bytes | None, bool]:
    """The records end to end, and whether it waited for the disk, which only the kernel notices.

    Each file is a local path and its table; `starts` are the positions of their first records.
    Sets `ends` to where each record ends. Gives None if one fails, or past `limit` bytes in all.
    """
    records, total = np.empty(len(positions), object), 0
    for row, position in enumerate(positions.tolist()):
        number = bisect.bisect(starts, position) - 1
        path, table = (0 <= number < len(tables) and tables[number]) or (b"", b"")
        record = position - int(starts[number])
        start, end = _byte_range(table, record)
        ends[row] = total = total + end - start - FRAMING
        block = b""
        if start < end and total <= limit:
            with contextlib.suppress(OSError):
                block = files.read_range(os.fsdecode(path), start, end)
        if read_block(block, start, table, np.array([record]), records[row : row + 1]):
            return None, False
    return b"".join(records), False


def advise(
    tables: list[tuple[bytes, bytes] | None], starts: np.ndarray, positions: np.ndarray
) -> None:
    """The kernel tells the system that these records will soon be read."""


def _byte_range(table: bytes, record: int) -> tuple[int, int]:
    if 0 <= record < count_of(table):
        return offset_of(table, record), offset_of(table, record + 1)
    return 0, 0
