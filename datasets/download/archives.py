"""Walks and unpacks archives. Only plain files are made, so nothing can leave the folder."""

import contextlib
import enum
import io
import os
from pathlib import Path
from typing import IO, Any

from ...engine.util.lazy import lazy_import
from ..progress import progress
from .members import Members, blamed, check_size, guarded, kept_name
from .tar import tar_members

bz2 = lazy_import("bz2")
gzip = lazy_import("gzip")
zipfile = lazy_import("zipfile")

_BLOCK_BYTES = 1 << 20
_ZIP_ENTRY = b"PK\x01\x02"

Source = str | os.PathLike[str] | IO[bytes]


class ExtractMethod(enum.Enum):
    """How a file is unpacked. Every `TAR` method reads plain and compressed archives alike."""

    NO_EXTRACT = 1
    TAR = 2
    TAR_GZ = 3
    GZIP = 4
    ZIP = 5
    BZIP2 = 6
    TAR_STREAM = 7
    TAR_GZ_STREAM = 8


_ENDINGS = {
    ExtractMethod.TAR: (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tbz", ".tb2", ".tar.xz"),
    ExtractMethod.ZIP: (".zip",),
    ExtractMethod.GZIP: (".gz",),
    ExtractMethod.BZIP2: (".bz2",),
}


def method_for(name: str) -> ExtractMethod:
    matches = (method for method, endings in _ENDINGS.items() if name.lower().endswith(endings))
    return next(matches, ExtractMethod.NO_EXTRACT)


def iter_archive(path: Source, method: ExtractMethod) -> Members:
    """Yields the name and the open file of each member, but for hidden and backup files."""
    with contextlib.ExitStack() as stack:
        stream = False
        if isinstance(path, str | os.PathLike):
            archive, file = os.fspath(path), stack.enter_context(open(path, "rb"))
        else:
            archive = str(getattr(path, "name", path))
            file, stream = guarded(path, archive), method.name.endswith("STREAM")
        if method is ExtractMethod.NO_EXTRACT:
            raise ValueError(
                f"{archive} is not named like an archive. "
                "Say what it is with Resource(path=..., extract_method=...)."
            )
        with blamed(archive):
            for name, content in _members(file, archive, method, stream):
                yield name, guarded(content, archive)


def unpack(path: Path, method: ExtractMethod, target: Path) -> None:
    """Makes `target`: the file itself for gzip and bzip2, else a folder of the members."""
    if method not in (ExtractMethod.GZIP, ExtractMethod.BZIP2):
        target.mkdir()
    size = 0
    with blamed(str(path)), progress(f"Unpacking {path.name}", unit="bytes") as bar:
        for name, member in iter_archive(path, method):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            with (target / name).open("wb") as file:
                while block := member.read(_BLOCK_BYTES):
                    size += len(block)
                    check_size(str(path), size)
                    bar.update(file.write(block))


def _members(file: io.BufferedReader, archive: str, method: ExtractMethod, stream: bool) -> Members:
    if not file.peek(1):
        raise EOFError("it is empty")
    match method:
        case ExtractMethod.GZIP:
            yield "", gzip.open(file)
        case ExtractMethod.BZIP2:
            yield "", io.BufferedReader(_Bzip2Streams(file))
        case ExtractMethod.ZIP:
            yield from _zip_members(file, archive)
        case _:
            yield from tar_members(file, archive, stream=stream)


def _zip_members(file: IO[bytes], archive: str) -> Members:
    opened = zipfile.ZipFile(file)
    check_size(archive, sum(member.file_size for member in opened.infolist()))
    for member in opened.infolist():
        if _ZIP_ENTRY in member.comment:  # A wrong length has swallowed the entries that follow.
            raise zipfile.BadZipFile(f"its directory is damaged after {member.filename!r}")
        content = opened.open(member)  # Even of one that is left out: this checks its name.
        if not member.is_dir() and (name := kept_name(member.filename, archive)):
            yield name, content


class _Bzip2Streams(io.RawIOBase):
    """Parallel compressors write many streams, and `bz2.open` takes a damaged one for the end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._stream = file, bz2.BZ2Decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = b""
        while not block:
            data = b""
            if self._stream.eof:
                if not (data := self._stream.unused_data or self._file.read(_BLOCK_BYTES)):
                    break
                self._stream = bz2.BZ2Decompressor()
            elif self._stream.needs_input and not (data := self._file.read(_BLOCK_BYTES)):
                raise EOFError("it is cut short")
            block = self._stream.decompress(data, len(buffer))
        buffer[: len(block)] = block
        return len(block)
