"""Signs that a cell of a table is not the number that it seems to be."""

import re

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None")

# Postcodes, telephone numbers and ids, which would lose a digit, a sign or a letter as numbers.
_CODE = re.compile(r"-?0[0-9].*|\+[0-9]+|[0-9]{2,}[eE][0-9]+")
_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2}\.[0-9]{3}")
_VERSION = re.compile(r"([0-9]{1,4})\.(0|[1-9][0-9]{0,2})")
TOTAL = "((grand |sub-?)?totals?|sum|summe|gesamt(summe|ergebnis)?|totaal|totale|итого|合计|合計):?"
_TOTAL = re.compile(TOTAL, re.IGNORECASE)


def is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text))


def may_be_thousands(text: str) -> bool:
    """Whether `text` is like 1.234, which is above a thousand in much of Europe."""
    return bool(_THOUSANDS.fullmatch(text))


def is_total(text: str) -> bool:
    """Whether `text` is a word with which spreadsheets head a row of sums."""
    return bool(_TOTAL.fullmatch(text.strip()))


class Versions:
    """Looks through a column's fractions for a pair like 3.10 and 3.9.

    A program writes either all numbers to one length or each as short as it can. So the zero of
    such a pair has a meaning, which a number would lose.
    """

    def __init__(self) -> None:
        self.are_possible = True
        self._padded: dict[str, str] = {}  # By the part before the point, as the next is.
        self._short: dict[str, str] = {}

    def observe(self, text: str) -> None:
        if not self.are_possible or text.isdigit():
            return
        if not (match := _VERSION.fullmatch(text)):
            self.are_possible = False
        elif len(match[2]) == 1:
            self._short.setdefault(match[1], text)
        elif text.endswith("0"):
            self._padded.setdefault(match[1], text)

    def knowledge(self) -> object:
        return self.are_possible and (sorted(self._padded), sorted(self._short))

    def pair(self) -> tuple[str, str] | None:
        majors = self._padded.keys() & self._short.keys() if self.are_possible else ()
        return (self._padded[min(majors)], self._short[min(majors)]) if majors else None
