"""A shard's offset index: its stored form, where it is kept, and the scan that makes it."""

import contextlib
import io
import os
import struct
import zlib
from typing import NamedTuple

import numpy as np

from ...engine import files
from ...engine.errors import DataLossError, OpError, UnimplementedError
from ...engine.util.lazy import lazy_import
from . import frames
from .frames import EMPTY_TABLE, kernels
from .frames_twin import ENTRY, FOOTER, FRAMING, HEADER, entry, offset_of

hashlib = lazy_import("hashlib")

SUFFIX = ".idx"
VERSION = 1
_MAGIC = b"FLINDEX\0"
_HEADER = struct.Struct("<8sIIII")  # Magic, version, revision, the table's checksum, its own.
_LARGE_RECORD = 2**15
_SMALL_FILE = 2**18  # Scanning it takes no longer than reading an index.


class Scan(NamedTuple):
    table: bytes
    error: OpError | None
    """Why nothing could be found after the table's last record, if the file goes on."""


def encode(table: bytes, revision: int = 0) -> bytes:
    fields = _HEADER.pack(_MAGIC, VERSION, revision, kernels.masked_crc(table), 0)[: -FOOTER.size]
    return fields + frames.footer_for(fields) + table


def decode(path: str, header: bytes, table: bytes) -> int:
    """Checks the two parts of an index file, and returns its revision."""
    fields = header[: -FOOTER.size]
    if len(header) == _HEADER.size and header == fields + frames.footer_for(fields):
        magic, version, revision, checksum, _ = _HEADER.unpack(header)
        if magic == _MAGIC and version > VERSION:
            raise UnimplementedError(
                f"The index {files.redact(path)} has version {version}, and this Feedline knows "
                f"up to {VERSION}. Upgrade Feedline, or delete the index to have it rebuilt."
            )
        expected = _MAGIC, VERSION, kernels.masked_crc(table)
        if (magic, version, checksum) == expected and _is_ascending(table):
            return revision
    raise DataLossError(f"The index {files.redact(path)} is damaged. It is safe to delete.")


def is_index(path: str) -> bool:
    return path.endswith(SUFFIX) and files.read_range(path, 0, len(_MAGIC)) == _MAGIC


def _is_ascending(table: bytes) -> bool:
    if len(table) % ENTRY.size or not table.startswith(EMPTY_TABLE):
        return False
    entries = np.frombuffer(table, "<u8")
    return bool((entries[1:] > entries[:-1]).all())


def read(path: str, shard_size: int = 2**48) -> tuple[bytes, int]:
    """The table and the revision in an index file. Reads no more than the shard can need."""
    longest = _HEADER.size + ENTRY.size * (shard_size // FRAMING + 1)
    header, table = files.read_ranges([(path, 0, _HEADER.size), (path, _HEADER.size, longest + 1)])
    return table, decode(path, header, table)


def _in_cache(path: str) -> str:
    name = hashlib.sha256(os.fsencode(files.redact(path))).hexdigest()[:32]
    return files.join(files.cache_folder(), f"index-{VERSION}", name + SUFFIX)


def _revision(status: files.Status) -> int:
    return zlib.crc32(status.revision.encode())


def find(path: str, status: files.Status) -> bytes | None:
    """The stored table for a shard of this size: the cached one, else the one beside it."""
    for candidate, revision in (_in_cache(path), _revision(status)), (path + SUFFIX, 0):
        with contextlib.suppress(OSError, DataLossError):
            table, stored_revision = read(candidate, status.size)
            if stored_revision == revision and offset_of(table, -1) == status.size:
                return table
    return None


def build(path: str, status: files.Status, *, overrule: bool) -> Scan:
    """Scans a shard. Its table is cached to save another scan, or to `overrule` a stale one."""
    found = scan(path, status.size)
    if found.error is None and (overrule or status.size > _SMALL_FILE):
        with contextlib.suppress(OSError):  # Without a cache, the next process scans again.
            files.makedirs(files.dirname(_in_cache(path)))
            files.publish_bytes(_in_cache(path), encode(found.table, _revision(status)))
    return found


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
        entries = kernels.scan(block, offset) or _step(path, offset, block, size)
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
    return entry(end, int.from_bytes(files.read_range(path, end - FOOTER.size, end), "little"))


def _recover_length(header: bytes) -> int | None:
    """The length in a header with one bad byte, so that the records after it are not lost."""
    for index in range(len(header)):
        for byte in range(256):
            length = frames.stated_length(header[:index] + bytes([byte]) + header[index + 1 :])
            if length is not None:
                return length
    return None
