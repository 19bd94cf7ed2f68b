"""Where a table's keys and values come from."""

from typing import Any

import numpy as np

from .. import dtypes, files
from ..core.op import as_tensor
from ..core.tensor import Tensor
from ..dtypes import DType, as_dtype
from ..errors import InvalidArgumentError
from ..strings.kernels import array_of, as_bytes
from ..strings.lines import lines_of, start_of_lines
from ..strings.numbers import NotANumberError, parse_numbers


class Initializer:
    """Turns the values of its input tensors into a vector of keys and one of values."""

    def __init__(self, key_dtype: DType, value_dtype: DType, *inputs: Tensor) -> None:
        self.key_dtype = key_dtype
        self.value_dtype = value_dtype
        self._inputs = inputs

    def _entries(self, *inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError


class KeyValueTensorInitializer(Initializer):
    """A vector of keys, and one of as many values."""

    def __init__(
        self,
        keys: Any,
        values: Any,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        keys, values = as_tensor(keys, key_dtype), as_tensor(values, value_dtype)
        super().__init__(keys.dtype, values.dtype, keys, values)

    def _entries(self, *inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys, values = inputs
        if keys.ndim != 1 or keys.shape != values.shape:
            raise InvalidArgumentError(
                "A table's keys and values must be vectors of one length, "
                f"got the shapes {keys.shape} and {values.shape}."
            )
        return keys, values


class TextFileIndex:
    """What a `TextFileInitializer` can take from each line, beside a numbered column."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer(Initializer):
    """An entry for each line of a file, or for its first `vocab_size` lines.

    `key_index` and `value_index` each give a column between `delimiter`s, or a `TextFileIndex`.
    Line numbers start at `value_index_offset`.
    """

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        path = as_tensor(filename, dtypes.string)
        super().__init__(as_dtype(key_dtype), as_dtype(value_dtype), path)
        self._columns = (key_index, self.key_dtype), (value_index, self.value_dtype)
        for index, dtype in self._columns:
            if index < TextFileIndex.WHOLE_LINE:
                raise ValueError(f"Expected a column's number or a TextFileIndex, got {index}.")
            if index == TextFileIndex.LINE_NUMBER and dtype is not dtypes.int64:
                raise ValueError(f"Line numbers are int64, but {dtype.name} was asked for.")
        if vocab_size is not None and vocab_size < 1:
            raise ValueError(f"vocab_size must be at least 1, got {vocab_size}.")
        self._size = vocab_size
        self._delimiter = as_bytes(delimiter)
        self._first_number = value_index_offset

    def _entries(self, *inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        path = files.location(inputs[0].item())
        with files.op_errors():
            lines = lines_of(start_of_lines(files.read_bytes(path), path))[: self._size]
        name = files.redact(path)
        if len(lines) < (self._size or 0):
            raise InvalidArgumentError(
                f"vocab_size is {self._size}, but {name} has only {len(lines)} lines."
            )
        if b"" in lines:
            raise InvalidArgumentError(
                f"Line {lines.index(b'') + 1} of {name} is empty. Remove it."
            )
        keys, values = (self._column(lines, *column, name) for column in self._columns)
        return keys, values

    def _column(self, lines: list[bytes], index: int, dtype: DType, name: str) -> np.ndarray:
        if index == TextFileIndex.LINE_NUMBER:
            return np.arange(len(lines), dtype=np.int64) + self._first_number
        if index != TextFileIndex.WHOLE_LINE:
            rows = [line.split(self._delimiter) for line in lines]
            for number, row in enumerate(rows, 1):
                if index >= len(row):
                    raise InvalidArgumentError(
                        f"Line {number} of {name} has no column {index}: it has {len(row)} "
                        f"between the delimiter {self._delimiter!r}."
                    )
            lines = [row[index] for row in rows]
        try:
            return array_of(lines) if dtype is dtypes.string else parse_numbers(lines, dtype)
        except NotANumberError as error:
            raise InvalidArgumentError(f"Line {error.index + 1} of {name}: {error}") from None
