"""Arithmetic and the elementary functions."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import elementwise
from ..core.columns import Same
from ..core.graph import name_scope
from ..core.op import PureOp, as_tensor
from ..core.overloads import overloaded
from ..core.tensor import Operand, Tensor
from ..dtypes import FLOATS, NUMBERS, REALS, as_dtype
from ..spec import TensorSpec
from .basics import cast
from .logic import where
from .pointwise import Binary, Unary, binary, flat, pointwise, unary
from .row_gradients import rows_of
from .rules import INEXACT, SIGNED, contiguous, merged_shape

# In each derivative, `g` is the gradient of the result `z`.

_ADDITION = np.add, NUMBERS | {dtypes.string}, lambda g, x, y, z: [g, g]
ADD_V2 = pointwise("AddV2", "T T", *_ADDITION)
ADD = pointwise("Add", "T T", *_ADDITION)


def partners(x: Any, y: Any) -> tuple[Tensor, Tensor]:
    """Both as tensors. A plain value takes the dtype of the other, if it can."""
    if isinstance(y, Operand) and not isinstance(x, Operand):
        return partners(y, x)[::-1]
    x = as_tensor(x)
    return x, as_tensor(y, dtype_hint=x.dtype)


@overloaded("each_value")
def add(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x + y`. Strings are joined."""
    x = x if isinstance(y, Operand) else as_tensor(x)
    is_text = getattr(x if isinstance(x, Operand) else y, "dtype", None) is dtypes.string
    return (ADD if is_text else ADD_V2)(x, y, name=name or "Add")


