"""Walks and unpacks archives. Only plain files are made, so nothing can leave the folder."""

import contextlib
import enum
import os
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO

from ...engine.lazy import lazy_import
from ...engine.limits import UNPACKED_BYTES
from ..progress import progress
from .errors import ExtractError

bz2 = lazy_import("bz2")
gzip = lazy_import("gzip")
tarfile = lazy_import("tarfile")
zipfile = lazy_import("zipfile")

_BLOCK_BYTES = 1 << 20

Source = str | os.PathLike[str] | IO[bytes]
Members = Iterator[tuple[str, IO[bytes]]]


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
    with _blamed(path), contextlib.ExitStack() as stack:
        file = (
            stack.enter_context(open(path, "rb")) if isinstance(path, str | os.PathLike) else path
        )
        match method:
            case ExtractMethod.NO_EXTRACT:
                raise ValueError(
                    f"{path} is not named like an archive. "
                    "Say what it is with Resource(path=..., extract_method=...)."
                )
            case ExtractMethod.GZIP:
                yield "", gzip.open(file)
            case ExtractMethod.BZIP2:
                yield "", bz2.open(file)
            case ExtractMethod.ZIP:
                yield from _zip_members(file, path)
            case _:
                yield from _tar_members(file, path, stream=method.name.endswith("STREAM"))


def unpack(path: Path, method: ExtractMethod, target: Path) -> None:
    """Makes `target`: the file itself for gzip and bzip2, else a folder of the members."""
    if method not in (ExtractMethod.GZIP, ExtractMethod.BZIP2):
        target.mkdir()
    size = 0
    with _blamed(path), progress(f"Unpacking {path.name}", unit="bytes") as bar:
        for name, member in iter_archive(path, method):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            with (target / name).open("wb") as file:
                while block := member.read(_BLOCK_BYTES):
                    size += len(block)
                    _check_size(path, size)
                    bar.update(file.write(block))


def _zip_members(file: IO[bytes], path: Source) -> Members:
    archive = zipfile.ZipFile(file)
    _check_size(path, sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        if not member.is_dir() and (name := _kept_name(member.filename, path)):
            yield name, archive.open(member)


def _tar_members(file: IO[bytes], path: Source, *, stream: bool) -> Members:
    archive = tarfile.open(fileobj=file, mode="r|*" if stream else "r:*")
    size = 0
    for member in archive:
        size += member.size
        _check_size(path, size)
        if member.isdir() or not (name := _kept_name(member.name, path)):
            continue
        try:
            content = archive.extractfile(member)  # For a link, the member that it names.
        except (KeyError, RecursionError, tarfile.StreamError):
            content = None
        if content is None:
            warnings.warn(
                f"Skipped {name!r} in {path}: it is no file of the archive.", stacklevel=2
            )
        else:
            yield name, content
    archive.fileobj.read(_BLOCK_BYTES)  # Past the padding lies the compressor's checksum.


def _kept_name(stored: str, path: Source) -> str | None:
    name = PurePath(os.path.normpath(stored))
    if name.anchor or ".." in name.parts:
        warnings.warn(f"Skipped {stored!r} in {path}: it leaves the folder.", stacklevel=2)
        return None
    text = name.as_posix()
    return None if text.startswith(".") or name.name.startswith(".") or text.endswith("~") else text


def _check_size(path: Source, size: int) -> None:
    UNPACKED_BYTES.check(f"Unpacked, {path}", size)


@contextlib.contextmanager
def _blamed(path: Source) -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        if getattr(error, "errno", None):  # The disk's fault, not the archive's.
            raise
        reason = "it is no tar archive" if "\n" in str(error) else error
        raise ExtractError(
            f"Could not unpack {path}: {reason}. If it is damaged, delete it and get it again."
        ) from error
