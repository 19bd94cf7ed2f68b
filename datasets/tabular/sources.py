"""The second pass: the blocks that the survey found, as the sources of a pipeline."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine import dtypes, files, nest
from ...engine.core.values import to_array
from ...engine.errors import DataLossError, OpError
from ...engine.ragged import RaggedTensorSpec
from ...engine.spec import TensorSpec
from ...pipeline.core.chunk import Chunk
from ...pipeline.core.description import frozen
from ...pipeline.core.lazy import LazyChunk
from ...pipeline.core.node import UnknownLengthError
from ...pipeline.core.policy import Policy
from ...pipeline.core.run import Run
from ...pipeline.sources.arrow_columns import chunk_of
from ...pipeline.sources.blocks import Blocks, BlockSource
from ...pipeline.sources.record_file import check_unchanged
from ...pipeline.sources.source import Source
from ..features.casting import fitted
from ..features.tensor_info import TensorInfo, map_leaves
from .columns import Rule
from .kernels import pa
from .row_file import Batch, Block, RowFile
from .rows import BadRowError, Place

_VALUE_BYTES = 16  # Beside its text: a number, or where a string starts and stops.


class Surveyed(NamedTuple):
    """A file as the first pass found it."""

    file: RowFile
    status: files.Status
    blocks: list[Block]

    @property
    def path(self) -> str:
        return self.file.content.path

    def texts(self, blocks: Sequence[Block]) -> Iterator[tuple[Block, bytes]]:
        """Some of its blocks, in rising order, with their content."""
        if self.file.content.is_seekable:
            for block in blocks:
                text = files.read_range(self.path, block.start, block.stop)
                check_unchanged(self.path, self.status)
                yield block, text
            return
        check_unchanged(self.path, self.status)
        pieces, piece, end = iter(self.file.content), b"", 0
        for block in blocks:
            parts = []
            while True:
                start = end - len(piece)
                parts.append(piece[max(block.start - start, 0) : block.stop - start])
                if end >= block.stop:
                    break
                end += len(piece := self._next(pieces))
            yield block, b"".join(parts)

    def _next(self, pieces: Iterator[bytes]) -> bytes:
        try:
            return next(pieces)
        except (StopIteration, ValueError) as error:
            check_unchanged(self.path, self.status)
            raise DataLossError(str(error) or f"{self.file.content.name} ends early.") from None


@dataclasses.dataclass(frozen=True)
class Converter:
    """Makes rows into elements, by columns where it can."""

    rule: Rule
    arrow_type: Any

    @functools.cached_property
    def _stored(self) -> Any:
        return self.rule.feature.get_serialized_info()

    @functools.cached_property
    def spec(self) -> Any:
        return map_leaves(_spec, self._stored)

    def chunk(self, file: RowFile, block: Block, text: bytes) -> Chunk:
        batch = file.parse_again(text, block)
        if (sound := self._by_columns(batch)) is None:
            rows = zip(map(file.place, batch.lines), batch.by_rows())
            return Chunk.of_rows(list(itertools.starmap(self._element, rows)))
        errors = {at: _bad(file.place(batch.lines[at]), e) for at, e in batch.faults.items()}
        return Chunk(sound.columns, block.rows, errors)

    def _by_columns(self, batch: Batch) -> Chunk | None:
        with contextlib.suppress(ValueError):  # Going by rows will tell which is to blame.
            values = batch.by_columns(self.arrow_type)
            if values and (converted := self.rule.convert_all(values)) is not None:
                return chunk_of(pa.RecordBatch.from_struct_array(converted), self.spec)
        return None

    def _element(self, place: Place, row: Any) -> list[np.ndarray] | Exception:
        if isinstance(row, ValueError):
            return _bad(place, row)
        try:
            stored = self.rule.feature.encode_example(self.rule.convert(row, place))
            return list(_components(stored, self._stored))
        except ValueError as error:
            return _bad(place, error)


def _bad(place: Place, error: ValueError) -> Exception:
    return BadRowError(f"{place}: {error}")


def _spec(info: TensorInfo) -> Any:
    if info.sequence_rank > 1:
        return RaggedTensorSpec(info.shape, info.dtype, info.sequence_rank - 1)
    return TensorSpec(info.shape, info.dtype)


def _components(value: Any, info: Any) -> Iterator[np.ndarray]:
    if isinstance(info, dict):
        for key, part in nest.items(info):
            yield from _components(value[key], part)
        return
    if value is None:
        value = np.full(info.sizes(unknown=0), info.stand_in, info.np_dtype)
    splits = []
    for _ in range(info.sequence_rank - 1):
        splits.append(np.cumsum([0, *map(len, value)], dtype=np.int64))
        value = [item for row in value for item in row]
    is_text = info.dtype is dtypes.string
    array = to_array(value, dtypes.string) if is_text else fitted(value, np.dtype(info.np_dtype))
    is_empty = array.shape == (0,)
    yield array.reshape(0, *info.sizes(unknown=0)[len(splits) + 1 :]) if is_empty else array
    yield from splits


@frozen
class _Rows(Source):
    surveyed: Sequence[Surveyed]
    converter: Converter

    name = "rows"

    @property
    def paths(self) -> Sequence[str]:
        return [each.path for each in self.surveyed]

    @property
    def spec(self) -> Any:
        return self.converter.spec

    def contents(self) -> object:
        return super().contents(), repr(self.converter.rule.feature)


@frozen
class IndexedRows(_Rows, BlockSource):
    """Files in which any block can be read."""

    def policy(self, inherited: Policy) -> Policy:
        return Policy(from_files=True)

    @functools.cached_property
    def _parts(self) -> list[tuple[Surveyed, Block]]:
        return [(each, block) for each in self.surveyed for block in each.blocks]

    @functools.cached_property
    def blocks(self) -> Blocks:
        rows = np.array([block.rows for _, block in self._parts], np.int64)
        sizes = np.array([block.stop - block.start for _, block in self._parts], np.int64)
        return Blocks(rows, sizes + rows * _VALUE_BYTES * len(nest.flatten(self.spec)))

    def read_block(self, number: int) -> Iterator[Chunk]:
        surveyed, block = self._parts[number]
        with files.op_errors():
            [(_, text)] = surveyed.texts([block])
        yield self.converter.chunk(surveyed.file, block, text)

    def describe(self, position: int) -> str:
        number, row = self.blocks.locate(position)
        surveyed, block = self._parts[number]
        above = sum(other.rows for other in surveyed.blocks if other.start < block.start)
        return f"row {above + row + 1} of {surveyed.file.content.name}"


@frozen
class StreamedRows(_Rows):
    """Files that must be read from their start. Blocks that are skipped are not parsed."""

    @property
    def indexed(self) -> bool:
        return False

    def count(self, limit: int) -> int:
        raise UnknownLengthError(f"{self} can only be read from its start.")

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        for surveyed in self.surveyed:
            try:
                with files.op_errors():
                    for block, text in surveyed.texts(surveyed.blocks):
                        chunk = functools.partial(self.converter.chunk, surveyed.file, block, text)
                        read = functools.partial(_take, functools.cache(chunk))
                        yield LazyChunk(block.rows, read)
            except OpError as error:
                yield run.failed(error)


def _take(chunk: Any, rows: np.ndarray) -> Chunk:
    return chunk().take(rows)
