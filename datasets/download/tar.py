"""The members of a tar archive. Alone, `tarfile` takes a cut or a bad header for the end."""

import bisect
import functools
import io
import posixpath
from collections.abc import Iterator
from typing import IO, Any

from ...engine.util.lazy import lazy_import
from .members import Members, check_size, kept_name, refusal

bz2 = lazy_import("bz2")
gzip = lazy_import("gzip")
lzma = lazy_import("lzma")
tarfile = lazy_import("tarfile")

_BLOCK_BYTES = 1 << 20
_LEAST_COPY_BYTES = 4096  # A disk's block. Links can multiply even empty files.


def tar_members(file: io.BufferedReader, archive: str, *, stream: bool) -> Members:
    """Links give copies of what they name. A `stream` is never asked to seek."""
    tar = tarfile.open(
        fileobj=_decompressed(file), mode="r|" if stream else "r:", tarinfo=_strict_header()
    )
    tree, size = _Tree(tar, archive), 0
    for member in tar:
        check_size(archive, size + member.size)
        if member.isdir() or not (name := kept_name(member.name, archive)):
            continue
        if stream and (member.issym() or member.islnk()):
            raise refusal(archive, f"{name!r} is a link, which a stream cannot follow")
        for path, content in tree.files(name, member):
            size += content.size if content is member else max(content.size, _LEAST_COPY_BYTES)
            check_size(archive, size)
            yield path, tar.extractfile(content)


def _decompressed(file: io.BufferedReader) -> IO[bytes]:
    """`tarfile`'s own streams check no checksum."""
    head = file.peek(10)
    if head.startswith(b"\x1f\x8b"):
        return gzip.open(file)
    if head.startswith(b"BZh") and head[4:10] == b"1AY&SY":
        return bz2.open(file)
    if head.startswith((b"\xfd7zXZ", b"\x5d\0\0\x80")):
        return lzma.open(file)
    return file


@functools.cache
def _strict_header() -> type:
    class StrictHeader(tarfile.TarInfo):  # type: ignore[name-defined]
        __slots__ = ()

        @classmethod
        def fromtarfile(cls, tar: Any) -> Any:
            offset = tar.fileobj.tell()
            try:
                return super().fromtarfile(tar)
            except tarfile.EOFHeaderError:
                # Past the padding lies the compressor's checksum, which this checks too.
                while block := tar.fileobj.read(_BLOCK_BYTES):
                    if block.count(0) < len(block):
                        raise tarfile.ReadError(f"data follow its end at byte {offset:,}") from None
                raise
            except tarfile.HeaderError as error:
                problem = f"it is cut or damaged at byte {offset:,}" if offset else "it is no tar"
                raise tarfile.ReadError(f"{problem} ({error})") from None

    return StrictHeader


class _Tree:
    """Follows links among the members. Only the first link makes it list them all."""

    def __init__(self, tar: Any, archive: str) -> None:
        self._tar, self._archive = tar, archive

    @functools.cached_property
    def _members(self) -> dict[str, Any]:
        return {posixpath.normpath(member.name): member for member in self._tar.getmembers()}

    @functools.cached_property
    def _names(self) -> list[str]:
        return sorted(self._members)

    def files(
        self, name: str, member: Any, followed: tuple[Any, ...] = ()
    ) -> Iterator[tuple[str, Any]]:
        """The plain files that `member` stands for, each with its name under `name`."""
        if not (member.issym() or member.islnk()):
            if not (member.isdir() or member.isdev()):
                yield name, member
            return
        folder = posixpath.dirname(member.name) if member.issym() else ""
        target = posixpath.normpath(posixpath.join(folder, member.linkname))
        found = self._at(target)
        if member in followed or not found:
            raise refusal(
                self._archive,
                f"the link {member.name!r} to {member.linkname!r} "
                + ("leads back to itself" if found else "names nothing in the archive"),
            )
        for path in found:
            if kept := kept_name(name + path.removeprefix(target), self._archive):
                yield from self.files(kept, self._members[path], (*followed, member))

    def _at(self, path: str) -> list[str]:
        """The names of the member at `path` and of all below it. `0` sorts right after `/`."""
        first, end = (bisect.bisect_left(self._names, path + edge) for edge in "/0")
        return [path] * (path in self._members) + self._names[first:end]
