"""The cache in a file: a TFRecord of one header, and then one record for each element."""

import contextlib
import functools
import hashlib
import json
import os
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from ...engine import dtypes, files
from ...engine.core.values import dtype_of
from ...engine.errors import UnimplementedError, annotate
from ...engine.lazy import lazy_import
from ..core.chunk import Chunk, Row
from ..core.executor import Pace
from ..core.node import ENDLESS, Node, frozen
from ..core.pieces import Piece, ready
from ..core.run import Run
from ..core.seeds import Seed
from ..records import frames
from ..records.reader import RecordReader
from .caching import Pinned

filelock = lazy_import("filelock")

VERSION = 1
SUFFIX = ".feedline-cache"

_COMPONENT = struct.Struct("<II")  # The dtype's number in a GraphDef, and the rank.


def _encode(row: Row) -> bytes:
    parts: list[Any] = []
    for array in row:
        dtype = dtype_of(array)
        if dtype in (dtypes.variant, dtypes.resource):
            raise UnimplementedError("A file cannot cache datasets. Cache after flat_map.")
        parts += _COMPONENT.pack(dtype.as_datatype_enum, array.ndim), np.array(array.shape, "<i8")
        if dtype is dtypes.string:
            strings = array.ravel().tolist()
            parts += np.array(list(map(len, strings)), "<i8"), *strings
        else:
            parts.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        parts.append(bytes(-sum(memoryview(part).nbytes for part in parts) % 8))
    return b"".join(parts)


def _decode(record: bytes) -> Row:
    row, at = [], 0
    while at < len(record):
        number, rank = _COMPONENT.unpack_from(record, at)
        shape = struct.unpack_from(f"<{rank}q", record, at + _COMPONENT.size)
        at += _COMPONENT.size + 8 * rank
        dtype = dtypes.as_dtype(number)
        array = np.ndarray(
            shape, "<i8" if dtype is dtypes.string else dtype.as_numpy_dtype, record, at
        )
        at += array.nbytes
        if dtype is dtypes.string:
            lengths, array = array.ravel().tolist(), np.empty(shape, object)
            array.reshape(-1)[:] = [record[at : (at := at + length)] for length in lengths]
        row.append(array)
        at += -at % 8
    return row


@frozen
class _Stored(Node):
    """The elements of a whole cache file."""

    name = "cache"
    reader: RecordReader
    count: int
    order_seeds: list[int]

    def reach(self, limit: int) -> int:
        return min(self.count, limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        records, errors = self.reader.read(positions + 1)
        for error in errors.values():
            annotate(error, "This file is a cache. Delete it, and the next epoch writes it again.")
        return Chunk.of_rows([errors.get(at) or _decode(data) for at, data in enumerate(records)])


@frozen
class FileCache(Pinned):
    """The first pass that sees all of the input writes the file, and publishes it by a rename."""

    filename: Any

    @functools.cached_property
    def _path(self) -> str:
        name = self.filename.item() if isinstance(self.filename, np.ndarray) else self.filename
        if files.is_url(path := files.absolute(name)):
            raise UnimplementedError(f"A cache must be on a local disk, not {files.redact(path)}.")
        return path + SUFFIX

    @functools.cached_property
    def _fingerprint(self) -> str:
        facts = [(node.name, node.signature(), node.contents()) for node in self.upstream]
        return hashlib.sha256(repr((facts, self.source.spec)).encode()).hexdigest()

    @functools.cached_property
    def _found(self) -> list[_Stored]:
        return list(self._find())

    def _find(self) -> Iterator[_Stored]:
        reader = RecordReader([self._path])
        if (count := reader.reach(ENDLESS) - 2) < 0:
            return
        records, errors = reader.read(np.array([0, count + 1]))
        if errors:
            return
        header, footer = json.loads(records[0]), records[1]
        if header["version"] > VERSION:
            raise UnimplementedError(
                f"The cache {self._path} has format version {header['version']}, and this release "
                f"of Feedline reads up to {VERSION}. Upgrade Feedline, or delete the file."
            )
        if header["fingerprint"] == self._fingerprint and footer == _footer(count):
            yield _Stored(reader, count, header["seeds"])

    @functools.cached_property
    def _order_seeds(self) -> list[Seed]:
        return [seed for node in self.upstream if node.signature() for seed in node.own_seeds]

    def adopt_seeds(self) -> None:
        """Takes those of the file, so that a state holds whether or not the file is there later."""
        for stored in self._found:
            for seed, value in zip(self._order_seeds, stored.order_seeds):
                seed.value = value

    @property
    def _reading(self) -> Node:
        """The file, unless it is missing or a loaded state asks for another order."""
        seeds = [seed.value for seed in self._order_seeds]
        return next((each for each in self._found if each.order_seeds == seeds), self.source)

    @property
    def filling(self) -> bool:
        return not self._found

    @property
    def serial(self) -> bool:
        return self._reading.serial

    @property
    def pace(self) -> Pace:
        return self._reading.pace

    @property
    def lookahead(self) -> int:
        return 0

    def reach(self, limit: int) -> int:
        return self._reading.reach(limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self._reading.read(positions, run.at_epoch(0))

    def expect(self, positions: np.ndarray, run: Run) -> None:
        pass

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        if self._found or start or run.probing:
            return self._reading.stream(run.at_epoch(0), start)
        return self._writing(run.at_epoch(0))

    def _writing(self, run: Run) -> Iterator[Piece]:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        lock = filelock.FileLock(self._path + ".lock", timeout=0, thread_local=False)
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(lock)
            except filelock.Timeout:
                yield from self.source.stream(run, 0)  # Another run is writing it.
                return
            self._found[:] = self._find()
            if self._found:
                stack.close()
                yield from self._reading.stream(run, 0)
            else:
                yield from self._write(run)

    def _write(self, run: Run) -> Iterator[Piece]:
        seeds = [run.seeds[seed] for seed in self._order_seeds]
        header = {"version": VERSION, "fingerprint": self._fingerprint, "seeds": seeds}
        count, whole = 0, True
        try:
            with open(self._path + ".partial", "wb") as file:
                file.write(frames.frame(json.dumps(header).encode()))
                for chunk in run.chunks(self.source):
                    count, whole = count + chunk.size, whole and not chunk.errors
                    if whole:
                        file.writelines(map(frames.frame, map(_encode, chunk.good())))
                        # The consumer may know the length too, and never ask for the end.
                        if self.indexed and self.source.reach(count + 1) == count:
                            self._publish(file, count)
                    yield ready(chunk)
                if whole and not file.closed:
                    self._publish(file, count)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(self._path + ".partial")

    def _publish(self, file: BinaryIO, count: int) -> None:
        with file:
            file.write(frames.frame(_footer(count)))
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, self._path)
        self._found[:] = self._find()


def _footer(count: int) -> bytes:
    """The last record, without which a file cut at a record's end would pass for whole."""
    return json.dumps({"elements": count}).encode()
