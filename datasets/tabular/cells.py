"""What the cells of a table mean: text, numbers, or no value.

These decisions look at cells alone, however they were read. A reading that changes a value needs
evidence from the value's own column. Other columns can only back that evidence or cast doubt.
"""

import contextlib
import dataclasses
import functools
import math
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from ...engine.strings import spelling
from . import kernels, numbers
from .columns import Column, Rule, tensor
from .kernels import Array, as_numpy, matching, pa, pc
from .rows import Place, Places, brief, feature_flag, notice
from .values import TEXT

_TRUTH = {"true": True, "false": False}
_PLAIN = {"f": float, "b": bool}
_INTEGER = "0|-?[1-9][0-9]{0,14}"
_SHORT_INTEGER = re.compile(_INTEGER)
_LONG_INTEGER = "[1-9][0-9]{15,17}|[1-8][0-9]{18}"
_DECIMALS = {
    mark: f"-?(0|[1-9][0-9]{{0,14}})[{mark}][0-9]{{1,40}}([eE][-+]?[0-9][0-9]?)?"
    for mark in numbers.MARKS
}
_THOUSANDS = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_CLEARLY_TEXT = 100
_ENOUGH_MISFITS = 2000  # They only decide whether the user is told why a column is text.
_FIRST_CELLS = 32
_WORDS = ("None", "null", "NULL")  # They mark a gap among numbers, but may also name a class.

Witness = tuple[Place, str]


@dataclasses.dataclass
class Notation:
    """How one source writes numbers and gaps, as far as the user has said."""

    mark: str | None = None
    missing: Collection[str] | None = None
    delimiter: str | None = None
    columns: list["Cells"] = dataclasses.field(default_factory=list)

    @property
    def gaps(self) -> Collection[str]:
        return spelling.MISSING if self.missing is None else self.missing

    def is_gap(self, text: str) -> bool:
        return not text or text in self.gaps

    def are_gaps(self, cells: Array) -> Array:
        """Finds the gaps that have no space around them."""
        return pc.is_in(cells, pa.array(["", None, *self.gaps], pa.string()))

    def class_name(self, cell: str, column: str, place: Place) -> str | None:
        """The class that a cell of a label's column names, if any."""
        text = cell.strip()
        if self.missing is None and text in _WORDS:
            raise ValueError(
                f"{place}: {text!r} in {column!r} could be a class, or mean that there is none. "
                f"Pass --missing {text} for no label, or --missing '' for a class (missing=)."
            )
        return None if self.is_gap(text) else cell

    def shown_marks(self) -> tuple[set[str], set[str]]:
        """The decimal marks that columns of numbers prove, and those that they prove or suggest."""
        numeric = [column for column in self.columns if column.may_be_numbers]
        proven = {mark for column in numeric for mark in column.proofs}
        return proven, proven | {mark for column in numeric for mark in column.hints}


