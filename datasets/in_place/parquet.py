"""Parquet files."""

from collections.abc import Mapping, Sequence

from ...pipeline.sources.parquet import ParquetRows
from .arrow_splits import open_tables
from .opened import Opened


def open_splits(
    files: Mapping[str, Sequence[str]], columns: Sequence[str] | None, root: str
) -> Opened:
    return open_tables(ParquetRows, files, columns, root)
