"""TFRecord files as the sources of datasets."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine import dtypes, files
from ...engine.core.tensor import is_symbolic
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk
from ..core.marks import Mark
from ..core.node import Node, Stage, frozen
from ..core.packed import Packed
from ..core.pieces import Piece, from_source, skipping
from ..core.run import Run
from ..stages.chaining import chained
from ..tfrecord.streams import read_compressed
from .order import InterleavedOrder
from .reader import RecordReader


def _chunk(records: np.ndarray, errors: dict[int, Exception]) -> Chunk:
    return Chunk([records], len(records)).failing(errors)


@frozen
class Files(Node):
    """Files that are read one after another, with a string for each record."""

    filenames: Any
    """Paths or URLs, or a graph's tensor of them."""

    name = "TFRecordDataset"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_symbolic(self.filenames):
            paths = np.asarray(self.filenames, object).ravel()
            object.__setattr__(self, "filenames", list(map(files.absolute, paths)))

    @property
    def spec(self) -> TensorSpec:
        return TensorSpec([], dtypes.string)

    @property
    def paths(self) -> Sequence[str]:
        return () if is_symbolic(self.filenames) else self.filenames

    def pieces(self, path: str) -> Iterator[Piece]:
        """The records of a file that cannot be read by position."""
        raise NotImplementedError

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        mark = run.marks.before(self, run.epoch, start)
        parts = map(self.pieces, self.paths[mark.part :])
        # A file can be replayed only from its start.
        replay = Mark(mark.made - mark.taken, mark.part)
        return skipping(chained(self, parts, replay, run), start - replay.made)


@frozen
class Records(Files):
    """The records of uncompressed files, one file after another."""

    lengths: Sequence[int] | None = None
    """How many records each file should hold, where that is known."""

    @functools.cached_property
    def reader(self) -> RecordReader:
        return RecordReader(self.paths, self.lengths)

    @functools.cached_property
    def counts_slowly(self) -> bool:
        return self.lengths is None

    @property
    def lookahead(self) -> int:
        return self.reader.lookahead

    def reach(self, limit: int) -> int:
        return self.reader.reach(limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return _chunk(*self.reader.read(positions))

    def read_packed(self, positions: np.ndarray, run: Run) -> Packed | None:
        return self.reader.read_packed(positions)

    def expect(self, positions: np.ndarray, run: Run) -> None:
        self.reader.expect(positions)

    def describe(self, position: int, run: Run) -> str:
        return self.reader.describe(position)

    def fault(self) -> Exception | None:
        return self.reader.fault()


class _Schedule(NamedTuple):
    """The order of the files that have been counted so far, right for `size` positions."""

    starts: np.ndarray
    order: InterleavedOrder
    size: int


@frozen
class RecordsInTurn(Stage):
    """A record from each of `num_parallel_reads` files in turn."""

    source: Records
    num_parallel_reads: int

    name = "TFRecordDataset"
    minimums = {"num_parallel_reads": 1}

    @functools.cached_property
    def _schedules(self) -> dict[int, _Schedule]:
        return {}

    def _schedule(self, limit: int) -> _Schedule:
        """Counts twice as many files at each step, until `limit` positions are settled."""
        count, total = self.num_parallel_reads, len(self.source.paths)
        while True:
            if count not in self._schedules:
                starts = self.source.reader.starts(count)
                order = InterleavedOrder(np.diff(starts), self.num_parallel_reads, 1)
                size = order.settled() if count < total else int(starts[-1])
                self._schedules[count] = _Schedule(starts, order, size)
            if self._schedules[count].size >= limit or count >= total:
                return self._schedules[count]
            count *= 2

    def reach(self, limit: int) -> int:
        return min(self._schedule(limit).size, limit)

    def locate(self, positions: np.ndarray, run: Run) -> np.ndarray:
        starts, order, _ = self._schedule(int(positions.max()) + 1)
        numbers, records = order.locate(positions)
        return starts[numbers] + records


@frozen
class CompressedRecords(Files):
    """The records of compressed files."""

    indexed = False
    compression_type: str

    def pieces(self, path: str) -> Iterator[Piece]:
        return (
            from_source(_chunk(*block)) for block in read_compressed(path, self.compression_type)
        )
