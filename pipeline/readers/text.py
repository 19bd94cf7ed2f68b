"""tf.data's classes for text, CSV and fixed-length files."""

from collections.abc import Sequence
from typing import Any

from ...engine.core.folding import constant_value
from ...engine.strings.csv import Dialect, as_defaults, as_selection
from ...engine.strings.kernels import as_bytes
from ..dataset import Dataset
from ..sources.delimited import CsvRows, TextLines
from ..sources.fixed_length import FixedLengthRecords
from ..tfrecord.compression import compression_name
from .filenames import read_files


class TextLineDataset(Dataset):
    """The lines of text files, without their line breaks.

    `filenames` is a path or URL, or a list, tensor or dataset of them. `num_parallel_reads` files
    take turns to give a line each. Uncompressed local files are indexed as they are read, and so
    have `len`, `ds[i]` and a global shuffle. `buffer_size` has no effect.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        kind = compression_name(compression_type)
        super().__init__(
            read_files(filenames, lambda names: TextLines(names, kind), num_parallel_reads)
        )


class FixedLengthRecordDataset(Dataset):
    """The records of `record_bytes` each that lie between every file's header and footer.

    The other arguments are those of `TextLineDataset`.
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
        margins = (0 if size is None else size for size in (header_bytes, footer_bytes))
        layout: list[Any] = [compression_name(compression_type), record_bytes, *margins]
        super().__init__(
            read_files(
                filenames, lambda names: FixedLengthRecords(names, *layout), num_parallel_reads
            )
        )


class CsvDataset(Dataset):
    """A tuple of scalars for each row of RFC 4180 files.

    `record_defaults` describes the columns that are read, as in `io.decode_csv`. The other
    arguments are those of that function and of `TextLineDataset`.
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
        layout = (
            compression_name(compression_type),
            bool(header),
            default_values(record_defaults),
            Dialect.of(field_delim, use_quote_delim),
            as_bytes(na_value),
            as_selection(select_cols, count),
        )
        super().__init__(read_files(filenames, lambda names: CsvRows(names, *layout), None))


def default_values(record_defaults: Sequence[Any]) -> tuple[Any, ...]:
    """An array for each column, or a graph's tensor where only a run will tell."""
    defaults = as_defaults(record_defaults)
    return tuple(x if (value := constant_value(x)) is None else value for x in defaults)
