"""The source behind an ImageFolder: a file for each element."""

import os
import zlib
from typing import Any

import numpy as np

from ...engine import dtypes, files
from ...engine.errors import OpError, annotate
from ...engine.spec import TensorSpec
from ...pipeline.core.chunk import Chunk
from ...pipeline.core.description import frozen
from ...pipeline.core.run import Run
from ...pipeline.sources.checksums import sample_positions
from ...pipeline.sources.source import Source


@frozen
class PhotoFiles(Source):
    """Each file's path and label, and its encoded bytes if it is to be `opened`."""

    name = "ImageFolder"
    filenames: list[str]
    labels: np.ndarray
    opened: bool

    @property
    def spec(self) -> Any:
        text = TensorSpec((), dtypes.string)
        spec = {"image/filename": text, "label": TensorSpec((), dtypes.int64)}
        return spec | {"image": text} if self.opened else spec

    @property
    def paths(self) -> list[str]:
        return self.filenames if self.opened else []

    def signature(self) -> str:
        # Stored states hold this text.
        shapes = "() ()" if self.filenames else " "
        return f"from_tensor_slices({len(self.filenames)} elements of {shapes})"

    def checksum(self) -> str:
        rows = sample_positions(len(self.filenames)).tolist()
        sample = [(os.path.basename(self.filenames[row]), int(self.labels[row])) for row in rows]
        return f"{zlib.crc32(ascii(sample).encode()):08x}"

    def describe(self, position: int) -> str:
        return self.filenames[position]

    def count(self, limit: int) -> int:
        return min(len(self.filenames), limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        paths = [self.filenames[position] for position in positions.tolist()]
        columns = [np.array(list(map(os.fsencode, paths)), object), self.labels[positions]]
        if not self.opened:
            return Chunk([*columns], len(paths))
        contents, errors = np.empty(len(paths), object), {}
        for row, path in enumerate(paths):
            try:
                contents[row] = files.read_bytes(path)
            except (OpError, OSError) as error:
                annotate(error, f"in {path}")
                errors[row] = error
        return Chunk([contents, *columns], len(paths)).failing(dict(errors))
