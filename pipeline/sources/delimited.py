"""Files whose records have any length, and are found by reading from the start."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import files
from ...engine.core.columns import Strings
from ...engine.errors import InvalidArgumentError
from ...engine.util.limits import LINE_BYTES
from ..core.description import frozen
from ..tfrecord import frames
from .file_source import FileSource
from .record_file import RecordFile
from .scanned_file import ScannedFile


@frozen
class Delimited(FileSource):
    """A format states `cut`. A record keeps its delimiter until `decode`."""

    header: bool = False
    """Whether each file's first record is left out."""

    def cut(self, text: bytes) -> Sequence[int] | np.ndarray:
        """Where the records end that are surely whole. At a file's end, the rest is one more."""
        raise NotImplementedError

    def trim(self, start: bytes, path: str) -> bytes:
        """The first block of a file, from its first record on."""
        return start

    def rules(self) -> tuple[Any, ...]:
        """The options that `cut` and `trim` look at. Each has a stored index of its own."""
        return ()

    def file(self, path: str) -> RecordFile:
        return _DelimitedFile(path, self)

    def split(self, blocks: Iterator[bytes], path: str) -> Iterator[Strings]:
        for text, edges, _ in self.scan(blocks, path, 0):
            yield Strings(text, np.stack([edges[:-1], edges[1:]], axis=1))

    def scan(
        self, blocks: Iterator[bytes], path: str, offset: int
    ) -> Iterator[tuple[bytes, np.ndarray, int]]:
        """Yields text, the edges of its records, and its offset. `blocks` start at `offset`."""
        pending: list[bytes] = []
        size, needed, to_skip = 0, 1, self.header and not offset
        for block in blocks:
            if not offset and frames.compression_of(block) == "":
                raise InvalidArgumentError(
                    f"{files.redact(path)} is a TFRecord file. Read it with TFRecordDataset."
                )
            pending.append(block if offset else self.trim(block, path))
            offset, size = offset + len(block), size + len(pending[-1])
            if size < needed:
                continue
            text = b"".join(pending)
            edges = self._edges(text)
            pending, size = [text[edges[-1] :]], size - int(edges[-1])
            LINE_BYTES.check(f"A {self.noun} of {files.redact(path)}", size)
            # Doubling keeps the work on one long record linear.
            needed = min(2 * size, LINE_BYTES.value + 1)
            if len(edges) > 1:
                yield text, edges[to_skip:], offset - len(text)
                to_skip = False
        edges = self._edges(text := b"".join(pending))
        if edges[-1] < size:
            edges = np.concatenate([edges, [size]])
        yield text, edges[to_skip and size > 0 :], offset - size

    def _edges(self, text: bytes) -> np.ndarray:
        return np.concatenate([[0], np.asarray(self.cut(text), np.int64)])


class _DelimitedFile(ScannedFile):
    def __init__(self, path: str, source: Delimited) -> None:
        super().__init__(path, source, (source.header, LINE_BYTES.value, *source.rules()))
        self._source = source

    def edges_from(self, start: int) -> np.ndarray:
        size, step = self.status.size, files.block_size(self.path)
        blocks = (
            files.read_range(self.path, at, min(at + step, size)) for at in range(start, size, step)
        )
        found = (edges + base for _, edges, base in self._source.scan(blocks, self.path, start))
        if size - start > step:
            return next(found)
        # The last record is known only at the end, for which the block would be read again.
        return np.concatenate([next(found), *(edges[1:] for edges in found)])
