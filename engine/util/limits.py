"""The limits on input, each with an environment variable that overrides it."""

import os
from typing import NamedTuple

from ..errors import ResourceExhaustedError


class Limit(NamedTuple):
    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable)
        if text is None:
            return self.default
        if not text.isdecimal():
            raise ValueError(f"{self.variable} must be a whole number of {self.unit}: got {text!r}")
        return int(text)

    def error(self, thing: str, amount: int) -> ResourceExhaustedError:
        return ResourceExhaustedError(
            f"{thing} has {amount:,} {self.unit}, past the limit of {self.value:,}. "
            f"If the input is sound, raise the limit with the environment variable {self.variable}."
        )

    def check(self, thing: str, amount: int) -> None:
        if amount > self.value:
            raise self.error(thing, amount)


RECORD_BYTES = Limit("FEEDLINE_MAX_RECORD_BYTES", 2**31, "bytes")
MEMBER_BYTES = Limit("FEEDLINE_MAX_MEMBER_BYTES", 2**30, "bytes")
BLOCK_BYTES = Limit("FEEDLINE_MAX_BLOCK_BYTES", 2**33, "bytes")
LINE_BYTES = Limit("FEEDLINE_MAX_LINE_BYTES", 2**27, "bytes")
IMAGE_PIXELS = Limit("FEEDLINE_MAX_IMAGE_PIXELS", 2**29, "pixels")
UNPACKED_BYTES = Limit("FEEDLINE_MAX_UNPACKED_BYTES", 2**41, "bytes")
NESTING_DEPTH = Limit("FEEDLINE_MAX_NESTING_DEPTH", 64, "levels of nesting")
ROW_CHARACTERS = Limit("FEEDLINE_MAX_ROW_CHARACTERS", 2**26, "characters")
COLUMNS = Limit("FEEDLINE_MAX_COLUMNS", 100_000, "columns")
