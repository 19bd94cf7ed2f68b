"""How the text of a table is cut into cells: by pyarrow if it is regular, else line by line."""

import codecs
import collections
import csv
import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...engine.util.lazy import lazy_import
from ...engine.util.limits import ROW_CHARACTERS
from . import layout
from .kernels import Array, pa
from .row_file import Content, decoded

arrow_csv = lazy_import("pyarrow.csv")

# Python's csv module on Windows often ends a line twice, which makes no blank one.
LINE = re.compile(r"[^\r\n]*(?:\r{0,2}\n|\r)|[^\r\n]+")

_NO_QUOTES = "If quotes are plain text in this file, pass --no-quotes (quotes=False)."
_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'


class Record(NamedTuple):
    line: int
    next_line: int
    cells: list[str] | ValueError


class Regular(NamedTuple):
    """Records that all have a cell for each name."""

    size: int
    edges: np.ndarray
    """How many lines lie before each record, and before their end."""
    cells: Array


@dataclasses.dataclass(frozen=True)
class Dialect:
    content: Content
    delimiter: str
    quotes: bool | None
    is_padded: bool = False

    def records(
        self, source: Iterable[str], line: int, width: int | None = None, is_whole: bool = True
    ) -> Iterator[Record]:
        """Every record. A stray quote spoils only its own line: the next ones are read again."""
        csv.field_size_limit(max(csv.field_size_limit(), ROW_CHARACTERS.value))
        lines = iter(source)
        again: collections.deque[str] = collections.deque()
        taken: list[str] = []

        def take() -> str:
            taken.append(again.popleft() if again else next(lines, ""))
            return taken[-1] if len(taken) > 1 else taken[0].removeprefix("\ufeff")

        while True:
            reader = csv.reader(
                iter(take, ""),
                delimiter=self.delimiter,
                quoting=csv.QUOTE_NONE if self.quotes is False else csv.QUOTE_MINIMAL,
                skipinitialspace=self.is_padded,
                strict=True,
            )
            try:
                for cells in reader:
                    if len(taken) > 1 and width and self._joins_rows(taken, width):
                        fault = _joined_rows(line + len(taken) - 1)
                        break
                    unreadable = self.content.fault("".join(taken))
                    yield Record(line, line := line + len(taken), unreadable or cells)
                    taken.clear()
                else:
                    return
            except csv.Error as error:
                if not (taken[-1] or is_whole):
                    return
                fault = _bad_quotes(error, line + sum(map(bool, taken)) - 1)
            yield Record(line, line := line + 1, fault)
            again.extendleft(filter(None, reversed(taken[1:])))
            taken.clear()

    def _joins_rows(self, lines: list[str], width: int) -> bool:
        unquoted = [line.split(self.delimiter) for line in lines if line.strip()]
        return self.quotes is None and layout.are_rows(unquoted, width)

    def regular(self, text: bytes, names: Sequence[str], is_whole: bool) -> Regular | None:
        """What `records` would give, or None if only that can tell."""
        if self.is_padded or not self.delimiter.isascii() or _has_oddities(text):
            return None
        data = np.frombuffer(text + b"\n" * (is_whole and not text.endswith(b"\n")), np.uint8)
        feeds = np.flatnonzero(data == _LINE_FEED)
        has_quotes = self.quotes is not False and b'"' in text
        quotes = np.flatnonzero(data == _QUOTE) if has_quotes else feeds[:0]
        last_lines = np.flatnonzero(quotes.searchsorted(feeds) % 2 == 0)
        if not len(last_lines):
            return None
        ends, edges = feeds[last_lines] + 1, np.append(0, last_lines + 1)
        data = data[: ends[-1]]
        if is_whole and len(data) < len(text):
            return None
        if not self._are_paired(data, quotes[quotes < len(data)]) or _has_lone_return(text, data):
            return None
        for row in self._may_join_rows(data, feeds, edges, len(names)):
            lines = decoded(text[ends[row - 1] if row else 0 : ends[row]]).split("\n")
            if self._joins_rows(lines[:-1] if not lines[-1] else lines, len(names)):
                return None
        cells = self._cells(data, names)
        is_sound = cells is not None and len(cells) == len(ends)
        return Regular(min(len(data), len(text)), edges, cells) if is_sound else None

    def _may_join_rows(
        self, data: np.ndarray, feeds: np.ndarray, edges: np.ndarray, width: int
    ) -> list[int]:
        """The records in which several lines have as many delimiters as a row."""
        if self.quotes is not None or edges[-1] == len(edges) - 1:
            return []
        passed = np.flatnonzero(data == ord(self.delimiter)).searchsorted(feeds[: edges[-1]])
        are_full = np.diff(passed, prepend=0) == width - 1
        return np.flatnonzero(np.add.reduceat(are_full, edges[:-1], dtype=int) > 1).tolist()

    def _are_paired(self, data: np.ndarray, quotes: np.ndarray) -> bool:
        """Whether quotes only enclose whole cells, or stand doubled within them."""
        is_edge = np.zeros(256, bool)
        is_edge[[ord(self.delimiter), _QUOTE, _LINE_FEED, _RETURN]] = True
        # Before the first byte stands the last, which is a line feed.
        return bool(is_edge[data[quotes[::2] - 1]].all() and is_edge[data[quotes[1::2] + 1]].all())

    def _cells(self, data: np.ndarray, names: Sequence[str]) -> Array | None:
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(data)),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter, quote_char=self.quotes is not False and '"'
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        return table.to_struct_array().combine_chunks() if len(table) else None


def _has_oddities(text: bytes) -> bool:
    return b"\0" in text or (codecs.BOM_UTF8[:1] in text and codecs.BOM_UTF8 in text)


def _has_lone_return(text: bytes, data: np.ndarray) -> bool:
    return b"\r" in text and bool((data[np.flatnonzero(data == _RETURN) + 1] != _LINE_FEED).any())


def _bad_quotes(error: csv.Error, last_line: int) -> ValueError:
    return ValueError(
        f"the quotes from here to line {last_line} do not pair up ({error}). {_NO_QUOTES}"
    )


def _joined_rows(last_line: int) -> ValueError:
    return ValueError(
        f"a quote joins the lines from here to line {last_line}, which look like rows of their "
        f"own. If they are one row, pass --quotes (quotes=True). {_NO_QUOTES}"
    )
