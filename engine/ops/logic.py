"""Comparisons, logic, and choosing by a condition."""

from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import Op, PureOp, as_tensor
from ..core.overloads import overloaded
from ..core.tensor import Tensor
from ..dtypes import FLOATS, INTEGERS, REALS
from ..spec import TensorSpec
from .filling import zeros_like
from .pointwise import binary, pointwise, unary

_BOOL: dict[str, Any] = {"gives": dtypes.bool}
_TWO_BOOLS = "bool bool"

equal = binary("Equal", "`x == y`, value by value.", np.equal, **_BOOL)
not_equal = binary("NotEqual", "`x != y`, value by value.", np.not_equal, **_BOOL)
less = binary("Less", "`x < y`.", np.less, REALS, **_BOOL)
less_equal = binary("LessEqual", "`x <= y`.", np.less_equal, REALS, **_BOOL)
greater = binary("Greater", "`x > y`.", np.greater, REALS, **_BOOL)
greater_equal = binary("GreaterEqual", "`x >= y`.", np.greater_equal, REALS, **_BOOL)
is_nan = unary("IsNan", "Whether each value is NaN.", np.isnan, FLOATS, **_BOOL)
is_inf = unary("IsInf", "Whether each value is infinite.", np.isinf, FLOATS, **_BOOL)
is_finite = unary("IsFinite", "Whether each is a finite number.", np.isfinite, FLOATS, **_BOOL)

logical_not = unary("LogicalNot", "`not x`, value by value.", np.logical_not, signature="bool")
logical_and = binary("LogicalAnd", "Where both hold.", np.logical_and, signature=_TWO_BOOLS)
logical_or = binary("LogicalOr", "Where either holds.", np.logical_or, signature=_TWO_BOOLS)

invert = unary("Invert", "`~x` on integers.", np.invert, INTEGERS)
bitwise_and = binary("BitwiseAnd", "`x & y` on integers.", np.bitwise_and, INTEGERS)
bitwise_or = binary("BitwiseOr", "`x | y` on integers.", np.bitwise_or, INTEGERS)
bitwise_xor = binary("BitwiseXor", "`x ^ y` on integers.", np.bitwise_xor, INTEGERS)


def _shifting(shift: np.ufunc) -> Any:
    return lambda x, y: shift(x, np.clip(y, 0, 8 * x.itemsize - 1))


left_shift = binary("LeftShift", "`x << y`.", _shifting(np.left_shift), INTEGERS)
right_shift = binary("RightShift", "`x >> y`.", _shifting(np.right_shift), INTEGERS)


def logical_xor(x: Any, y: Any, name: str | None = "LogicalXor") -> Tensor:
    """Where exactly one holds."""
    return not_equal(as_tensor(x, dtypes.bool), y, name)


SELECT_V2: Op = pointwise(
    "SelectV2",
    "bool T T",
    np.where,
    (),
    lambda grad, flags, x, y, z: [None, SELECT_V2(flags, grad, 0), SELECT_V2(flags, 0, grad)],
)


def _select_rows(flags: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if x.shape != y.shape or flags.shape not in ((), x.shape[:1], x.shape):
        raise ValueError(f"Cannot choose between {x.shape} and {y.shape} by {flags.shape}.")
    return np.where(flags.reshape(flags.shape + (1,) * (x.ndim - flags.ndim)), x, y)


def _select_rows_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    flags, nothing = node.inputs[0], zeros_like(grad)
    return [None, SELECT(flags, grad, nothing), SELECT(flags, nothing, grad)]


SELECT = PureOp(
    "Select",
    "bool T T",
    _select_rows,
    lambda flags, x, y: TensorSpec(x.shape.merge_with(y.shape), x.dtype),
    gradient=_select_rows_gradient,
)
WHERE = PureOp(
    "Where",
    "T",
    lambda flags: np.argwhere(flags).astype(np.int64, copy=False),
    lambda flags: TensorSpec([None, flags.shape.rank], dtypes.int64),
    allowed={"T": dtypes.NUMBERS | {dtypes.bool}},
)


def _where(select: Op, condition: Any, x: Any, y: Any, name: str | None) -> Tensor:
    if (x is None) != (y is None):
        raise ValueError("Pass both x and y to choose between them, or neither for the indices.")
    return WHERE(condition, name=name) if x is None else select(condition, x, y, name=name)


@overloaded("each_value")
def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """`x` where `condition` holds and `y` elsewhere; without them, the indices where it holds."""
    return _where(SELECT_V2, condition, x, y, name)


def where_v1(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """TensorFlow 1's `where`: nothing broadcasts, and a vector of conditions chooses rows."""
    return _where(SELECT, condition, x, y, name)
