"""Undoes the compression that a web server names in `Content-Encoding`."""

import zlib
from collections.abc import Iterator
from pathlib import Path

from ...engine.files.blocks import blocks_of, inflate
from ...engine.util.limits import UNPACKED_BYTES
from .errors import DownloadError

_GZIP = b"\x1f\x8b"
_UNSUPPORTED = {"br": ".br", "zstd": ".zst", "compress": ".z"}


def decoded(body: Path, codings: str, source: str, name: str) -> Path:
    """The content of `body`, in a file beside it. A word that names no compression is ignored."""
    for step, coding in enumerate(reversed(codings.lower().replace(",", " ").split())):
        if coding in _UNSUPPORTED and not name.lower().endswith(_UNSUPPORTED[coding]):
            raise DownloadError(
                f"{source} came with Content-Encoding: {coding}, though none was asked for. "
                "Only gzip and deflate can be undone."
            )
        if coding == "deflate" or (coding in ("gzip", "x-gzip") and is_gzip(body)):
            blocks = inflate(blocks_of(str(body)), _window_bits(head_of(body)))
            try:
                _write(blocks, body := body.with_name(f"decoded-{step}"), source)
            except zlib.error as error:
                raise DownloadError(f"{source} sent a damaged {coding} stream: {error}.") from None
    return body


def is_gzip(path: Path) -> bool:
    return head_of(path).startswith(_GZIP)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)


def _window_bits(head: bytes) -> int:
    """`deflate` means zlib's format, but some servers leave out its header."""
    if head.startswith(_GZIP):
        return zlib.MAX_WBITS + 16
    has_header = len(head) > 1 and head[0] & 15 == 8 and int.from_bytes(head[:2]) % 31 == 0
    return zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS


def _write(blocks: Iterator[bytes], path: Path, source: str) -> None:
    with path.open("wb") as file:
        for block in blocks:
            UNPACKED_BYTES.check(f"The download {source}", file.tell() + len(block))
            file.write(block)
