"""The first pass over files of rows, which finds their blocks and their features.

A file's stored index lists its blocks, and marks the few that taught the columns something. A later
process reads only those, and so comes to the same features.
"""

import dataclasses
import itertools
import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import files
from ...engine.errors import did_you_mean
from ...engine.util.limits import ROW_CHARACTERS, UNPACKED_BYTES
from ...pipeline.sources.index_cache import SMALL_FILE, StoredOffsets
from ..features import FeatureConnector, Tensor
from ..progress import progress
from .cells import Notation
from .header import Head
from .inference import Inference, bad_row
from .json_files import json_file
from .row_file import Batch, Block, Content, RowFile
from .sources import Converter, Surveyed
from .table import Table
from .text import TextFile

_RULES_VERSION = 1  # Raise it when files are cut differently, or other ones are refused.
_FIRST_ROWS = 100  # They show pyarrow the types of JSON's values.
_BLOCK_OF_PATHS = 2**10  # The files that its rows name are all in memory at once.


@dataclasses.dataclass(frozen=True)
class Options:
    """The arguments of `prepare_from_files` that say how to read rows."""

    format: str
    """`csv`, `jsonl` or `lines`."""
    features: Mapping[str, Any] | None = None
    label: str | None = None
    skip_bad: bool = False
    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    columns: Sequence[str] | None = None
    quotes: bool | None = None
    notes: str | None = None
    missing: Collection[str] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark is '.' or ',': got {self.decimal!r}.")
        if self.notes not in (None, "keep", "drop"):
            raise ValueError(f"notes is 'keep' or 'drop': got {self.notes!r}.")
        if self.delimiter is not None and len(self.delimiter) != 1:
            raise ValueError(f"A delimiter is one character: got {self.delimiter!r}.")
        if self.header_line is not None and self.header_line < 1:
            raise ValueError(f"Lines count from 1: got the header line {self.header_line}.")
        for option, names in ("columns", self.columns), ("missing", self.missing):
            if isinstance(names, str) or len(set(names or ())) < len(names or ()):
                raise ValueError(f"{option} is a list of different names: got {names!r}.")


class Survey:
    def __init__(self, splits: Mapping[str, Sequence[str]], options: Options) -> None:
        self._options = options
        opened = {split: list(map(self._open, paths)) for split, paths in splits.items()}
        notation = None
        if tables := [f for group in opened.values() for f in group if isinstance(f, Table)]:
            notation = Notation(options.decimal, options.missing, tables[0].dialect.delimiter)
        for group in opened.values():
            _check_alike([file for file in group if isinstance(file, Table)])
        self._inference = Inference(options.features or {}, options.label, notation)
        self.splits: dict[str, list[Surveyed]] = {}
        for split, group in opened.items():
            with progress(f"Reading {split}", unit="examples") as bar:
                self.splits[split] = [self._survey(file, bar) for file in group]

    def converter(self, columns: Sequence[str] | None) -> Converter:
        """For the named columns. What is unclear in the others is then no error."""
        root = self._inference.root
        arrow_type, names = root.arrow_type(), list(root.columns)
        first = next(each for group in self.splits.values() for each in group).file.content.name
        if not names and not root.dropped:
            raise ValueError(f"{first} has no rows that are sound and have a column.")
        if columns is not None:
            for name in set(columns) - set(names):
                raise ValueError(
                    f"{first} has no column {name!r}: there are {names}."
                    + did_you_mean(name, names)
                )
            root.columns = {name: root.columns[name] for name in columns}
        return Converter(self._inference.rule(), arrow_type)

    def _open(self, path: str) -> RowFile:
        options = self._options
        content = Content(path, options.encoding)
        start = content.start()
        file: RowFile
        if options.format == "csv":
            given = options.delimiter, options.header_line, options.columns, options.quotes
            file = Table(content, start, Head(content, *given), options.notes)
        else:
            file = (json_file if options.format == "jsonl" else TextFile)(content, start)
        if any(map(_may_be_file, (options.features or {}).values())):
            file.block_bytes = _BLOCK_OF_PATHS
        return file

    def _survey(self, file: RowFile, bar: Any) -> Surveyed:
        surveyed = Surveyed(file, files.status(file.content.path), [])
        index = self._index(surveyed)
        if index and (stored := index.load()) is not None:
            if blocks := self._replay(surveyed, stored):
                return surveyed._replace(blocks=blocks)
            index = None
        entries, known = [], index and self._knowledge()
        for block, batch in file.scan():
            self._observe(file, batch)
            surveyed.blocks.append(block)
            before, known = known, index and self._knowledge()
            entries += [*block, known != before]
            bar.update(block.rows)
        if index:
            index.save(np.array([*entries, self._checksum()], np.int64))
        return surveyed

    def _index(self, surveyed: Surveyed) -> StoredOffsets | None:
        """It holds for these options, and for columns that know what they now know."""
        options = self._options
        is_plain = not (options.features or options.label or options.skip_bad or options.notes)
        if not is_plain or surveyed.status.size <= SMALL_FILE:
            return None
        limits = ROW_CHARACTERS.value, UNPACKED_BYTES.value, surveyed.file.block_bytes
        rules = _RULES_VERSION, options, limits, self._knowledge()
        return StoredOffsets(surveyed.path, surveyed.status, repr(rules))

    def _replay(self, surveyed: Surveyed, stored: np.ndarray) -> list[Block] | None:
        """All blocks, if the marked ones teach just what they once did."""
        entries = stored[:-1].reshape(-1, len(Block._fields) + 1).tolist()
        marked = [Block(*fields) for *fields, has_taught in entries if has_taught]
        for block, text in surveyed.texts(marked):
            self._observe(surveyed.file, surveyed.file.parse_again(text, block))
        is_same = self._checksum() == stored[-1]
        return [Block(*fields) for *fields, _ in entries] if is_same else None

    def _knowledge(self) -> object:
        return self._inference.root.knowledge()

    def _checksum(self) -> int:
        return zlib.crc32(ascii(self._knowledge()).encode())

    def _observe(self, file: RowFile, batch: Batch) -> None:
        root, skip_bad, lines = self._inference.root, self._options.skip_bad, batch.sound_lines
        for row, fault in () if skip_bad else batch.faults.items():
            raise bad_row(file.place(batch.lines[row]), fault)
        values = batch.cells
        if values is None:
            rows = zip(map(file.place, lines), batch.by_rows())
            if not root.columns:
                self._inference.observe(itertools.islice(rows, _FIRST_ROWS), skip_bad)
            if (values := batch.by_columns(root.arrow_type())) is None:
                self._inference.observe(rows, skip_bad)
        if values:
            root.observe_all(values, lambda row: file.place(lines[row]))


def _may_be_file(kind: Any) -> bool:
    if isinstance(kind, FeatureConnector):
        return not isinstance(kind, Tensor) or kind.shape != ()
    return isinstance(kind, str) and kind.startswith("image")


def _check_alike(tables: Sequence[Table]) -> None:
    for table in tables[1:]:
        if odd := set(tables[0].names) ^ set(table.names):
            raise ValueError(
                f"Only one of {tables[0].content.name} and {table.content.name} has the columns "
                f"{sorted(odd)}. Give the path of one table, or a folder of tables that are alike."
            )
