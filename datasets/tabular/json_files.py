"""JSON Lines, and files that are one JSON array of objects."""

import codecs
import collections
import dataclasses
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.util.lazy import lazy_import
from ...engine.util.limits import ROW_CHARACTERS
from .kernels import Array, pa, pc
from .numbers import EXACT_IN_FLOAT64
from .row_file import Batch, Block, Content, RowFile, decoded, encoded_size
from .rows import brief
from .text import TextFile

arrow_json = lazy_import("pyarrow.json")

_SPACE = re.compile(r"[ \t\r\n]*")


def json_file(content: Content, start: bytes) -> RowFile:
    is_array = start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
    return JsonArray(content, start) if is_array else JsonLines(content, start)


@dataclasses.dataclass(kw_only=True)
class _Objects(Batch):
    text: bytes
    """A line for each row."""
    content: Content
    are_braced: bool
    """Each line starts and ends as an object does. pyarrow also takes one of several lines."""

    def by_columns(self, arrow_type: Any) -> Array | None:
        # Left to infer, pyarrow would take some texts for dates and round large integers.
        if not arrow_type or not self.are_braced:
            return None
        try:
            table = arrow_json.read_json(
                pa.BufferReader(self.text),
                arrow_json.ReadOptions(use_threads=False, block_size=len(self.text) + 1),
                arrow_json.ParseOptions(pa.schema(arrow_type), unexpected_field_behavior="error"),
            )
            table.validate(full=True)
        except pa.ArrowException:
            return None
        [objects] = table.combine_chunks().to_struct_array().chunks
        return objects if len(objects) == len(self.lines) and _is_exact(objects) else None

    def by_rows(self) -> Iterator[dict[str, Any] | ValueError]:
        lines = decoded(self.text).split("\n")
        return (self.content.fault(line) or _json_object(line) for line in lines)


def _is_exact(values: Array) -> bool:
    """Whether no float is so large that it may be a rounded integer."""
    if pa.types.is_struct(values.type):
        return all(map(_is_exact, values.flatten()))
    if pa.types.is_list(values.type):
        return _is_exact(values.flatten())
    if pa.types.is_floating(values.type):
        return not (pc.max(pc.abs(values)).as_py() or 0) >= EXACT_IN_FLOAT64
    return True


class JsonLines(TextFile):
    """A row for each line that is not blank."""

    def parse(self, text: bytes, line: int, is_whole: bool) -> Batch:
        body, size = self._whole_lines(text, is_whole)
        if not size:
            return Batch(0, line, np.arange(0))
        data = np.frombuffer(body, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        lines = np.arange(line, end := line + len(ends) + 1)
        are_braced = bool(
            (data[np.append(0, ends + 1)] == ord("{")).all()
            and (data[np.append(ends, 0) - 1] == ord("}")).all()
        )
        if are_braced:
            return _Objects(size, end, lines, text=body, content=self.content, are_braced=True)
        texts = body.split(b"\n")
        filled = [at for at, each in enumerate(texts) if each.strip()]
        return _objects(size, end, lines[filled], [texts[at] for at in filled], self.content)


def _objects(size: int, end: int, lines: Any, texts: list[bytes], content: Content) -> Batch:
    are_braced = all(text[:1] + text[-1:] == b"{}" for text in map(bytes.strip, texts))
    body = b"\n".join(texts)
    return _Objects(size, end, np.array(lines), text=body, content=content, are_braced=are_braced)


class JsonArray(RowFile):
    """A row for each item. A block starts at the bracket or the comma before its first."""

    def parse(self, text: bytes, line: int, is_whole: bool) -> Batch:
        source = decoded(text)
        items: list[bytes] = []
        lines: list[int] = []
        mark = _after_space(source, 0)
        done = 0  # Where `line` stands.

        def error(at: int, cause: str) -> ValueError:
            place = self.place(line + source.count("\n", done, at))
            return ValueError(f"{place}: the file is not one JSON array: {cause}.")

        while source[mark : mark + 1] != "]":
            start = _after_space(source, mark + 1)
            if source[mark : mark + 1] + source[start : start + 1] == "[]":
                mark = start
                break
            try:
                stop = _JSON.raw_decode(source, start)[1]
            except (RecursionError, ValueError) as fault:
                # Only the rest of the file can tell a broken item from an unfinished one.
                too_long = len(source) - start > ROW_CHARACTERS.value
                if not (is_whole or too_long):
                    break
                longer = f", or an item is past {ROW_CHARACTERS.variable}" * too_long
                raise error(start, f"{getattr(fault, 'msg', fault)}{longer}") from None
            found = source[(after := _after_space(source, stop)) : after + 1]
            if found != "," and not is_whole:
                break
            if found not in (",", "]"):
                got = repr(found) if found else "the end"
                raise error(after, f"expected ',' or ']', and got {got}")
            lines.append(line + source.count("\n", done, start))
            items.append(source[start:stop].replace("\n", " ").encode(errors="surrogateescape"))
            line, done, mark = line + source.count("\n", done, after), after, after
        if is_whole and (rest := _after_space(source, mark + 1)) < len(source):
            raise error(rest, "more follows its end, and JSON Lines must be objects")
        return _objects(encoded_size(source[:done]), line, lines, items, self.content)

    def parse_again(self, text: bytes, block: Block) -> Batch:
        return super().parse_again(text + b"]", block)

    def _check_length(self, text: bytes, line: int) -> None:
        """The whole array may be one line, so `parse` checks its items."""


def _after_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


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
