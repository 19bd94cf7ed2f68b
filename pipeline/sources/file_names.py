"""The names of the files that match some patterns: `list_files`."""

import functools
import zlib
from typing import Any

import numpy as np

from ...engine import dtypes, files
from ...engine.core.columns import rows_of, share
from ...engine.elements import as_element, node_arguments
from ...engine.errors import NotFoundError
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.node import Node
from .arrays import Held


@frozen
class FileNames(Held):
    name = "list_files"

    @property
    def _names(self) -> list[str]:
        return [name.item().decode() for name in rows_of(self.chunk.columns[0])]

    def signature(self) -> str:
        names = list(map(files.basename, self._names))
        return f"{self.name}({len(names)} names, {zlib.crc32(ascii(names).encode()):08x})"

    def checksum(self) -> str:
        return ""  # The signature has all the names, and their folder may move.

    def contents(self) -> object:
        return [files.status(name) for name in self._names if not files.isdir(name)]

    @functools.cached_property
    def chunk(self) -> Chunk:
        patterns = [pattern.decode() for pattern in self.columns[0].ravel()]
        names = sorted(name.encode() for pattern in patterns for name in files.glob(pattern))
        if not names:
            raise NotFoundError(
                f"No files match {', '.join(map(files.redact, patterns))}. "
                "Check the folder, and that the pattern ends in a wildcard such as *."
            )
        return Chunk([share(np.array(names, object))], len(names))


def list_files(patterns: Any) -> Node:
    spec = TensorSpec((), dtypes.string)
    node = FileNames(spec, node_arguments(spec, as_element(patterns)), 0)
    if not node.tensors:
        node.count(1)
    return node
