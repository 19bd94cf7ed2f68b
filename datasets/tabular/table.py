"""The rows of CSV and TSV files, as spreadsheets and people save them."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ...engine.strings import spelling
from ...engine.util.limits import COLUMNS
from . import layout, numbers
from .header import SAMPLE_ROWS, Head, last_line_end, lines_of
from .kernels import Array, as_numpy, distinct, matching, pa, pc
from .records import LINE, Record
from .row_file import Batch, Block, Content, RowFile, decoded, encoded_size
from .rows import brief

_MOST_BLOCKS_AS_ONE = 16
_COLUMNS_PER_BLOCK = 16  # Each column costs some calls a block, so wide tables take larger ones.


class Table(RowFile):
    def __init__(self, content: Content, start: bytes, head: Head, notes: str | None) -> None:
        super().__init__(content, start)
        COLUMNS.check(f"{self.place(head.header.line or 1)}: the data", len(head.names))
        self.names, self.dialect = head.names, head.dialect
        self.block_bytes *= min(len(self.names) // _COLUMNS_PER_BLOCK + 1, _MOST_BLOCKS_AS_ONE)
        self._offset, self._line = head.size or self._offset, head.header.next_line
        self._header, self._header_at, self._notes = head.cells, head.header.line, notes
        self._dropped: list[int] = []  # The lines of notes.

    def parse(self, text: bytes, line: int, is_whole: bool) -> Batch:
        regular = self.dialect.regular(text, self.names, is_whole)
        if regular is None:
            return self._parse_lines(text, line, is_whole)
        lines = line + regular.edges
        batch = Batch(regular.size, int(lines[-1]), lines[:-1], regular.cells)
        words = pa.array(["", next(filter(None, map(str.strip, self._header)), "")])
        suspects = _picked(batch, as_numpy(pc.is_in(_first_words(batch.cells), words)))
        return _without(batch, [at for at, cells in suspects if self._is_filler(cells)])

    def parse_again(self, text: bytes, block: Block) -> Batch:
        return _without(super().parse_again(text, block), self._dropped)

    def _is_filler(self, cells: list[str]) -> bool:
        """Files that were joined repeat their header."""
        is_wide = max(len(self.names), len(cells)) > 1
        return is_wide and (layout.is_blank(cells) or cells == self._header)

    def _parse_lines(self, text: bytes, line: int, is_whole: bool) -> Batch:
        lines = LINE.findall(decoded(text if is_whole else text[: last_line_end(text)]))
        rows = list(self._rows(lines, line, is_whole))
        end = rows[-1].next_line if rows else line
        sound = [row.cells for row in rows if isinstance(row.cells, list)]
        columns = zip(*sound) if sound else [()] * len(self.names)
        return Batch(
            encoded_size("".join(lines[: end - line])),
            end,
            np.array([row.line for row in rows], np.int64),
            pa.StructArray.from_arrays([pa.array(c, pa.string()) for c in columns], self.names),
            {at: row.cells for at, row in enumerate(rows) if isinstance(row.cells, ValueError)},
        )

    def _rows(self, lines: Iterable[str], line: int, is_whole: bool) -> Iterator[Record]:
        """The records that are rows, each with a cell for every name."""
        width = len(self.names)
        gaps: list[Record] = []
        for record in self.dialect.records(lines, line, width, is_whole):
            if isinstance(cells := record.cells, list):
                if width == 1 and not cells:  # A spreadsheet saves a lone column's gap so.
                    gaps.append(record._replace(cells=[""]))
                    continue
                if self._is_filler(cells):
                    continue
                if len(cells) != width:
                    fits = len(cells) > width and layout.is_blank(cells[width:])
                    record = record._replace(cells=cells[:width] if fits else self._misfit(cells))
            yield from gaps
            gaps.clear()
            yield record

    def _misfit(self, cells: list[str]) -> ValueError:
        at = self._header_at
        return ValueError(
            f"{f'the header on line {at} has' if at else '--columns names'} {len(self.names)} "
            f"columns, and this row has {len(cells)} when cut at {self.dialect.delimiter!r}: "
            f"{brief(cells)}. Put quotes around a cell that holds the delimiter, or see "
            "--delimiter and --header-line."
        )

    # Notes among the rows.

    def scan(self) -> Iterator[tuple[Block, Batch]]:
        if self._notes == "keep":
            yield from super().scan()
            return
        sample = list(itertools.islice(self._sound_rows(), SAMPLE_ROWS))
        for current, following in itertools.pairwise(itertools.chain(super().scan(), [None])):
            assert current is not None
            block, batch = current
            last_line = 0 if following else int(batch.lines[-1])
            for line, cells in self._suspects(batch, [sample[0][0] if sample else 0, last_line]):
                if kind := self._note(line, cells, line == last_line, sample):
                    self._drop(line, cells, kind)
            batch = _without(batch, self._dropped)
            if len(batch.lines):
                yield block._replace(rows=len(batch.lines)), batch

    def _sound_rows(self) -> Iterator[tuple[int, list[str]]]:
        lines = itertools.islice(lines_of(self.content), self._line - 1, None)
        rows = self._rows(lines, self._line, is_whole=True)
        return ((line, cells) for line, _, cells in rows if isinstance(cells, list))

    def _suspects(self, batch: Batch, ends: list[int]) -> Iterator[tuple[int, list[str]]]:
        """The rows that may be notes: those at the table's ends, and those headed as totals."""
        lines = batch.sound_lines
        totals = matching(_first_words(batch.cells), spelling.TOTAL, ignore_case=True)
        return _picked(batch, as_numpy(totals) | (lines == ends[0]) | (lines == ends[1]))

    def _note(
        self, line: int, cells: list[str], is_last: bool, sample: list[tuple[int, list[str]]]
    ) -> str | None:
        """What a row seems to be, unless it is an example."""
        if layout.is_totals(cells, is_last):
            return "a row of totals"
        if line == sample[0][0] and layout.is_units(cells, [other for _, other in sample[1:]]):
            return "a row of units or a second header"
        if not is_last:
            return None
        if layout.is_footnote(cells, [other for _, other in sample]):
            return "a footnote"
        is_sum = len(sample) > 2 and layout.adds_up(cells, functools.partial(self._sum_above, line))
        return "a row of totals" if is_sum else None

    def _sum_above(self, line: int, column: int, mark: str) -> float:
        total = 0.0
        for _, batch in super().scan():
            cells = batch.cells.field(column).filter(batch.sound_lines < line)
            is_plain = matching(cells, f"-?[0-9]{{1,15}}([{mark}][0-9]+)?")
            plain = pc.replace_substring(cells.filter(is_plain), mark, ".").cast(pa.float64())
            total += as_numpy(plain).sum()
            for cell, _, count in distinct(cells.filter(pc.invert(is_plain))):
                total += count * (numbers.parse(cell.strip(), mark) or 0)
        return total

    def _drop(self, line: int, cells: list[str], kind: str) -> None:
        if self._notes is None:
            raise ValueError(
                f"{self.place(line)}: {brief(cells)} looks like {kind}, and not like an example. "
                "Say what to do with such rows: --notes drop or --notes keep (notes=)."
            )
        self._dropped.append(line)


def _without(batch: Batch, lines: list[int]) -> Batch:
    if not lines:
        return batch
    kept = ~np.isin(batch.lines, lines)
    rows = kept.cumsum() - 1
    return dataclasses.replace(
        batch,
        lines=batch.lines[kept],
        cells=batch.cells.filter(np.delete(kept, list(batch.faults))),
        faults={int(rows[at]): fault for at, fault in batch.faults.items()},
    )


def _first_words(cells: Array) -> Array:
    """The first cell of each row that is not blank, trimmed."""
    words = pc.utf8_trim_whitespace(cells.field(0))
    for number in range(1, cells.type.num_fields):
        if not (blank := pc.equal(words, "")).true_count:
            break
        words = pc.if_else(blank, pc.utf8_trim_whitespace(cells.field(number)), words)
    return words


def _picked(batch: Batch, mask: np.ndarray) -> Iterator[tuple[int, list[str]]]:
    """Some of the sound rows, each with its line."""
    columns = batch.cells.filter(mask).flatten() if mask.any() else []
    rows = map(list, zip(*(column.to_pylist() for column in columns)))
    return zip(batch.sound_lines[mask].tolist(), rows)
