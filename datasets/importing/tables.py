"""The reader of CSV and TSV files, as spreadsheets and people save them."""

import collections
import csv
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...engine.util.limits import ROW_CHARACTERS
from ..tabular import layout
from ..tabular.rows import Place, Rows, brief, notice
from .text import encoding_fault, read_lines

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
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
    quotes: bool | None = None
    notes: str | None = None

    def __post_init__(self) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), ROW_CHARACTERS.value))
        first = next(self._lines(), "")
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
        source = str(self.path)
        start = itertools.islice(self._body(), _SAMPLE_ROWS)
        sample = [(line, cells) for line, cells in start if isinstance(cells, list)]
        ahead = itertools.pairwise(itertools.chain(self._body(), [(0, [])]))
        for (line, cells), (next_line, _) in ahead:
            if isinstance(cells, ValueError):
                yield Place(source, line), cells
            elif self.notes == "keep" or not (kind := self._note(line, cells, next_line, sample)):
                yield Place(source, line), dict(zip(self.names, cells))
            elif self.notes is None:
                raise self._error(
                    line,
                    f"{brief(cells)} looks like {kind}, and not like an example. Say what to do "
                    "with such rows: --notes drop or --notes keep (notes=).",
                )

    def _note(
        self, line: int, cells: list[str], next_line: int, sample: list[tuple[int, list[str]]]
    ) -> str | None:
        """What a row seems to be, unless it is an example."""
        if layout.is_totals(cells, is_last=not next_line):
            return "a row of totals"
        is_first = bool(sample) and line == sample[0][0]
        if is_first and layout.is_units(cells, [other for _, other in sample[1:]]):
            return "a row of units or a second header"
        if next_line:
            return None
        if layout.is_footnote(cells, [other for _, other in sample]):
            return "a footnote"
        above = (other for at, other in self._body() if at < line and isinstance(other, list))
        return "a row of totals" if layout.adds_up(cells, above) else None

    def _body(self) -> Iterator[Record]:
        """The rows below the header, each with a cell for every name."""
        width = len(self.names)
        blank_lines: list[int] = []
        for line, cells in self._records(self.delimiter, width):
            if line <= self._header_at:
                continue
            if isinstance(cells, ValueError):
                yield line, cells
            elif width == 1 and not cells:  # A spreadsheet saves a lone column's gap so.
                blank_lines.append(line)
            elif max(width, len(cells)) > 1 and (_is_blank(cells) or cells == self._header):
                continue  # Files that were joined repeat their header.
            elif len(cells) < width or any(map(str.strip, cells[width:])):
                yield line, self._wrong_width(cells)
            else:
                while blank_lines:
                    yield blank_lines.pop(0), [""]
                yield line, cells[:width]

    def _lines(self) -> Iterator[str]:
        """Python's csv module on Windows often ends a line twice, which makes no blank one."""
        lines = read_lines(self.path, self.encoding, newline="")
        is_rest = False
        for line, following in itertools.pairwise(itertools.chain(lines, [""])):
            if is_rest:
                is_rest = False
                continue
            is_rest = following == "\r\n" and line.endswith("\r")
            yield line + following if is_rest else line

    def _records(self, delimiter: str | None, width: int | None = None) -> Iterator[Record]:
        """Every record. A stray quote spoils only its own line: the next ones are read again."""
        lines, line = itertools.islice(self._lines(), self._start - 1, None), self._start
        again: collections.deque[str] = collections.deque()
        taken: list[str] = []

        def take() -> str:
            taken.append(again.popleft() if again else next(lines, ""))
            return taken[-1] if len(taken) > 1 else taken[0].removeprefix("\ufeff")

        while True:
            reader = csv.reader(
                iter(take, ""),
                delimiter=delimiter or ",",
                quoting=csv.QUOTE_NONE if self.quotes is False else csv.QUOTE_MINIMAL,
                skipinitialspace=self._padded,
                strict=True,
            )
            try:
                for cells in reader:
                    if len(taken) > 1 and width and self._joins_rows(taken, width):
                        fault = _joined_rows(line + len(taken) - 1)
                        break
                    yield line, encoding_fault("".join(taken), self.encoding) or cells
                    line += len(taken)
                    taken.clear()
                else:
                    return
            except csv.Error as error:
                fault = _bad_quotes(error, line + sum(map(bool, taken)) - 1)
            yield line, fault
            line += 1
            again.extendleft(filter(None, reversed(taken[1:])))
            taken.clear()

    def _joins_rows(self, lines: list[str], width: int) -> bool:
        unquoted = [line.split(self.delimiter) for line in lines if line.strip()]
        return self.quotes is None and layout.are_rows(unquoted, width)

    def _filled_records(self, delimiter: str | None) -> Iterator[Record]:
        records = self._records(delimiter)
        return ((at, c) for at, c in records if isinstance(c, ValueError) or not _is_blank(c))

    def _sample(self, delimiter: str | None) -> list[tuple[int, list[str]]]:
        records = itertools.islice(self._filled_records(delimiter), _SAMPLE_ROWS)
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
            for line, fault in self._filled_records(self.delimiter):
                raise self._error(line, str(fault))
            raise ValueError(f"{self.path} has no rows from line {self._start} on.")
        widths = collections.Counter(len(cells) for _, cells in sample if len(cells) > 1)
        width = max(widths, key=widths.__getitem__, default=1)
        full = (row for row in sample if self.header_line or not layout.is_title(row[1], width))
        self._header_at, self._header = next(full, sample[0])
        if self._header[1:] and all(cell.startswith(" ") for cell in self._header[1:]):
            self._padded = True
            sample = self._sample(self.delimiter)
            self._header = dict(sample).get(self._header_at, self._header)
        below = [c for line, c in sample if line > self._header_at and c != self._header]
        self._pass_titles(below)
        if not self.header_line and (sign := layout.sign_of_data(self._header, below)):
            raise self._error(
                self._header_at,
                f"{sign}, so this looks like data and not like a header. Name the columns with "
                "--columns a,b,c (columns=), or give the header's line with "
                f"--header-line {self._header_at} (header_line=).",
            )

    def _pass_titles(self, below: list[list[str]]) -> None:
        """Rows above the header are left out only if a gap or its columns show that it is one."""
        titles = {}
        for line, cells in self._filled_records(self.delimiter):
            if line >= self._header_at:
                break
            if isinstance(cells, ValueError):
                raise self._error(line, str(cells))
            titles[line] = brief(next(filter(str.strip, cells)))
        is_clear = self._header_at - 1 not in titles or layout.heads_numbers(self._header, below)
        for line, title in titles.items():
            if not is_clear:
                raise self._error(
                    line,
                    f"{title} could be a title or the header. Give the header's line with "
                    f"--header-line {self._header_at} or --header-line {line} (header_line=). "
                    f"If {self.delimiter!r} does not separate the cells, see --delimiter.",
                )
            notice(f"{Place(str(self.path), line)} is left out as a title: {title}.")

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


def _is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def _bad_quotes(error: csv.Error, last_line: int) -> ValueError:
    return ValueError(
        f"the quotes from here to line {last_line} do not pair up ({error}). {_NO_QUOTES}"
    )


def _joined_rows(last_line: int) -> ValueError:
    return ValueError(
        f"a quote joins the lines from here to line {last_line}, which look like rows of their "
        f"own. If they are one row, pass --quotes (quotes=True). {_NO_QUOTES}"
    )
