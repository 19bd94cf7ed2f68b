"""`make_csv_dataset`: batches of named columns."""

import collections
import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from ...engine import files
from ...engine.strings.csv import Dialect
from ...engine.strings.kernels import as_bytes
from ..dataset import AUTOTUNE, Dataset
from ..sources.csv import CsvRows
from ..tfrecord.compression import compression_name
from . import csv_columns
from .filenames import read_files
from .text import default_values


def _matching(file_pattern: Any) -> list[str]:
    """The files of each pattern in turn. The name of a file is never taken for a pattern."""
    paths, is_one = [], isinstance(file_pattern, str | bytes | os.PathLike)
    for pattern in [file_pattern] if is_one else file_pattern:
        if not (found := [os.fsdecode(pattern)] if files.exists(pattern) else files.glob(pattern)):
            raise ValueError(f"No file matches {files.redact(pattern)!r}.")
        paths += found
    if not paths:
        raise ValueError("file_pattern is an empty list.")
    return paths


def make_csv_dataset(
    file_pattern: Any,
    batch_size: int,
    column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None,
    label_name: str | None = None,
    select_columns: Sequence[str | int] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    num_parallel_reads: int | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: Any = None,
    ignore_errors: bool = False,
    encoding: str = "utf-8",
) -> Dataset:
    """Batches as dicts of columns; with `label_name`, as pairs of such a dict and that column.

    As in tf.data, the rows are shuffled and repeat for ever unless told otherwise.

    Args:
        file_pattern: A path, URL or pattern, or a list of them.
        batch_size: The rows in a batch. Only the last batch of a finite dataset has fewer.
        column_names: The names of all columns. By default, the header's.
        column_defaults: A dtype, or the value of an empty field, for each selected column. By
            default the dtype is inferred, and an empty field is 0 or the empty string.
        label_name: The column to give apart from the others.
        select_columns: The names or numbers of the columns to read. By default, all.
        field_delim: The one character between fields.
        use_quote_delim: Whether double quotes enclose fields. If not, they are plain text.
        na_value: A text that means no value, as an empty field does.
        header: Whether the first row of each file holds names.
        num_epochs: How many passes to make. By default they never end.
        shuffle: Whether to shuffle the files and the rows.
        shuffle_buffer_size: How many rows the shuffle holds.
        shuffle_seed: The seed of the shuffle.
        prefetch_buffer_size: How many batches to make ahead. By default, AUTOTUNE.
        num_parallel_reads: How many files take turns to give a row each. AUTOTUNE means 16.
        sloppy: Has no effect.
        num_rows_for_inference: How many rows decide the dtypes, or None for all. A later value
            that its dtype would round is an error.
        compression_type: `"GZIP"` or `"ZLIB"`, if the files are compressed.
        ignore_errors: Whether to drop the rows that cannot be read.
        encoding: The encoding of the header. Values stay bytes.
    """
    paths, dialect = _matching(file_pattern), Dialect.of(field_delim, use_quote_delim)
    kind = compression_name(compression_type)
    source = CsvRows(paths, compression_type=kind, dialect=dialect, na_value=as_bytes(na_value))
    if column_names is None and not header:
        raise ValueError("A file with no header needs column_names.")
    names = csv_columns.read_names(source, encoding) if column_names is None else list(column_names)
    places = csv_columns.select(names, select_columns)
    if column_names is None:
        csv_columns.check_header(source, names, places)
    labels = [names[place] for place in places]
    if label_name is not None:
        label_name = labels[csv_columns.place_of(label_name, labels)]
    source = dataclasses.replace(source, header=bool(header))
    if column_defaults is None:
        column_defaults = csv_columns.infer_defaults(source, names, places, num_rows_for_inference)
        source = dataclasses.replace(source, is_inferred=True)
    if len(column_defaults) != len(labels):
        raise ValueError(
            f"{labels} are {len(labels)} columns, but {len(column_defaults)} defaults came."
        )
    source = dataclasses.replace(
        source,
        defaults=default_values(column_defaults),
        selected=places if len(places) < len(names) else [],
        labels=labels,
        width=len(names),
    )

    def named(*columns: Any) -> Any:
        features = collections.OrderedDict(zip(labels, columns))
        return features if label_name is None else (features, features.pop(label_name))

    filenames: Any = paths
    if shuffle and len(paths) > 1:
        filenames = Dataset.from_tensor_slices(paths).shuffle(seed=shuffle_seed)
    rows = Dataset(
        read_files(
            filenames, lambda own: dataclasses.replace(source, filenames=own), num_parallel_reads
        )
    )
    if ignore_errors:
        rows = rows.ignore_errors()
    if shuffle:
        rows = rows.shuffle(shuffle_buffer_size, shuffle_seed)
    if num_epochs != 1:
        rows = rows.repeat(num_epochs)
    batches = rows.batch(batch_size, drop_remainder=num_epochs is None).map(named)
    return batches.prefetch(AUTOTUNE if prefetch_buffer_size is None else prefetch_buffer_size)
