"""The nonlinear functions of small models, and the pieces that go between them."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.graph import name_scope
from ..core.op import Op, PureOp, as_tensor
from ..core.overloads import overloaded
from ..core.tensor import Tensor
from ..dtypes import FLOATS, REALS
from ..spec import TensorSpec
from . import filling, sampling
from .arithmetic import add, erf, exp, multiply, rsqrt, sigmoid, squared_difference, tanh
from .basics import cast, identity, shape, stop_gradient
from .convolution import MAX_UNPOOL
from .gathering import gather
from .logic import equal, where
from .matrices import matmul
from .norms import clip_by_norm
from .padding import pad
from .pointwise import pointwise
from .reductions import every_axis, reduce_mean, reduce_sum
from .reordering import swap_with_last
from .rules import as_indices, contiguous

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

# In each derivative, `g` is the gradient of the result `z`.

RELU_GRAD: Op = pointwise(
    "ReluGrad",
    "T T",
    lambda grad, x: grad * (x > 0),
    REALS,
    lambda g, grad, x, z: [RELU_GRAD(g, x), None],
)
LEAKY_RELU = pointwise(
    "LeakyRelu",
    "T",
    lambda x, *, alpha: np.where(x > 0, x, x * x.dtype.type(alpha)),
    FLOATS,
    lambda g, x, z, *, alpha: where(x > 0, g, g * alpha),
    attrs={"alpha": 0.2},
)


class Activation(Protocol):
    def __call__(self, features: Any, name: str | None = None) -> Tensor: ...


def _activation(name: str, doc: str, *rules: Any) -> Activation:
    op = pointwise(name, "T", *rules)

    def function(features: Any, name: str | None = None) -> Tensor:
        return op(features, name=name)

    function.__doc__, function.__name__, function.__qualname__ = doc, name, name
    return overloaded("first_values")(function)


def _selu(x: np.ndarray) -> np.ndarray:
    scale, alpha = x.dtype.type(_SELU_SCALE), x.dtype.type(_SELU_ALPHA)
    return scale * np.where(x < 0, alpha * np.expm1(x), x)


def _relu(x: np.ndarray) -> np.ndarray:
    # On floats, NumPy clips three times as fast as it takes the maximum with a number.
    return x.clip(0, np.inf) if x.dtype.kind == "f" else np.maximum(x, x.dtype.type(0))


def _relu_derivative(g: Tensor, x: Tensor, z: Tensor) -> Tensor:
    if g.op.type != MAX_UNPOOL.name or g.op.inputs[0] is not z:
        return RELU_GRAD(g, z)
    # Pooling passes its gradient only to the maxima, so only their signs matter.
    _, maxima, pooled = g.op.inputs
    return MAX_UNPOOL(z, maxima, RELU_GRAD(pooled, maxima), **g.op._attrs)


relu = _activation("Relu", "`max(x, 0)`.", _relu, REALS, _relu_derivative)
relu6 = _activation(
    "Relu6",
    "`x` clipped to the range from 0 to 6.",
    lambda x: np.minimum(np.maximum(x, x.dtype.type(0)), x.dtype.type(6)),
    REALS,
    lambda g, x, z: where((x > 0) & (x < 6), g, 0),
)
elu = _activation(
    "Elu",
    "`x`, or `exp(x) - 1` where it is negative.",
    contiguous(lambda x: np.where(x < 0, np.expm1(x), x)),
    FLOATS,
    lambda g, x, z: where(x < 0, g * (z + 1), g),
)
selu = _activation(
    "Selu",
    "`elu`, scaled so that it keeps a mean of 0 and a variance of 1.",
    contiguous(_selu),
    FLOATS,
    lambda g, x, z: g * where(x < 0, z + _SELU_SCALE * _SELU_ALPHA, _SELU_SCALE),
)
softplus = _activation(
    "Softplus",
    "`log(1 + exp(x))`.",
    lambda x: np.logaddexp(x, x.dtype.type(0)),
    FLOATS,
    lambda g, x, z: g * sigmoid(x),
)
softsign = _activation(
    "Softsign",
    "`x / (1 + abs(x))`.",
    lambda x: x / (np.abs(x) + x.dtype.type(1)),
    FLOATS,
    lambda g, x, z: g / (1 + abs(x)) ** 2,
)


def leaky_relu(features: Any, alpha: float = 0.2, name: str | None = None) -> Tensor:
    """`features`, times `alpha` where they are negative."""
    x = as_tensor(features)
    x = cast(x, dtypes.float32) if x.dtype.is_integer else x
    return LEAKY_RELU(x, alpha=float(np.float32(alpha)), name=name)  # As a GraphDef holds it.


def silu(features: Any, beta: Any = 1.0) -> Tensor:
    """`x * sigmoid(beta * x)`."""
    x = as_tensor(features)
    return x * sigmoid(beta * x)


def gelu(features: Any, approximate: bool = False, name: str | None = None) -> Tensor:
    """`x` times the chance that a standard normal value is below it."""
    x = as_tensor(features)
    if approximate:
        return multiply(0.5 * x, 1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)), name)
    return multiply(0.5 * x, 1 + erf(x * math.sqrt(0.5)), name)


def shifted(logits: np.ndarray) -> np.ndarray:
    """A new array of at least float32, in which the greatest value of each row is 0."""
    if not logits.ndim:
        raise ValueError("Logits must have at least one axis.")
    wide = np.ascontiguousarray(logits, np.float64 if logits.itemsize == 8 else np.float32)
    return wide - wide.max(-1, keepdims=True, initial=-np.inf)


def _softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(shifted(logits))
    powers /= powers.sum(-1, keepdims=True)
    return powers.astype(logits.dtype, copy=False)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    scores = shifted(logits)
    scores -= np.log(np.exp(scores).sum(-1, keepdims=True))
    return scores.astype(logits.dtype, copy=False)


def _normalizing(name: str, kernel: Callable[..., Any], derivative: Callable[..., Any]) -> Op:
    return PureOp(
        name,
        "T",
        kernel,
        lambda logits: TensorSpec(logits.shape.with_rank_at_least(1), logits.dtype),
        allowed={"T": FLOATS},
        gradient=lambda node, grad: [derivative(grad, node.outputs[0])],
        chunk=on_dense(lambda x: kernel(x) if x.ndim > 1 else NotImplemented),
    )


SOFTMAX = _normalizing("Softmax", _softmax, lambda g, z: (g - reduce_sum(g * z, -1, True)) * z)
LOG_SOFTMAX = _normalizing(
    "LogSoftmax", _log_softmax, lambda g, z: g - reduce_sum(g, -1, True) * exp(z)
)


def softmax(logits: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    """`exp(logits)`, scaled to a sum of 1 along `axis`, which is the last by default."""
    return swap_with_last(SOFTMAX(swap_with_last(logits, axis), name=name), axis)


def log_softmax(logits: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    """`log(softmax(logits))`, without underflow."""
    return swap_with_last(LOG_SOFTMAX(swap_with_last(logits, axis), name=name), axis)


def _bias_add(x: np.ndarray, bias: np.ndarray) -> np.ndarray:
    if x.ndim < 2 or bias.shape != x.shape[-1:]:
        raise ValueError(f"A bias of the shape {bias.shape} does not fit values of {x.shape}.")
    return x + bias


def _bias_add_spec(x: Tensor, bias: Tensor) -> TensorSpec:
    leading = x.shape.with_rank_at_least(2)[:-1]
    return TensorSpec(x.shape.merge_with(leading + bias.shape.with_rank(1)), x.dtype)


BIAS_ADD = PureOp(
    "BiasAdd",
    "T T",
    _bias_add,
    _bias_add_spec,
    allowed={"T": dtypes.NUMBERS},
    gradient=lambda node, grad: [grad, reduce_sum(grad, every_axis(grad)[:-1])],
)


def bias_add(
    value: Any, bias: Any, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """`value` plus a vector with one entry for each channel: the last axis, or with "NC...", 1."""
    axis = 1 if data_format and data_format.startswith("NC") else -1
    return swap_with_last(BIAS_ADD(swap_with_last(value, axis), bias, name=name), axis)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`x @ weights + biases`."""
    return bias_add(matmul(x, weights), biases, name=name or "xw_plus_b")


