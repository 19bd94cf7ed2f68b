"""The records of a prepared dataset's shards, in each format that TFDS stores them in."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes, files
from ...engine.core.columns import Strings, dense
from ...engine.errors import DataLossError, OpError, UnimplementedError
from ...engine.spec import TensorSpec
from ...pipeline.core.chunk import Chunk
from ...pipeline.core.description import frozen
from ...pipeline.executor.executor import inline_run
from ...pipeline.sources.array_record import ArrayRecords
from ...pipeline.sources.blocks import Blocks, BlockSource
from ...pipeline.sources.file_source import FileSource
from ...pipeline.sources.parquet import ParquetRows
from ...pipeline.sources.source import Source
from ...pipeline.sources.tfrecord import Records
from ...pipeline.tfrecord.verify import Verdict
from ..metadata import DatasetInfo, FileFormat

_VERIFIED_AT_ONCE = 256

MakeRecords = Callable[[Sequence[str], Sequence[int]], Source]
"""From the paths of some shards, and how many records each should hold."""


@frozen
class ParquetRecords(BlockSource):
    """TFDS keeps each serialized Example in the one column `data`."""

    filenames: Sequence[str]
    lengths: Sequence[int]

    name = "Parquet"

    @property
    def paths(self) -> Sequence[str]:
        return self.filenames

    @property
    def spec(self) -> Any:
        return TensorSpec([], dtypes.string)

    @functools.cached_property
    def _rows(self) -> ParquetRows:
        rows = ParquetRows(self.paths, ["data"])
        for path, expected in zip(rows.paths, self.lengths):
            count = sum(block.rows for block in rows.survey.files[path].blocks)
            if count != expected:
                raise DataLossError(
                    f"{files.redact(path)} holds {count:,} records, and its dataset's metadata "
                    f"says {expected:,}. TFDS 4.9.10 loses examples when it writes over 100 to a "
                    "Parquet shard. Restore the file, or prepare the dataset in another format."
                )
        if self.paths and rows.spec != {"data": self.spec}:
            raise DataLossError(
                f"The column 'data' of {files.redact(self.paths[0])} should hold Examples as "
                "bytes, and does not. Open it with read(), or prepare the dataset again."
            )
        return rows

    @property
    def blocks(self) -> Blocks:
        return self._rows.blocks

    def read_block(self, number: int) -> Iterator[Chunk]:
        for each in self._rows.read_block(number):
            records = map(Strings.of, map(dense, each.columns))  # The parser takes no Arrow buffer.
            yield Chunk(list(records), each.size, each.errors)

    def describe(self, position: int) -> str:
        return self._rows.describe(position)


_SOURCES: dict[FileFormat, MakeRecords] = {
    FileFormat.TFRECORD: Records,
    FileFormat.ARRAY_RECORD: ArrayRecords,
    FileFormat.PARQUET: ParquetRecords,
}


def records_for(info: DatasetInfo) -> MakeRecords:
    if info.file_format not in _SOURCES:
        raise UnimplementedError(
            f"{files.redact(info.data_dir)} is stored as {info.file_format}, and Feedline reads "
            f"{', '.join(_SOURCES)}. Prepare it again, or convert it with `tfds convert_format`."
        )
    return _SOURCES[info.file_format]


def check_length(records: MakeRecords, path: str, length: int) -> None:
    """Opens a shard, and raises if it is missing, is cut short or has another length."""
    source = records([path], [length])
    if not isinstance(source, FileSource):
        source.count(length)
    elif error := source.reader.problem(0):
        raise error


def verify_records(records: MakeRecords, path: str, length: int) -> Verdict:
    """Reads every record of a shard."""
    try:
        check_length(records, path, length)
    except OpError as error:
        return Verdict(0, 0, [error.message], None)
    source = records([path], [length])
    run, size = inline_run(source), 0
    problems: dict[str, None] = {}
    for start in range(0, length, _VERIFIED_AT_ONCE):
        chunk = source.read(np.arange(start, min(start + _VERIFIED_AT_ONCE, length)), run)
        problems |= dict.fromkeys(map(str, chunk.errors.values()))  # A block's rows share one.
        size += sum(len(record.item()) for (record,) in chunk.good())
    return Verdict(length, size, list(problems), None)
