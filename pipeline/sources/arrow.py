"""Arrow's IPC files and streams, a record batch at a time."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...engine import files
from ...engine.util.lazy import lazy_import
from ...engine.util.limits import BLOCK_BYTES
from ..core.description import frozen
from . import arrow_columns
from .arrow_tables import Block, Ranges, TableFile, TableRows

pa = lazy_import("pyarrow")

_MAGIC = b"ARROW1"
_MARKER = b"\xff" * 4
_DICTIONARY, _BATCH = 2, 3
_USUAL_HEADER_BYTES = 2**12


class _Table(NamedTuple):
    """A table of FlatBuffers. pyarrow tells a batch's size only once it has unpacked all of it."""

    data: bytes
    at: int

    @classmethod
    def behind(cls, data: bytes, pointer: int = 0) -> "_Table":
        return cls(data, pointer + struct.unpack_from("<I", data, pointer)[0])

    def find(self, field: int) -> int:
        """Where a field lies; 0 if it has its default."""
        index = self.at - struct.unpack_from("<i", self.data, self.at)[0]
        if 4 + 2 * field >= struct.unpack_from("<H", self.data, index)[0]:
            return 0
        (offset,) = struct.unpack_from("<H", self.data, index + 4 + 2 * field)
        return offset and self.at + offset

    def number(self, field: int, code: str) -> int:
        return (at := self.find(field)) and struct.unpack_from(code, self.data, at)[0]

    def table(self, field: int) -> "_Table":
        return self.behind(self.data, self.find(field))

    def structs(self, field: int, code: str) -> list[tuple[int, ...]]:
        if not self.find(field):
            return []
        start = self.table(field).at + 4
        size = struct.unpack_from("<I", self.data, start - 4)[0] * struct.calcsize(code)
        return list(struct.iter_unpack(code, self.data[start : start + size]))


class _Message(NamedTuple):
    kind: int
    header: _Table
    start: int
    body: int
    stop: int


