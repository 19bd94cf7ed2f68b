"""A file's offset index: its stored form, the scan that makes it, and reading by it."""

import io
import struct
from typing import NamedTuple

import numpy as np

from ...engine import files
from ...engine.errors import DataLossError, OpError, UnimplementedError
from ...engine.util.limits import RECORD_BYTES
from . import _frames, frames
from .layout import EMPTY_TABLE, ENTRY, FOOTER, FRAMING, HEADER, count_of, offset_of

SUFFIX = ".idx"
VERSION = 1
_MAGIC = b"FLINDEX\0"
_HEADER = struct.Struct("<8sIIII")  # Magic, version, revision, the table's checksum, its own.
_LARGE_RECORD = 2**15


class Scan(NamedTuple):
    table: bytes
    error: OpError | None
    """Why nothing could be found after the table's last record, if the file goes on."""


def encode(table: bytes, revision: int = 0) -> bytes:
    fields = _HEADER.pack(_MAGIC, VERSION, revision, _frames.masked_crc(table), 0)[: -FOOTER.size]
    return fields + frames.footer_for(fields) + table


def decode(path: str, header: bytes, table: bytes) -> int:
    """Checks the two parts of an index file, and returns its revision."""
    fields = header[: -FOOTER.size]
    if len(header) == _HEADER.size and header == fields + frames.footer_for(fields):
        magic, version, revision, checksum, _ = _HEADER.unpack(header)
        if magic == _MAGIC and version > VERSION:
            raise too_new(path, version, VERSION)
        expected = _MAGIC, VERSION, _frames.masked_crc(table)
        if (magic, version, checksum) == expected and _is_ascending(table):
            return revision
    raise DataLossError(f"The index {files.redact(path)} is damaged. It is safe to delete.")


def too_new(path: str, version: int, known: int) -> OpError:
    return UnimplementedError(
        f"The index {files.redact(path)} has version {version}, and this Feedline knows "
        f"up to {known}. Upgrade Feedline, or delete the index to have it rebuilt."
    )


def is_index(path: str) -> bool:
    return path.endswith(SUFFIX) and files.read_range(path, 0, len(_MAGIC)) == _MAGIC


def _is_ascending(table: bytes) -> bool:
    if len(table) % ENTRY.size or not table.startswith(EMPTY_TABLE):
        return False
    entries = np.frombuffer(table, "<u8")
    return bool((entries[1:] > entries[:-1]).all())


def read(path: str, file_size: int = 2**48) -> tuple[bytes, int]:
    """The table and the revision in an index file. Reads no more than the records can need."""
    longest = _HEADER.size + ENTRY.size * (file_size // FRAMING + 1)
    header, table = files.read_ranges([(path, 0, _HEADER.size), (path, _HEADER.size, longest + 1)])
    return table, decode(path, header, table)


def rescan(path: str, size: int, stored: bytes | None) -> Scan:
    """What a scan finds. Where damage stops it, a stored table that agrees so far stands."""
    table, error = found = scan(path, size)
    # The scan's last entry is not compared: the damage may begin in its tag.
    agrees = stored and offset_of(stored, -1) == size and stored.startswith(table[: -ENTRY.size])
    return Scan(stored, None) if error and stored and agrees else found


def scan(path: str, size: int) -> Scan:
    """Follows the chain of headers. Payloads are checked when they are read, not here."""
    remote, block_size = files.is_url(path), files.block_size(path)
    table = io.BytesIO()  # It hands over its bytes without a copy.
    table.write(EMPTY_TABLE)
    offset = 0
    while offset < size:
        count = table.tell() // ENTRY.size - 1
        # Small records are scanned by the block; on a disk, large ones are stepped over.
        step = HEADER.size if not remote and offset > _LARGE_RECORD * count else block_size
        block = files.read_range(path, offset, min(offset + step, size))
        entries = _frames.scan(block, offset) or _step(path, offset, block, size)
        if not entries:
            return Scan(table.getvalue(), frames.explain(path, count, offset, block, size - offset))
        table.write(entries)
        offset = offset_of(entries, -1)
    return Scan(table.getvalue(), None)


def _step(path: str, offset: int, head: bytes, size: int) -> bytes:
    """The entry of the one frame at `offset`, or nothing if its end cannot be found."""
    length = frames.stated_length(head)
    if length is None:
        length = _recover_length(head[: HEADER.size])
    if length is None or (end := offset + FRAMING + length) > size:
        return b""
    return _frames.entry(
        end, int.from_bytes(files.read_range(path, end - FOOTER.size, end), "little")
    )


def _recover_length(header: bytes) -> int | None:
    """The length in a header with one bad byte, so that the records after it are not lost."""
    for index in range(len(header)):
        for byte in range(256):
            length = frames.stated_length(header[:index] + bytes([byte]) + header[index + 1 :])
            if length is not None:
                return length
    return None


def read_records(path: str, table: bytes, rows: list[int]) -> list[bytes | None]:
    """A few records, with None for each that fails. One past the limit takes no memory."""
    bounds = [(offset_of(table, row), offset_of(table, row + 1)) for row in rows]
    limit = RECORD_BYTES.value + FRAMING
    ranges = [(path, start, end if end - start <= limit else start + 1) for start, end in bounds]
    out = np.empty(len(rows), object)
    for at, block in enumerate(files.read_ranges(ranges)):
        _frames.read_block(block, bounds[at][0], table, np.array([rows[at]]), out[at : at + 1])
    return out.tolist()


def explain(path: str, status: files.Status, table: bytes, row: int) -> tuple[OpError, bool]:
    """Why a record failed, and whether that is certain: a stale table may be the cause."""
    start, end, now = offset_of(table, row), offset_of(table, row + 1), files.status(path)
    changed = "the file changed while it was being read"
    if now.size != status.size:
        problem = f"{changed}: it had {status.size:,} bytes, and now has {now.size:,}."
        return frames.damaged(path, row, start, problem), True
    head, tail = files.read_ranges(
        [(path, start, start + HEADER.size), (path, end - FOOTER.size, end)]
    )
    stored = table[ENTRY.size * (row + 1) : ENTRY.size * (row + 2)]
    in_place = head == frames.header_for(max(end - start - FRAMING, 0))
    in_place &= stored == _frames.entry(end, int.from_bytes(tail, "little"))
    if not in_place and now != status:
        return frames.damaged(path, row, start, f"{changed}."), True
    return frames.explain(path, row, start, head, now.size - start), in_place


def miscount(path: str, table: bytes, error: OpError | None, expected: int) -> OpError | None:
    """The error for a scanned file that has not the number of records that its dataset says."""
    if error is not None:
        return type(error)(f"{error} The file should hold {expected:,} records.")
    if (count := count_of(table)) == expected:
        return None
    first_wrong = min(count, expected)
    return DataLossError(
        f"Cannot read {frames.place(path, first_wrong, offset_of(table, first_wrong))}: "
        f"the file holds {count:,} records, but its dataset's metadata says {expected:,}. "
        f"{frames.RESTORE}"
    )
