"""Shows text that came from data as text, in a terminal or on a page."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from .lazy import lazy_import

html = lazy_import("html")

_INVISIBLE = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"  # Persian and emoji are spelt with these.


def visible(text: str | bytes, limit: int | None = None) -> str:
    """One line of at most `limit` characters, with escapes for controls and for invalid bytes."""
    if isinstance(text, bytes):
        text = text[: limit and 4 * (limit + 1)].decode(errors="backslashreplace")
    text = text[: limit and limit + 1]
    if not text.isprintable():
        text = "".join(map(_escaped, text))
    return f"{text[: limit - 1]}…" if limit and len(text) > limit else text


def _escaped(character: str) -> str:
    if unicodedata.category(character) in _INVISIBLE and character not in _JOINERS:
        return character.encode("unicode_escape").decode()
    return character


def visible_lines(text: str) -> str:
    return "\n".join(map(visible, text.split("\n")))


class Html(str):
    """Markup. Every other string is text."""


def join(*children: Any) -> Html:
    """Markup from markup, text, numbers and iterables of them. None adds nothing."""
    return Html("".join(map(_as_markup, children)))


def _as_markup(child: Any) -> str:
    if isinstance(child, Html):
        return child
    if isinstance(child, Iterable) and not isinstance(child, str):
        return join(*child)
    return "" if child is None else html.escape(visible_lines(str(child)))


def tag(name: str, /, *children: Any, **attributes: Any) -> Html:
    """An element. `class_` stands for `class`, and `stroke_width` for `stroke-width`."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{join(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    end = "" if name in ("img", "meta", "br") else f"</{name}>"
    return Html(f"<{name}{pairs}>{join(*children)}{end}")


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]], style: str | None = None) -> Html:
    """A table with `style` on each cell. Ints get their commas."""

    def cell(name: str, value: Any) -> Html:
        return tag(name, f"{value:,}" if isinstance(value, int) else value, style=style)

    head = tag("thead", tag("tr", (cell("th", title) for title in header))) if header else None
    body = tag("tbody", (tag("tr", (cell("td", value) for value in row)) for row in rows))
    return tag("table", head, body)
