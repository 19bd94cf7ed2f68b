"""Arrow's IPC files and streams, a record batch at a time."""

import itertools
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
_MOST_PADDING = 8 + 64  # The mark of the end, and the widest alignment.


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
        schema = self._open(Ranges(self)).schema
        self.choose(schema, columns)
        self._fields = {name: at for at, name in enumerate(schema.names)}
        self._spans: list[list[tuple[int, int]]] = []
        """For each batch, the messages that make a stream of it alone."""
        arrays = [(field.name, kind) for field in schema for kind in _arrays(field.type)]
        self.unbounded = {name for name, kind in arrays if _is_long(kind)}
        needed: list[tuple[int | None, _Message]] = []
        entry_bytes = 0
        for message in messages:
            if message.kind == _BATCH:
                self._spans.append([(x.start, x.stop) for x in (*(x for _, x in needed), message)])
                self.add(self._block(message, arrays, entry_bytes))
            elif message.kind == _DICTIONARY:
                identity, entries = message.header.number(0, "<q"), message.header.table(1)
                size = sum(self._buffer_sizes(entries, message.body))
                BLOCK_BYTES.check(f"Once decoded, a dictionary of {self.name}", size)
                entry_bytes = max(entry_bytes, size // max(entries.number(0, "<q"), 1))
                is_delta = message.header.number(2, "B")
                needed = [x for x in needed if is_delta or x[0] != identity] + [(identity, message)]
            else:
                needed.append((None, message))

    def _block(self, message: _Message, arrays: list[tuple[str, Any]], entry_bytes: int) -> Block:
        batch, chosen = message.header, set(self.schema.names)
        buffers = iter(self._buffer_sizes(batch, message.body))
        view_buffers = iter(batch.structs(4, "<Q"))
        size, doubtful = 0, set()
        for (name, kind), (length, nulls) in zip(arrays, batch.structs(1, "<QQ"), strict=True):
            count = kind.num_buffers - arrow_columns.is_any(kind, "null union run_end_encoded")
            if arrow_columns.is_any(kind, "string_view binary_view"):
                count += next(view_buffers, (0,))[0] % 2**32
            stored = sum(itertools.islice(buffers, count))
            if name in chosen:
                size += stored + length * arrow_columns.overhead_of(kind)
                size += length * entry_bytes * pa.types.is_dictionary(kind)
                if nulls and _gaps_matter(kind):
                    doubtful.add(name)
        return Block(batch.number(0, "<q"), size, sorted(doubtful))

    def _streamed(self) -> Iterator[_Message]:
        start = 0
        while message := self._message(start):
            yield message
            start = message.stop
        if start + 8 < self.status.size:  # pyarrow would leave out the rest in silence.
            raise ValueError(f"it goes on after its end at byte {start}, as joined streams do")

    def _listed(self) -> Iterator[_Message]:
        end = self.status.size - 4 - len(_MAGIC)
        size, magic = struct.unpack("<I6s", files.read_range(self.path, max(end, 0), end + 10))
        if magic != _MAGIC or size > end:
            raise ValueError("it has no footer")
        footer = _Table.behind(files.read_range(self.path, end - size, end))
        places = footer.structs(2, "<qi4xq") + footer.structs(3, "<qi4xq")
        # After `cat`, the last footer alone is read, and it points into the first file.
        if places and (stop := max(map(sum, places))) + _MOST_PADDING < end - size:
            raise ValueError(f"it goes on after its last batch at byte {stop}, as joined files do")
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

    def _buffer_sizes(self, batch: _Table, body: int) -> list[int]:
        """Once unpacked. A compressed buffer starts with its full size, or with -1."""
        buffers = batch.structs(2, "<QQ")
        if not batch.find(3):
            return [size for _, size in buffers]
        spans = [(self.path, body + at, body + at + min(size, 8)) for at, size in buffers]
        stated = [int.from_bytes(x, "little", signed=True) for x in files.read_ranges(spans)]
        return [max(full, size) for full, (_, size) in zip(stated, buffers)]

    def _open(self, source: Any, columns: Sequence[str] = ()) -> Any:
        fields = [self._fields[name] for name in columns]
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields or None)
        return (pa.ipc.open_stream if self._is_stream else pa.ipc.open_file)(
            source, options=options
        )

    def load(self, number: int, columns: list[str]) -> Iterator[Any]:
        spans = self._spans[number]
        if files.is_url(self.path):
            source = Ranges(self, spans if self._is_stream else [])
        else:
            source = pa.memory_map(self.path)  # The batch keeps the pages, but no descriptor.
        with source:
            if self._is_stream:
                reader = self._open(_Excerpts(source, spans), columns)
                batch = reader.read_next_batch()
            else:
                batch = self._open(source, columns).get_batch(number)
        batch.validate(full=True)  # A damaged offset would otherwise lead outside the file.
        yield batch


class _Excerpts:
    """Some messages of a stream as a stream of their own, with no copy."""

    closed = False

    def __init__(self, source: Any, spans: list[tuple[int, int]]) -> None:
        self._source, self._spans = source, list(spans)

    def read(self, size: int) -> Any:
        start, stop = self._spans[0]
        self._spans[:1] = [(start + size, stop)] if start + size < stop else []
        self._source.seek(start)
        return self._source.read_buffer(size)


def _arrays(kind: Any) -> Iterator[Any]:
    """The type of each array of a column, in the order of a batch."""
    if isinstance(kind, pa.BaseExtensionType):
        yield from _arrays(kind.storage_type)
        return
    yield kind
    for at in range(kind.num_fields):
        yield from _arrays(kind.field(at).type)


def _is_long(kind: Any) -> bool:
    kind = arrow_columns.stored_type(kind)
    return arrow_columns.is_whole(kind) and kind.bit_width == 64


def _gaps_matter(kind: Any) -> bool:
    """Whether a null in such an array can change a dtype or a shape."""
    kind = arrow_columns.stored_type(kind)
    if pa.types.is_struct(kind):
        return any(_gaps_matter(field.type) for field in kind)
    return arrow_columns.is_whole(kind) or pa.types.is_fixed_size_list(kind)


@frozen
class ArrowRows(TableRows):
    name = "Arrow"
    file_kind = ArrowFile
