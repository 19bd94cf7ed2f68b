"""The windows of token files. A pickle of them holds only paths and layouts."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.errors import OpError
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.lazy import inverse, read_groups, stable_order
from ..core.policy import Policy
from ..core.run import Run
from ..tfrecord.frames import inaccessible
from .checksums import sample_digest, sample_positions
from .record_file import RecordFile, read_spans
from .source import Source
from .token_file import TokenFile
from .windows import inputs_and_targets, window_count


@frozen
class TokenWindows(Source):
    """The windows of one file after another."""

    name = "read_tokens"
    minimums = {"window": 1}
    files: Sequence[TokenFile]
    window: int
    """The length of one."""

    @property
    def spec(self) -> Any:
        return (TensorSpec([self.window], dtypes.int64),) * 2

    @property
    def paths(self) -> Sequence[str]:
        return [file.path for file in self.files]

    def checksum(self) -> str:
        return self._checksum

    def policy(self, inherited: Policy) -> Policy:
        return Policy(from_files=True)

    def count(self, limit: int) -> int:
        return min(int(self._firsts[-1]), limit)

    def describe(self, position: int) -> str:
        number = int(self._file_numbers(position))
        return f"window {position - self._firsts[number] + 1} of {self.files[number].path}"

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self._read(positions)

    def _read(self, positions: np.ndarray) -> Chunk:
        numbers = self._file_numbers(positions)
        try:
            return read_groups(self._kinds[numbers], positions, self._windows)
        except (OSError, OpError) as error:
            if (numbers != numbers[0]).any():
                return read_groups(numbers, positions, lambda _, own: self._read(own))
            return Chunk.of_rows([self._failure(error, at) for at in positions.tolist()])

    def _windows(self, kind: int, positions: np.ndarray) -> Chunk:
        """From files of one dtype."""
        numbers = self._file_numbers(positions)
        dtype = np.dtype(self.files[kind].layout.dtype)
        step = self.window * dtype.itemsize
        starts = self._starts[numbers] + (positions - self._firsts[numbers]) * step
        spans = starts[:, None] + [0, step + dtype.itemsize]
        used = np.flatnonzero(counts := np.bincount(numbers))
        order: Any = stable_order(numbers) if len(used) > 1 else slice(None)
        owners = [self.files[at] for at in used.tolist()]
        rows = np.frombuffer(read_spans(owners, counts[used].tolist(), spans[order]), dtype)
        rows = rows.reshape(len(positions), -1)[inverse(order) if len(used) > 1 else order]
        return Chunk([part.astype(np.int64) for part in inputs_and_targets(rows)], len(rows))

    def _failure(self, error: OSError | OpError, position: int) -> OpError:
        """One for each row, since an error gains notes on its way to the consumer."""
        if isinstance(error, OpError):
            return type(error)(error.message)
        path = self.files[int(self._file_numbers(position))].path
        return inaccessible(self.describe(position), path, error, RecordFile.remedy)

    def _file_numbers(self, positions: Any) -> Any:
        return self._firsts.searchsorted(positions, "right") - 1

    @functools.cached_property
    def _firsts(self) -> np.ndarray:
        """The position of each file's first window, and then the count of all."""
        return np.cumsum([0, *(window_count(x.layout.size, self.window) for x in self.files)])

    @functools.cached_property
    def _starts(self) -> np.ndarray:
        return np.array([file.layout.start for file in self.files], np.int64)

    @functools.cached_property
    def _kinds(self) -> np.ndarray:
        """For each file, the first that has its dtype."""
        stored = [file.layout.dtype for file in self.files]
        return np.array(list(map(stored.index, stored)))

    @functools.cached_property
    def _checksum(self) -> str:
        return sample_digest(self._read(sample_positions(int(self._firsts[-1]))))
