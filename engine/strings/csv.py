"""Records of comma-separated values, parsed into a column for each field."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.op import PureOp, as_tensor
from ..core.tensor import Tensor
from ..spec import TensorSpec
from .digits import LostDigitsError
from .kernels import array_of, as_bytes
from .numbers import NotANumberError, parse_numbers

_USUAL_DELIMITERS = b",", b";", b"\t", b"|"

NumberParser = Callable[[Sequence[bytes], dtypes.DType], np.ndarray]


@dataclasses.dataclass(frozen=True)
class Dialect:
    """How a record is cut into fields."""

    delimiter: bytes
    quoting: bool

    @classmethod
    @functools.cache
    def of(cls, field_delim: str | bytes, use_quote_delim: bool) -> "Dialect":
        if len(as_bytes(field_delim)) != 1:
            raise ValueError(f"field_delim must be one ASCII character, got {field_delim!r}.")
        return cls(as_bytes(field_delim), bool(use_quote_delim))

    def _field(self, barred: bytes = b"") -> bytes:
        """The pattern of a field that holds none of the `barred` bytes."""
        bare = b"[^%s\r\n%s]*+" % (re.escape(self.delimiter), barred + b'"' * self.quoting)
        quoted = b'(?:"[^"%s]*+")++' % barred
        return b"(?:%s|%s)" % (quoted, bare) if self.quoting else bare

    @functools.cached_property
    def _ended_field(self) -> re.Pattern[bytes]:
        """A field with its delimiter; or else all the rest, with no group."""
        return re.compile(b"(%s%s)|.+" % (self._field(), re.escape(self.delimiter)), re.S)

    def _is_plain(self, text: bytes) -> bool:
        """Whether every delimiter in `text` parts two fields."""
        return not (b"\n" in text or b"\r" in text or (self.quoting and b'"' in text))

    def all_fields(self, records: Sequence[bytes], width: int) -> list[bytes] | None:
        """The fields of many records in a few passes; None unless each has `width` sound ones."""
        joined = self.delimiter.join(records)
        if self._is_plain(joined):
            gaps = set(map(bytes.count, records, itertools.repeat(self.delimiter)))
            return joined.split(self.delimiter) if gaps == {width - 1} else None
        if b"\0" in joined or self.delimiter == b"\0" or not self.quoting:
            return None
        field, text = self._field(rb"\x00"), b"\0".join([b"", *records, b""])
        row = b"(?:%s%s){%d}%s" % (field, re.escape(self.delimiter), width - 1, field)
        if not re.fullmatch(rb"\x00(?:%s\x00)*+" % row, text):
            return None
        # Every other part is outside the quotes, and an empty one is the middle of a doubled quote.
        parts = text.split(b'"')
        parts[::2] = [part.replace(self.delimiter, b"\0") or b'"' for part in parts[::2]]
        return b"".join(parts).split(b"\0")[1:-1]

    def fields(self, record: bytes) -> list[bytes]:
        if self._is_plain(record):
            return record.split(self.delimiter)
        found = self._ended_field.findall(record.rstrip(b"\r\n") + self.delimiter)
        if not found[-1]:
            raise ValueError(
                f"Field {len(found) - 1} of {record[:200]!r} has a stray quote or line break. Put "
                "the field in quotes and double the quotes in it, or pass use_quote_delim=False."
                + self.hint(record)
            )
        is_quoted = b'"' if self.quoting else None
        return [x[1:-2].replace(b'""', b'"') if x[:1] == is_quoted else x[:-1] for x in found]

    def hint(self, record: bytes) -> str:
        """Why `record` may not have its fields, such as that it has another delimiter."""
        if not record.strip(b" \r\n"):
            return " It is blank: remove it."
        likely = max(self.delimiter, *_USUAL_DELIMITERS, key=record.count)
        if likely == self.delimiter:
            return ""
        return f" Its fields seem to be parted by {likely.decode()!r}: pass that as field_delim."


def _texts(
    records: Sequence[bytes],
    count: int,
    dialect: Dialect,
    selected: Sequence[int] | None,
    known_width: int | None,
) -> list[Sequence[bytes]]:
    """The text of each wanted column."""
    if not records:
        return [()] * count
    widths = [len(dialect.fields(records[0]))]
    if (fields := dialect.all_fields(records, widths[0])) is None:
        rows = list(map(dialect.fields, records))
        widths = list(map(len, rows))
    least = selected[-1] + 1 if selected else count
    exact = known_width if selected else count
    for record, width in zip(records, widths):
        if width != exact if exact is not None else width < least:
            expected = f"at least {least}" if exact is None else exact
            raise ValueError(
                f"Expected {expected} fields, but {record[:200]!r} has {width}."
                + dialect.hint(record)
            )
    places = selected or range(count)
    if fields is not None:
        return [fields[place :: widths[0]] for place in places]
    columns = list(zip(*rows))
    return [columns[place] for place in places]


def _values(
    texts: Sequence[bytes], default: np.ndarray, missing: bytes, label: Any, parse: NumberParser
) -> np.ndarray:
    dtype = dtypes.from_numpy(default.dtype)
    if b"" in texts or (missing and missing in texts):
        if default.size != 1:
            raise ValueError(f"Field {label!r} is required but missing. Give it a default.")
        present = np.array([text not in (b"", missing) for text in texts])
        values = np.full(len(texts), default.reshape(()), default.dtype)
        texts = list(itertools.compress(texts, present))
        values[present] = _values(texts, default, b"", label, parse)
        return values
    try:
        return array_of(texts) if dtype is dtypes.string else parse(texts, dtype)
    except LostDigitsError as error:
        raise ValueError(f"Field {label!r}: {error}") from error
    except NotANumberError as error:
        raise ValueError(
            f"Field {label!r}: {error} Is this a header, or does the column need another default?"
        ) from error


def parse_records(
    records: Sequence[bytes],
    defaults: Sequence[np.ndarray],
    dialect: Dialect,
    na_value: bytes,
    selected: Sequence[int] | None,
    labels: Sequence[Any] | None = None,
    width: int | None = None,
    parse: NumberParser = parse_numbers,
) -> list[np.ndarray]:
    """A vector for each of `defaults`, or a ValueError.

    Messages call the fields by `labels`. `width` counts those that are not selected too.
    """
    columns = _texts(records, len(defaults), dialect, selected, width)
    labels = labels or selected or range(len(defaults))
    return [
        _values(texts, default, na_value, label, parse)
        for texts, default, label in zip(columns, defaults, labels)
    ]


def _decode(
    records: np.ndarray,
    *defaults: np.ndarray,
    field_delim: Any,
    use_quote_delim: bool,
    na_value: Any,
    select_cols: Sequence[int],
) -> list[np.ndarray]:
    options = Dialect.of(field_delim, use_quote_delim), as_bytes(na_value), select_cols
    columns = parse_records(records.ravel().tolist(), defaults, *options)
    return [column.reshape(records.shape) for column in columns]


DECODE_CSV = PureOp(
    "DecodeCSV",
    "string _*",
    _decode,
    lambda records, *defaults, **_: [TensorSpec(records.shape, x.dtype) for x in defaults],
    attrs={"field_delim": ",", "use_quote_delim": True, "na_value": "", "select_cols": []},
    chunk=on_dense(_decode),
)


def as_defaults(record_defaults: Sequence[Any]) -> list[Tensor]:
    """A tensor for each column. An empty one, for which a dtype may stand, makes it required."""
    defaults = [
        as_tensor([], value) if isinstance(value, dtypes.DType) else as_tensor(value)
        for value in record_defaults
    ]
    for place, default in enumerate(defaults):
        is_readable = default.dtype is dtypes.string or default.dtype in dtypes.REALS
        if not is_readable or (default.shape.num_elements() or 0) > 1:
            raise ValueError(
                f"Default {place} must be one number or string, or none for a required field. "
                f"It is {default.dtype.name} of shape {default.shape}."
            )
    return defaults


def as_selection(select_cols: Sequence[int] | None, count: int) -> list[int]:
    selected = [] if select_cols is None else [int(place) for place in select_cols]
    if any(first >= second for first, second in itertools.pairwise([-1, *selected])):
        raise ValueError(f"select_cols must rise strictly from 0 or more, got {selected}.")
    if selected and len(selected) != count:
        raise ValueError(f"select_cols names {len(selected)} columns, but {count} defaults came.")
    return selected


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """A tensor for each column of some RFC 4180 records.

    `record_defaults` gives each column's dtype, and its value where the field is empty or is
    `na_value`. An empty default makes the column required.
    """
    Dialect.of(field_delim, use_quote_delim)
    return DECODE_CSV(
        records,
        *as_defaults(record_defaults),
        field_delim=field_delim,
        use_quote_delim=use_quote_delim,
        na_value=na_value,
        select_cols=as_selection(select_cols, len(record_defaults)),
        name=name,
    )
