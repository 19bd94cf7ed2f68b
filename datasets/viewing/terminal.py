"""Plain text in columns. All that is printed passes through here, so data never moves a cursor."""

import json
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from ...engine.util.markup import visible


def width() -> int:
    return max(shutil.get_terminal_size((120, 24)).columns, 40)


def cells_taken(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def columns(rows: Iterable[Sequence[Any]], indent: str = "  ") -> list[str]:
    """Aligned lines. A column that holds an int, such as a Size, is set to the right."""
    table = list(zip(*rows))
    padded = []
    for column in table:
        texts = [f"{cell:,}" if type(cell) is int else visible(str(cell)) for cell in column]
        longest = max(map(cells_taken, texts))
        gaps = [" " * (longest - cells_taken(text)) for text in texts]
        is_figures = any(isinstance(cell, int) for cell in column)
        padded.append(list(map("".join, zip(gaps, texts) if is_figures else zip(texts, gaps))))
    return [(indent + "  ".join(cells)).rstrip() for cells in zip(*padded)]


def wrapped(text: str, indent: str = "", hanging: str | None = None) -> list[str]:
    return textwrap.wrap(
        visible(text),
        min(width(), 100),
        initial_indent=indent,
        subsequent_indent=indent if hanging is None else hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )


def show(blocks: Iterable[Sequence[str]]) -> None:
    """Prints blocks of lines, with an empty line between them."""
    text = "\n\n".join("\n".join(map(visible, lines)) for lines in blocks if lines)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def show_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))
