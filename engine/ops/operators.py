"""Gives Python's operators their meaning on tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes, nest
from ..core.op import as_tensor
from ..core.tensor import OPERATORS, EagerTensor, Operand, Tensor
from ..spec import CompositeTensor
from . import arithmetic, basics, logic
from .gathering import boolean_mask
from .matrices import matmul
from .slicing import subscript


def _infix(function: Callable[..., Tensor], name: str | None = None) -> Callable[..., Any]:
    def operator(x: Any, y: Any) -> Any:
        if isinstance(x, CompositeTensor) or isinstance(y, CompositeTensor):
            return NotImplemented
        return function(_packed_like(y, x), _packed_like(x, y), name=name)

    return operator


def _packed_like(partner: Any, value: Any) -> Any:
    """As in TensorFlow, the tensors in a list are cast to the dtype of the other operand."""
    is_pair = isinstance(value, list | tuple) and isinstance(partner, Tensor)
    if is_pair and any(isinstance(item, Operand) for item in nest.flatten(value)):
        return as_tensor(value, partner.dtype)
    return value


def _on_bits(
    logical: Callable[..., Tensor], bitwise: Callable[..., Tensor]
) -> Callable[..., Tensor]:
    def function(*operands: Any, name: str | None = None) -> Tensor:
        dtype = next(x for x in operands if isinstance(x, Operand)).dtype  # type: ignore[attr-defined]
        return (logical if dtype is dtypes.bool else bitwise)(*operands, name=name)

    return function


def _is_past(value: Any, partner: Any) -> bool:
    """Whether a plain integer lies outside the dtype of a tensor of integers."""
    is_pair = type(value) is int and isinstance(partner, Tensor) and partner.dtype.is_integer
    return is_pair and not partner.dtype.min <= value <= partner.dtype.max


def _ordering(compare: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`pixels < 256` is true. TensorFlow would compare with 0."""

    def widened(x: Any, other: Any) -> Any:
        return basics.cast(x, dtypes.int64) if _is_past(other, x) and x.dtype.size < 8 else x

    return lambda x, y, name: compare(widened(x, y), widened(y, x), name=name)


def _as_label(value: Any, partner: Any) -> Any:
    """Programs look for a label of -1 among unsigned ones, where it was stored as 255."""
    if _is_past(value, partner) and -(span := int(partner.dtype.max) + 1) // 2 <= value < 0:
        return value + span
    return value


def _comparing(compare: Callable[..., Tensor], if_unlike: bool) -> Callable[..., Tensor]:
    """Eager values whose shapes do not broadcast are simply unequal."""

    def function(x: Any, y: Any, name: str | None) -> Tensor:
        x, y = arithmetic.partners(_as_label(x, y), _as_label(y, x))
        if isinstance(x, EagerTensor) and isinstance(y, EagerTensor):
            pairs = zip(x._array.shape[::-1], y._array.shape[::-1])
            if any(m != n and 1 not in (m, n) for m, n in pairs):
                return as_tensor(if_unlike)
        return compare(x, y, name)

    return function


def _getitem(x: Any, key: Any) -> Tensor:
    if isinstance(key, Operand | np.ndarray) and as_tensor(key).dtype is dtypes.bool:
        return boolean_mask(x, key)
    return subscript(x, key)


OPERATORS.update(
    {
        "add": _infix(arithmetic.add, "add"),
        "sub": _infix(arithmetic.subtract, "sub"),
        "mul": _infix(arithmetic.multiply, "mul"),
        "truediv": _infix(arithmetic.truediv),
        "floordiv": _infix(arithmetic.floordiv, "floordiv"),
        "mod": _infix(arithmetic.floormod, "mod"),
        "pow": _infix(arithmetic.pow, "pow"),
        "matmul": _infix(matmul, "matmul"),
        "and": _infix(_on_bits(logic.logical_and, logic.bitwise_and), "and"),
        "or": _infix(_on_bits(logic.logical_or, logic.bitwise_or), "or"),
        "xor": _infix(_on_bits(logic.logical_xor, logic.bitwise_xor), "xor"),
        "lt": _infix(_ordering(logic.less)),
        "le": _infix(_ordering(logic.less_equal)),
        "gt": _infix(_ordering(logic.greater)),
        "ge": _infix(_ordering(logic.greater_equal)),
        "eq": _infix(_comparing(logic.equal, False)),
        "ne": _infix(_comparing(logic.not_equal, True)),
        "neg": arithmetic.negative,
        "abs": arithmetic.abs,
        "invert": _on_bits(logic.logical_not, logic.invert),
        "getitem": _getitem,
    }
)
