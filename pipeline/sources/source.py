"""The interface of every source."""

from collections.abc import Sequence

import numpy as np

from ...engine import files
from ..core.node import Node, frozen
from ..core.run import Run


@frozen
class Source(Node):
    """A node with no input. It states `spec`, `signature`, `reach` and `read`.

    Saved states hold the text of `signature`, so that must never change. The members here are
    optional, and only sources have them.
    """

    @property
    def paths(self) -> Sequence[str]:
        """The files that it reads."""
        return ()

    def contents(self) -> object:
        """What changes when its data does, so that a file cache notices."""
        return [files.status(path) for path in self.paths]

    def checksum(self) -> str:
        """Of a bounded sample of its data, where `signature` cannot tell them from others."""
        return ""

    def describe(self, position: int, run: Run) -> str | None:
        """Where an element is stored, for messages."""
        return None

    @property
    def lookahead(self) -> int:
        """How many elements ahead it is worth calling `expect`; 0 while storage keeps up."""
        return 0

    def expect(self, positions: np.ndarray, run: Run) -> None:
        """Says that these positions will soon be read."""
