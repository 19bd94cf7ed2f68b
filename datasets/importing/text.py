"""Readers of text files and JSON Lines."""

import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...engine.lazy import lazy_import
from ...engine.limits import ROW_CHARACTERS
from .rows import Place, Row, Rows, brief

gzip = lazy_import("gzip")

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """The lines, each ending in a plain newline. `encoding_fault` finds those that are no text."""
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    limit, number = ROW_CHARACTERS.value, 0
    try:
        with open_file(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            while line := file.readline(limit + 1):
                number += 1
                if len(line) > limit:
                    raise ROW_CHARACTERS.error(str(Place(str(path), number)), len(line))
                yield line.removeprefix("\ufeff") if number == 1 else line
    except (UnicodeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"Cannot read {path} past line {number}: {error}.") from None


def encoding_fault(text: str, encoding: str) -> ValueError | None:
    if not (found := _NOT_TEXT.search(text)):
        return None
    cause = "it holds a NUL" if found[0] == "\0" else f"it holds the byte {ord(found[0]) & 255:#x}"
    return ValueError(
        f"this is not {encoding} text: {cause}. Name the file's encoding with --encoding "
        "(encoding=), such as cp1252 or utf-16."
    )


def line_rows(path: Path, encoding: str) -> Rows:
    """One row for each line. Blank ones may part paragraphs, so only those at the end are none."""
    source = str(path)
    waiting: list[Row] = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        row = encoding_fault(line, encoding) or {"text": line.removesuffix("\n")}
        waiting.append((Place(source, number), row))
        if line.strip():
            yield from waiting
            waiting.clear()


def document(path: Path, encoding: str) -> dict[str, Any] | ValueError:
    """The whole file as one row."""
    text = "".join(read_lines(path, encoding))
    return encoding_fault(text, encoding) or {"text": text}


def json_rows(path: Path, encoding: str) -> Rows:
    """One row for each line that is not empty."""
    source = str(path)
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.strip():
            yield Place(source, number), encoding_fault(line, encoding) or _json_object(line)


def _json_object(line: str) -> dict[str, Any] | ValueError:
    try:
        value = json.loads(line)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.lower()} at character {error.pos + 1}"
    except (RecursionError, ValueError) as error:
        cause = str(error)
    else:
        if isinstance(value, dict):
            return value
        cause = f"it is a {type(value).__name__}"
    is_array = line.lstrip().startswith("[")
    advice = " `jq -c '.[]'` turns an array of objects into JSON Lines." if is_array else ""
    return ValueError(
        f"expected one whole JSON object a line, and got {brief(line.strip())}: {cause}.{advice}"
    )
