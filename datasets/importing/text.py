"""Readers of text files, JSON Lines and JSON arrays."""

import collections
import contextlib
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ...engine.strings.lines import binary_format
from ...engine.util.lazy import lazy_import
from ...engine.util.limits import ROW_CHARACTERS
from ..tabular.rows import Place, Row, Rows, brief

gzip = lazy_import("gzip")

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_JSON_TOKEN = re.compile(r"[^ \t\r\n]")
_BLOCK = 2**16


@contextlib.contextmanager
def _open(path: Path, encoding: str, newline: str) -> Iterator[IO[str]]:
    """The text after any byte order mark, with its line ends as they are."""
    open_file: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_file(path, "rb") as file:
            if problem := binary_format(file.read(_BLOCK)):
                raise ValueError(f"{path} {problem}")
        options = {"encoding": encoding, "errors": "surrogateescape", "newline": newline}
        with open_file(path, "rt", **options) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except (UnicodeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"Cannot read {path}: {error}.") from None


def _start(path: Path, encoding: str) -> str:
    with _open(path, encoding, "") as file:
        return file.read(_BLOCK)


def read_lines(path: Path, encoding: str, newline: str) -> Iterator[str]:
    """The lines, as `open` cuts them. `encoding_fault` finds those that are no text."""
    limit, number = ROW_CHARACTERS.value, 0
    with _open(path, encoding, newline) as file:
        while line := file.readline(limit + 1):
            number += 1
            if len(line) > limit:
                raise ROW_CHARACTERS.error(str(Place(str(path), number)), len(line))
            yield line


def _plain_lines(path: Path, encoding: str) -> Iterator[str]:
    """Lines that end in a plain line feed. A lone carriage return ends one only where none does."""
    start = _start(path, encoding).rstrip("\r\n")
    newline = "" if "\r" in start and "\n" not in start else "\n"
    for line in read_lines(path, encoding, newline):
        yield line.rstrip("\r\n") + "\n" if line.endswith(("\r", "\r\n")) else line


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
    for number, line in enumerate(_plain_lines(path, encoding), 1):
        row = encoding_fault(line, encoding) or {"text": line.removesuffix("\n")}
        waiting.append((Place(source, number), row))
        if line.strip():
            yield from waiting
            waiting.clear()


def document(path: Path, encoding: str) -> dict[str, Any] | ValueError:
    """The whole file as one row."""
    text = "".join(_plain_lines(path, encoding))
    return encoding_fault(text, encoding) or {"text": text}


def json_rows(path: Path, encoding: str) -> Rows:
    """One row for each line that is not empty, or for each item where the file is an array."""
    if _start(path, encoding).lstrip().startswith("["):
        with _open(path, encoding, "") as file:
            yield from _JsonArray(file, str(path), encoding).rows()
        return
    source = str(path)
    for number, line in enumerate(_plain_lines(path, encoding), 1):
        if line.strip():
            yield Place(source, number), encoding_fault(line, encoding) or _json_object(line)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        [(key, count)] = collections.Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"it has {count} values for the key {brief(key)}")
    return fields


_STRICT_JSON = json.JSONDecoder(object_pairs_hook=_without_repeats)
_JSON = json.JSONDecoder()


def _json_object(text: str) -> dict[str, Any] | ValueError:
    try:
        value = _STRICT_JSON.decode(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.lower()} at character {error.pos + 1}"
    except (RecursionError, ValueError) as error:
        cause = str(error)
    else:
        if isinstance(value, dict):
            return value
        cause = f"it is a {type(value).__name__}"
    return ValueError(
        "expected one whole JSON object a line, or one array of objects, and got "
        f"{brief(text.strip())}: {cause}."
    )


class _JsonArray:
    """A file that is one array, of which only an item at a time has to fit in memory."""

    def __init__(self, file: IO[str], source: str, encoding: str) -> None:
        self._file, self._source, self._encoding = file, source, encoding
        self._text, self._at, self._line = "", 0, 1

    def rows(self) -> Rows:
        self._expect("[")
        mark = self._expect("]") if self._peek() == "]" else ","
        while mark == ",":
            self._peek()
            place, item = self._place(), self._item()
            yield place, encoding_fault(item, self._encoding) or _json_object(item)
            mark = self._expect(",", "]")
        if self._peek():
            raise self._error("more follows its end, and JSON Lines must be objects")

    def _item(self) -> str:
        while True:
            try:
                end = _JSON.raw_decode(self._text, self._at)[1]
            except (RecursionError, ValueError) as error:
                # Only the rest of the file can tell a broken item from an unfinished one.
                too_long = len(self._text) - self._at > ROW_CHARACTERS.value
                if too_long or not self._read_more():
                    longer = f", or an item is past {ROW_CHARACTERS.variable}" * too_long
                    raise self._error(f"{getattr(error, 'msg', error)}{longer}") from None
            else:
                if end < len(self._text) or not self._read_more():
                    return self._take(end)

    def _expect(self, *marks: str) -> str:
        if (found := self._peek()) not in marks:
            expected = " or ".join(map(repr, marks))
            raise self._error(f"expected {expected}, and got {repr(found) if found else 'the end'}")
        return self._take(self._at + 1)

    def _peek(self) -> str:
        """Passes white space, and gives the next character, if any."""
        while not (token := _JSON_TOKEN.search(self._text, self._at)):
            self._take(len(self._text))
            if not self._read_more():
                return ""
        self._take(token.start())
        return token[0]

    def _take(self, end: int) -> str:
        taken, self._at = self._text[self._at : end], end
        self._line += taken.count("\n")
        return taken

    def _read_more(self) -> bool:
        if more := self._file.read(max(_BLOCK, len(self._text) - self._at)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _place(self) -> Place:
        return Place(self._source, self._line)

    def _error(self, cause: str) -> ValueError:
        return ValueError(f"{self._place()}: the file is not one JSON array: {cause}.")
