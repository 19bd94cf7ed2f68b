"""What the rows of a table are: a title, the header, examples, or notes among them.

These decisions look at cells alone, however they were read.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence

from ...engine.strings.spelling import MISSING, is_total
from . import numbers
from .numbers import is_number

Cells = Sequence[str]

_YEAR = re.compile("(1[89]|2[01])[0-9]{2}")
_UNIT = re.compile(r"\D*[^\s\d?.*-]\D*[23]?[)\]]?")
_LONGEST_STEP = 10  # Between the years of a header.


def is_blank(cells: Cells) -> bool:
    return not any(map(str.strip, cells))


def is_title(cells: Cells, width: int) -> bool:
    """Whether a row is too bare to name `width` columns."""
    return 2 * len(_filled(cells)) <= width and (len(cells) < width or not cells[-1].strip())


def heads_numbers(row: Cells, below: Sequence[Cells]) -> bool:
    """Whether a word of `row` stands above a column of numbers, as only a name or a unit does."""
    return any(map(_UNIT.fullmatch, _filled(_above_numbers(row, below))))


def sign_of_data(header: Cells, below: Sequence[Cells]) -> str | None:
    """Why the first row seems to be an example and not the header, if it does."""
    places = [place for place, cell in enumerate(header) if is_number(cell)]
    if places and not _names_years(header, places, below):
        return f"{header[places[0]]!r} is a number"
    if len(header) > 1 and not heads_numbers(header, below):
        for place, name in enumerate(header):
            if name.strip() in _column(below, place):
                return f"{name!r} is also a value of its column"
    return None


def _names_years(header: Cells, places: list[int], below: Sequence[Cells]) -> bool:
    """Whether the numbers of `header` are years that head other values."""
    names = [header[place].strip() for place in places]
    values = [value for place in places for value in _column(below, place)]
    if not all(map(_YEAR.fullmatch, names)):
        return False
    if 2 * sum(bool(_YEAR.fullmatch(value)) for value in values) >= len(values):
        return False
    steps = [abs(int(later) - int(year)) for year, later in itertools.pairwise(names)]
    is_series = bool(steps) and all(0 < step <= _LONGEST_STEP for step in steps)
    return is_series or heads_numbers(header, below)


def is_units(first: Cells, below: Sequence[Cells]) -> bool:
    """Whether the first row has no number at all, and words where the others have numbers."""
    return len(below) > 1 and not any(map(is_number, first)) and heads_numbers(first, below)


def is_totals(cells: Cells, is_last: bool) -> bool:
    """Whether a row is headed as totals. Amid the table, "total" may well be a value."""
    word = next(filter(str.strip, cells), "")
    if not is_total(word) or not any(is_number(c) or numbers.is_amount(c.strip()) for c in cells):
        return False
    return is_last or not all(map(str.strip, cells)) or word.strip()[:3].lower() == "sub"


def adds_up(last: Cells, sum_above: Callable[[int, str], float]) -> bool:
    """Whether the last row has no heading, and only sums. `sum_above` takes a column and a mark."""
    places = [place for place, cell in enumerate(last) if cell.strip()]
    if last[0].strip() or not places or not all(is_number(last[place]) for place in places):
        return False

    def are_sums(mark: str) -> bool:
        stated = {place: numbers.parse(last[place].strip(), mark) or 0 for place in places}
        sums = (math.isclose(value, sum_above(place, mark)) for place, value in stated.items())
        return all(stated.values()) and all(sums)

    return any(map(are_sums, numbers.MARKS))


def is_footnote(last: Cells, sample: Sequence[Cells]) -> bool:
    """Whether the last row is a lone phrase, below rows that have numbers and are none."""

    def is_phrase(cells: Cells) -> bool:
        return len(cells) > 2 and " " in cells[0].strip() and not "".join(cells[1:]).strip()

    others = [cells for cells in sample if cells != last]
    return (
        is_phrase(last) and bool(_above_numbers(last, others)) and not any(map(is_phrase, others))
    )


def are_rows(lines: Sequence[Cells], width: int) -> bool:
    """Whether the lines of one quoted record, cut as if it had no quotes, are like rows."""
    whole = [[cell.strip('" \r\n') for cell in cells] for cells in lines if len(cells) == width]
    alike = sum(
        all(
            is_number(a) == is_number(b)
            for a, b in zip(whole[0], cells)
            if _filled([a]) and _filled([b])
        )
        for cells in whole
    )
    return alike > 1 and 2 * alike > len(lines)


def _filled(cells: Iterable[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip()) and text not in MISSING]


def _column(rows: Sequence[Cells], place: int) -> list[str]:
    return _filled(cells[place] for cells in rows if place < len(cells))


def _above_numbers(row: Cells, rows: Sequence[Cells]) -> list[str]:
    """The cells of `row` in whose columns `rows` have numbers alone."""
    columns = (_column(rows, place) for place in range(len(row)))
    return [cell for cell, column in zip(row, columns) if column and all(map(is_number, column))]