class ArrowFile(TableFile):
    format = "Arrow"
    noun = "record batch"

    def scan(self, columns: Sequence[str] | None) -> None:
        self._is_stream = files.read_range(self.path, 0, len(_MAGIC)) != _MAGIC
        messages = list(self._streamed() if self._is_stream else self._listed())
        self._setup: list[tuple[int, int]] = []
        """The schema and the dictionaries."""
        self._batches: list[tuple[tuple[int, int], int]] = []
        """Where each lies, and how much of the setup comes before it."""
        self._schema = schema = self._open(Ranges(self)).schema
        self.choose(schema, columns)
        owners = [(x.name, matters) for x in schema for matters in _gaps_matter(x.type)]
        chosen, shared = set(self.schema.names), 0
        for message in messages:
            if message.kind != _BATCH:
                self._setup.append((message.start, message.stop))
                shared += self._unpacked_size(message) if message.kind == _DICTIONARY else 0
                continue
            self._batches.append(((message.start, message.stop), len(self._setup)))
            nodes = zip(owners, message.header.structs(1, "<qq"), strict=True)
            doubtful = {name for (name, matters), (_, nulls) in nodes if matters and nulls}
            rows, size = message.header.number(0, "<q"), shared + self._unpacked_size(message)
            self.add(Block(rows, size, sorted(doubtful & chosen)))

    def _streamed(self) -> Iterator[_Message]:
        start = 0
        while message := self._message(start):
            yield message
            start = message.stop

    def _listed(self) -> Iterator[_Message]:
        end = self.status.size - 4 - len(_MAGIC)
        size, magic = struct.unpack("<I6s", files.read_range(self.path, max(end, 0), end + 10))
        if magic != _MAGIC or size > end:
            raise ValueError("it has no footer")
        footer = _Table.behind(files.read_range(self.path, end - size, end))
        places = footer.structs(2, "<qi4xq") + footer.structs(3, "<qi4xq")
        heads = files.read_ranges([(self.path, at, at + size) for at, size, _ in places])
        for (start, _, _), head in zip(places, heads):
            if not (message := self._message(start, head)):
                raise ValueError(f"it has no batch at byte {start}")
            yield message

    def _message(self, start: int, head: bytes = b"") -> _Message | None:
        """None at the mark of the end, without which a stream may have been cut between batches."""
        head = head or files.read_range(self.path, start, start + _USUAL_HEADER_BYTES)
        if len(head) < 8 or not head.startswith(_MARKER):
            raise ValueError(f"byte {start} starts no message and no mark of the end")
        if not (size := int.from_bytes(head[4:8], "little")):
            return None
        if (body := start + 8 + size) > self.status.size:
            raise ValueError(f"it ends within the message at byte {start}")
        head = head if len(head) >= 8 + size else files.read_range(self.path, start, body)
        root = _Table.behind(head[8 : 8 + size])
        if (stop := body + root.number(3, "<Q")) > self.status.size:
            raise ValueError(f"it ends within the message at byte {start}")
        return _Message(root.number(1, "B"), root.table(2), start, body, stop)

    def _unpacked_size(self, message: _Message) -> int:
        """Each compressed buffer starts with its full size, or with -1."""
        batch = message.header.table(1) if message.kind == _DICTIONARY else message.header
        if not batch.find(3):
            return message.stop - message.body
        buffers = [(message.body + at, size) for at, size in batch.structs(2, "<QQ") if size]
        stated = files.read_ranges([(self.path, at, at + 8) for at, _ in buffers])
        sizes = [int.from_bytes(each, "little", signed=True) for each in stated]
        total = sum(max(full, size) for full, (_, size) in zip(sizes, buffers))
        if message.kind == _DICTIONARY:
            BLOCK_BYTES.check(f"Once decoded, a dictionary of {self.name}", total)
        return total

    def _open(self, source: Any, columns: Sequence[str] = ()) -> Any:
        fields = list(map(self._schema.get_field_index, columns))
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields or None)
        return (pa.ipc.open_stream if self._is_stream else pa.ipc.open_file)(
            source, options=options
        )

    def load(self, number: int, columns: list[str]) -> Any:
        span, known = self._batches[number]
        setup = self._setup[:known]
        if files.is_url(self.path):
            source = Ranges(self, [*setup, span] if self._is_stream else [])
        else:
            source = pa.memory_map(self.path)  # The batch keeps the pages, but no descriptor.
        with source:
            if self._is_stream:
                reader = self._open(_Excerpts(source, [*setup, span]), columns)
                batch = reader.read_next_batch()
            else:
                batch = self._open(source, columns).get_batch(number)
        batch.validate(full=True)  # A damaged offset would otherwise lead outside the file.
        return batch


class _Excerpts:
    """Some messages of a stream as a stream of their own, with no copy."""

    closed = False

    def __init__(self, source: Any, spans: list[tuple[int, int]]) -> None:
        self._source, self._spans = source, spans

    def read(self, size: int) -> Any:
        start, stop = self._spans[0]
        self._spans[:1] = [(start + size, stop)] if start + size < stop else []
        self._source.seek(start)
        return self._source.read_buffer(size)


def _gaps_matter(kind: Any) -> Iterator[bool]:
    """For each array of a column, in the order of a batch: whether its nulls can change a dtype."""
    if isinstance(kind, pa.BaseExtensionType):
        yield from _gaps_matter(kind.storage_type)
        return
    fields = [kind.field(at) for at in range(kind.num_fields)]
    inner = [matters for field in fields for matters in _gaps_matter(field.type)]
    is_whole = arrow_columns.is_whole(arrow_columns.stored_type(kind))
    yield is_whole or pa.types.is_fixed_size_list(kind) or (pa.types.is_struct(kind) and any(inner))
    yield from inner


@frozen
class ArrowRows(TableRows):
    name = "Arrow"
    file_kind = ArrowFile
