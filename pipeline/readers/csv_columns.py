"""Learning the names and dtypes of a CSV file's columns from its first rows."""

import collections
import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from ...engine import dtypes, files
from ...engine.errors import did_you_mean
from ...engine.ops.rules import zero_of
from ...engine.strings import spelling
from ...engine.strings.digits import LostDigitsError, parse_exactly
from ...engine.strings.numbers import NotANumberError, parse_numbers
from ..sources.csv import CsvRows

_SAMPLE = 1000
_TAIL_BYTES = 4096
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+")
_DECIMAL_COMMA = re.compile(rb"-?[0-9][0-9.]*,[0-9]+")
_DECLARE = "give the dtypes in column_defaults"
_TITLE = "If a title stands above the header, remove it."


def _records(source: CsvRows, path: str) -> Iterator[bytes]:
    return itertools.chain.from_iterable(each.flat() for each in source.stream_records(path))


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


def check_header(source: CsvRows, names: Sequence[str], places: Sequence[int]) -> None:
    """Refuses a header whose wanted names are unlikely to be meant as they stand."""
    for place in places:
        name = names[place]
        if not name.strip():
            problem = f"has no name for column {place}. Leave it out with select_columns. {_TITLE}"
        elif name != name.strip():
            problem = f"has spaces around {name!r}. Remove them, also from the values below."
        elif _FRACTION.fullmatch(name):
            problem = f"has the number {name}. If that row is data, pass header=False."
        else:
            continue
        raise ValueError(
            f"The header of {files.redact(source.paths[0])} {problem} "
            "To name the columns yourself, pass column_names."
        )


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


def _are_numbers(texts: list[bytes]) -> bool:
    try:
        return bool(texts) and bool((parse_numbers(texts, dtypes.float64) < np.inf).all())
    except NotANumberError:
        return False


def _dtype_of(texts: list[bytes]) -> dtypes.DType:
    """The narrowest dtype that keeps every digit."""
    if not _are_numbers(texts) or any(spelling.is_code(text.decode().strip()) for text in texts):
        return dtypes.string
    for dtype in (dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64):
        with contextlib.suppress(NotANumberError, LostDigitsError):
            parse_exactly(texts, dtype)
            return dtype
    return dtypes.string


def _stray_words(texts: list[bytes]) -> str | None:
    """Why a column of strings seems to be meant as numbers, if it does."""
    strays = []
    for text in texts:
        try:
            float(text)
        except ValueError:
            strays.append(text.decode(errors="replace"))
    words = set(strays)
    is_rare = len(words) <= 2 and 2 * len(strays) < len(texts)
    if strays and len(strays) < len(texts) and (is_rare or words <= set(spelling.MISSING)):
        return f"has {strays[0][:80]!r} among numbers. If it means no value, pass it as na_value"
    return None


def _doubtful_fractions(texts: list[bytes], has_decimal_commas: bool) -> str | None:
    """Why a column of floats may not be meant as such, if so."""
    fractions = [text.decode().strip() for text in texts if b"." in text]
    if has_decimal_commas and fractions and all(map(spelling.may_be_thousands, fractions)):
        return f"has {fractions[0]}, whose point may part thousands. If so, remove the points"
    versions = spelling.Versions()
    for text in fractions:
        versions.observe(text)
    if pair := versions.pair():
        return f"has {pair[0]} and {pair[1]}, which may be versions. If so, its default is ''"
    return None


def _refuse_totals(source: CsvRows, path: str) -> None:
    """Looks at the last row, where that does not mean reading the whole file."""
    size = files.seekable_status(path).size
    tail = files.read_range(path, max(size - _TAIL_BYTES, 0), size)
    *above, last = tail.rstrip(b"\r\n" + source.dialect.delimiter).splitlines() or [b""]
    word, *others = (cell.strip(b'"') for cell in last.split(source.dialect.delimiter))
    has_sums = any(_are_numbers([cell]) for cell in others)
    if above and has_sums and spelling.is_total(word.decode(errors="replace")):
        raise ValueError(
            f"The last row of {files.redact(path)} looks like totals: {last[:200]!r}. "
            f"Remove it. If it is data, {_DECLARE}."
        )


def infer_defaults(
    source: CsvRows, names: Sequence[str], places: Sequence[int], row_count: int | None
) -> list[np.ndarray]:
    """Zero or the empty string for each column, in the narrowest dtype that fits its first rows."""
    rows = list(itertools.islice(_rows(source, len(names)), row_count))
    if source.indexed:
        for path in source.paths:
            _refuse_totals(source, path)
    delimiter = source.dialect.delimiter
    has_decimal_commas = delimiter == b";" or (
        delimiter != b","
        and any(map(_DECIMAL_COMMA.fullmatch, itertools.chain.from_iterable(rows[:_SAMPLE])))
    )
    defaults = []
    for place in places:
        texts = [row[place] for row in rows if row[place] not in (b"", source.na_value)]
        if (dtype := _dtype_of(texts)) is dtypes.string:
            doubt = _stray_words(texts[:_SAMPLE])
        else:
            doubt = _doubtful_fractions(texts, has_decimal_commas)
        if doubt:
            raise ValueError(
                f"The column {names[place]!r} of {files.redact(source.paths[0])} {doubt}. "
                f"To settle it, {_DECLARE}."
            )
        defaults.append(zero_of(dtype.as_numpy_dtype))
    return defaults
