"""Text files, with a row for each line or as one document."""

import codecs
import contextlib
import os
import re
from typing import Any

import numpy as np

from .kernels import pa, pc
from .row_file import Batch, Content, RowFile, decoded

_LINE_END = re.compile(rb"\r+\n|\r+\Z")
_ANY_END = re.compile(rb"\r\n?")


class TextFile(RowFile):
    """A row for each line. Blank ones may part paragraphs, so only those at the end are none."""

    def __init__(self, content: Content, start: bytes) -> None:
        super().__init__(content, start)
        # A lone carriage return ends a line only where no line feed does.
        start = start.rstrip(b"\r\n")
        self._end = b"\r" if b"\r" in start and b"\n" not in start else b"\n"

    def with_line_feeds(self, text: bytes) -> bytes:
        ends = _ANY_END if self._end == b"\r" else _LINE_END
        return ends.sub(b"\n", text) if b"\r" in text else text

    def _whole_lines(self, text: bytes, is_whole: bool) -> tuple[bytes, int]:
        """The lines up to the last that is not blank, joined by line feeds, and their size."""
        whole = text if is_whole else text[: text.rfind(self._end) + 1]
        if not (filled := len(whole.rstrip())):
            return b"", 0
        size = whole.find(self._end, filled) + 1 or len(whole)
        return self.with_line_feeds(text[:size]).removesuffix(b"\n"), size

    def parse(self, text: bytes, line: int, is_whole: bool) -> Batch:
        body, size = self._whole_lines(text, is_whole)
        if not size:
            return Batch(0, line, np.arange(0))
        texts, faults = self._texts(body)
        end = line + len(texts) + len(faults)
        cells = pa.StructArray.from_arrays([texts], ["text"])
        return Batch(size, end, np.arange(line, end), cells, faults)

    def _texts(self, body: bytes) -> tuple[Any, dict[int, ValueError]]:
        if b"\0" not in body:
            with contextlib.suppress(pa.ArrowInvalid):
                return pc.split_pattern(pa.array([body], pa.string()), "\n").flatten(), {}
        lines = decoded(body).split("\n")
        faults = {at: fault for at, line in enumerate(lines) if (fault := self.content.fault(line))}
        return pa.array([x for at, x in enumerate(lines) if at not in faults], pa.string()), faults


def document(path: os.PathLike[str], encoding: str) -> dict[str, Any] | ValueError:
    """The whole file as one row."""
    content = Content(os.fspath(path), encoding)
    whole = b"".join(content).removeprefix(codecs.BOM_UTF8)
    text = decoded(TextFile(content, whole).with_line_feeds(whole))
    return content.fault(text) or {"text": text}
