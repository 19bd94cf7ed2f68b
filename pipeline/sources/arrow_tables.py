"""What Parquet and Arrow files share: one schema, its gaps, and blocks of rows."""

import contextlib
import dataclasses
import functools
import io
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...engine import files
from ...engine.errors import DataLossError, InvalidArgumentError, did_you_mean
from ...engine.util.lazy import lazy_import
from ...engine.util.limits import BLOCK_BYTES, COLUMNS
from ..core.chunk import Chunk, join_chunks
from ..core.description import frozen
from ..tfrecord.frames import inaccessible
from . import arrow_columns
from .blocks import Blocks, BlockSource
from .record_file import check_unchanged

pa = lazy_import("pyarrow")

_FOOTERS_AT_ONCE = 16
_MOST_INSPECTED_BYTES = 2**28  # For each column.


class Block(NamedTuple):
    """What a file says of a row group or a record batch, in the chosen columns."""

    rows: int
    bytes: int
    doubtful: list[str]
    """The columns of which only the values tell whether gaps change their dtype."""


class TableFile:
    """What is known of one file. It holds nothing open. A format states `scan` and `load`."""

    format: ClassVar[str]
    noun: ClassVar[str]
    schema: Any
    """Of the chosen columns."""

    def __init__(self, path: str, columns: Sequence[str] | None) -> None:
        self.path, self.name = path, files.redact(path)
        self.blocks: list[Block] = []
        self.with_gaps: set[str] = set()
        self.large: set[str] = set()
        self.unbounded: set[str] = set()
        """The columns with 64-bit integers of which only the values tell whether they are large."""
        with self._explaining(self.name):
            self.status = files.seekable_status(path)
            self.scan(columns)

    def scan(self, columns: Sequence[str] | None) -> None:
        """Calls `choose` and `add`, and fills the sets of names, from the metadata."""
        raise NotImplementedError

    def load(self, number: int, columns: list[str]) -> Iterator[Any]:
        """A block as record batches, which have at least these columns."""
        raise NotImplementedError

    def choose(self, schema: Any, columns: Sequence[str] | None) -> None:
        COLUMNS.check(self.name, len(schema))
        for name in sorted(set(columns or ()) - set(schema.names)):
            raise InvalidArgumentError(
                f"{self.name} has no column {name!r}. Pass some of {schema.names} as columns."
                + did_you_mean(name, schema.names)
            )
        chosen = [field for field in schema if columns is None or field.name in columns]
        self.schema = pa.schema(chosen, schema.metadata)
        try:
            arrow_columns.form_of(self.schema)
        except ValueError as error:
            raise InvalidArgumentError(
                f"Cannot read {self.name}: {error}. Pass the other columns as columns."
            ) from None

    def add(self, block: Block) -> None:
        if not 0 <= block.rows < 2**48:
            raise ValueError(f"a {self.noun} states {block.rows} rows")
        self.blocks.append(block._replace(bytes=min(max(block.bytes, block.rows), 2**48)))

    def place(self, number: int) -> str:
        return f"{self.noun} {number + 1} of {self.name}"

    def read(self, number: int, columns: list[str]) -> Iterator[Any]:
        block, place, rows = self.blocks[number], self.place(number), 0
        BLOCK_BYTES.check(f"Once decoded, {place}", block.bytes)
        with self._explaining(place):
            try:
                for batch in self.load(number, columns):
                    check_unchanged(self.path, self.status)
                    rows += len(batch)
                    yield batch.select(columns)
                if rows != block.rows:
                    raise ValueError(f"it has {rows} rows, not the {block.rows} it states")
            except Exception:
                check_unchanged(self.path, self.status)  # That would be the better explanation.
                raise

    @contextlib.contextmanager
    def _explaining(self, place: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, struct.error, pa.ArrowException) as error:
            if isinstance(error, OSError) and error.errno:  # pyarrow's own have no number.
                raise inaccessible(place, self.path, error) from None
            raise DataLossError(
                f"Cannot read {place} as {self.format}: {str(error).strip().rstrip('.')}. "
                "If the file is cut or damaged, restore it or leave it out."
            ) from None


class Ranges(io.RawIOBase):
    """A file for pyarrow, of which some parts are fetched beforehand, all at once."""

    def __init__(self, file: TableFile, spans: Sequence[tuple[int, int]] = ()) -> None:
        self._path, self._size, self._at = file.path, file.status.size, 0
        joined: list[list[int]] = []
        for start, stop in sorted(spans):
            if not 0 <= start <= stop <= self._size:
                raise ValueError(f"it states bytes {start} to {stop}, and has {self._size}")
            if joined and joined[-1][1] == start:
                joined[-1][1] = stop
            else:
                joined.append([start, stop])
        parts = files.read_ranges([(self._path, start, stop) for start, stop in joined])
        self._parts = [(start, memoryview(part)) for (start, _), part in zip(joined, parts)]

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def read(self, size: int = -1) -> Any:
        start = self._at
        self._at = stop = self._size if size < 0 else min(start + size, self._size)
        for first, part in self._parts:
            if first <= start and stop <= first + len(part):
                return part[start - first : stop - first]
        return files.read_range(self._path, start, stop)

    read_buffer = read


