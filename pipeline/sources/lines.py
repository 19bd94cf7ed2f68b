"""Text files, with a record for each line."""

from collections.abc import Callable

import numpy as np

from ...engine.core.columns import Strings
from ...engine.strings.lines import start_of_lines
from ..core.chunk import Chunk
from ..core.description import frozen
from .delimited import Delimited


@frozen
class TextLines(Delimited):
    name = "TextLineDataset"
    noun = "line"

    def trim(self, start: bytes, path: str) -> bytes:
        return start_of_lines(start, path)

    def cut(self, text: bytes) -> np.ndarray:
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
        # Carriage returns alone are no line at a file's end, so they wait with the line before.
        return ends[:-1] if text.rstrip(b"\r").endswith(b"\n") else ends

    def decode(self, records: Strings, place: Callable[[int], str]) -> Chunk:
        text, spans = records.data, records.spans.copy()
        if b"\r" in text:
            spans -= np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\r")).searchsorted(spans)
            text = text.replace(b"\r", b"")
        if text:
            starts, stops = spans.T
            stops -= (np.frombuffer(text, np.uint8)[stops - 1] == ord("\n")) & (starts < stops)
        return Chunk([Strings(text, spans)], len(spans))
