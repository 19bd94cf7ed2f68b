"""Numbers as tables spell them."""

import math
import re
from typing import NamedTuple

MARKS = ".,"
EXACT_IN_FLOAT64 = 2**53

_GROUPS = "'’\xa0\u202f"
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<whole>[-+]?([1-9][0-9]{{0,2}}([{other}{_GROUPS}][0-9]{{3}})+|[0-9]+|(?=\{mark}[0-9])))"
        rf"(?P<fraction>(\{mark}[0-9]*)?([eE][-+]?[0-9]+)?)"
    )
    for mark, other in zip(MARKS, reversed(MARKS))
}
_PLAIN = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")  # Most numbers, and quick to read.
_UNGROUPED = str.maketrans("", "", MARKS + _GROUPS)
_SPECIAL = re.compile("[-+]?(inf|infinity|nan)", re.IGNORECASE)
_LIST = re.compile("(0|[1-9][0-9]*)(,(0|[1-9][0-9]*))+")
_ADDRESS = re.compile(r"[1-9][0-9]{0,2}(\.[1-9][0-9]{2}){2,}")
_ROUND = re.compile(r"[-+−]?[0-9]+[.,]0[0-9]0")
_AMOUNT = re.compile(r"[-+−]?[$€£¥₹] ?[-−]?[0-9][0-9.,]*|[-+−]?[0-9][0-9.,]*\s?[$€£¥₹%]")
_LONGEST = 400


def parse(text: str, mark: str) -> int | float | None:
    """The number that `text` spells with `mark` before its decimals, if any."""
    if mark == "." and (plain := _PLAIN.fullmatch(text)):
        return float(text) if plain[1] else int(text)
    text = text.replace("−", "-")
    match = _SPELLINGS[mark].fullmatch(text) if len(text) < _LONGEST else None
    if match is None:
        return float(text) if _SPECIAL.fullmatch(text) else None
    whole = match["whole"].translate(_UNGROUPED)
    if not match["fraction"]:
        return int(whole)
    number = float(whole + match["fraction"].replace(",", "."))
    return number if math.isfinite(number) else None


class Signs(NamedTuple):
    """What a cell with a point or a comma tells about its column."""

    mark: str | None  # The one decimal mark with which it is a number; None if it is with both.
    is_sure: bool  # It is no list like 1,2 and no address like 10.100.200.
    is_round: bool  # Like 12.000, which beside a bare 7 is hardly twelve.


def signs(text: str, point: float | None, comma: float | None) -> Signs:
    """`point` and `comma` are what `text` spells with those marks."""
    mark = "." if comma is None else "," if point is None else None
    is_sure = not (_LIST.fullmatch(text) or _ADDRESS.fullmatch(text))
    return Signs(mark, is_sure, bool(_ROUND.fullmatch(text)))


def is_amount(text: str) -> bool:
    """Whether `text` is a number with a currency or a per cent sign."""
    return bool(_AMOUNT.fullmatch(text))


def is_number(text: str) -> bool:
    """Whether `text` has digits and could be a number."""
    return any(map(str.isdigit, text)) and any(parse(text.strip(), m) is not None for m in MARKS)
