"""The indexes in the cache folder, which spare a later process the scan of a file.

They are written in place, so a killed writer leaves no other file behind. Checksums tell what is
whole, and processes that index one file at once write the same bytes.
"""

import contextlib
import os
import struct
import zlib

import numpy as np

from ...engine import files
from ...engine.errors import DataLossError
from ...engine.util.lazy import lazy_import
from ..tfrecord import index
from ..tfrecord.layout import offset_of

hashlib = lazy_import("hashlib")

SMALL_FILE = 2**18  # Scanning it takes no longer than reading an index.

_VERSION = 1
_MAGIC = b"FLOFFSET"
_HEADER = struct.Struct("<8sIIQQ")  # Magic, version, checksum, the file's size, how many offsets.
_OFFSET = np.dtype("<i8")


def _place(key: str, suffix: str) -> str:
    name = hashlib.sha256(os.fsencode(key)).hexdigest()[:32]
    return files.join(files.cache_folder(), f"index-{index.VERSION}", name + suffix)


def _revision(status: files.Status) -> int:
    return zlib.crc32(status.revision.encode())


def find_table(path: str, status: files.Status) -> bytes | None:
    """The table of a TFRecord file of this size: the cached one, else the one beside it."""
    cached, beside = (_place(path, index.SUFFIX), _revision(status)), (path + index.SUFFIX, 0)
    for candidate, revision in cached, beside:
        with contextlib.suppress(OSError, DataLossError):
            table, stored_revision = index.read(candidate, status.size)
            if stored_revision == revision and offset_of(table, -1) == status.size:
                return table
    return None


def save_table(path: str, status: files.Status, table: bytes) -> None:
    place = _place(path, index.SUFFIX)
    with contextlib.suppress(OSError):  # Without a cache, the next process scans again.
        files.makedirs(files.dirname(place))
        files.write_bytes(place, index.encode(table, _revision(status)))


class StoredOffsets:
    """Where the records of a file start, as far as any process has scanned it.

    `rules` is all that decides where records are cut, beside the file's content.
    """

    def __init__(self, path: str, status: files.Status, rules: str) -> None:
        self._place = _place(f"{path}\0{rules}", ".offsets")
        self._size = status.size
        self._checksum, self._summed = _revision(status), 0

    def load(self) -> np.ndarray | None:
        with contextlib.suppress(OSError):
            data = files.read_bytes(self._place)
            header = data[: _HEADER.size].ljust(_HEADER.size, b"\0")
            magic, version, checksum, size, count = _HEADER.unpack(header)
            if magic == _MAGIC and version > _VERSION:
                raise index.too_new(self._place, version, _VERSION)
            body = memoryview(data)[_HEADER.size :][: _OFFSET.itemsize * count]
            stated = magic, version, checksum, size, _OFFSET.itemsize * count
            found = _MAGIC, _VERSION, zlib.crc32(body, self._checksum), self._size, len(body)
            if count and stated == found:
                self._checksum, self._summed = checksum, count
                return np.frombuffer(body, _OFFSET)
            files.remove(self._place)
        return None

    def save(self, offsets: np.ndarray) -> None:
        """Appends what the stored ones lack, and then makes the header count them."""
        offsets = offsets.astype(_OFFSET, copy=False)
        self._checksum = zlib.crc32(offsets[self._summed :].data, self._checksum)
        self._summed = len(offsets)
        with contextlib.suppress(OSError):
            files.makedirs(files.dirname(self._place))
            with open(os.open(self._place, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
                stored = max(file.seek(0, os.SEEK_END) - _HEADER.size, 0) // _OFFSET.itemsize
                if stored <= len(offsets):  # Or else another process is further on.
                    file.seek(_HEADER.size + _OFFSET.itemsize * stored)
                    file.write(offsets[stored:].data)
                    file.seek(0)
                    fields = self._checksum, self._size, len(offsets)
                    file.write(_HEADER.pack(_MAGIC, _VERSION, *fields))
