"""The text of paths and URLs. Nothing here touches a file."""

import os
import posixpath
import re
from typing import Any

Location = str | bytes | os.PathLike[Any]

_SCHEME = r"[A-Za-z][\w+.-]+://"  # Two letters at least, as `C://` is a drive.
_URL = re.compile(rf"(\w+::)*{_SCHEME}")
_CREDENTIALS = re.compile(
    rf"({_SCHEME})([^/:\s]*:(?!\d+/)[^@\s]*)?[^/\s]*@"
)  # A secret may hold `/`.
_QUERY = re.compile(rf"({_SCHEME}[^?\s]*)\?[^\s'\"]*=[^\s'\"]*")


def location(path: Location) -> str:
    """The path or URL as text. A `file://` URL becomes its path."""
    return os.fsdecode(path).removeprefix("file://")


def is_url(path: Location) -> bool:
    return _URL.match(location(path)) is not None


def absolute(path: Location) -> str:
    """A location that keeps its meaning when the working folder changes."""
    return location(path) if is_url(path) else os.path.abspath(location(path))


def _flavour(path: Location) -> Any:
    return posixpath if is_url(path) else os.path


def join(path: Location, *names: Location) -> str:
    """Joins with the system's separator, or with `/` in a URL."""
    return _flavour(path).join(location(path), *map(location, names))


def basename(path: Location) -> str:
    return _flavour(path).basename(redact(path))


def dirname(path: Location) -> str:
    return _flavour(path).dirname(location(path))


def redact(text: Location) -> str:
    """A location, or a whole message, without the user, password and query of any URL in it."""
    return _QUERY.sub(r"\1", _CREDENTIALS.sub(r"\1", location(text)))
