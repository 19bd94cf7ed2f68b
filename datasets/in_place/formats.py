"""The formats that `read` knows, and how a file's name or first bytes tell which it has."""

import contextlib
import enum
import importlib
import re
import zlib
from collections.abc import Mapping, Sequence

from ...engine import files
from ...engine.errors import did_you_mean
from ...pipeline.tfrecord import frames
from ..tabular import photos
from .opened import Opened, TableOptions


class Format(enum.StrEnum):
    PARQUET = "parquet"
    ARROW = "arrow"
    WEBDATASET = "webdataset"
    ARRAY_RECORD = "array_record"
    TFRECORD = "tfrecord"
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    TEXT = "text"
    PHOTOS = "photos"

    @classmethod
    def _missing_(cls, value: object) -> "Format":
        near = did_you_mean(str(value), list(map(str, cls)))
        raise ValueError(f"format= is one of {NAMES}: got {value!r}.{near}")

    def open_splits(
        self,
        splits: Mapping[str, Sequence[str]],
        columns: Sequence[str] | None,
        root: str,
        table: TableOptions | None = None,
    ) -> Opened:
        """Only now is the format's module imported, and the libraries behind it."""
        taken = _OPTIONS.get(self, ())
        for name in sorted(set(table or ()) - set(taken)):
            raise ValueError(
                f"For the format {self.value!r}, table= takes {', '.join(taken) or 'nothing'}: "
                f"got {name!r}.{did_you_mean(name, taken)}"
            )
        if self in _TABLES:
            tables = importlib.import_module(".tables", __package__)
            options = tables.Options(**{**_TABLES[self], **(table or {})})
            with tables.without_flags():
                return tables.open_splits(splits, columns, root, options)
        return importlib.import_module(f".{self}", __package__).open_splits(splits, columns, root)


NAMES = ", ".join(repr(each.value) for each in Format)

_TABLES = {
    Format.CSV: {"format": "csv"},
    Format.TSV: {"format": "csv", "delimiter": "\t"},
    Format.JSONL: {"format": "jsonl"},
    Format.TEXT: {"format": "lines"},
}
_OPTIONS = {
    **dict.fromkeys([Format.CSV, Format.TSV], tuple(TableOptions.__annotations__)),
    **dict.fromkeys([Format.JSONL, Format.TEXT], ("encoding",)),
}
_SUFFIXES = {
    Format.PARQUET: (".parquet", ".parq", ".pq"),
    Format.ARROW: (".arrow", ".arrows", ".feather"),
    Format.WEBDATASET: (".tar", ".tgz"),
    Format.ARRAY_RECORD: (".array_record", ".arrayrecord"),
    Format.TFRECORD: (".tfrecord", ".tfrecords", ".tfrec"),
    Format.CSV: (".csv",),
    Format.TSV: (".tsv",),
    Format.JSONL: (".jsonl", ".ndjson", ".json"),
    Format.TEXT: (".txt",),
    Format.PHOTOS: photos.SUFFIXES,
}
_AFTER_SUFFIX = re.compile(r"(-\d+-of-\d+)?(\.gz|\.zst)?$")
_MAGIC = {
    Format.PARQUET: re.compile(rb"PAR1"),
    Format.ARROW: re.compile(rb"ARROW1|\xff{4}"),
    Format.WEBDATASET: re.compile(rb".{257}ustar", re.DOTALL),
    Format.ARRAY_RECORD: re.compile(rb"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f"),
}
_HEAD_BYTES = 4096


def formats_of(paths: Sequence[str]) -> list[Format | None]:
    """Where names tell nothing, one file is opened for all whose names differ only in digits."""
    seen: dict[str, Format | None] = {}

    def format_of(path: str) -> Format | None:
        name = files.basename(path).lower()
        if named := _by_name(name):
            return named
        if (family := re.sub(r"\d+", "0", name)) not in seen:
            seen[family] = _by_content(files.read_range(path, 0, _HEAD_BYTES))
        return seen[family]

    return list(map(format_of, paths))


def _by_name(name: str) -> Format | None:
    plain = _AFTER_SUFFIX.sub("", name)
    return next((each for each, ends in _SUFFIXES.items() if plain.endswith(ends)), None)


def _by_content(head: bytes) -> Format | None:
    if frames.compression_of(head):
        with contextlib.suppress(zlib.error):  # 32 more bits accept both gzip's header and zlib's.
            head = zlib.decompressobj(zlib.MAX_WBITS + 32).decompress(head, _HEAD_BYTES)
    if frames.compression_of(head) == "":
        return Format.TFRECORD
    return next((each for each, magic in _MAGIC.items() if magic.match(head)), None)
