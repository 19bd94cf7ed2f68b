"""Numbers that are computed from their position: `range`, `counter` and `random`."""

from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core.keys import fold_in
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.run import Run
from ..core.seeds import Seed
from .source import Source


@frozen
class Range(Source):
    """With no `stop` it never ends."""

    name = "range"
    minimums = {"start": None, "stop": None, "step": None}
    start: int
    stop: int | None
    step: int
    dtype: dtypes.DType

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stop is not None and isinstance(self.step, int) and not self.step:
            raise InvalidArgumentError("The step of range must not be 0.")

    @property
    def spec(self) -> Any:
        return TensorSpec((), self.dtype)

    def count(self, limit: int) -> int:
        if self.stop is None:
            return limit
        return min(max(-((self.start - self.stop) // self.step), 0), limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self.counted_from(self.start, positions)

    def counted_from(self, start: int | np.ndarray, positions: np.ndarray) -> Chunk:
        values = positions * self.step + start
        return Chunk([values.astype(self.dtype.as_numpy_dtype, copy=False)], len(positions))


@frozen
class Random(Source):
    name = "random"
    seed: Seed
    once: bool

    @property
    def spec(self) -> Any:
        return TensorSpec((), dtypes.int64)

    def count(self, limit: int) -> int:
        return limit

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        key = (run.at_epoch(0) if self.once else run).key(self.seed)
        return Chunk([(fold_in(key, positions) >> 32).astype(np.int64)], len(positions))
