"""Parquet files, a row group at a time."""

import io
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...engine import files
from ...engine.errors import DataLossError
from ...engine.util.lazy import lazy_import
from ..core.description import frozen
from . import arrow_columns
from .arrow_tables import Block, Ranges, TableFile, TableRows

pa = lazy_import("pyarrow")
pq = lazy_import("pyarrow.parquet")

_SAMPLED_GROUPS = 4
_PAGE_HEADER_BYTES = 32
_MOST_INDEX_BYTES = 2**22
_BATCH_BYTES, _BYTES_FOR_A_COLUMN = 2**19, 2**17  # Each column adds to what a batch costs.
_BATCHES_IN_A_SLICE = 16  # About 10 MB for a narrow table, so most row groups stay whole.


class _Leaf(NamedTuple):
    """One of Parquet's own columns."""

    column: str
    name: str
    type: Any
    lists: tuple[Any, ...] = ()
    """The types of those around it."""
    is_dictionary: bool = False


def _leaves(leaf: _Leaf) -> Iterator[_Leaf]:
    kind = arrow_columns.stored_type(leaf.type)
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves(leaf._replace(name=f"{leaf.name}/{field.name}", type=field.type))
    elif arrow_columns.is_list(kind):
        item = arrow_columns.item_of(kind).type
        yield from _leaves(leaf._replace(type=item, lists=(*leaf.lists, kind)))
    else:
        yield leaf._replace(type=kind, is_dictionary=pa.types.is_dictionary(leaf.type))


class _Unread(Ranges):
    """A file that only notes whether pyarrow has come as far as reading it."""

    was_asked = False

    def read(self, size: int = -1) -> Any:
        self.was_asked = True
        return b""

    read_buffer = read


