"""Files in which a line break ends each record: plain text, and CSV."""

import functools
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from ...engine import dtypes, files
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ...engine.strings.csv import Dialect, parse_records
from ...engine.strings.digits import LostDigitsError, parse_exactly
from ...engine.strings.kernels import array_of
from ...engine.strings.lines import start_of_lines, without_mark
from ...engine.strings.numbers import NotANumberError, parse_numbers
from ...engine.util.limits import LINE_BYTES
from ..core.chunk import Chunk, join_chunks
from ..core.node import frozen
from ..tfrecord import frames
from .index import FileIndex, ScannedIndex
from .node import RecordFiles


@frozen
class _Delimited(RecordFiles):
    header: bool = False

    def trim(self, start: bytes, path: str) -> bytes:
        """The first block of a file, from its first record on."""
        raise NotImplementedError

    def cut(self, text: bytes) -> list[bytes]:
        """All of `text`, as records with their line breaks. The last may be unfinished."""
        raise NotImplementedError

    def _scan(
        self, blocks: Iterator[bytes], path: str, offset: int
    ) -> Iterator[tuple[list[bytes], int]]:
        """Yields some records and the offset at which they end. `blocks` start at `offset`."""
        pending, needed, to_skip = bytearray(), 1, self.header and not offset
        for block in blocks:
            if not offset and frames.compression_of(block) == "":
                raise InvalidArgumentError(
                    f"{files.redact(path)} is a TFRecord file. Read it with TFRecordDataset."
                )
            pending += block if offset else self.trim(block, path)
            offset += len(block)
            if len(pending) < needed:
                continue
            whole: list[bytes] = []
            if b"\n" in pending or b"\r" in pending:  # Else cutting would only copy it.
                *whole, last = self.cut(bytes(pending))
                pending = bytearray(last)
            LINE_BYTES.check(f"A {self.noun} of {files.redact(path)}", len(pending))
            # Doubling keeps the work on one long record linear.
            needed = min(2 * len(pending), LINE_BYTES.value + 1)
            if whole:
                yield whole[to_skip:], offset - len(pending)
                to_skip = False
        yield self.cut(bytes(pending))[to_skip:], offset

    def records(self, blocks: Iterator[bytes], path: str) -> Iterator[list[bytes]]:
        return (records for records, _ in self._scan(blocks, path, 0))

    def index(self, path: str) -> FileIndex:
        def scan(file: IO[bytes], offset: int) -> tuple[list[bytes], int]:
            file.seek(offset)
            blocks = iter(functools.partial(file.read, files.block_size(path)), b"")
            return next(self._scan(blocks, path, offset))

        return ScannedIndex(path, scan)


@frozen
class TextLines(_Delimited):
    name = "TextLineDataset"
    noun = "line"

    def trim(self, start: bytes, path: str) -> bytes:
        return start_of_lines(start, path)

    def cut(self, text: bytes) -> list[bytes]:
        lines = io.BytesIO(text).readlines()
        if len(lines) > 1 and not lines[-1].strip(b"\r"):  # At a file's end, that is no line.
            lines[-2:] = [lines[-2] + lines[-1]]
        return lines

    def decode(self, records: list[bytes], rows: np.ndarray, path: str) -> Chunk:
        return Chunk([array_of([line.translate(None, b"\r\n") for line in records])], len(records))


@frozen
class CsvRows(_Delimited):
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

    def cut(self, text: bytes) -> list[bytes]:
        return self._patterns[self.dialect.quoting and b'"' in text].findall(text)

    def _refuse_empty_rows(self, lines: list[bytes]) -> None:
        """Spreadsheets save an empty row as delimiters, which defaults would turn into data."""
        if not all(map(bytes.strip, filter(None, lines), itertools.repeat(self.dialect.delimiter))):
            raise ValueError(
                "It holds only delimiters. Remove such rows, or drop them with ignore_errors. "
                'To read one as the defaults, write one of its fields as "".'
            )

    def decode(self, records: list[bytes], rows: np.ndarray, path: str) -> Chunk:
        lines = [record.rstrip(b"\r\n") for record in records]
        parse = parse_exactly if self.is_inferred else parse_numbers
        options = self.dialect, self.na_value, self.selected, self.labels, self.width, parse
        try:
            self._refuse_empty_rows(lines)
            return Chunk([*parse_records(lines, self.defaults, *options)], len(lines))
        except ValueError as error:
            if len(lines) == 1:
                message = f"Cannot parse {self.place(path, int(rows[0]))}. {error}"
                if self.is_inferred and isinstance(
                    error.__cause__, NotANumberError | LostDigitsError
                ):
                    message += " Pass column_defaults, or num_rows_for_inference=None."
                return Chunk([], 1, {0: InvalidArgumentError(message)})
        halves = slice(len(lines) // 2), slice(len(lines) // 2, None)
        return join_chunks([self.decode(lines[half], rows[half], path) for half in halves])
