"""tf.data's classes for text, CSV and fixed-length files."""

import functools
from collections.abc import Sequence
from typing import Any

from ...engine.core.folding import constant_value
from ...engine.strings.csv import Dialect, as_defaults, as_selection
from ...engine.strings.kernels import as_bytes
from ..dataset import Dataset
from ..sources.csv import CsvRows
from ..sources.fixed_length import FixedLengthRecords
from ..sources.lines import TextLines
from ..tfrecord.compression import compression_name
from .filenames import read_files


class TextLineDataset(Dataset):
    """The lines of text files, without their line breaks.

    Uncompressed files on a disk or in an object store are indexed as they are read, and so have
    `len`, `ds[i]` and a global shuffle.

    Args:
        filenames: A path or URL, or a list, tensor or dataset of them.
        compression_type: `"GZIP"` or `"ZLIB"`, if the files are compressed.
        buffer_size: Has no effect.
        num_parallel_reads: How many files take turns to give a line each. AUTOTUNE means 16.
        name: Has no effect.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        make = functools.partial(TextLines, compression_type=compression_name(compression_type))
        super().__init__(read_files(filenames, make, num_parallel_reads))


class FixedLengthRecordDataset(Dataset):
    """The records of `record_bytes` each that lie between every file's header and footer.

    Args:
        filenames: A path or URL, or a list, tensor or dataset of them.
        record_bytes: The length of each record.
        header_bytes: How many bytes to leave out at the start of each file.
        footer_bytes: How many to leave out at its end.
        buffer_size: Has no effect.
        compression_type: `"GZIP"` or `"ZLIB"`, if the files are compressed.
        num_parallel_reads: How many files take turns to give a record each. AUTOTUNE means 16.
        name: Has no effect.
    """

    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        make = functools.partial(
            FixedLengthRecords,
            record_bytes=record_bytes,
            header_bytes=0 if header_bytes is None else header_bytes,
            footer_bytes=0 if footer_bytes is None else footer_bytes,
            compression_type=compression_name(compression_type),
        )
        super().__init__(read_files(filenames, make, num_parallel_reads))


class CsvDataset(Dataset):
    """A tuple of scalars for each row of RFC 4180 files.

    Args:
        filenames: A path or URL, or a list, tensor or dataset of them.
        record_defaults: For each column that is read, the value of an empty field, which also
            gives the dtype. A dtype alone makes the column required.
        compression_type: `"GZIP"` or `"ZLIB"`, if the files are compressed.
        buffer_size: Has no effect.
        header: Whether to leave out the first row of each file.
        field_delim: The one character between fields.
        use_quote_delim: Whether double quotes enclose fields. If not, they are plain text.
        na_value: A text that means no value, as an empty field does.
        select_cols: The numbers of the columns to read, in rising order. By default, all.
        exclude_cols: The numbers of the columns to leave out, in place of `select_cols`.
    """

    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: Any = None,
        buffer_size: Any = None,
        header: bool = False,
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
        select_cols: Sequence[int] | None = None,
        exclude_cols: Sequence[int] | None = None,
    ) -> None:
        count = len(record_defaults)
        if exclude_cols is not None and len(exclude_cols):
            if select_cols is not None and len(select_cols):
                raise ValueError("Pass select_cols or exclude_cols, not both.")
            select_cols = sorted(
                set(range(count + len(exclude_cols))) - set(map(int, exclude_cols))
            )
        make = functools.partial(
            CsvRows,
            compression_type=compression_name(compression_type),
            header=bool(header),
            defaults=default_values(record_defaults),
            dialect=Dialect.of(field_delim, use_quote_delim),
            na_value=as_bytes(na_value),
            selected=as_selection(select_cols, count),
        )
        super().__init__(read_files(filenames, make, None))


def default_values(record_defaults: Sequence[Any]) -> tuple[Any, ...]:
    """An array for each column, or a graph's tensor where only a run will tell."""
    defaults = as_defaults(record_defaults)
    return tuple(x if (value := constant_value(x)) is None else value for x in defaults)
