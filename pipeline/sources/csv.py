"""CSV files, with a tuple of scalars for each row."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core.columns import Strings, lengths_of
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ...engine.strings.csv import Dialect, parse_records
from ...engine.strings.digits import LostDigitsError, parse_exactly
from ...engine.strings.lines import without_mark
from ...engine.strings.numbers import NotANumberError, parse_numbers
from ..core.chunk import Chunk, join_chunks
from ..core.description import frozen
from .delimited import Delimited


@frozen
class CsvRows(Delimited):
    defaults: tuple[Any, ...] = ()
    dialect: Dialect = Dialect.of(",", True)
    na_value: bytes = b""
    selected: Sequence[int] = ()
    labels: Sequence[str] | None = None
    """The names of the selected columns, for messages."""
    width: int | None = None
    """The number of all columns, where names tell it."""
    is_inferred: bool = False
    """Whether the dtypes are a guess, which may round nothing."""

    name = "CsvDataset"
    noun = "row"

    @property
    def spec(self) -> Any:
        return tuple(TensorSpec([], dtypes.as_dtype(value.dtype)) for value in self.defaults)

    def signature(self) -> str:
        return f"{super().signature()}, header={self.header}"

    def contents(self) -> object:
        defaults = [value.tolist() for value in self.defaults]
        options = self.dialect, self.na_value, self.selected, self.is_inferred
        return super().contents(), defaults, *options

    def place(self, path: str, row: int) -> str:
        return super().place(path, row + self.header)

    @property
    def _skips_blank_lines(self) -> bool:
        """In a file of one column, a blank line before the last value is a missing value."""
        return len(self.defaults) != 1 or bool(self.selected)

    def trim(self, start: bytes, path: str) -> bytes:
        return without_mark(start, path).lstrip(b"\r\n" * self._skips_blank_lines)

    @functools.cached_property
    def _patterns(self) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
        """Of a record without quotes, and of any. A stray quote spoils only its own line."""
        delimiter = re.escape(self.dialect.delimiter)
        field = rb'(?:"[^"]*+(?:""[^"]*+)*+"?)?+[^%s\r\n]*+' % delimiter
        end = rb"[\r\n]*+" if self._skips_blank_lines else rb"(?:[\r\n]*+\Z|\r{0,2}\n|\r)"
        plain, quoted = rb"[^\r\n]*+", b"%s(?:%s%s)*+" % (field, delimiter, field)
        return re.compile(rb"(?!\Z)" + plain + end), re.compile(rb"(?!\Z)" + quoted + end)

    def rules(self) -> tuple[Any, ...]:
        return self.dialect.delimiter, self.dialect.quoting, self._skips_blank_lines

    def cut(self, text: bytes) -> np.ndarray:
        rows = self._patterns[self.dialect.quoting and b'"' in text].findall(text)
        return lengths_of(rows)[:-1].cumsum()

    def _refuse_empty_rows(self, lines: list[bytes]) -> None:
        """Spreadsheets save an empty row as delimiters, which defaults would turn into data."""
        if not all(map(bytes.strip, filter(None, lines), itertools.repeat(self.dialect.delimiter))):
            raise ValueError(
                "It holds only delimiters. Remove such rows, or drop them with ignore_errors. "
                'To read one as the defaults, write one of its fields as "".'
            )

    def decode(self, records: Strings, place: Callable[[int], str]) -> Chunk:
        return self._parse([record.rstrip(b"\r\n") for record in records.flat()], 0, place)

    def _parse(self, lines: list[bytes], first: int, place: Callable[[int], str]) -> Chunk:
        parse = parse_exactly if self.is_inferred else parse_numbers
        options = self.dialect, self.na_value, self.selected, self.labels, self.width, parse
        try:
            self._refuse_empty_rows(lines)
            return Chunk([*parse_records(lines, self.defaults, *options)], len(lines))
        except ValueError as error:
            if len(lines) == 1:
                message = f"Cannot parse {place(first)}. {error}"
                if self.is_inferred and isinstance(
                    error.__cause__, NotANumberError | LostDigitsError
                ):
                    message += " Pass column_defaults, or num_rows_for_inference=None."
                return Chunk([], 1, {0: InvalidArgumentError(message)})
        half = len(lines) // 2
        halves = (lines[:half], first), (lines[half:], first + half)
        return join_chunks([self._parse(*each, place) for each in halves])