class Cells(Column):
    """Numbers or truth values if every cell is one, else text. A `dtype` demands that type."""

    def __init__(self, name: str, notation: Notation, dtype: np.dtype | None = None) -> None:
        super().__init__(name)
        notation.columns.append(self)
        self._notation, self._dtype = notation, dtype
        self._numbers = self._truths = self._others = self._misfit_count = 0
        self._misfits: dict[str, Witness] = {}  # By decimal mark, as the next four are.
        self._fractions: set[str] = set()
        self._large: dict[str, Witness] = {}
        self.proofs: dict[str, Witness] = {}  # Cells that are numbers with one mark alone.
        self.hints: dict[str, Witness] = {}  # The same, but they could be lists.
        self._doubt: Witness | None = None  # A cell that is another number with each mark.
        self._has_bare = self._has_round = self._has_comma = False
        self._versions = spelling.Versions()
        self._counted: Array = None  # The familiar cells that it has seen.

    @property
    def may_be_numbers(self) -> bool:
        return self._dtype is not None or len(self._misfits) < len(numbers.MARKS)

    @property
    def _is_text(self) -> bool:
        """Whether no further cell could matter."""
        return self._others > max(self._numbers, _CLEARLY_TEXT) or (
            self._misfit_count > _ENOUGH_MISFITS and self._numbers > 0
        )

    def observe_all(self, values: Array, place: Places) -> None:
        """Only counts the cells that are like earlier ones. The others may teach it more."""
        rows, step, applied = np.arange(len(values)), _FIRST_CELLS, ""
        while len(rows) and not self._is_text:
            if (pattern := self._familiar()) != applied:
                familiar, applied = matching(values, pattern), pattern
                if self._notation.missing is not None:
                    familiar = pc.and_not(familiar, self._notation.are_gaps(values))
                self._count(values, familiar)
                rows, values = rows[~as_numpy(familiar)], values.filter(pc.invert(familiar))
            for cell, at, count in kernels.distinct(values[:step]) if len(rows) else ():
                self._observe(cell, place(rows[at]), count)
            rows, values, step = rows[step:], values[step:], 8 * step

    def knowledge(self) -> object:
        if not self.may_be_numbers and (self._numbers or self._others):
            return "text"
        marks = self._misfits, self._fractions, self._large, self.proofs, self.hints
        signs = self._has_bare, self._has_round, self._has_comma, self._doubt
        seen = self._numbers, self._truths, self.first_gap, *signs
        return [*map(sorted, marks)], [*map(bool, seen)], self._versions.knowledge()

    def _familiar(self) -> str:
        """A pattern of the numbers that would tell `_observe` nothing new, but for versions."""
        is_known = {
            _INTEGER: self._has_bare,
            _LONG_INTEGER: len(self._large) == len(numbers.MARKS),
            _THOUSANDS: self._doubt and self._has_round and "." in self._fractions,
            **{_DECIMALS[mark]: mark in self._fractions for mark in self.proofs},
        }
        return "|".join(pattern for pattern, known in is_known.items() if known)

    def _count(self, cells: Array, familiar: Array) -> None:
        self._numbers += familiar.true_count
        if self._versions.are_possible and self._fractions:
            texts = cells.filter(pc.and_(familiar, pc.match_substring(cells, ".")))
            seen = pa.array([], pa.string()) if self._counted is None else self._counted
            known = pa.concat_arrays([seen, texts]).unique()
            for text in known[len(seen) :].to_pylist():
                self._versions.observe(text)
            self._counted = known if self._versions.are_possible else None

    def _observe(self, value: Any, place: Place, count: int = 1) -> None:
        if not isinstance(value, str) or self._is_text:
            return
        text = value.strip()
        if self._notation.is_gap(text):
            self.first_gap = self.first_gap or place
            return
        if _SHORT_INTEGER.fullmatch(text):  # The commonest cell, which reads alike everywhere.
            self._numbers += count
            self._has_bare = True
            return
        witness = place, text
        is_code = self._dtype is None and spelling.is_code(text)
        readings = {mark: None if is_code else numbers.parse(text, mark) for mark in numbers.MARKS}
        for mark, number in readings.items():
            if number is None or (isinstance(number, int) and not -(2**63) <= number < 2**63):
                self._misfits.setdefault(mark, witness)
            elif isinstance(number, float):
                self._fractions.add(mark)
            elif abs(number) > numbers.EXACT_IN_FLOAT64:
                self._large.setdefault(mark, witness)
        point, comma = readings.values()
        self._misfit_count += not self.may_be_numbers
        if point is None and comma is None:
            if text.lower() in _TRUTH:
                self._truths += count
            elif numbers.is_amount(text):  # Stays text, but the user is told why.
                self._numbers += count
            else:
                self._others += count
        elif text[-1] not in "fFyYnN":  # A column of "inf" and "NaN" alone is text.
            self._numbers += count
            self._versions.observe(text)
            if point != comma:
                self._note_signs(numbers.signs(text, point, comma), witness)

    def _note_signs(self, signs: numbers.Signs, witness: Witness) -> None:
        self._has_comma |= "," in witness[1]
        self._has_round |= signs.is_round
        if signs.mark is None:
            self._doubt = self._doubt or witness
        else:
            (self.proofs if signs.is_sure else self.hints).setdefault(signs.mark, witness)

    def _decimal_mark(self) -> str:
        """The mark that the user named or that this column shows."""
        shown = self.hints | self.proofs
        unclear = next(iter(shown.values()), self._doubt)
        if self._notation.mark or not unclear or not self.may_be_numbers:
            return self._notation.mark or "."
        if mark := self._own_mark(*shown) if shown else self._mark_by_custom():
            return mark
        place, text = unclear
        raise ValueError(
            f"{place}: {text!r} in {self.name!r} can be read in more than one way. Name the "
            "decimal mark with --decimal . or --decimal , (decimal=), or keep the column as it "
            f"is with {feature_flag(self.name, 'text')} (features=)."
        )

    def _own_mark(self, mark: str, *others: str) -> str | None:
        if others:
            return None
        if self.proofs or self._dtype is not None:
            return mark
        # Semicolons separate cells where commas are decimal marks, so there 1,2 is no list.
        is_custom = mark == "," and self._notation.delimiter == ";" and mark in self._fractions
        return mark if is_custom and "." not in self._notation.shown_marks()[0] else None

    def _mark_by_custom(self) -> str | None:
        """For a column in which every mark could also part thousands."""
        proven, suggested = self._notation.shown_marks()
        is_usual = suggested == {"."} or (not suggested and self._notation.delimiter == ",")
        if not self._has_comma and is_usual:
            return "."
        other = "." if self._has_comma else ","
        is_grouped = self._has_round and self._has_bare and proven == suggested == {other}
        return other if is_grouped else None

    def _refuse_versions(self) -> None:
        if pair := self._versions.pair():
            raise ValueError(
                f"{self.name!r} has {pair[0]} and {pair[1]}, which may be versions: as a number, "
                f"the first loses its zero. Pass {feature_flag(self.name, 'text')} or "
                f"{feature_flag(self.name, 'float64')} (features=)."
            )

    def rule(self) -> Rule:
        mark = self._decimal_mark()
        dtype = self._fitting_dtype(mark) if self._dtype is None else self._dtype
        if dtype is None:
            return TEXT
        if dtype.kind == "f":
            self.report_gaps("NaN")
        return Rule(
            tensor(dtype),
            lambda value, _: self._convert(value, dtype, mark),
            convert_all=lambda cells: self._convert_all(cells, dtype, mark),
        )

    def _fitting_dtype(self, mark: str) -> np.dtype | None:
        if self._truths and not self._numbers and not self._others:
            return np.dtype(float if self.first_gap else bool)
        is_float = self.first_gap or mark in self._fractions
        misfit = self._misfits.get(mark) or (self._large.get(mark) if is_float else None)
        if misfit and self._numbers >= self._others + self._truths:
            notice(
                f"{self.name!r} is stored as text, because of {brief(misfit[1])} at {misfit[0]}. "
                f"For numbers, see {feature_flag(self.name, 'float64')}, --missing and --decimal."
            )
        if misfit or not self._numbers:
            return None
        self._refuse_versions()
        return np.dtype(float if is_float else np.int64)

    def _convert_all(self, cells: Array, dtype: np.dtype, mark: str) -> Array | None:
        convert = functools.partial(self._convert, dtype=dtype, mark=mark)
        if dtype.kind == "b":
            return kernels.map_distinct(convert, cells, dtype)
        wide, pattern = pa.int64(), f"{_INTEGER}|{_LONG_INTEGER}"
        if dtype.kind == "f":
            wide, pattern = pa.float64(), f"{pattern}|{_DECIMALS[mark]}"
        if self.first_gap:
            cells = pc.if_else(self._notation.are_gaps(cells), pa.scalar(None, pa.string()), cells)
        if self._dtype is None and mark == ".":  # Every cell is known to be a number.
            with contextlib.suppress(pa.ArrowInvalid):
                return cells.cast(wide)
        is_plain = as_numpy(matching(cells, pattern).fill_null(False))
        plain = as_numpy(pc.replace_substring(cells.filter(is_plain), mark, ".").cast(wide))
        if len(plain) and not all(_holds(dtype, end.item()) for end in (plain.min(), plain.max())):
            return None
        result = np.empty(len(cells), dtype)
        result[is_plain] = plain
        result[~is_plain] = as_numpy(kernels.map_distinct(convert, cells.filter(~is_plain), dtype))
        return pa.array(result)

    def _convert(self, value: Any, dtype: np.dtype, mark: str) -> Any:
        number = value
        if isinstance(value, str):
            text = value.strip()
            if self._notation.is_gap(text):
                value = number = None
            else:
                number = _TRUTH.get(text.lower(), numbers.parse(text, mark))
        if value is None:
            if dtype.kind != "f":
                raise ValueError(f"there is no value, and {dtype} has no NaN. Declare it float64.")
            return math.nan
        if not isinstance(number, int | float | np.number | np.bool_) or not _holds(dtype, number):
            raise ValueError(f"{brief(value)} is no {dtype}.")
        return _PLAIN.get(dtype.kind, int)(number)


def _holds(dtype: np.dtype, number: Any) -> bool:
    lowest, highest = _bounds(dtype)
    if dtype.kind == "f":
        return not highest < abs(number) < math.inf
    return lowest <= number <= highest and number == int(number)


@functools.cache
def _bounds(dtype: np.dtype) -> tuple[float, float]:
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
