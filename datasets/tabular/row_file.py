"""A file of rows as UTF-8, in blocks that can each be parsed alone."""

import abc
import codecs
import dataclasses
import itertools
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...engine import files
from ...engine.files.blocks import blocks_of
from ...engine.files.web import is_web, without_query
from ...engine.strings.lines import binary_format
from ...engine.util.limits import ROW_CHARACTERS, UNPACKED_BYTES
from ...pipeline.tfrecord.compression import decompress
from .kernels import Array
from .rows import Place

BLOCK_BYTES = 2**20
COMPRESSIONS = {".gz": "GZIP", ".zst": "ZSTD", ".zstd": "ZSTD"}

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_LONGEST_CHARACTER = 4


class Block(NamedTuple):
    """Some whole rows of a file. Offsets count the bytes of its content."""

    start: int
    stop: int
    line: int
    rows: int


@dataclasses.dataclass
class Batch:
    """The rows at the start of some text. By default their values are all in `cells`."""

    size: int
    """How many bytes they take."""
    next_line: int
    lines: np.ndarray
    """Where each row starts."""
    cells: Array = None
    """A struct of the texts in each row that has no fault."""
    faults: dict[int, ValueError] = dataclasses.field(default_factory=dict)

    @property
    def sound_lines(self) -> np.ndarray:
        return np.delete(self.lines, list(self.faults)) if self.faults else self.lines

    def by_columns(self, arrow_type: Any) -> Array | None:
        """The rows without a fault as a struct, or None if they do not fit `arrow_type`."""
        return self.cells

    def by_rows(self) -> Iterator[Mapping[str, Any] | ValueError]:
        sound = iter(self.cells.to_pylist())
        return (self.faults.get(row) or next(sound) for row in range(len(self.lines)))


class Content:
    """The text of a file as UTF-8, however it is compressed and encoded."""

    def __init__(self, path: str, encoding: str) -> None:
        self.path, self.name, self.encoding = path, files.redact(path), encoding
        self._is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
        self.filename = files.basename(without_query(path)).lower()
        self._compression = COMPRESSIONS.get("." + self.filename.rpartition(".")[2])

    @property
    def is_seekable(self) -> bool:
        """Whether an offset in the content is one in the file."""
        return self._is_utf8 and not self._compression and not is_web(self.path)

    def __iter__(self) -> Iterator[bytes]:
        path, size = self.path, 0
        try:
            stored = decompress(path, self._compression) if self._compression else blocks_of(path)
            start = next(pieces := filter(None, stored), b"")
            if self._compression and not start and not files.size(path):
                raise ValueError(f"Cannot read {self.name}: it has no bytes. Restore the file.")
            if problem := binary_format(start):
                raise ValueError(f"{self.name} {problem}")
            for piece in self._as_utf8(itertools.chain([start], pieces)):
                UNPACKED_BYTES.check(self.name, size := size + len(piece))
                yield piece
        except UnicodeError as error:
            raise ValueError(f"Cannot read {self.name}: {error}. See --encoding.") from None
        except zlib.error as error:
            raise ValueError(f"Cannot read {self.name}: {error}. Restore the file.") from None

    def start(self) -> bytes:
        return next(iter(self), b"")

    def _as_utf8(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        if self._is_utf8:
            return pieces
        texts = codecs.iterdecode(pieces, self.encoding, "surrogateescape")
        return (text.encode(errors="surrogateescape") for text in texts)

    def fault(self, text: str) -> ValueError | None:
        """Why a part of the content, as `decoded` gives it, is no text."""
        if not (found := _NOT_TEXT.search(text)):
            return None
        cause = "a NUL" if found[0] == "\0" else f"the byte {ord(found[0]) & 255:#x}"
        return ValueError(
            f"this is not {self.encoding} text: it holds {cause}. Name the file's encoding with "
            "--encoding (encoding=), such as cp1252 or utf-16."
        )


def decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def encoded_size(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))


class RowFile(abc.ABC):
    """A format states `parse`, and where its first row starts."""

    def __init__(self, content: Content, start: bytes) -> None:
        self.content = content
        self.block_bytes = BLOCK_BYTES
        self._offset = len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8)
        self._line = 1

    @abc.abstractmethod
    def parse(self, text: bytes, line: int, is_whole: bool) -> Batch:
        """The rows of `text`, which starts on `line`. Unless it `is_whole`, more may follow."""

    def parse_again(self, text: bytes, block: Block) -> Batch:
        return self.parse(text, block.line, is_whole=True)

    def place(self, line: int) -> Place:
        return Place(self.content.name, int(line))

    def scan(self) -> Iterator[tuple[Block, Batch]]:
        """Reads the file from end to end, and cuts it into blocks that hold rows."""
        offset, line, wanted = self._offset, self._line, self.block_bytes
        pending: list[bytes] = []
        size = 0
        for piece in itertools.chain(self._pieces(), [b""]):
            pending.append(piece)
            if (size := size + len(piece)) < wanted and piece:
                continue
            text = b"".join(pending)
            self._check_length(text, line)
            batch = self.parse(text, line, is_whole=not piece)
            if len(batch.lines):
                yield Block(offset, offset + batch.size, line, len(batch.lines)), batch
            offset, line, size = offset + batch.size, batch.next_line, size - batch.size
            pending, most = [text[batch.size :]], _LONGEST_CHARACTER * ROW_CHARACTERS.value
            if size > most:
                raise ROW_CHARACTERS.error(str(self.place(line)), size)
            # Doubling keeps the work on one long row linear.
            wanted = max(self.block_bytes, min(2 * size, most + 1))

    def _pieces(self) -> Iterator[bytes]:
        """The content from the first row on, in pieces no larger than a block."""
        skipped, step = self._offset, self.block_bytes
        for piece in self.content:
            yield from (piece[at : at + step] for at in range(skipped, len(piece), step))
            skipped = max(skipped - len(piece), 0)

    def _check_length(self, text: bytes, line: int) -> None:
        if len(text) > (limit := ROW_CHARACTERS.value):
            for number, each in enumerate(text.splitlines(), line):
                if len(each) > limit:
                    ROW_CHARACTERS.check(str(self.place(number)), len(decoded(each)))
