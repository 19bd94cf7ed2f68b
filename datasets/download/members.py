"""What all kinds of archives share: which members count, and errors that name the archive."""

import contextlib
import errno
import io
import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO, Any

from ...engine.errors import OpError
from ...engine.util.limits import UNPACKED_BYTES
from .errors import ExtractError

Members = Iterator[tuple[str, IO[bytes]]]

# What wrong offsets and impossible names cause. Any other number is the disk's fault.
_CAUSED_BY_CONTENT = (errno.EINVAL, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


def kept_name(stored: str, archive: str) -> str | None:
    """A member's name within the folder. Hidden and backup files have none, as in TFDS."""
    name = PurePath(os.path.normpath(stored))
    if name.anchor or ".." in name.parts:
        raise refusal(archive, f"its member {stored!r} lies outside the archive's folder")
    text = name.as_posix()
    return None if text.startswith(".") or name.name.startswith(".") or text.endswith("~") else text


def check_size(archive: str, size: int) -> None:
    UNPACKED_BYTES.check(f"Unpacked, {archive}", size)


def refusal(archive: str, reason: str) -> ExtractError:
    return ExtractError(
        f"Could not unpack {archive}: {reason}. If you trust it, unpack it with another tool, and "
        "read that folder (dl_manager.manual_dir) or pack it anew with plain files."
    )


@contextlib.contextmanager
def blamed(archive: str) -> Iterator[None]:
    try:
        yield
    except (ExtractError, OpError, MemoryError, io.UnsupportedOperation):
        raise
    except Exception as error:  # On damage, the libraries raise errors of a dozen types.
        if getattr(error, "errno", None) not in (None, *_CAUSED_BY_CONTENT):
            raise
        reason = str(error).rstrip(".") or "it is cut short"
        raise ExtractError(
            f"Could not unpack {archive}: {reason}. If it is damaged, delete it and get it again."
        ) from error


def guarded(file: IO[bytes], archive: str) -> io.BufferedReader:
    """`file`, whose errors name the archive whoever reads it. Closing it leaves `file` open."""
    return io.BufferedReader(_Guarded(file, archive))


class _Guarded(io.RawIOBase):
    def __init__(self, file: IO[bytes], archive: str) -> None:
        self._file, self._archive = file, archive

    @property
    def name(self) -> str:
        return self._file.name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with blamed(self._archive):
            block = self._file.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)

    def readall(self) -> bytes:
        with blamed(self._archive):
            return self._file.read()

    def seekable(self) -> bool:
        return self._file.seekable()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with blamed(self._archive):
            return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()
