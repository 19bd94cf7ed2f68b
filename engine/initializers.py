"""Initial values of variables. An initializer is called with a shape and a dtype."""

import dataclasses
import math
from typing import Any

import numpy as np

from . import dtypes, ops, random
from .core.tensor import Tensor
from .shapes import as_shape

__all__ = [
    "Constant",
    "GlorotNormal",
    "GlorotUniform",
    "HeNormal",
    "HeUniform",
    "Initializer",
    "Ones",
    "RandomNormal",
    "RandomUniform",
    "TruncatedNormal",
    "VarianceScaling",
    "Zeros",
]

_TRUNCATED_STDDEV = 0.87962566103423978  # Of a unit normal that is cut off at two.


class Initializer:
    """Makes a variable's first value."""

    dtype: Any = dtypes.float32

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        return self._make(as_shape(shape).as_list(), dtypes.as_dtype(dtype or self.dtype))

    def _make(self, shape: list[int], dtype: dtypes.DType) -> Tensor:
        raise NotImplementedError


@dataclasses.dataclass
class Zeros(Initializer):
    """All zeros."""

    dtype: Any = dtypes.float32

    def _make(self, shape: list[int], dtype: dtypes.DType) -> Tensor:
        return ops.zeros(shape, dtype)


@dataclasses.dataclass
class Ones(Initializer):
    """All ones."""

    dtype: Any = dtypes.float32

    def _make(self, shape: list[int], dtype: dtypes.DType) -> Tensor:
        return ops.ones(shape, dtype)


@dataclasses.dataclass
class Constant(Initializer):
    """One value everywhere, or as many values as the shape holds."""

    value: Any = 0
    dtype: Any = dtypes.float32

    def _make(self, shape: list[int], dtype: dtypes.DType) -> Tensor:
        if np.ndim(self.value) == 0:
            return ops.fill(shape, ops.constant(self.value, dtype))
        return ops.constant(self.value, dtype, shape)


@dataclasses.dataclass
class RandomUniform(Initializer):
    """Draws evenly from `[minval, maxval)`."""

    minval: Any = 0.0
    maxval: Any = None
    seed: int | None = None
    dtype: Any = dtypes.float32

    def _make(self, shape: list[int], dtype: dtypes.DType) -> Tensor:
        return random.uniform(shape, self.minval, self.maxval, dtype, self.seed)


@dataclasses.dataclass
class RandomNormal(Initializer):
    """Draws from a normal distribution."""

    mean: Any = 0.0
    stddev: Any = 1.0
    seed: int | None = None
    dtype: Any = dtypes.float32

    def _make(self, shape: list[int], dtype: dtypes.DType) -> Tensor:
        return random.normal(shape, self.mean, self.stddev, dtype, self.seed)


@dataclasses.dataclass
class RandomUniformV2(RandomUniform):
    """`RandomUniform` with the narrow default range of TensorFlow 2."""

    minval: Any = -0.05
    maxval: Any = 0.05


@dataclasses.dataclass
class RandomNormalV2(RandomNormal):
    """`RandomNormal` with the small default deviation of TensorFlow 2."""

    stddev: Any = 0.05


class TruncatedNormal(RandomNormal):
    """Draws from a normal distribution, within two standard deviations."""

    def _make(self, shape: list[int], dtype: dtypes.DType) -> Tensor:
        return random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


@dataclasses.dataclass
class VarianceScaling(Initializer):
    """Draws with the variance `scale / n`, where n counts a unit's inputs, outputs or both."""

    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None
    dtype: Any = dtypes.float32

    def __post_init__(self) -> None:
        if self.scale <= 0:
            raise ValueError(f"scale must be positive, got {self.scale}.")
        if self.mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"mode must be fan_in, fan_out or fan_avg, got {self.mode!r}.")
        if self.distribution not in ("uniform", "normal", "truncated_normal", "untruncated_normal"):
            raise ValueError(
                "distribution must be uniform, truncated_normal or untruncated_normal, "
                f"got {self.distribution!r}."
            )

    def _make(self, shape: list[int], dtype: dtypes.DType) -> Tensor:
        *window, inputs, outputs = shape if len(shape) > 1 else 2 * (shape or [1])
        fan = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}[self.mode]
        stddev = math.sqrt(self.scale / max(1, fan * math.prod(window)))
        if self.distribution == "uniform":
            limit = stddev * math.sqrt(3)
            return random.uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return random.normal(shape, 0.0, stddev, dtype, self.seed)
        return random.truncated_normal(shape, 0.0, stddev / _TRUNCATED_STDDEV, dtype, self.seed)


class GlorotUniform(VarianceScaling):
    """Glorot and Bengio's rule, and the default of `get_variable`."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class GlorotNormal(VarianceScaling):
    """Glorot and Bengio's rule, with a truncated normal distribution."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


class HeUniform(VarianceScaling):
    """He's rule, for layers that end in a ReLU."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(2.0, "fan_in", "uniform", seed)


class HeNormal(VarianceScaling):
    """He's rule, with a truncated normal distribution."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(2.0, "fan_in", "truncated_normal", seed)
