"""The names that a URL goes by: on a mirror, on disk and in messages."""

import functools
import hashlib
import re
import urllib.parse

from ...engine.util.lazy import lazy_import

urllib_request = lazy_import("urllib.request")

# These say which file is meant. Any other parameter may be a token or a signature.
_PUBLIC_PARAMETERS = ("dl", "download", "export", "format", "id", "raw")
_DIGEST_ROUNDS = 100_000  # Slow, since a password may be short enough to guess.


def without_credentials(url: str) -> str:
    """The URL as it may be shown or stored."""
    if url.lower().startswith("file:"):
        return url
    parts = urllib.parse.urlsplit(url)
    query = "&".join(
        pair if pair.partition("=")[0] in _PUBLIC_PARAMETERS else "***"
        for pair in parts.query.split("&")
        if pair
    )
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query, fragment="").geturl()


@functools.cache
def checksum_key(url: str) -> str:
    """The URL as `checksums.tsv` has it. A digest after `#` stands for what is hidden."""
    shown, whole = without_credentials(url), url.partition("#")[0]
    if shown in (url, whole):
        return shown
    digest = hashlib.pbkdf2_hmac("sha256", whole.encode(), shown.encode(), _DIGEST_ROUNDS, 16)
    return f"{shown}#{digest.hex()}"


def is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def location_of(url: str) -> str:
    """The path that a `file:` URL names. Any other is given back."""
    local = re.match(r"(?is)file:(?://(?:localhost(?=/))?)?(.*)", url)
    return urllib_request.url2pathname(local[1]) if local else url


def file_name(path: str) -> str:
    """The last part of a path, as a name that stays inside its folder on every system."""
    name = re.sub(r'[<>:"|?*\x00-\x1f]', "_", re.split(r"[/\\]", path.rstrip("/"))[-1])
    return name.lstrip(".")[-128:] or "download"


def base_name(url: str) -> str:
    return file_name(urllib.parse.unquote(urllib.parse.urlsplit(url).path))


def folders_of(url: str) -> list[str]:
    """The host, and the parts of the path before the base name."""
    parts = urllib.parse.urlsplit(without_credentials(url))
    names = [parts.netloc, *urllib.parse.unquote(parts.path).rstrip("/").split("/")[:-1]]
    return [file_name(name) for name in names if name]


def on_mirror(mirror: str, name: str) -> str:
    parts = urllib.parse.urlsplit(mirror)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{urllib.parse.quote(name)}").geturl()