def dropout(
    x: Any, rate: Any, noise_shape: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """`x` with each value set to 0 by the chance `rate`, and the rest scaled to keep the mean.

    The choice is shared along the axes where `noise_shape` is 1.
    """
    x = as_tensor(x)
    if not x.dtype.is_floating:
        raise ValueError(f"Dropout needs floats, got {x.dtype.name}. Convert them with cast.")
    if isinstance(rate, int | float) and not 0 <= rate < 1:
        raise ValueError(f"The rate must be in the range [0, 1), got {rate}.")
    with name_scope(name, "dropout", [x, rate]) as scope:
        if isinstance(rate, int | float) and rate == 0:
            return identity(x, scope)
        rate, sizes = as_tensor(rate, x.dtype), shape(x)
        if isinstance(noise_shape, list | tuple):
            noise_shape = [sizes[i] if n is None else n for i, n in enumerate(noise_shape)]
        sizes = sizes if noise_shape is None else noise_shape
        result = where(sampling.uniform(sizes, dtype=x.dtype, seed=seed) >= rate, x / (1 - rate), 0)
        result.set_shape(x.shape)
        return result


def embedding_lookup(
    params: Any, ids: Any, max_norm: Any = None, name: str | None = None
) -> Tensor:
    """The rows of `params` at `ids`, each scaled down to a length of at most `max_norm`."""
    if isinstance(params, list | tuple):
        if len(params) != 1:
            raise NotImplementedError("Sharded embeddings are not supported. Pass one tensor.")
        params = params[0]
    ids = as_indices(ids)
    rows = gather(params, ids, name=name or "embedding_lookup")
    if max_norm is None:
        return rows
    return clip_by_norm(rows, max_norm, list(range(len(ids.shape), len(rows.shape))))


def moments(
    x: Any, axes: Any, shift: Any = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance along `axes`."""
    x = as_tensor(x)
    with name_scope(name, "moments", [x]):
        mean = reduce_mean(x, axes, keepdims=True)
        variance = reduce_mean(squared_difference(x, stop_gradient(mean)), axes, keepdims)
        return mean if keepdims else reduce_sum(mean, axes), variance


def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    offset: Any,
    scale: Any,
    variance_epsilon: Any,
    name: str | None = None,
) -> Tensor:
    """`(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`. Those two may be None."""
    factor = rsqrt(add(variance, variance_epsilon)) * (1 if scale is None else scale)
    return add(x * factor, (0 if offset is None else offset) - mean * factor, name)


def local_response_normalization(
    input: Any,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """Each value over `(bias + alpha * s) ** beta`, where s sums the squares of nearby channels."""
    x = as_tensor(input)
    squares, depth = pad(x * x, [[0, 0]] * 3 + [[depth_radius] * 2]), shape(x)[3]
    sums = sum(squares[..., first : first + depth] for first in range(2 * depth_radius + 1))
    return multiply(x, (bias + alpha * sums) ** -beta, name)


def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    """The share of the values that are 0."""
    x = as_tensor(value)
    return reduce_mean(cast(equal(x, filling.zeros([], x.dtype)), dtypes.float32), name=name)
