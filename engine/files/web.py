"""Files on web servers, which unlike object stores may state no length and ignore `Range`."""

import errno
import hashlib
import os
from collections.abc import Mapping
from typing import Any

from .locations import Location, location, redact


class NoRangesError(OSError):
    """The file can only be fetched whole."""

    def __init__(self, url: Location, fault: str) -> None:
        advice = "so the file cannot be read in parts. Download it, and read the copy"
        super().__init__(errno.ESPIPE, f"The server {fault}, {advice}", redact(url))

    def __reduce__(self) -> tuple[Any, ...]:
        return OSError, (self.errno, self.strerror, self.filename)


class PastTheEndError(Exception):
    """A range starts after the file's last byte."""


def is_web(path: Location) -> bool:
    return location(path).startswith(("http://", "https://"))


def without_query(path: str) -> str:
    return path.partition("?")[0] if is_web(path) else path


def range_options(url: Location, store: Any) -> dict[str, Any]:
    """What makes fsspec give the range that it is asked for, or raise. It takes any answer."""
    if not is_web(url):
        return {}
    headers = store.kwargs.get("headers", {}) | {"Accept-Encoding": "identity"}
    return {"headers": headers, "raise_for_status": _check_range}


async def _check_range(response: Any) -> None:
    first, last = map(int, response.request_info.headers["Range"].removeprefix("bytes=").split("-"))
    if response.status == 416:
        response.close()
        raise PastTheEndError
    if response.status == 206:
        fits = response.headers.get("Content-Range", "").startswith(f"bytes {first}-")
    else:
        size = response.content_length
        fits = first == 0 and size is not None and size <= last + 1
    is_encoded = response.headers.get("Content-Encoding") in ("gzip", "deflate", "br", "zstd")
    if response.ok and (is_encoded or not fits):
        response.close()
        raise NoRangesError(str(response.request_info.url), "ignores Range")


def revision(url: Location, info: Mapping[str, Any]) -> str:
    """Of the query too, which may choose the file. With no validator, any look may find it new."""
    validators = [info.get("ETag"), info.get("Last-Modified")]
    text = f"{location(url)} {validators if any(validators) else os.urandom(16).hex()}"
    return hashlib.sha256(os.fsencode(text)).hexdigest()
