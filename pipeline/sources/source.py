"""The interface of every source."""

import zlib
from collections.abc import Sequence

import numpy as np

from ...engine import files
from ..core.description import frozen
from ..core.node import Node


@frozen
class Source(Node):
    """A node with no input. It states `spec`, `signature`, `count` and `read`.

    Saved states hold the text of `signature`, so that must never change. The members here are
    optional, and only sources have them.
    """

    @property
    def paths(self) -> Sequence[str]:
        """The files that it reads."""
        return ()

    def signature(self) -> str:
        return self._as_call(*[_summary(self.paths)] if self.paths else ())

    def contents(self) -> object:
        """What changes when its data does, so that a file cache notices."""
        return [files.status(path) for path in self.paths]

    def checksum(self) -> str:
        """Of a bounded sample of its data, where `signature` cannot tell them from others."""
        return ""

    def describe(self, position: int) -> str | None:
        """Where an element is stored, for messages."""
        return None

    @property
    def lookahead(self) -> int:
        """How many elements ahead it is worth calling `expect`; 0 while storage keeps up."""
        return 0

    def expect(self, positions: np.ndarray) -> None:
        """Says that these positions will soon be read."""


def _summary(paths: Sequence[str]) -> str:
    """Base names and sizes in a few words, which stay the same when the folder moves."""
    names = [path.replace("\\", "/").rpartition("/")[2].partition("?")[0] for path in paths]
    sizes = [_size(path) for path in paths]
    more = f" and {len(names) - 1} more" if len(names) > 1 else ""
    return f"{names[0]}{more}, {sum(sizes)} bytes, {zlib.crc32(ascii((names, sizes)).encode()):08x}"


def _size(path: str) -> int:
    try:
        return files.status(path).size
    except OSError:
        return 0  # Reading it will say what is wrong.
