"""The reader of CSV and TSV files, as spreadsheets and people save them."""

import collections
import csv
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...engine.limits import ROW_CHARACTERS
from .numbers import is_number
from .rows import Place, Rows, brief, notice
from .text import encoding_fault, read_lines

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_TOTAL = re.compile(r"\s*((grand )?totals?|sum)[:\s]*", re.IGNORECASE)
_SAMPLE_ROWS = 200
_NO_QUOTES = "If quotes are plain text in this file, pass --no-quotes (quotes=False)."

Record = tuple[int, list[str] | ValueError]  # Its first line, and its cells.


@dataclasses.dataclass
class Table:
    """One file. What is not given is found from its first rows, or asked for if that is unclear."""

    path: Path
    encoding: str = "utf-8"
    delimiter: str | None = None
    header_line: int | None = None
    columns: Sequence[str] | None = None
    quotes: bool = True

    def __post_init__(self) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), ROW_CHARACTERS.value))
        first = next(read_lines(self.path, self.encoding), "")
        if fault := encoding_fault(first, self.encoding):
            raise self._error(1, str(fault))
        hint = _EXCEL_HINT.fullmatch(first)
        self._start = self.header_line or (2 if hint else 1)
        self._padded = False
        self.delimiter = self.delimiter or (hint[1] if hint else self._find_delimiter())
        self._header_at = 0
        self._header: list[str] = []
        if self.header_line or not self.columns:
            self._find_header()
        self.names = list(self.columns or self._names())

    def rows(self) -> Rows:
        source, width = str(self.path), len(self.names)
        cells: list[str] | ValueError = []
        for line, cells in self._records(self.delimiter):
            place = Place(source, line)
            if isinstance(cells, ValueError):
                yield place, cells
            elif line <= self._header_at or (cells == self._header and width > 1):
                continue  # Files that were joined repeat their header.
            elif len(cells) < width or any(map(str.strip, cells[width:])):
                yield place, self._wrong_width(cells)
            else:
                if self.delimiter == "\t" and any("\t" in c and "\n" in c for c in cells):
                    notice(f"{place}: quotes join several lines into one row. {_NO_QUOTES}")
                yield place, dict(zip(self.names, cells))
        if isinstance(cells, list) and _TOTAL.fullmatch(next(filter(str.strip, cells), "")):
            notice(f"{place} looks like a row of totals, and is stored. Delete it if it is one.")

    def _records(self, delimiter: str | None) -> Iterator[Record]:
        """The records that have anything in them."""
        reader = csv.reader(
            itertools.islice(read_lines(self.path, self.encoding), self._start - 1, None),
            delimiter=delimiter or ",",
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self._padded,
            strict=True,
        )
        while True:
            line = self._start + reader.line_num
            try:
                cells = next(reader, None)
            except csv.Error as error:
                yield line, _bad_quotes(error, self._start + reader.line_num - 1)
                continue
            if cells is None:
                return
            if (content := "".join(cells)).strip():
                yield line, encoding_fault(content, self.encoding) or cells

    def _sample(self, delimiter: str | None) -> list[tuple[int, list[str]]]:
        records = itertools.islice(self._records(delimiter), _SAMPLE_ROWS)
        return [(line, cells) for line, cells in records if isinstance(cells, list)]

    def _find_delimiter(self) -> str:
        """The one that cuts the most rows into equally many cells."""
        if ".tsv" in self.path.name.lower() and any(len(c) > 1 for _, c in self._sample("\t")):
            return "\t"
        scores = {}
        for delimiter in _DELIMITERS:
            sample = self._sample(delimiter)
            widths = collections.Counter(len(cells) for _, cells in sample if len(cells) > 1)
            # A lone column's cells may hold any of these, but its header does not.
            if widths and (len(sample[0][1]) > 1 or 2 * widths.total() > len(sample)):
                scores[delimiter] = max(widths.values())
        best = [delimiter for delimiter in scores if scores[delimiter] == max(scores.values())]
        if len(best) > 1:
            raise ValueError(
                f"The cells of {self.path} could be separated by {best[0]!r} or by {best[1]!r}. "
                "Say which with --delimiter (delimiter=)."
            )
        return best[0] if best else "\t" if ".tsv" in self.path.name.lower() else ","

    def _find_header(self) -> None:
        sample = self._sample(self.delimiter)
        if not sample:
            for line, fault in self._records(self.delimiter):
                raise self._error(line, str(fault))
            raise ValueError(f"{self.path} has no rows from line {self._start} on.")
        widths = collections.Counter(len(cells) for _, cells in sample if len(cells) > 1)
        width = max(widths, key=widths.__getitem__, default=1)
        below = (row for row in sample if self.header_line or not _is_title(row[1], width))
        self._header_at, self._header = next(below, sample[0])
        for line, cells in self._records(self.delimiter):
            if line >= self._header_at:
                break
            if isinstance(cells, ValueError):
                raise self._error(line, str(cells))
            notice(
                f"{Place(str(self.path), line)} is left out as a title: {brief(cells[0])}. "
                "If it is the header, say so with --header-line (header_line=)."
            )
        if self._header[1:] and all(cell.startswith(" ") for cell in self._header[1:]):
            self._padded = True
            self._header = dict(self._sample(self.delimiter))[self._header_at]
        if not self.header_line and (number := next(filter(is_number, self._header), None)):
            raise self._error(
                self._header_at,
                f"{number!r} is a number, so this looks like data and not like a header. Name the "
                "columns with --columns a,b,c (columns=), or give the header's line with "
                f"--header-line {self._header_at} (header_line=).",
            )

    def _names(self) -> list[str]:
        names = [cell.strip() for cell in self._header]
        # Spreadsheets save columns that were once used. A value in one is reported when reached.
        sample = [cells for line, cells in self._sample(self.delimiter) if line >= self._header_at]
        while not any("".join(cells[len(names) - 1 : len(names)]).strip() for cells in sample):
            names.pop()
        names = [name or f"column_{number}" for number, name in enumerate(names, 1)]
        for name, count in collections.Counter(names).items():
            if count > 1:
                raise self._error(
                    self._header_at,
                    f"{count} columns are named {name!r}. Rename them with --columns a,b,c "
                    f"--header-line {self._header_at} (columns=, header_line=).",
                )
        return names

    def _wrong_width(self, cells: list[str]) -> ValueError:
        named = (
            f"the header on line {self._header_at} has" if self._header_at else "--columns names"
        )
        return ValueError(
            f"{named} {len(self.names)} columns, and this row has {len(cells)} when cut at "
            f"{self.delimiter!r}: {brief(cells)}. Put quotes around a cell that holds the "
            "delimiter, or see --delimiter and --header-line."
        )

    def _error(self, line: int, message: str) -> ValueError:
        return ValueError(f"{Place(str(self.path), line)}: {message}")


def _is_title(cells: list[str], width: int) -> bool:
    filled = sum(bool(cell.strip()) for cell in cells)
    return 2 * filled <= width and (len(cells) < width or not cells[-1].strip())


def _bad_quotes(error: csv.Error, last_line: int) -> ValueError:
    return ValueError(
        f"the quotes from here to line {last_line} do not pair up ({error}). {_NO_QUOTES}"
    )
