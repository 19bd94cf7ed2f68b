"""Columns of a table, whose cells are text that may spell numbers."""

import dataclasses
import functools
import math
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from . import numbers
from .columns import Column, Rule, tensor
from .rows import Place, brief, feature_flag, notice
from .values import TEXT

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None")

_TRUTH = {"true": True, "false": False}
_PLAIN = {"f": float, "b": bool}
_SHORT_INTEGER = re.compile("0|-?[1-9][0-9]{0,14}")
_CLEARLY_TEXT = 100

Witness = tuple[Place, str]


@dataclasses.dataclass
class Notation:
    """How one source writes numbers. Its columns settle the decimal mark between them."""

    mark: str | None = None
    missing: Collection[str] = MISSING
    delimiter: str | None = None
    columns: list["Cells"] = dataclasses.field(default_factory=list)

    def decimal_mark(self) -> str:
        self.mark = self.mark or self._settle()
        return self.mark

    def _settle(self) -> str:
        numeric = [column for column in self.columns if column.may_be_numbers]
        points = [c for c in numeric if "." in c.only_with]
        commas = [c for c in numeric if "," in c.only_with]
        if commas and (self.delimiter == ";" or (not points and self.delimiter != ",")):
            return ","
        if points:
            return "."
        # In a file of commas, "1,2" may as well be a list; 1.234 is a thousand in much of Europe.
        doubts = [(column, column.only_with[","]) for column in commas]
        doubts += [(column, column.doubt) for column in numeric if column.doubt]
        for column, (place, text) in doubts:
            if "," in text or self.delimiter == ";":
                raise ValueError(
                    f"{place}: {text!r} in {column.name!r} can be read in more than one way. Name "
                    "the decimal mark with --decimal . or --decimal , (decimal=), or keep the "
                    f"column as it is with {feature_flag(column.name, 'text')} (features=)."
                )
        return "."


class Cells(Column):
    """Numbers or truth values if every cell is one, else text. A `dtype` demands that type."""

    def __init__(self, name: str, notation: Notation, dtype: np.dtype | None = None) -> None:
        super().__init__(name)
        notation.columns.append(self)
        self._notation, self._dtype = notation, dtype
        self._numbers = self._truths = self._others = 0
        self._misfits: dict[str, Witness] = {}  # By decimal mark, as the next three are.
        self._fractions: set[str] = set()
        self._large: dict[str, Witness] = {}
        self.only_with: dict[str, Witness] = {}
        self.doubt: Witness | None = None

    @property
    def may_be_numbers(self) -> bool:
        return self._dtype is not None or len(self._misfits) < len(numbers.MARKS)

    def _observe(self, value: Any, place: Place) -> None:
        if not isinstance(value, str) or self._others > max(self._numbers, _CLEARLY_TEXT):
            return
        text = value.strip()
        if not text or text in self._notation.missing:
            self.first_gap = self.first_gap or place
            return
        if _SHORT_INTEGER.fullmatch(text):  # The commonest cell, which reads alike everywhere.
            self._numbers += 1
            return
        witness = place, text
        is_code = self._dtype is None and numbers.is_code(text)
        readings = {mark: None if is_code else numbers.parse(text, mark) for mark in numbers.MARKS}
        for mark, number in readings.items():
            if number is None or (isinstance(number, int) and not -(2**63) <= number < 2**63):
                self._misfits.setdefault(mark, witness)
            elif isinstance(number, float):
                self._fractions.add(mark)
            elif abs(number) > numbers.EXACT_IN_FLOAT64:
                self._large.setdefault(mark, witness)
        point, comma = readings.values()
        if point is None and comma is None:
            if text.lower() in _TRUTH:
                self._truths += 1
            elif numbers.is_amount(text):  # Stays text, but the user is told why.
                self._numbers += 1
            else:
                self._others += 1
        elif text[-1] not in "fFyYnN":  # A column of "inf" and "NaN" alone is text.
            self._numbers += 1
            if comma is None or (point is None and "," in text):
                self.only_with.setdefault("." if comma is None else ",", witness)
            elif point is not None and point != comma:
                self.doubt = self.doubt or witness

    def rule(self) -> Rule:
        mark = self._notation.decimal_mark()
        dtype = self._fitting_dtype(mark) if self._dtype is None else self._dtype
        if dtype is None:
            return TEXT
        if dtype.kind == "f":
            self.report_gaps("NaN")
        return Rule(tensor(dtype), lambda value, _: self._convert(value, dtype, mark))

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
        return None if misfit or not self._numbers else np.dtype(float if is_float else np.int64)

    def _convert(self, value: Any, dtype: np.dtype, mark: str) -> Any:
        number = value
        if isinstance(value, str):
            text = value.strip()
            if not text or text in self._notation.missing:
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
