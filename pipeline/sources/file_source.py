"""What all sources of files share: uncompressed ones are indexed, and others are streams."""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, cast

import numpy as np

from ...engine import dtypes, files
from ...engine.core.columns import Strings
from ...engine.core.tensor import is_symbolic
from ...engine.errors import DataLossError, OpError
from ...engine.files.blocks import blocks_of
from ...engine.files.web import is_web
from ...engine.spec import TensorSpec
from ..core.chain import Chain
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.lazy import LazyChunk
from ..core.node import Node, Stage, UnknownLengthError
from ..core.policy import Policy
from ..core.run import Run
from ..tfrecord.compression import decompress
from ..tfrecord.frames import inaccessible
from .reader import Reader
from .record_file import RecordFile
from .source import Source


@frozen
class FileSource(Source):
    """The records of files, one file after another. A format states `file` and `split`."""

    filenames: Any
    """Paths or URLs, or a graph's tensor of them."""
    compression_type: str = dataclasses.field(default="", kw_only=True)

    noun: ClassVar[str] = "record"

    def file(self, path: str) -> RecordFile:
        """An uncompressed file, to be read by position."""
        raise NotImplementedError

    def split(self, blocks: Iterator[bytes], path: str) -> Iterator[Strings]:
        """Cuts the content of a whole file into records, some at a time."""
        raise NotImplementedError

    def decode(self, records: Strings, place: Callable[[int], str]) -> Chunk:
        """An element for each record. `place` names one of them, for an error."""
        return Chunk([records], len(records))

    @property
    def spec(self) -> Any:
        return TensorSpec([], dtypes.string)

    def place(self, path: str, row: int) -> str:
        return f"{self.noun} {row + 1} of {files.redact(path)}"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_symbolic(self.filenames):
            paths = np.asarray(self.filenames, object).ravel()
            object.__setattr__(self, "filenames", list(map(files.absolute, paths)))

    @property
    def paths(self) -> Sequence[str]:
        return () if is_symbolic(self.filenames) else self.filenames

    # By position.

    @functools.cached_property
    def indexed(self) -> bool:
        """Unlike a disk or an object store, a web server may give no size and no ranges."""
        return not (self.compression_type or any(map(is_web, self.paths)))

    def policy(self, inherited: Policy) -> Policy:
        return Policy(from_files=self.indexed)

    @functools.cached_property
    def reader(self) -> Reader[Any]:
        return Reader(self.paths, lambda number: self.file(self.paths[number]))

    def count(self, limit: int) -> int:
        if not self.indexed:
            raise UnknownLengthError(f"Only reading would tell the length of {self}.")
        return self.reader.count(limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        chunk = self.reader.read_chunk(positions)
        if not chunk.good_count:
            return chunk
        good = positions[chunk.good_rows()] if chunk.errors else positions
        records = cast(Strings, chunk.columns[0])
        return chunk.replacing_good(
            self.decode(records, lambda at: self.reader.describe(int(good[at])))
        )

    @property
    def lookahead(self) -> int:
        return self.reader.lookahead

    def expect(self, positions: np.ndarray) -> None:
        self.reader.expect(positions)

    def describe(self, position: int) -> str | None:
        return self.reader.describe(position) if self.indexed else None

    def losses(self) -> list[Exception]:
        return [loss] if self.indexed and (loss := self.reader.loss()) else []

    # From the start.

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        for path in self.paths:
            try:
                yield from self.stream_file(path)
            except OpError as error:
                yield run.failed(error)

    def stream_file(self, path: str) -> Iterator[LazyChunk]:
        def read(records: Strings, first: int, rows: np.ndarray) -> Chunk:
            return self.decode(records[rows], lambda at: self.place(path, first + int(rows[at])))

        count = 0
        for records in self.stream_records(path):
            yield LazyChunk(len(records), functools.partial(read, records, count))
            count += len(records)

    def stream_records(self, path: str) -> Iterator[Strings]:
        kind, count = self.compression_type, 0
        try:
            blocks = decompress(path, kind) if kind else blocks_of(path)
            for records in filter(len, self.split(filter(None, blocks), path)):
                yield records
                count += len(records)
        except OSError as error:
            raise inaccessible(self.place(path, count), path, error, RecordFile.remedy) from None
        except zlib.error as error:
            raise DataLossError(
                f"Cannot read {self.place(path, count)} with compression_type={kind!r}: {error}. "
                "Check the type, or restore the file."
            ) from None


@frozen
class FileByFile(Chain, Stage):
    """A stream of several files, which a restored run replays from the start of one."""

    source: FileSource
    name = "files"

    def signature(self) -> None:
        return None

    @property
    def part_count(self) -> int:
        return len(self.source.paths)

    @functools.cached_property
    def _file(self) -> Callable[[str], Node]:
        return functools.cache(lambda path: dataclasses.replace(self.source, filenames=path))

    def part(self, number: int, run: Run) -> tuple[Node, Run]:
        return self._file(self.source.paths[number]), run
