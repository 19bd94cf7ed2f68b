"""WebDataset's shards: tars in which neighbours with one key make a sample.

A record is all the bytes from a sample's first header to the next sample's. So the index is plain
offsets, and one read brings a whole sample.
"""

import functools
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...engine import files
from ...engine.core.columns import Column, Strings, column_of
from ...engine.errors import DataLossError, InvalidArgumentError, OpError
from ...engine.files.blocks import inflate
from ...engine.util.limits import MEMBER_BYTES, RECORD_BYTES
from ..core.chunk import Chunk
from ..core.description import frozen
from . import tar
from .file_source import FileSource
from .record_file import RecordFile
from .scanned_file import ScannedFile

KEY = "__key__"

# Not what WebDataset keeps for metadata, nor a hidden file, such as macOS's `._photo.jpg`.
_KEY_AND_FIELD = re.compile(rb"(?!__[^/]*__(?:$|/))((?:[^/]*+/)*+[^./]++)\.([^/]*+)")
_LOCAL_AHEAD = 2**14
_STREAM_STEP = 2**19


class Field(NamedTuple):
    spec: Any
    parse: Callable[[bytes], Any] | None = None
    """Gives the value of a member's content, or a ValueError. Without it, the bytes stay."""


@frozen
class TarSamples(FileSource):
    """A dict of `fields` for each sample. Members that end in `.gz` are unpacked."""

    fields: Mapping[str, Field]
    allows_others: bool = True
    """Whether a sample may have more fields, which are left out."""

    name = "WebDataset"
    noun = "sample"

    @property
    def spec(self) -> Any:
        return {name: field.spec for name, field in self.fields.items()}

    def file(self, path: str) -> RecordFile:
        return _Shard(path, self, (MEMBER_BYTES.value, RECORD_BYTES.value))

    def split(self, blocks: Iterator[bytes], path: str) -> Iterator[Strings]:
        window = tar.StreamWindow(blocks)
        for edges in _in_steps(_edges(window, 0, path), _STREAM_STEP):
            first, last = int(edges[0]), int(edges[-1])
            yield Strings(window[first:last], np.stack([edges[:-1], edges[1:]], axis=1) - first)
            window.release(last)

    def first_sample(self) -> dict[str, bytes] | None:
        """All its members, whatever `fields` says, as they are stored."""
        for path in self.paths:
            if self.indexed:
                shard = self.file(path)
                shard.count_more()
                if shard.error:
                    raise shard.error
                record = shard.read_one(0) if shard.count else None
            else:
                record = next((some[:1].flat()[0] for some in self.stream_records(path)), None)
            if record is not None:
                try:
                    key, spans = _sample(record, 0, len(record))
                    return {KEY: key} | {name: record[a:b] for name, (a, b) in spans.items()}
                except ValueError as error:
                    raise _refusal(self.place(path, 0), error) from None
        return None

    def decode(self, records: Strings, place: Callable[[int], str]) -> Chunk:
        rows, data = [], records.data
        errors: dict[int, Exception] = {}
        for at, (start, stop) in enumerate(records.spans.tolist()):
            try:
                rows.append(self._parsed(data, *_sample(data, start, stop)))
            except (ValueError, OpError) as error:
                errors[at] = _refusal(place(at), error)
        columns: list[Column] = []
        for name in sorted(self.fields) if rows else ():
            values = [row[name] for row in rows]
            if name == KEY or name in self._parsers:
                columns += _columns(self.fields[name].spec, values)
            else:
                columns.append(np.asarray(Strings(data, np.array(values, np.int64))))
        return Chunk(columns, len(records), errors)

    @functools.cached_property
    def _parsers(self) -> dict[str, Callable[[bytes], Any]]:
        fields = self.fields.items()
        return {name: x.parse or bytes for name, x in fields if x.parse or name.endswith(".gz")}

    def _parsed(self, data: bytes, key: bytes, sample: dict[str, Any]) -> dict[str, Any]:
        """What needs no parsing stays a span, to be copied with all the others of its field."""
        sample[KEY] = key
        found, wanted = sample.keys(), self.fields.keys()
        if not (found >= wanted if self.allows_others else found == wanted):
            raise ValueError(
                f"{_shown(key)} has the fields {sorted(found - {KEY})}, and "
                f"{sorted(wanted - {KEY})} were expected. Name those that all samples have with "
                "columns=, or skip such samples with ignore_errors()."
            )
        for name, parse in self._parsers.items():
            try:
                sample[name] = parse(unpacked(name, data[slice(*sample[name])]))
            except ValueError as error:
                raise ValueError(
                    f"the field {name!r} of {_shown(key)} is unsound: {error}. Restore the "
                    "shard, or leave the field out with columns=."
                ) from None
        return sample


