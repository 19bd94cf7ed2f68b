"""Google Drive asks for a confirmation before it sends a file too large to scan for viruses."""

import urllib.parse
from typing import Any

from ...engine.util.lazy import lazy_import

html_parser = lazy_import("html.parser")

_LONGEST_PAGE = 1 << 20


def may_ask(url: str, response: Any) -> bool:
    """Whether a page came for a URL like Drive's, which has several hosts."""
    return (
        "id" in urllib.parse.parse_qs(urllib.parse.urlsplit(url).query)
        and response.status_code == 200
        and response.headers.get("Content-Type", "").startswith("text/html")
        and "Content-Disposition" not in response.headers
    )


def confirmed_url(response: Any) -> str | None:
    """Where the page's form leads, if it has one with a field `confirm`."""
    forms: list[tuple[str, dict[str, str]]] = []

    def note(tag: str, pairs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in pairs}
        if tag == "form":
            forms.append((attributes.get("action", ""), {}))
        elif tag == "input" and forms and "name" in attributes:
            forms[-1][1][attributes["name"]] = attributes.get("value", "")

    parser = html_parser.HTMLParser()
    parser.handle_starttag = note
    parser.feed(response.raw.read(_LONGEST_PAGE, decode_content=True).decode(errors="replace"))
    for action, fields in forms:
        if "confirm" in fields:
            target = urllib.parse.urlsplit(urllib.parse.urljoin(response.url, action))
            return target._replace(query=urllib.parse.urlencode(fields)).geturl()
    return None
