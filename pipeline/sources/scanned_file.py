"""A file whose records are found by reading from its start, which the stored index spares."""

from typing import Any

import numpy as np

from .file_source import FileSource
from .index_cache import SMALL_FILE, StoredOffsets
from .record_file import RecordFile


class ScannedFile(RecordFile):
    """Scanned in steps, from where any earlier process has stopped. A format states `edges_from`.

    `rules` is all that decides where records end, beside the file's content.
    """

    def __init__(self, path: str, source: FileSource, rules: tuple[Any, ...]) -> None:
        super().__init__(path)
        self._place = source.place
        self._rules = repr((type(source).__qualname__, *rules))
        self._offsets = np.zeros(1, np.int64)  # With room to grow past `count`.
        self._stored: StoredOffsets | None = None

    def edges_from(self, start: int) -> np.ndarray:
        """Where the next record starts, and where some end. The last ends with the file."""
        raise NotImplementedError

    def place(self, row: int) -> str:
        return self._place(self.path, row)

    def offset(self, rows: Any) -> Any:
        return self._offsets[rows]

    def scan(self) -> None:
        if self.status.size > SMALL_FILE and not self._stored:
            self._stored = StoredOffsets(self.path, self.status, self._rules)
            if (offsets := self._stored.load()) is not None:
                self._append(offsets)
                return
        edges = self.edges_from(int(self._offsets[self.count]))
        self.check_unchanged()
        self._append(edges)
        if self._stored:
            self._stored.save(self._offsets[: self.count + 1])

    def _append(self, edges: np.ndarray) -> None:
        """Other threads read on meanwhile, so what they may see is set last."""
        offsets, end = self._offsets, self.count + len(edges)
        if end > len(offsets):
            offsets = np.empty(end + self.count // 2, np.int64)
            offsets[: self.count] = self._offsets[: self.count]
        offsets[self.count : end] = edges
        self._offsets, self.count = offsets, end - 1
        self.complete = int(edges[-1]) == self.status.size