def _dividing(kernel: Callable[..., Any]) -> Callable[..., Any]:
    def checked(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if y.dtype.kind in "iu" and x.size and not y.all():
            raise ZeroDivisionError("Integer division by zero.")
        return kernel(x, y)

    return checked


def _multiply(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.multiply(x, y) if x.dtype.kind != "c" else contiguous(np.multiply)(x, y)


def _floor_divide(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x // y if x.dtype.kind in "iu" else np.floor(x / y)


_power = contiguous(np.power)


def _power_rows(x: Any, y: Any) -> Any:
    # NumPy takes short cuts for some scalar exponents, which round differently.
    is_uniform = isinstance(y, Same) and y.value.ndim == 0
    return elementwise(_power)(x, y) if is_uniform else NotImplemented


def _power_derivative(g: Tensor, x: Tensor, y: Tensor, z: Tensor) -> list[Tensor]:
    return [g * y * x ** (y - 1), g * z * log(where(x > 0, x, 1))]


def _to_either(g: Tensor, to_first: Tensor) -> list[Tensor]:
    return [where(to_first, g, 0), where(to_first, 0, g)]


subtract = binary("Sub", "`x - y`.", np.subtract, NUMBERS, lambda g, x, y, z: [g, -g])
multiply = binary("Mul", "`x * y`.", _multiply, NUMBERS, lambda g, x, y, z: [g * y, g * x])
realdiv = binary(
    "RealDiv", "`x / y` on floats.", np.divide, INEXACT, lambda g, x, y, z: [g / y, -g * z / y]
)
divide_no_nan: Binary = binary(
    "DivNoNan",
    "`x / y`, or 0 where `y` is 0.",
    lambda x, y: np.where(y == 0, np.zeros((), x.dtype), x / y),
    INEXACT,
    lambda g, x, y, z: [divide_no_nan(g, y), divide_no_nan(-g * z, y)],
)
floordiv = binary("FloorDiv", "`x / y` rounded down.", _dividing(_floor_divide), REALS, flat)
truncatediv = binary(
    "Div",
    "`x / y`, where integers are rounded towards zero.",
    _dividing(lambda x, y: (x - np.fmod(x, y)) // y if x.dtype.kind in "iu" else x / y),
    NUMBERS,
    lambda g, x, y, z: [g / y, -g * z / y],
)
floormod = binary(
    "FloorMod",
    "`x % y`, which has the sign of `y`.",
    _dividing(np.mod),
    REALS,
    lambda g, x, y, z: [g, -g * (x // y)],
)
pow = binary("Pow", "`x ** y`.", _power, NUMBERS, _power_derivative, chunk=_power_rows)
maximum = binary(
    "Maximum",
    "The greater of each pair.",
    np.maximum,
    REALS,
    lambda g, x, y, z: _to_either(g, x >= y),
)
minimum = binary(
    "Minimum",
    "The lesser of each pair.",
    np.minimum,
    REALS,
    lambda g, x, y, z: _to_either(g, x <= y),
)
squared_difference = binary(
    "SquaredDifference",
    "`(x - y) ** 2`.",
    lambda x, y: np.square(x - y),
    REALS,
    lambda g, x, y, z: [2 * g * (x - y), 2 * g * (y - x)],
)
ATAN2 = pointwise(
    "Atan2",
    "T T",
    contiguous(np.arctan2),
    FLOATS,
    lambda g, y, x, z: [g * x / (x * x + y * y), -g * y / (x * x + y * y)],
)


@overloaded("each_value")
def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    """The angle of the point `(x, y)`, from -pi to pi."""
    return ATAN2(y, x, name=name)


@overloaded("each_value")
def truediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x / y`. Integers of up to 16 bits give float32, and wider ones float64."""
    x, y = partners(x, y)
    if x.dtype is not y.dtype:
        raise TypeError(
            f"x and y must have the same dtype, got {x.dtype!r} and {y.dtype!r}. "
            "Convert one with cast."
        )
    if x.dtype.is_integer:
        dtype = dtypes.float32 if x.dtype.size <= 2 else dtypes.float64
        x, y = cast(x, dtype), cast(y, dtype)
    return realdiv(x, y, name or "truediv")


divide, mod = truediv, floormod


def div(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Python 2's `x / y`: integers are rounded down."""
    x, y = partners(x, y)
    return (floordiv if x.dtype.is_integer else realdiv)(x, y, name or "div")


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return np.reciprocal(np.exp(-x) + x.dtype.type(1))


def _round(x: np.ndarray) -> np.ndarray:
    return x if x.dtype.kind in "iu" else np.rint(x)


def _erf(x: np.ndarray) -> np.ndarray:
    return np.fromiter(map(math.erf, x.ravel().tolist()), x.dtype, x.size).reshape(x.shape)


ABS = pointwise("Abs", "T", np.abs, SIGNED & REALS, lambda g, x, z: g * sign(x))
COMPLEX_ABS = PureOp(
    "ComplexAbs",
    "T",
    contiguous(lambda x, *, Tout: np.abs(x)),
    lambda x, *, Tout: TensorSpec(x.shape, Tout),
    attrs={"Tout": dtypes.float32},
    allowed={"T": NUMBERS - REALS},
)


@overloaded("first_values")
def abs(x: Any, name: str | None = None) -> Tensor:
    """The absolute value. That of a complex number is real."""
    x = as_tensor(x)
    if not x.dtype.is_complex:
        return ABS(x, name=name)
    real = dtypes.float32 if x.dtype is dtypes.complex64 else dtypes.float64
    return COMPLEX_ABS(x, Tout=real, name=name)


negative = unary("Neg", "`-x`.", np.negative, SIGNED, lambda g, x, z: -g)
sign: Unary = unary("Sign", "-1, 0 or 1.", np.sign, SIGNED, lambda g, x, z: g * 0)
floor = unary("Floor", "Rounds down.", np.floor, FLOATS, flat)
ceil = unary("Ceil", "Rounds up.", np.ceil, FLOATS, flat)
round = unary("Round", "Rounds to the nearest integer, and halves to even.", _round, REALS, flat)
square = unary("Square", "`x * x`.", np.square, NUMBERS, lambda g, x, z: g * 2 * x)
sqrt = unary("Sqrt", "The square root.", np.sqrt, INEXACT, lambda g, x, z: g * 0.5 / z)
rsqrt = unary(
    "Rsqrt",
    "`1 / sqrt(x)`.",
    lambda x: np.reciprocal(np.sqrt(x)),
    INEXACT,
    lambda g, x, z: g * -0.5 * z / x,
)
reciprocal = unary("Reciprocal", "`1 / x`.", np.reciprocal, INEXACT, lambda g, x, z: -g * z * z)
exp = unary("Exp", "`e ** x`.", contiguous(np.exp), INEXACT, lambda g, x, z: g * z)
expm1 = unary(
    "Expm1",
    "`exp(x) - 1`, exact near 0.",
    contiguous(np.expm1),
    INEXACT,
    lambda g, x, z: g * exp(x),
)
log = unary("Log", "The natural logarithm.", contiguous(np.log), INEXACT, lambda g, x, z: g / x)
log1p = unary(
    "Log1p",
    "`log(1 + x)`, exact near 0.",
    contiguous(np.log1p),
    INEXACT,
    lambda g, x, z: g / (1 + x),
)
sin = unary("Sin", "The sine.", contiguous(np.sin), INEXACT, lambda g, x, z: g * cos(x))
cos: Unary = unary("Cos", "The cosine.", contiguous(np.cos), INEXACT, lambda g, x, z: -g * sin(x))
tan = unary("Tan", "The tangent.", contiguous(np.tan), INEXACT, lambda g, x, z: g * (1 + z * z))
asin = unary("Asin", "The inverse sine.", contiguous(np.arcsin), FLOATS, lambda g, x, z: g / cos(z))
acos = unary(
    "Acos", "The inverse cosine.", contiguous(np.arccos), FLOATS, lambda g, x, z: -g / sin(z)
)
atan = unary(
    "Atan", "The inverse tangent.", contiguous(np.arctan), FLOATS, lambda g, x, z: g / (1 + x * x)
)
tanh = unary(
    "Tanh", "The hyperbolic tangent.", contiguous(np.tanh), INEXACT, lambda g, x, z: g * (1 - z * z)
)
sigmoid = unary(
    "Sigmoid", "`1 / (1 + exp(-x))`.", _sigmoid, INEXACT, lambda g, x, z: g * z * (1 - z)
)
erf = unary(
    "Erf",
    "The error function.",
    _erf,
    FLOATS,
    lambda g, x, z: g * (2 / math.sqrt(math.pi)) * exp(-x * x),
)


def _add_n(*terms: np.ndarray) -> np.ndarray:
    if len({term.shape for term in terms}) > 1:
        raise ValueError(f"All terms must have one shape, got {[term.shape for term in terms]}.")
    return functools.reduce(np.add, terms)


ADD_N = PureOp(
    "AddN",
    "T*",
    _add_n,
    lambda *terms: TensorSpec(merged_shape([x.shape for x in terms]), terms[0].dtype),
    allowed={"T": NUMBERS | {dtypes.variant}},
    gradient=lambda node, grad: [grad] * len(node.inputs),
)


def add_n(inputs: Sequence[Any], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape."""
    if not isinstance(inputs, list | tuple) or not inputs:
        raise ValueError(f"Expected a list of at least one tensor, got {inputs!r}.")
    return ADD_N(*inputs, name=name)


@overloaded("each_value")
def clip_by_value(
    t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None
) -> Tensor:
    """`t` with each value moved into the range between the two bounds."""
    with name_scope(name, "clip_by_value", [t]) as scope:
        if rows := rows_of(t):
            clipped = clip_by_value(rows.values, clip_value_min, clip_value_max)
            return rows._replace(values=clipped).dense(scope)
        return maximum(minimum(as_tensor(t), clip_value_max), clip_value_min, scope)


# Eight times as fast as a minimum and a maximum, from which it differs in the sign of a zero.
_CLIP = pointwise("ClipByValue", "T T T", np.clip, REALS)


def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    """`cast`, after clipping to the range that `dtype` can hold."""
    value, dtype = as_tensor(value), as_dtype(dtype)
    source = value.dtype
    number = int if source.is_integer else float
    low = max(number(source.min), number(dtype.min))
    high = min(number(source.max), number(dtype.max))
    if source.is_floating and dtype.is_integer:
        nearest = source.as_numpy_dtype(high)  # It may have been rounded up, out of the range.
        high = float(np.nextafter(nearest, nearest * 0) if int(nearest) > dtype.max else nearest)
    if (low, high) != (number(source.min), number(source.max)):
        value = (_CLIP if dtype.is_integer else clip_by_value)(value, low, high)
    return cast(value, dtype, name)
