"""The windows of token files. A pickle of them holds only paths and layouts."""

import functools
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.errors import OpError
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.lazy import rows_by_group
from ..core.policy import Policy
from ..core.run import Run
from ..tfrecord.frames import inaccessible
from .checksums import sample_digest, sample_positions
from .record_file import RecordFile
from .source import Source
from .token_file import TokenFile
from .token_reads import read_windows, unmap_all
from .windows import inputs_and_targets, window_count


@frozen
class TokenWindows(Source):
    """The windows of one file after another."""

    name = "read_tokens"
    minimums = {"window": 1}
    files: Sequence[TokenFile]
    window: int
    """The length of one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        weakref.finalize(self, unmap_all)  # A map would keep the space of a deleted file.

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
        own = positions - self._firsts[numbers]
        found = np.empty((len(positions), self.window + 1), self._stored_dtype)
        errors: dict[int, Exception] = {}
        for number, rows in rows_by_group(numbers, in_order=False):
            try:
                found[rows] = read_windows(self.files[number], self.window, own[rows])
            except (OSError, OpError) as error:
                failed = np.arange(len(positions))[rows].tolist()
                errors |= {at: self._failure(error, int(positions[at])) for at in failed}
        columns = [part.astype(np.int64) for part in inputs_and_targets(found)]
        return Chunk(list(columns), len(positions)).failing(errors)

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
    def _stored_dtype(self) -> str:
        first, *others = {file.layout.dtype for file in self.files}
        return "int64" if others else first

    @functools.cached_property
    def _checksum(self) -> str:
        return sample_digest(self._read(sample_positions(int(self._firsts[-1]))))
