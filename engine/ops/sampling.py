"""Random ops. Value i of a draw is a hash of its key and of i, so chunks draw all rows at once."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes
from ..core.columns import Same
from ..core.context import set_global_seed
from ..core.folding import constant_shape, constant_value
from ..core.graph import current_graph, name_scope
from ..core.keys import fold_in as hashed
from ..core.op import Op, PureOp, as_tensor
from ..core.tensor import Tensor
from ..dtypes import FLOATS, INDICES, DType, as_dtype
from ..spec import TensorSpec
from .arithmetic import add, maximum
from .basics import cast
from .basics import shape as shape_of
from .gathering import gather
from .joining import stack
from .rules import as_indices, dense_columns, like_first
from .sorting import argsort

_SIGNIFICAND_BITS = {dtypes.float16: 10, dtypes.bfloat16: 7, dtypes.float32: 23, dtypes.float64: 52}
_VALUES_AT_ONCE = 2**14  # The hash makes many passes, which should stay in the cache.

# Every `draw(keys, ...)` below takes one key or a column of them, whose axis then leads the result.


def _bits(keys: np.ndarray, sizes: list[int]) -> np.ndarray:
    if min(sizes, default=0) < 0:
        raise ValueError(f"Sizes must not be negative, got {sizes}.")
    counters = np.arange(math.prod(sizes), dtype=np.uint64)
    return hashed(keys[..., None], counters).reshape((*keys.shape, *sizes))


def _fractions(bits: np.ndarray, width: int = 52) -> np.ndarray:
    """In [0, 1), from the top `width` bits."""
    return (bits >> np.uint64(64 - width)).astype(np.int64) * 2.0**-width


def _uniform(keys: np.ndarray, sizes: np.ndarray, *, dtype: DType) -> np.ndarray:
    fractions = _fractions(_bits(keys, sizes.tolist()), _SIGNIFICAND_BITS[dtype])
    return fractions.astype(dtype.as_numpy_dtype)


def _integers(keys: np.ndarray, sizes: np.ndarray, low: np.ndarray, high: np.ndarray) -> Any:
    if low.shape != high.shape or low.shape not in ((), keys.shape):
        raise ValueError(f"minval and maxval must be scalars, got {low.shape} and {high.shape}.")
    bits = _bits(keys, sizes.tolist())
    if bits.size and (low >= high).any():
        raise ValueError(f"Need minval < maxval, got {low} and {high}.")
    first, end = (x.astype(np.uint64).reshape(x.shape + (1,) * sizes.size) for x in (low, high))
    return np.add(first, bits % np.subtract(end, first)).astype(low.dtype)


def _all_integers(keys: np.ndarray, sizes: np.ndarray, *, dtype: DType) -> np.ndarray:
    return _bits(keys, sizes.tolist()).astype(dtype.as_numpy_dtype)


def _gaussians(bits: np.ndarray) -> np.ndarray:
    """Box and Muller's transform."""
    radii = np.sqrt(-2 * np.log(1 - _fractions(bits)))
    return np.asarray(radii * np.cos(2 * np.pi * _fractions(hashed(bits, 0))))


def _single_gaussians(bits: np.ndarray) -> np.ndarray:
    """The same in float32, from the two halves of one hash, which is several times quicker."""
    high, low = (half.astype(np.uint32).astype(np.float32) for half in (bits >> 32, bits))
    radii = np.sqrt(-2 * np.log((high + 0.5) * 2.0**-32))
    return np.asarray(radii * np.cos(low * (2 * math.pi * 2.0**-32)))


def _normal(keys: np.ndarray, sizes: np.ndarray, *, dtype: DType) -> np.ndarray:
    transform = _gaussians if dtype is dtypes.float64 else _single_gaussians
    return transform(_bits(keys, sizes.tolist())).astype(dtype.as_numpy_dtype, copy=False)


def _truncated(keys: np.ndarray, sizes: np.ndarray, *, dtype: DType) -> np.ndarray:
    bits = _bits(keys, sizes.tolist())
    values = _gaussians(bits)
    while (outside := np.asarray(np.abs(values) >= 2)).any():
        bits[outside] = hashed(bits[outside], 1)
        values[outside] = _gaussians(bits[outside])
    return values.astype(dtype.as_numpy_dtype)


