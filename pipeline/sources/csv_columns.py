"""Learning the names and dtypes of a CSV file's columns from its first rows."""

import collections
import itertools
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from ...engine import dtypes, files
from ...engine.errors import did_you_mean
from ...engine.ops.rules import zero_of
from ...engine.strings.numbers import NotANumberError, parse_numbers
from .delimited import CsvRows

_NARROWEST_FIRST = dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64
_SAMPLE = 1000
_TITLE = "If a title stands above the header, remove it."


def _records(source: CsvRows, path: str) -> Iterator[bytes]:
    return itertools.chain.from_iterable(source.stream_records(path))


def _header(source: CsvRows, path: str, encoding: str) -> list[str]:
    record = next(_records(source, path), None)
    if record is None:
        raise ValueError(f"{files.redact(path)} is empty, and so has no header.")
    try:
        names = [name.decode(encoding) for name in source.dialect.fields(record)]
    except ValueError as error:
        hint = " Pass the file's encoding=." if isinstance(error, UnicodeError) else ""
        raise ValueError(f"Cannot read the header of {files.redact(path)}: {error}{hint}") from None
    if len(names) == 1 and record[:1] != b'"' and (hint := source.dialect.hint(record)):
        raise ValueError(
            f"The header of {files.redact(path)} is the one name {names[0]!r}.{hint} "
            "If it is right, pass it in column_names."
        )
    return names


def read_names(source: CsvRows, encoding: str) -> list[str]:
    """The names in the first row, which all of the files of `source` must share."""
    first, *others = source.paths
    names = _header(source, first, encoding)
    for path in others:
        if (own := _header(source, path, encoding)) != names:
            raise ValueError(
                f"The files must have one header, but {files.redact(first)} has {names} "
                f"and {files.redact(path)} has {own}."
            )
    return names


def select(names: Sequence[str], wanted: Sequence[str | int] | None) -> list[int]:
    """The places of the wanted columns, in the order of the file."""
    if repeated := [name for name, count in collections.Counter(names).items() if count > 1]:
        raise ValueError(f"The columns {list(names)} repeat the names {repeated}. {_TITLE}")
    if wanted is None:
        return list(range(len(names)))
    places = sorted(place_of(column, names) for column in wanted)
    if len(set(places)) < len(places):
        raise ValueError(f"select_columns names a column twice: {list(wanted)}.")
    return places


def place_of(column: str | int, names: Sequence[str]) -> int:
    if column in names or column in range(len(names)):
        return names.index(column) if isinstance(column, str) else int(column)
    raise ValueError(
        f"There is no column {column!r} among {list(names)}.{did_you_mean(str(column), names)}"
    )


def _rows(source: CsvRows, width: int) -> Iterator[list[bytes]]:
    for path in source.paths:
        for row, record in enumerate(_records(source, path)):
            try:
                fields = source.dialect.fields(record)
                if len(fields) != width:
                    raise ValueError(
                        f"It has {len(fields)} fields, but there are {width} column names."
                        + (source.dialect.hint(record) or f" {_TITLE}" * (len(fields) > width))
                    )
            except ValueError as error:
                raise ValueError(f"Cannot parse {source.place(path, row)}. {error}") from None
            yield fields


def _dtype_of(texts: list[bytes]) -> dtypes.DType:
    for dtype in _NARROWEST_FIRST if texts else ():
        try:
            if (parse_numbers(texts, dtype) < np.inf).all():
                return dtype
        except NotANumberError:
            continue
    return dtypes.string


def _warn_of_stray_text(name: str, texts: list[bytes]) -> None:
    strays = [text for text in texts[:_SAMPLE] if _dtype_of([text]) is dtypes.string]
    if 0 < len(set(strays)) <= 2 and 2 * len(strays) <= len(texts[:_SAMPLE]):
        warnings.warn(
            f"The column {name!r} is read as strings because of {strays[0][:80]!r}, among values "
            "that are numbers. If that means a missing value, pass it as na_value; otherwise mend "
            "the file, or give the dtypes in column_defaults.",
            stacklevel=4,
        )


def infer_defaults(
    source: CsvRows, names: Sequence[str], places: Sequence[int], row_count: int | None
) -> list[np.ndarray]:
    """Zero or the empty string for each column, in the narrowest dtype that fits its first rows."""
    rows = list(itertools.islice(_rows(source, len(names)), row_count))
    if len(names) > 1 and not all(map(any, rows)):
        warnings.warn(
            f"Some rows of {files.redact(source.paths[0])} or the files after it hold only "
            "delimiters, and are read as zeros and empty strings. Remove them if they are no data.",
            stacklevel=3,
        )
    defaults = []
    for place in places:
        texts = [row[place] for row in rows if row[place] not in (b"", source.na_value)]
        if (dtype := _dtype_of(texts)) is dtypes.string:
            _warn_of_stray_text(names[place], texts)
        defaults.append(zero_of(dtype.as_numpy_dtype))
    return defaults
