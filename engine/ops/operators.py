"""Gives Python's operators their meaning on tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import as_tensor
from ..core.tensor import OPERATORS, EagerTensor, Operand, Tensor
from ..spec import CompositeTensor
from . import arithmetic, logic
from .gathering import boolean_mask
from .matrices import matmul
from .slicing import subscript


def _infix(function: Callable[..., Tensor], name: str | None = None) -> Callable[..., Any]:
    def operator(x: Any, y: Any) -> Any:
        if isinstance(x, CompositeTensor) or isinstance(y, CompositeTensor):
            return NotImplemented
        return function(x, y, name=name)

    return operator


def _on_bits(
    logical: Callable[..., Tensor], bitwise: Callable[..., Tensor]
) -> Callable[..., Tensor]:
    def function(*operands: Any, name: str | None = None) -> Tensor:
        dtype = next(x for x in operands if isinstance(x, Operand)).dtype  # type: ignore[attr-defined]
        return (logical if dtype is dtypes.bool else bitwise)(*operands, name=name)

    return function


def _as_bits_of(partner: Any, value: Any) -> Any:
    """Programs call an unsigned label of all ones -1, and TensorFlow takes that for 255."""
    if type(value) is int and isinstance(partner, Tensor) and partner.dtype.is_unsigned:
        span = int(partner.dtype.max) + 1
        return value + span if -span // 2 <= value < 0 else value
    return value


def _comparing(compare: Callable[..., Tensor], if_unlike: bool) -> Callable[..., Tensor]:
    """Eager values whose shapes do not broadcast are simply unequal."""

    def function(x: Any, y: Any, name: str | None) -> Tensor:
        x, y = arithmetic.partners(_as_bits_of(y, x), _as_bits_of(x, y))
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
        "lt": _infix(logic.less),
        "le": _infix(logic.less_equal),
        "gt": _infix(logic.greater),
        "ge": _infix(logic.greater_equal),
        "eq": _infix(_comparing(logic.equal, False)),
        "ne": _infix(_comparing(logic.not_equal, True)),
        "neg": arithmetic.negative,
        "abs": arithmetic.abs,
        "invert": _on_bits(logic.logical_not, logic.invert),
        "getitem": _getitem,
    }
)