class Survey:
    """Files with one schema, and which of its leaves have gaps in any of them."""

    def __init__(
        self, kind: type[TableFile], paths: Sequence[str], columns: Sequence[str] | None
    ) -> None:
        with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
            found = list(pool.map(lambda path: kind(path, columns), dict.fromkeys(paths)))
        if not found:
            raise ValueError(f"Expected at least one {kind.format} file.")
        for file in found[1:]:
            _require_same_columns(found[0], file)
        self.files = {file.path: file for file in found}
        self.schema = found[0].schema
        with_gaps = {name for file in found for name in file.with_gaps}
        large = {name for file in found for name in file.large}
        for batch in _inspected(found, lambda file, block: block.doubtful):
            with_gaps |= arrow_columns.gaps_in(batch)
            large |= arrow_columns.large_in(batch)
        # Every start of a leaf's name, since that of its column may hold a slash too.
        at_risk = {
            x for name in with_gaps - large for x in accumulate(name.split("/"), "{}/{}".format)
        }
        for batch in _inspected(found, lambda file, block: file.unbounded & at_risk):
            large |= arrow_columns.large_in(batch)
        self.form = arrow_columns.form_of(self.schema, with_gaps, large)


def _require_same_columns(first: TableFile, other: TableFile) -> None:
    ours, theirs = ({x.name: _outline(x.type) for x in file.schema} for file in (first, other))
    for name in ours | theirs:
        if ours.get(name) != theirs.get(name):
            raise InvalidArgumentError(
                f"The column {name!r} is {ours.get(name, 'missing')} in {first.name}, but "
                f"{theirs.get(name, 'missing')} in {other.name}. Read these files apart, or pass "
                "the columns that they share as columns."
            )


def _outline(kind: Any) -> str:
    """A type, without the differences of layout that change no value."""
    if isinstance(kind, pa.FixedShapeTensorType) and len(kind.shape) > 1:
        return f"tensor<{_outline(kind.value_type)}>{arrow_columns.logical_shape(kind)}"
    kind = arrow_columns.stored_type(kind)
    if pa.types.is_struct(kind):
        return f"struct<{', '.join(sorted(f'{x.name}: {_outline(x.type)}' for x in kind))}>"
    if arrow_columns.is_list(kind):
        size = f"[{kind.list_size}]" if pa.types.is_fixed_size_list(kind) else ""
        return f"list<{_outline(arrow_columns.item_of(kind).type)}>{size}"
    return "text" if arrow_columns.is_text(kind) else str(kind)


def _inspected(
    found: Sequence[TableFile], columns_of: Callable[[TableFile, Block], Iterable[str]]
) -> Iterator[Any]:
    """Some columns of each block, up to a bound that keeps opening quick.

    What does not fit and is met only later is an error in its row.
    """
    spent = Counter[str]()
    for file in found:
        for number, block in enumerate(file.blocks):
            if names := [x for x in columns_of(file, block) if spent[x] < _MOST_INSPECTED_BYTES]:
                with contextlib.suppress(DataLossError):  # Its rows will say so.
                    for batch in file.read(number, names):
                        yield batch
                        spent.update({name: batch.column(name).nbytes for name in names})


@frozen
class TableRows(BlockSource):
    """The rows of files, one file after another, as dicts by column."""

    filenames: Sequence[str]
    columns: Sequence[str] | None = None
    survey: Any = dataclasses.field(default=None, kw_only=True)
    """Of these files and maybe others, where it is at hand."""
    form: Any = dataclasses.field(default=None, kw_only=True)
    """In place of the survey's."""
    classes: frozenset[str] = dataclasses.field(default=frozenset(), kw_only=True)
    """The leaves in which a gap is -1."""

    file_kind: ClassVar[type[TableFile]]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "filenames", list(map(files.absolute, self.filenames)))
        if self.survey is None:
            object.__setattr__(self, "survey", Survey(self.file_kind, self.paths, self.columns))

    @property
    def paths(self) -> Sequence[str]:
        return self.filenames

    @functools.cached_property
    def spec(self) -> Any:
        return arrow_columns.spec_of_form(self.form or self.survey.form)

    def contents(self) -> object:
        return super().contents(), self.survey.schema.names

    @functools.cached_property
    def _places(self) -> list[tuple[TableFile, int]]:
        found = [self.survey.files[path] for path in self.paths]
        return [(file, at) for file in found for at, block in enumerate(file.blocks) if block.rows]

    @functools.cached_property
    def blocks(self) -> Blocks:
        sizes = [file.blocks[at][:2] for file, at in self._places]
        return Blocks(*np.array(sizes, np.int64).reshape(-1, 2).T)

    def describe(self, position: int) -> str:
        number, row = self.blocks.locate(position)
        file, at = self._places[number]
        return f"row {row + 1} of {file.place(at)}"

    def read_block(self, number: int) -> Iterator[Chunk]:
        file, at = self._places[number]
        return (self._converted(x, file.place(at)) for x in file.read(at, file.schema.names))

    def _converted(self, batch: Any, place: str) -> Chunk:
        """Halving finds the rows that do not fit, and spares the others."""
        try:
            return arrow_columns.chunk_of(batch, self.spec, self.classes)
        except ValueError as error:
            if half := batch.num_rows // 2:
                return join_chunks(
                    [self._converted(x, place) for x in (batch[:half], batch[half:])]
                )
            message = f"In a row of {place}, {error}. Mend the row, or leave its column out."
            return Chunk([], 1, {0: InvalidArgumentError(message)})
