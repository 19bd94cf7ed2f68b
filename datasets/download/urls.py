"""The names that a URL goes by: on a mirror, on disk and in messages."""

import re
import urllib.parse

# These say which file is meant. Any other parameter may be a token or a signature.
_PUBLIC_PARAMETERS = ("dl", "download", "export", "format", "id", "raw")


def without_credentials(url: str) -> str:
    """The URL as it may be shown or stored."""
    parts = urllib.parse.urlsplit(url)
    query = "&".join(
        pair if pair.partition("=")[0] in _PUBLIC_PARAMETERS else "***"
        for pair in parts.query.split("&")
        if pair
    )
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query, fragment="").geturl()


def file_name(path: str) -> str:
    """The last part of a path, as a name that stays inside its folder on every system."""
    name = re.sub(r'[<>:"|?*\x00-\x1f]', "_", re.split(r"[/\\]", path.rstrip("/"))[-1])
    return name.lstrip(".")[-128:] or "download"


def base_name(url: str) -> str:
    return file_name(urllib.parse.unquote(urllib.parse.urlsplit(url).path))


def on_mirror(mirror: str, name: str) -> str:
    parts = urllib.parse.urlsplit(mirror)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{urllib.parse.quote(name)}").geturl()