class ParquetFile(TableFile):
    format = "Parquet"
    noun = "row group"

    def scan(self, columns: Sequence[str] | None) -> None:
        reader = pq.ParquetFile(Ranges(self), pre_buffer=False)
        self.footer, schema = reader.metadata, reader.schema_arrow
        self.choose(schema, columns)
        leaves = [leaf for x in schema for leaf in _leaves(_Leaf(x.name, x.name, x.type))]
        chosen = set(self.schema.names)
        self._columns = {at: x.column for at, x in enumerate(leaves) if x.column in chosen}
        self._dictionaries = [at for at in self._columns if leaves[at].is_dictionary]
        groups = list(map(self.footer.row_group, range(self.footer.num_row_groups)))
        self._check_footer()
        self._refuse_joined(groups)
        sizes, doubtful = [0] * len(groups), [set[str]() for _ in groups]
        for at, width in self._widths(groups, leaves).items():
            leaf = leaves[at]
            per_value = arrow_columns.overhead_of(leaf.type)
            per_row = sum(map(arrow_columns.overhead_of, leaf.lists))
            is_fixed = any(map(pa.types.is_fixed_size_list, leaf.lists))
            stated = self.footer.schema.column(at)
            may_lack = stated.max_definition_level
            gaps_matter = may_lack and (is_fixed or arrow_columns.is_whole(leaf.type))
            for number, group in enumerate(groups):
                count = (part := group.column(at)).num_values
                if part.physical_type != stated.physical_type:  # Its statistics would abort too.
                    raise ValueError(f"its column {leaf.name!r} has two types")
                sizes[number] += max(part.total_uncompressed_size, int(count * width))
                sizes[number] += count * per_value + group.num_rows * per_row
                if gaps_matter and count and not self._note(leaf, part):
                    doubtful[number].add(leaf.column)
        for group, size, names in zip(groups, sizes, doubtful):
            self.add(Block(group.num_rows, size, sorted(names)))

    def _check_footer(self) -> None:
        """pyarrow ends the process if Python asks it about a damaged column of a row group.

        When it plans to read them all, it makes the same checks and raises an error.
        """
        file = _Unread(self)
        try:
            with pq.ParquetFile(file, metadata=self.footer, pre_buffer=True) as reader:
                next(reader.iter_batches(use_threads=False), None)
        except (OSError, pa.ArrowException):
            if not file.was_asked:
                raise

    def _refuse_joined(self, groups: list[Any]) -> None:
        """After `cat`, the last footer alone is read, and it points into the first file."""
        parts = (group.column(at) for group in groups[-1:] for at in range(group.num_columns))
        data_end = max((_span(part)[1] for part in parts), default=0)
        unclaimed = self.status.size - self.footer.serialized_size - 8 - max(data_end, 4)
        # Only indexes lie between data and footer, so the last file starts a little before that.
        start = max(unclaimed - _MOST_INDEX_BYTES, 0)
        if unclaimed > 0 and b"PAR1PAR1" in files.read_range(self.path, start, unclaimed + 4):
            raise DataLossError(
                f"{self.name} is several Parquet files joined end to end, of which only one could "
                "be read. Pass the files themselves, as a list or a pattern."
            )

    def _note(self, leaf: _Leaf, part: Any) -> bool:
        """Notes what a column's statistics tell of its gaps, and says whether that is enough."""
        if (told := part.statistics) is None or not told.has_null_count:
            return False
        if told.has_min_max and part.physical_type == "INT64":
            is_time = pa.types.is_temporal(leaf.type)
            ends = (told.min_raw, told.max_raw) if is_time else (told.min, told.max)
            if max(map(abs, ends)) > arrow_columns.EXACT_IN_FLOAT64:
                self.large.add(leaf.name)
        elif part.physical_type == "INT64" and told.num_values:
            self.unbounded.add(leaf.column)
        if told.null_count and not leaf.lists:  # There, an empty list counts as a null too.
            self.with_gaps.add(leaf.name)
            return part.physical_type != "INT96"
        return not told.null_count

    def _widths(self, groups: list[Any], leaves: list[_Leaf]) -> dict[int, float]:
        """The bytes of a decoded value. For text, the dictionaries of a few groups tell."""
        texts = [at for at in self._columns if arrow_columns.is_text(leaves[at].type)]
        sample = groups[:: len(groups) // _SAMPLED_GROUPS + 1]
        parts = [(at, group.column(at)) for at in texts for group in sample]
        starts = [(at, _span(part)[0]) for at, part in parts if part.num_values]
        headers = files.read_ranges([(self.path, x, x + _PAGE_HEADER_BYTES) for _, x in starts])
        totals = {at: [0, 0] for at in texts}
        for (at, _), header in zip(starts, headers):
            size, entries = _dictionary_size(header)
            totals[at] = [totals[at][0] + size, totals[at][1] + entries]
        widths = {at: size / max(entries, 1) for at, (size, entries) in totals.items()}
        return {at: widths.get(at) or _width(leaves[at].type) for at in self._columns}

    def load(self, number: int, columns: list[str]) -> Iterator[Any]:
        """pyarrow doubles its buffers as they fill, so they may take twice what a budget counts.

        A join of two or more batches has the exact size, and takes as much again while it is made.
        So a few are joined at a time.
        """
        block, group = self.blocks[number], self.footer.row_group(number)
        batch_bytes = _BATCH_BYTES + _BYTES_FOR_A_COLUMN * len(self._columns)
        # Each batch of a dictionary's column copies all its entries: at most an eighth more.
        batch_bytes += 8 * sum(group.column(x).total_uncompressed_size for x in self._dictionaries)
        rows = -(-block.rows // max(block.bytes // batch_bytes, 2))
        with self._open(number, set(columns)) as source:
            options = {"pre_buffer": False, "page_checksum_verification": True}
            reader = pq.ParquetFile(source, metadata=self.footer, **options)
            batches = reader.iter_batches(rows, [number], columns, use_threads=False)
            while some := list(itertools.islice(batches, _BATCHES_IN_A_SLICE)):
                yield from pa.Table.from_batches(some).combine_chunks().to_batches()

    def _open(self, number: int, columns: set[str]) -> Any:
        if not files.is_url(self.path):
            return pa.OSFile(os.fsencode(self.path))  # It needs no GIL, as a file of Python's does.
        group = self.footer.row_group(number)
        parts = [group.column(at) for at, name in self._columns.items() if name in columns]
        return Ranges(self, list(map(_span, parts)))


def _width(kind: Any) -> int:
    return 0 if arrow_columns.is_text(kind) or pa.types.is_null(kind) else -(-kind.bit_width // 8)


def _span(part: Any) -> tuple[int, int]:
    """Where a column of a row group lies. Some writers say 0 for a page that is not there."""
    start = min(filter(None, [part.dictionary_page_offset, part.data_page_offset]), default=0)
    return start, start + part.total_compressed_size


def _dictionary_size(header: bytes) -> tuple[int, int]:
    """The bytes and entries of a dictionary page, and zeros for any other page.

    pyarrow shows neither. In Thrift's compact form, a byte gives the step to a field's number and
    its type, and a number follows in groups of seven bits, doubled.
    """
    stream, field, numbers = io.BytesIO(header), 0, {}
    while tag := stream.read(1):
        field += tag[0] >> 4
        if tag[0] & 15 == 5:  # An i32. The only other type on the way is the struct, field 7.
            number = 0
            for shift in range(0, 35, 7):
                byte = int.from_bytes(stream.read(1))
                number |= (byte & 127) << shift
                if byte < 128:
                    break
            numbers[field] = number >> 1
        elif field != 7:
            break
        if field == 8:
            break
    return (numbers.get(2, 0), numbers.get(8, 0)) if numbers.get(1) == 2 else (0, 0)


@frozen
class ParquetRows(TableRows):
    name = "Parquet"
    file_kind = ParquetFile