def _columns(spec: Any, values: list[Any]) -> list[Column]:
    if isinstance(spec, dict):
        parts = (_columns(spec[key], [value[key] for value in values]) for key in sorted(spec))
        return [column for part in parts for column in part]
    if spec.shape.rank:
        return [column_of(values)]
    return [np.fromiter(values, spec.dtype.as_numpy_dtype, len(values))]


def unpacked(field: str, content: bytes) -> bytes:
    if not field.endswith(".gz"):
        return content
    blocks, size, limit = [], 0, MEMBER_BYTES.value
    try:
        for block in inflate(iter([content]), zlib.MAX_WBITS + 16):
            if (size := size + len(block)) > limit:
                raise MEMBER_BYTES.error(f"what is unpacked so far of the field {field!r}", size)
            blocks.append(block)
    except zlib.error as error:
        raise ValueError(f"it is no whole gzip file ({error})") from None
    return b"".join(blocks)


def _sample(data: bytes, start: int, stop: int) -> tuple[bytes, dict[str, tuple[int, int]]]:
    """The key of the sample in a part of `data`, and where each of its fields lies."""
    key, spans = b"", {}
    for name, span in tar.contents(data, start, stop):
        if match := _KEY_AND_FIELD.fullmatch(name):
            key, suffix = match.groups()
            if (field := suffix.decode(errors="replace").lower()) in spans or field == KEY:
                raise ValueError(
                    f"{_shown(key)} has the field {field!r} twice. Write the shard again, "
                    "with a key of its own for each sample."
                )
            spans[field] = span
    return key, spans


def _shown(key: bytes) -> str:
    return repr(key.decode(errors="replace"))


def _refusal(place: str, error: Exception) -> OpError:
    if isinstance(error, OpError):
        return type(error)(f"Cannot read {place}: {error.message}")
    return InvalidArgumentError(f"Cannot read {place}: {error}")


def _edges(shard: tar.Sliceable, start: int, path: str) -> Iterator[int]:
    """Where each sample starts, and then where the archive ends."""
    key, shown = None, files.redact(path)
    member_limit, sample_limit = MEMBER_BYTES.value, RECORD_BYTES.value
    try:
        for name, header, first, last in tar.members(shard, start):
            if name is None:
                yield tar.end_of_padding(shard, header)
            elif (match := _KEY_AND_FIELD.fullmatch(name)) and match[1] != key:
                key, start = match[1], header
                yield start
            if last - first > member_limit:
                raise MEMBER_BYTES.error(f"The member at byte {header:,} of {shown}", last - first)
            if last - start > sample_limit:
                raise RECORD_BYTES.error(f"The sample at byte {start:,} of {shown}", last - start)
    except tar.TarError as error:
        raise DataLossError(f"{shown} {error}. Restore the shard, or write it again.") from None


def _in_steps(edges: Iterator[int], size: int) -> Iterator[np.ndarray]:
    """Runs of samples of about `size` bytes. Those before an error come before it."""
    step: list[int] = []
    try:
        for edge in edges:
            step.append(edge)
            if edge - step[0] >= size:
                yield np.array(step)
                step = [edge]
    except Exception:
        if len(step) > 1:
            yield np.array(step)
        raise
    yield np.array(step)


class _Shard(ScannedFile):
    scan_holds_the_gil = True
    _window: tar.FileWindow | None = None

    def edges_from(self, start: int) -> np.ndarray:
        path, size, step = self.path, self.status.size, files.block_size(self.path)
        ahead = step if files.is_url(path) else _LOCAL_AHEAD
        window = self._window or tar.FileWindow(path, size, ahead)
        edges = next(_in_steps(_edges(window, start, path), step))
        self._window = window if edges[-1] < size else None
        return edges
