"""The head of a table: its delimiter, any title, and the names of its columns."""

import collections
import copy
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from ...engine.util.limits import ROW_CHARACTERS
from . import layout
from .records import LINE, Dialect, Record
from .row_file import Content, decoded, encoded_size
from .rows import Place, brief, notice

SAMPLE_ROWS = 200

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def lines_of(content: Content) -> Iterator[str]:
    """The lines with their ends, read no further than they are asked for."""
    pending: list[bytes] = []
    count = size = 0
    for piece in content:
        end = last_line_end(piece)
        if end:
            for line in LINE.finditer(decoded(b"".join([*pending, piece[:end]]))):
                count += 1
                yield line[0]
            pending, size = [], 0
        pending.append(piece[end:])
        if (size := size + len(pending[-1])) > (limit := ROW_CHARACTERS.value):
            if (length := len(decoded(b"".join(pending)))) > limit:
                raise ROW_CHARACTERS.error(str(Place(content.name, count + 1)), length)
            size = length
    yield from LINE.findall(decoded(b"".join(pending)))


def last_line_end(text: bytes) -> int:
    """Where the last line ends, whatever may follow `text`."""
    return text.rfind(b"\n") + 1 or text.rstrip(b"\r").rfind(b"\r") + 1


class Head:
    """What is not given is found from the first rows, or asked for if that is unclear."""

    def __init__(
        self,
        content: Content,
        delimiter: str | None,
        header_line: int | None,
        columns: Sequence[str] | None,
        quotes: bool | None,
    ) -> None:
        self._content, self._header_line = content, header_line
        [self._lines] = itertools.tee(lines_of(content), 1)
        first = next(copy.copy(self._lines), "").removeprefix("\ufeff")
        if fault := content.fault(first):
            raise self._error(1, str(fault))
        hint = _EXCEL_HINT.fullmatch(first)
        self._start = header_line or (2 if hint else 1)
        self.dialect = Dialect(content, ",", quotes)
        self.dialect = self._cut_at(delimiter or (hint[1] if hint else self._find_delimiter()))
        self.header = Record(0, self._start, [])
        self.cells: list[str] = []
        if header_line or not columns:
            self._find_header()
        self.names = list(columns or self._names())

    @property
    def size(self) -> int:
        """How many bytes lie above the first row."""
        above = itertools.islice(copy.copy(self._lines), self.header.next_line - 1)
        return sum(map(encoded_size, above))

    def _cut_at(self, delimiter: str) -> Dialect:
        return dataclasses.replace(self.dialect, delimiter=delimiter)

    def _filled_records(self, dialect: Dialect) -> Iterator[Record]:
        lines = itertools.islice(copy.copy(self._lines), self._start - 1, None)
        for record in dialect.records(lines, self._start):
            if isinstance(record.cells, ValueError) or not layout.is_blank(record.cells):
                yield record

    def _sample(self, dialect: Dialect) -> list[tuple[int, list[str]]]:
        records = itertools.islice(self._filled_records(dialect), SAMPLE_ROWS)
        return [(line, cells) for line, _, cells in records if isinstance(cells, list)]

    def _find_delimiter(self) -> str:
        """The one that cuts the most rows into equally many cells."""
        is_tsv = ".tsv" in self._content.filename
        if is_tsv and any(len(cells) > 1 for _, cells in self._sample(self._cut_at("\t"))):
            return "\t"
        scores = {}
        for delimiter in _DELIMITERS:
            sample = self._sample(self._cut_at(delimiter))
            widths = collections.Counter(len(cells) for _, cells in sample if len(cells) > 1)
            # A lone column's cells may hold any of these, but its header does not.
            if widths and (len(sample[0][1]) > 1 or 2 * widths.total() > len(sample)):
                scores[delimiter] = max(widths.values())
        best = [delimiter for delimiter in scores if scores[delimiter] == max(scores.values())]
        if len(best) > 1:
            raise ValueError(
                f"The cells of {self._content.name} could be separated by {best[0]!r} or by "
                f"{best[1]!r}. Say which with --delimiter (delimiter=)."
            )
        return best[0] if best else "\t" if is_tsv else ","

    def _find_header(self) -> None:
        sample = self._sample(self.dialect)
        if not sample:
            for line, _, fault in self._filled_records(self.dialect):
                raise self._error(line, str(fault))
            raise ValueError(f"{self._content.name} has no rows from line {self._start} on.")
        widths = collections.Counter(len(cells) for _, cells in sample if len(cells) > 1)
        width = max(widths, key=widths.__getitem__, default=1)
        full = (row for row in sample if self._header_line or not layout.is_title(row[1], width))
        at, self.cells = next(full, sample[0])
        self.header = next(r for r in self._filled_records(self.dialect) if r.line == at)
        if self.cells[1:] and all(cell.startswith(" ") for cell in self.cells[1:]):
            self.dialect = dataclasses.replace(self.dialect, is_padded=True)
            sample = self._sample(self.dialect)
            self.cells = dict(sample).get(at, self.cells)
        below = [cells for line, cells in sample if line > at and cells != self.cells]
        self._pass_titles(below)
        if not self._header_line and (sign := layout.sign_of_data(self.cells, below)):
            raise self._error(
                at,
                f"{sign}, so this looks like data and not like a header. Name the columns with "
                "--columns a,b,c (columns=), or give the header's line with "
                f"--header-line {at} (header_line=).",
            )

    def _pass_titles(self, below: list[list[str]]) -> None:
        """Rows above the header are left out only if a gap or its columns show that it is one."""
        titles, at = {}, self.header.line
        for line, _, cells in self._filled_records(self.dialect):
            if line >= at:
                break
            if isinstance(cells, ValueError):
                raise self._error(line, str(cells))
            titles[line] = brief(next(filter(str.strip, cells)))
        is_clear = at - 1 not in titles or layout.heads_numbers(self.cells, below)
        for line, title in titles.items():
            if not is_clear:
                raise self._error(
                    line,
                    f"{title} could be a title or the header. Give the header's line with "
                    f"--header-line {at} or --header-line {line} (header_line=). "
                    f"If {self.dialect.delimiter!r} does not separate the cells, see --delimiter.",
                )
            notice(f"{Place(self._content.name, line)} is left out as a title: {title}.")

    def _names(self) -> list[str]:
        names, at = [cell.strip() for cell in self.cells], self.header.line
        # Spreadsheets save columns that were once used. A value in one is reported when reached.
        sample = [cells for line, cells in self._sample(self.dialect) if line >= at]
        while not any("".join(cells[len(names) - 1 : len(names)]).strip() for cells in sample):
            names.pop()
        names = [name or f"column_{number}" for number, name in enumerate(names, 1)]
        for name, count in collections.Counter(names).items():
            if count > 1:
                raise self._error(
                    at,
                    f"{count} columns are named {name!r}. Rename them with --columns a,b,c "
                    f"--header-line {at} (columns=, header_line=).",
                )
        return names

    def _error(self, line: int, message: str) -> ValueError:
        return ValueError(f"{Place(self._content.name, line)}: {message}")