def _gamma(keys: np.ndarray, sizes: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Marsaglia and Tsang's rejection method. An alpha below 1 draws with alpha + 1 first."""
    bits = _bits(keys, [*sizes.tolist(), *alpha.shape])
    shapes, bits = np.broadcast_to(alpha, bits.shape).astype(np.float64), bits.ravel()
    wanted = shapes.ravel()
    values = np.where(wanted < 1, (1 - _fractions(hashed(bits, 2))) ** (1 / wanted), 1)
    values[~(wanted > 0)] = np.nan
    pending = np.flatnonzero((wanted > 0) & np.isfinite(wanted))
    while pending.size:
        bits[pending] = hashed(bits[pending], 1)
        d, x = wanted[pending] + (wanted[pending] < 1) - 1 / 3, _gaussians(bits[pending])
        v = (1 + x / np.sqrt(9 * d)) ** 3
        kept = np.log(_fractions(hashed(bits[pending], 3))) < x * x / 2 + d - d * v + d * np.log(v)
        values[pending[kept]] *= (d * v)[kept]
        pending = pending[~kept]
    return values.reshape(shapes.shape).astype(alpha.dtype)


def _classes(keys: np.ndarray, logits: np.ndarray, count: Any, *, output_dtype: DType) -> Any:
    if logits.ndim != 2 or not logits.shape[1]:
        raise ValueError(f"Expected logits of the shape [batch, classes], got {logits.shape}.")
    scores = np.where(np.isfinite(logits), logits.astype(np.float64), -np.inf)
    bounds = np.exp(scores - scores.max(1, keepdims=True)).cumsum(1)
    points = _fractions(_bits(keys, [len(logits), count.item()])) * bounds[:, -1:]
    classes = np.empty(points.shape, output_dtype.as_numpy_dtype)
    for row, ends in enumerate(bounds):
        classes[..., row, :] = ends.searchsorted(points[..., row, :], "right")
    return classes


def _classes_spec(logits: Tensor, count: Tensor, *, output_dtype: DType) -> TensorSpec:
    return TensorSpec([logits.shape.with_rank(2)[0], constant_value(count)], output_dtype)


def _shaped(sizes: Tensor, *bounds: Tensor, dtype: DType | None = None) -> TensorSpec:
    for bound in bounds:
        bound.shape.with_rank(0)
    sizes.shape.with_rank(1)
    return TensorSpec(constant_shape(sizes), dtype or bounds[0].dtype)


def _key_of(seeds: np.ndarray, rank: int) -> np.ndarray:
    if seeds.shape[rank:] != (2,):
        raise ValueError(f"A seed must have the shape [2], got {list(seeds.shape[rank:])}.")
    return hashed(hashed(0, seeds[..., 0]), seeds[..., 1])


def _over_rows(draw: Callable[..., Any], keys: np.ndarray, *inputs: Any, **attrs: Any) -> Any:
    if all(isinstance(x, Same) for x in inputs):
        values = [x.value for x in inputs]
        if draw is not _integers or not (values[1].ndim or values[2].ndim):
            each = 1 if draw is _classes else int(values[0].prod())
            step = max(_VALUES_AT_ONCE // max(each, 1), 1)
            parts = [draw(keys[i : i + step], *values, **attrs) for i in range(0, len(keys), step)]
            return parts[0] if len(parts) == 1 else np.concatenate(parts)
    elif (
        draw is _integers and isinstance(inputs[0], Same) and (bounds := dense_columns(inputs[1:]))
    ):
        return draw(keys, inputs[0].value, *bounds)
    return NotImplemented


def _stateless(name: str, signature: str, draw: Any, infer: Any, **attrs: Any) -> Op:
    """An op whose key comes from its input of the type `Tseed`."""
    place = signature.split().index("Tseed")

    def parted(inputs: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
        return inputs[place], inputs[:place] + inputs[place + 1 :]

    def kernel(*inputs: np.ndarray, **attrs: Any) -> np.ndarray:
        seeds, others = parted(inputs)
        return draw(_key_of(seeds, 0), *others, **attrs)

    def chunk(*inputs: Any, **attrs: Any) -> Any:
        seeds, others = parted(inputs)
        if not isinstance(seeds, np.ndarray):
            return NotImplemented
        return _over_rows(draw, _key_of(seeds, 1), *others, **attrs)

    def spec(*inputs: Tensor, **attrs: Any) -> TensorSpec:
        seeds, others = parted(inputs)
        seeds.shape.assert_is_compatible_with([2])
        return infer(*others, **attrs)

    allowed = {"Tseed": dtypes.INTEGERS}
    return PureOp(name, signature, kernel, spec, attrs=attrs, allowed=allowed, chunk=chunk)


def _stateful(name: str, signature: str, draw: Any, infer: Any, **attrs: Any) -> Op:
    def chunk(keys: np.ndarray, *inputs: Any, **attrs: Any) -> Any:
        return _over_rows(draw, keys, *inputs, **attrs)

    return Op(name, signature, draw, infer, attrs=attrs, chunk=chunk, random=True)


UNIFORM = _stateful("RandomUniform", "T", _uniform, _shaped, dtype=None)
UNIFORM_INT = _stateful("RandomUniformInt", "T Tout Tout", _integers, _shaped)
NORMAL = _stateful("RandomStandardNormal", "T", _normal, _shaped, dtype=None)
TRUNCATED = _stateful("TruncatedNormal", "T", _truncated, _shaped, dtype=None)
GAMMA = _stateful(
    "RandomGamma",
    "S T",
    _gamma,
    lambda sizes, alpha: TensorSpec(constant_shape(sizes) + alpha.shape, alpha.dtype),
)
MULTINOMIAL = _stateful(
    "Multinomial", "T int32", _classes, _classes_spec, output_dtype=dtypes.int64
)

_FLOAT = {"dtype": dtypes.float32}
STATELESS_UNIFORM = _stateless("StatelessRandomUniform", "T Tseed", _uniform, _shaped, **_FLOAT)
STATELESS_INT = _stateless("StatelessRandomUniformInt", "T Tseed dtype dtype", _integers, _shaped)
STATELESS_FULL_INT = _stateless(
    "StatelessRandomUniformFullInt", "T Tseed", _all_integers, _shaped, dtype=dtypes.uint64
)
STATELESS_NORMAL = _stateless("StatelessRandomNormal", "T Tseed", _normal, _shaped, **_FLOAT)
STATELESS_TRUNCATED = _stateless(
    "StatelessTruncatedNormal", "T Tseed", _truncated, _shaped, **_FLOAT
)
STATELESS_MULTINOMIAL = _stateless(
    "StatelessMultinomial", "T int32 Tseed", _classes, _classes_spec, output_dtype=dtypes.int64
)


def _shuffled(key: np.ndarray, x: np.ndarray) -> np.ndarray:
    return x[_bits(key, [len(x)]).argsort(kind="stable")] if x.ndim else x


def _shuffled_rows(keys: np.ndarray, column: Any) -> Any:
    arrays = dense_columns([keys, column])
    if not arrays or arrays[1].ndim < 2:
        return NotImplemented
    order = _bits(keys, [arrays[1].shape[1]]).argsort(kind="stable")
    return arrays[1][np.arange(len(keys))[:, None], order]


SHUFFLE = Op("RandomShuffle", "T", _shuffled, like_first, chunk=_shuffled_rows, random=True)


def set_seed(seed: int | None) -> None:
    """Sets the global seed: that of the graph being built, or else that of the process."""
    graph = current_graph()
    if graph is None:
        set_global_seed(seed)
    else:
        graph.seed = seed


def _scaled(op: Op, inputs: list[Any], shift: Any, scale: Any, name: str, **attrs: Any) -> Tensor:
    """`shift + scale * op(*inputs)`."""
    if attrs["dtype"] not in FLOATS:
        raise TypeError(f"Expected a float dtype, got {attrs['dtype']!r}.")
    with name_scope(name, None, [*inputs, shift, scale]) as scope:
        return add(op(*inputs, **attrs) * scale, shift, scope)


def _between(
    ops: tuple[Op, Op], inputs: list[Any], low: Any, high: Any, dtype: DType, name: str, **seed: Any
) -> Tensor:
    if dtype in FLOATS:
        if type(low) is int and low == 0 and high is None:
            return ops[0](*inputs, dtype=dtype, name=name, **seed)
        low, high = as_tensor(low, dtype), as_tensor(1 if high is None else high, dtype)
        return _scaled(ops[0], inputs, low, high - low, name, dtype=dtype, **seed)
    if dtype not in INDICES:
        raise ValueError(f"Expected a float dtype, int32 or int64, got {dtype!r}.")
    if high is None:
        raise ValueError("Pass maxval to draw integers.")
    return ops[1](*inputs, as_tensor(low, dtype), as_tensor(high, dtype), name=name, **seed)


def uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Values drawn evenly from `[minval, maxval)`. For floats, `maxval` is 1 by default."""
    ops, name = (UNIFORM, UNIFORM_INT), name or "random_uniform"
    return _between(ops, [as_indices(shape)], minval, maxval, as_dtype(dtype), name, seed=seed)


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Values from a normal distribution."""
    inputs, name = [as_indices(shape)], name or "random_normal"
    return _scaled(NORMAL, inputs, mean, stddev, name, dtype=as_dtype(dtype), seed=seed)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal values, drawn again where they lie two standard deviations or more from the mean."""
    inputs, name = [as_indices(shape)], name or "truncated_normal"
    return _scaled(TRUNCATED, inputs, mean, stddev, name, dtype=as_dtype(dtype), seed=seed)


def gamma(
    shape: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Values of `shape` from each gamma distribution with the shape `alpha` and the rate `beta`."""
    alpha, beta = as_tensor(alpha, dtype), as_tensor(1 if beta is None else beta, dtype)
    if alpha.dtype not in FLOATS:
        raise TypeError(f"Expected a float dtype, got {alpha.dtype!r}.")
    with name_scope(name, "random_gamma", [shape, alpha, beta]) as scope:
        values = GAMMA(as_indices(shape), alpha + 0 * beta, seed=seed) / beta
        return maximum(values, float(alpha.dtype._range().tiny), scope)


def shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """`value` with its rows in a random order."""
    return SHUFFLE(value, seed=seed, name=name)


def categorical(
    logits: Any,
    num_samples: Any,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`num_samples` classes for each row of unnormalized log-probabilities."""
    dtype = as_dtype(dtype or dtypes.int64)
    return MULTINOMIAL(logits, num_samples, output_dtype=dtype, seed=seed, name=name)


def stateless_uniform(
    shape: Any,
    seed: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`uniform` as a function of `seed`, two integers. With both bounds None, any integers."""
    inputs, dtype = [as_indices(shape), seed], as_dtype(dtype)
    name = name or "stateless_random_uniform"
    if dtype.is_integer and minval is None and maxval is None:
        return STATELESS_FULL_INT(*inputs, dtype=dtype, name=name)
    return _between((STATELESS_UNIFORM, STATELESS_INT), inputs, minval, maxval, dtype, name)


def stateless_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`normal` as a function of `seed`, two integers."""
    inputs, name = [as_indices(shape), seed], name or "stateless_random_normal"
    return _scaled(STATELESS_NORMAL, inputs, mean, stddev, name, dtype=as_dtype(dtype))


def stateless_truncated_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`truncated_normal` as a function of `seed`, two integers."""
    inputs, name = [as_indices(shape), seed], name or "stateless_truncated_normal"
    return _scaled(STATELESS_TRUNCATED, inputs, mean, stddev, name, dtype=as_dtype(dtype))


def stateless_categorical(
    logits: Any, num_samples: Any, seed: Any, dtype: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """`categorical` as a function of `seed`, two integers."""
    return STATELESS_MULTINOMIAL(logits, num_samples, seed, output_dtype=as_dtype(dtype), name=name)


def stateless_shuffle(value: Any, seed: Any, *, name: str | None = None) -> Tensor:
    """`shuffle` as a function of `seed`, two integers."""
    x = as_tensor(value)
    if x.shape.rank == 0:
        return x
    ranks = stateless_uniform(shape_of(x)[:1], seed, None, None, dtypes.int64)
    return gather(x, argsort(ranks), name=name)


def split(seed: Any, num: Any = 2) -> Tensor:
    """`num` new seeds, as rows, that draw apart from each other."""
    seed = as_tensor(seed)
    return stateless_uniform([num, 2], seed, None, None, seed.dtype)


def fold_in(seed: Any, data: Any) -> Tensor:
    """A new seed that depends on `seed` and on the integer `data`."""
    seed = as_tensor(seed)
    mixed = stateless_uniform([], seed, None, None, seed.dtype)
    return stack([mixed, cast(data, seed.dtype)])
