"""Rows of a source, where each came from, and what the user is told about them."""

import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...engine.core.origin import user_stacklevel
from ...engine.errors import InvalidArgumentError


class Place(NamedTuple):
    """A file or a line of it; or a split and the number of an example that Python gave."""

    source: str
    number: int | None = None
    unit: str = "line"

    def __str__(self) -> str:
        return self.source if self.number is None else f"{self.source}, {self.unit} {self.number}"


# A row that cannot be read arrives as its error, so that the reader can go on.
Row = tuple[Place, Mapping[str, Any] | ValueError]
Rows = Iterator[Row]
Splits = Mapping[str, Callable[[], Rows]]
Places = Callable[[int], Place]  # Of the values in an array.


class BadRowError(InvalidArgumentError):
    """A row that cannot be read, or does not fit its features. It hides no other row."""


def notice(message: str) -> None:
    """Tells of a choice that the user may want to overrule."""
    warnings.warn(message, stacklevel=user_stacklevel())


def feature_flag(column: str, kind: str) -> str:
    """The flag that declares a column, ready to paste into a shell."""
    return f"--feature {shlex.quote(f'{column}={kind}')}"


def brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
