"""The members of a tar archive: ustar, pax and GNU.

Headers are read for each sample in each epoch, and `tarfile` takes ten times as long for one. It
also takes a cut or a bad header for the archive's end.
"""

import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Protocol

from ...engine import files

_BLOCK = 512
_ZEROS = bytes(_BLOCK)
_MOST_PADDING = 2**22
_MOST_EXTENSION = 2**20

_BINARY_SIZE = 0x80  # GNU's mark of a size of 8 GiB or more.
_FILES = b"07\0"
_WITHOUT_CONTENT = b"123456"  # Links, devices and folders.
_EXTENSIONS = b"xLK"
_PAX, _LONG_NAME, _SPARSE = b"xLS"
_PAX_THAT_MATTERS = re.compile(rb" (?:path=|size=|GNU\.sparse\.)")
_USUAL_HEADERS = re.compile(
    rb"""
    (?: .{124} 0{8}[0-7]{3}\0 .{20} x .{355}            # Maybe a pax header, with one block
        (?= (?:\d+\ [acm]time=[\d.]+\n)+ \0 ) .{512} )?  # that holds only times.
    (?= ([^\0]{1,99}) \0 ) .{124} ([0-7]{11})\0         # A short name and a size,
    .{20} 0 .{188} \0 .{166}                            # of a plain file with no prefix.
    """,
    re.DOTALL | re.VERBOSE,
)

_Stated = Mapping[bytes, bytes]
_NOTHING_STATED: _Stated = {}


class TarError(ValueError):
    """Its text is what follows the archive's name in a sentence."""


class Sliceable(Protocol):
    """Bytes, or what stands for them. A slice is short only at their end."""

    def __getitem__(self, span: slice, /) -> bytes: ...


def members(tar: Sliceable, at: int = 0) -> Iterator[tuple[bytes | None, int, int, int]]:
    """Yields each member's name, the offset of its first header, and the span of its content.

    What is no plain file has an empty name. The last is named None: it is the padding, which only
    a whole archive has. No content is read.
    """
    first, stated = at, _NOTHING_STATED
    while (header := tar[at : at + _BLOCK]) != _ZEROS:
        start = at + _BLOCK
        try:
            size, kind = _checked_size(header), header[156]
            if kind in _EXTENSIONS:
                stated = _extended(stated, kind, tar, start, size)
                at = start + size + -size % _BLOCK
                continue
            if b"size" in stated:
                size = _natural(stated[b"size"])
        except ValueError:
            raise TarError(_problem(header, at)) from None
        if kind == _SPARSE or (stated and any(key.startswith(b"GNU.sparse.") for key in stated)):
            raise TarError(f"has a sparse member at byte {first:,}")
        if kind in _FILES:
            yield stated.get(b"path") or _name(header), first, start, start + size
        else:
            size = 0 if kind in _WITHOUT_CONTENT else size
            yield b"", first, start, start + size
        first = at = start + size + -size % _BLOCK
        stated = _NOTHING_STATED
    if at != first:
        raise TarError(_problem(header, at))
    yield None, at, at, at


def contents(part: bytes, at: int, end: int) -> Iterator[tuple[bytes, tuple[int, int]]]:
    """The names, and the spans of the contents, in a run of members that `members` has checked."""
    while at < end:
        if usual := _USUAL_HEADERS.match(part, at, end):
            name, start = usual[1], usual.end()
            stop = start + int(usual[2], 8)
        else:
            found, _, start, stop = next(members(part, at))
            if found is None:
                return
            name = found
        yield name, (start, stop)
        at = stop + (start - stop) % _BLOCK


def end_of_padding(tar: Sliceable, at: int) -> int:
    """A zeroed header looks like the end, and a download that stopped may leave zeros too."""
    padding = tar[at : at + _MOST_PADDING + 1]
    if len(padding) > _MOST_PADDING or padding.count(0) < len(padding):
        raise TarError(f"goes on after its end at byte {at:,}")
    return at + len(padding)


def _checked_size(header: bytes) -> int:
    # The low half of Adler-32 is the sum of up to 256 bytes, far sooner than `sum` has it.
    total = zlib.adler32(header[:148] + header[156:256], 0) & 0xFFFF
    total += (zlib.adler32(header[256:], 0) & 0xFFFF) + 8 * ord(" ")
    if len(header) < _BLOCK or total != int(header[148:156].strip(b" \0"), 8):
        raise ValueError
    if header[124] == _BINARY_SIZE:
        return int.from_bytes(header[125:136])
    return _natural(header[124:136].strip(b" \0") or b"0", 8)


def _natural(digits: bytes, base: int = 10) -> int:
    if not digits.isdigit():
        raise ValueError
    return int(digits, base)


def _name(header: bytes) -> bytes:
    name = header[:100].partition(b"\0")[0]
    if header[345] and header[257:263] == b"ustar\0":
        return header[345:500].partition(b"\0")[0] + b"/" + name
    return name


def _extended(stated: _Stated, kind: int, tar: Sliceable, start: int, size: int) -> _Stated:
    """With what one more header says of the member that follows, in pax's terms."""
    if size > _MOST_EXTENSION:
        raise ValueError
    text = tar[start : start + size]
    if kind == _LONG_NAME:
        return {**stated, b"path": text.partition(b"\0")[0]}
    if kind == _PAX and _PAX_THAT_MATTERS.search(text):
        return {**stated, **dict(_pax_records(text))}
    return stated


def _pax_records(text: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each is `length key=value` and a newline, and the length counts all that."""
    at = 0
    while at < len(text):
        space = text.index(b" ", at)
        end = at + _natural(text[at:space])
        key, value = text[space + 1 : end - 1].split(b"=", 1)
        if text[end - 1 : end] != b"\n" or end <= space:
            raise ValueError
        yield key, value
        at = end


def _problem(header: bytes, at: int) -> str:
    if len(header) < _BLOCK:
        return f"is cut short before byte {at + _BLOCK:,}"
    if at:
        return f"has a damaged header at byte {at:,}"
    return "does not begin as a tar does (all shards must be plain, or all gzip, or all zstd)"


class FileWindow:
    """A file's bytes, fetched `ahead` at a time, so that large members are passed over unread."""

    def __init__(self, path: str, size: int, ahead: int) -> None:
        self._path, self._size, self._ahead = path, size, ahead
        self._start, self._held = 0, b""

    def __getitem__(self, span: slice) -> bytes:
        start, stop = min(span.start, self._size), min(span.stop, self._size)
        if not self._start <= start <= stop <= self._start + len(self._held):
            end = min(max(stop, start + self._ahead), self._size)
            self._start, self._held = start, files.read_range(self._path, start, end)
        return self._held[start - self._start : stop - self._start]


class StreamWindow:
    """A stream's bytes, from those that were last released to the furthest that were asked for."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._start, self._held = 0, bytearray()

    def __getitem__(self, span: slice) -> bytes:
        start, stop = span.start - self._start, span.stop - self._start
        while len(self._held) < stop and (block := next(self._blocks, None)):
            self._held += block
        return bytes(memoryview(self._held)[start:stop])

    def release(self, stop: int) -> None:
        del self._held[: stop - self._start]
        self._start = stop
