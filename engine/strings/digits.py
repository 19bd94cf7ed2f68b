"""Whether a dtype keeps every digit of numbers that are written as text."""

import math
import re
from collections.abc import Sequence

import numpy as np

from .. import dtypes
from . import spelling
from .numbers import parse_numbers

_PADDED_OR_SIGNED = re.compile(rb"\0 *+(?:-?0[0-9]|\+)")


class LostDigitsError(ValueError):
    """A number would be another, or be shorter, in the dtype that was asked for."""


def parse_exactly(texts: Sequence[bytes], dtype: dtypes.DType) -> np.ndarray:
    """As `parse_numbers`, but refuses what would be rounded, and codes such as 007."""
    numbers = parse_numbers(texts, dtype if dtype.is_integer else dtypes.float64)
    lost = _codes(texts)
    if dtype.is_floating:
        large = (texts[at] for at in np.flatnonzero(abs(numbers) >= 2**53).tolist())
        lost += [text for text in large if text.strip(b" -").isdigit() and int(text) != float(text)]
    if dtype is dtypes.float32:
        lost += [texts[at] for at in _rounded_by_float32(numbers)]
    if lost:
        raise LostDigitsError(f"{lost[0][:80]!r} would lose digits as {dtype.name}.")
    return numbers.astype(dtype.name, copy=False)


def _codes(texts: Sequence[bytes]) -> list[bytes]:
    if not _PADDED_OR_SIGNED.search(b"\0" + b"\0".join(texts)):
        return []
    return [text for text in texts if spelling.is_code(text.decode().strip())]


def _rounded_by_float32(numbers: np.ndarray) -> list[int]:
    """The places of the numbers that float32 neither holds nor prints as they are."""
    with np.errstate(all="ignore"):
        narrow = numbers.astype(np.float32)
        # Printing is slow, so arithmetic first finds those that come back at seven digits.
        scale = 10 ** (6 - np.floor(np.log10(abs(numbers)))).clip(0, 22)
        places = np.flatnonzero(np.rint(narrow * scale) / scale != numbers)
    return [at for at in places.tolist() if _differs(narrow[at], numbers[at])]


def _differs(narrow: np.float32, number: float) -> bool:
    return not math.isnan(number) and number not in (float(narrow), float(str(narrow)))
