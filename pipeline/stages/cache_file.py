"""`cache` in a file: a TFRecord of one header, and then one record for each element."""

import contextlib
import functools
import itertools
import json
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

import numpy as np

from ...engine import files
from ...engine.core.columns import Strings
from ...engine.errors import FailedPreconditionError, UnimplementedError, annotate
from ...engine.files import locks, reads
from ...engine.files.ownership import abandon
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.fingerprint import Fingerprint
from ..core.kept_reads import kept_by
from ..core.lazy import LazyChunk, ready
from ..core.node import ENDLESS, Node
from ..core.policy import Policy
from ..core.run import Run
from ..core.seeds import Seed
from ..sources.tfrecord import RecordReader
from ..tfrecord import frames
from .cache import Pinned
from .cache_records import decode, encode

VERSION = 2
SUFFIX = ".feedline-cache"

_paths: weakref.WeakKeyDictionary["FileCache", tuple[str, str]] = weakref.WeakKeyDictionary()
"""The path and the fingerprint of each cache that this process has in use."""
_choosing = threading.Lock()


@frozen
class _Stored(Node):
    """The elements of a whole cache file."""

    name = "cache"
    reader: RecordReader
    size: int
    order_seeds: list[int]
    revision: str | None

    def count(self, limit: int) -> int:
        return min(self.size, limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        chunk = self.reader.read_chunk(positions + 1)
        for error in chunk.errors.values():
            annotate(error, "This file is a cache. Delete it, and the next epoch writes it again.")
        columns = decode(cast(Strings, chunk.columns[0])) if chunk.good_count else []
        return Chunk(columns, chunk.size, chunk.errors)


@frozen
class FileCache(Pinned):
    """The first pass that sees all of the input writes the file, and publishes it by a rename."""

    filename: Any
    fingerprint: Fingerprint
    fed: tuple[Any, ...]
    """The graph tensors of the input, and then their values."""

    @functools.cached_property
    def _completed(self) -> tuple[str, list[Node]]:
        return self.fingerprint.complete(self.upstream, self.fed)

    @functools.cached_property
    def _path(self) -> str:
        """Pipelines of one process that share a name get numbered files, and spare each other's."""
        name = self.filename.item() if isinstance(self.filename, np.ndarray) else self.filename
        if files.is_url(stem := files.absolute(name)):
            raise UnimplementedError(f"A cache must be on a local disk, not {files.redact(stem)}.")
        ours, _ = self._completed
        stored = itertools.takewhile(os.path.exists, _numbered(stem))
        matching = [x for x in stored if _stored_fingerprint(RecordReader([x]), x) == ours]
        with _choosing:
            taken = {path for path, theirs in list(_paths.values()) if theirs != ours}
            path = next(x for x in itertools.chain(matching, _numbered(stem)) if x not in taken)
            _paths[self] = path, ours
        return path

    def _new_reads(self) -> reads.Reads:
        _, nodes = self._completed
        return reads.Reads(SUFFIX, [path for node in nodes for path in getattr(node, "paths", ())])

    @functools.cached_property
    def _found(self) -> list[_Stored]:
        return list(self._find())

    def _find(self) -> Iterator[_Stored]:
        revision, reader = _revision(self._path), RecordReader([self._path])
        if _stored_fingerprint(reader, self._path) != self._completed[0]:
            return
        count = reader.count(ENDLESS) - 2
        (header, footer), errors = reader.read(np.array([0, count + 1]))
        # Without the last record, a file cut at a record's end would pass for whole.
        if errors or not footer.startswith(b'{"elements": %d,' % count):
            return
        inputs = json.loads(footer)["files"]
        if self._new_reads().are_unchanged(inputs):
            kept_by(self).update((kind, path) for kind, path, _ in inputs)
            yield _Stored(reader, count, json.loads(header)["seeds"], revision)

    @functools.cached_property
    def _order_seeds(self) -> list[Seed]:
        return [seed for node in self.upstream if node.signature() for seed in node.own_seeds]

    @property
    def _reading(self) -> Node:
        """The file, unless it is missing or a loaded state asks for another order."""
        seeds = [seed.value for seed in self._order_seeds]
        return next((each for each in self._found if each.order_seeds == seeds), self.source)

    def policy(self, inherited: Policy) -> Policy:
        """Each run asks this first, and so notices a file that was deleted or replaced."""
        if any(stored.revision != _revision(self._path) for stored in self._found):
            self._found[:] = self._find()
        if self._reading is self.source:
            return inherited._replace(filling=inherited.filling or not self._found)
        return Policy()

    def count(self, limit: int) -> int:
        return self._reading.count(limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return run.at_epoch(0).read(self._reading, positions)

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        if self._found or run.probing:
            return run.at_epoch(0).stream(self._reading)
        return self._writing(run.at_epoch(0))

    def _writing(self, run: Run) -> Iterator[LazyChunk]:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(locks.hold(self._path + ".lock", wait=False))
            except BlockingIOError:
                yield from run.stream(self.source)  # Another run is writing it.
                return
            self._found[:] = self._find()
            if self._found:
                stack.close()
                run.plan.clear()
                yield from run.stream(self._reading)
            else:
                yield from self._write(run)

    def _write(self, run: Run) -> Iterator[LazyChunk]:
        seeds = [run.seeds[seed] for seed in self._order_seeds]
        header = {"version": VERSION, "fingerprint": self._completed[0], "seeds": seeds}
        noted, count, whole = self._new_reads(), 0, True
        self._note_kept(noted)
        with _draft(self._path + ".partial") as file:
            file.write(frames.frame(json.dumps(header).encode()))
            for chunk in reads.noted(run.chunks(self.source), noted.note):
                self._refuse_secret(noted)
                count, whole = count + chunk.size, whole and not chunk.errors
                if whole:
                    file.writelines(map(frames.frame, map(encode, chunk.good())))
                    # The consumer may know the length too, and never ask for the end.
                    if self.indexed and self.source.count(count + 1) == count:
                        self._publish(file, count, noted, run)
                yield ready(chunk)
            if whole and not file.closed:
                self._publish(file, count, noted, run)

    def _note_kept(self, noted: reads.Reads) -> None:
        for node in self._completed[1]:
            for use in list(kept_by(node)):
                noted.note(use)

    def _refuse_secret(self, noted: reads.Reads) -> None:
        if noted.secret and not self.fingerprint.has_key:
            raise FailedPreconditionError(
                f"{self} cannot keep track of {noted.secret}, whose URL holds credentials or a "
                "query. Pass a key to stand for such files, as in cache(filename, key='v1'), and "
                "change the key when they change."
            )

    def _publish(self, file: BinaryIO, count: int, noted: reads.Reads, run: Run) -> None:
        self._note_kept(noted)
        with file:
            footer = {"elements": count, "files": noted.inputs()}
            file.write(frames.frame(json.dumps(footer).encode()))
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, self._path)
        self._found[:] = self._find()
        run.plan.clear()


def adopt_seeds(root: Node) -> None:
    """Takes those of the caches' files, so that a state holds whether or not they stay."""
    for cache in (node for node in root.nodes if isinstance(node, FileCache) and node.seeds):
        for stored in cache._found:
            for seed, value in zip(cache._order_seeds, stored.order_seeds):
                seed.value = value


def file_cache(source: Node, filename: Any, key: Any) -> FileCache:
    return FileCache(source, filename, Fingerprint.of(source, key), source.tensors)


def _numbered(stem: str) -> Iterator[str]:
    yield stem + SUFFIX
    yield from (f"{stem}{SUFFIX}.{number}" for number in itertools.count(2))


def _revision(path: str) -> str | None:
    try:
        return files.status(path).revision
    except FileNotFoundError:
        return None


def _stored_fingerprint(reader: RecordReader, path: str) -> str | None:
    """None for a file that is missing, damaged, or of a version that knew too little."""
    if reader.count(2) < 2:
        return None
    (record,), errors = reader.read(np.array([0]))
    header: Any = {"version": 0} if errors else json.loads(record)
    if header["version"] > VERSION:
        raise UnimplementedError(
            f"The cache {path} has format version {header['version']}, and this release of "
            f"Feedline reads up to {VERSION}. Upgrade Feedline, or delete the file."
        )
    return header["fingerprint"] if header["version"] == VERSION else None


@contextlib.contextmanager
def _draft(path: str) -> Iterator[BinaryIO]:
    """A new file, which is removed unless it was renamed. A forked child leaves it alone."""
    process, file = os.getpid(), open(path, "wb")  # noqa: SIM115
    try:
        yield file
    except OSError as error:  # A full disk names no file.
        error.filename = error.filename or path
        raise
    finally:
        abandon(file)
        if os.getpid() == process:
            with contextlib.suppress(FileNotFoundError):
                os.remove(path)
