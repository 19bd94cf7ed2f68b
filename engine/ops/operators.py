"""Gives Python's operators their meaning on tensors."""

import warnings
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


def _as_bits_of(partner: Any, value: Any, labels: bool) -> Any:
    """A plain integer as TensorFlow compares it with unsigned ones: for uint8, -1 is 255."""
    if type(value) is not int or not isinstance(partner, Tensor) or not partner.dtype.is_unsigned:
        return value
    span = int(partner.dtype.max) + 1
    if not (-span // 2 if labels else 0) <= value < span:
        warnings.warn(
            f"{value} does not fit {partner.dtype.name}, so it is compared as {value % span}, as "
            "in TensorFlow. To compare it as it is, convert the tensor with cast.",
            stacklevel=5,
        )
    return value % span


def _wrapping(compare: Callable[..., Tensor], labels: bool = False) -> Callable[..., Tensor]:
    """With `labels`, a small negative number is meant as a label, and wraps without a warning."""
    return lambda x, y, name: compare(
        _as_bits_of(y, x, labels), _as_bits_of(x, y, labels), name=name
    )


def _comparing(compare: Callable[..., Tensor], if_unlike: bool) -> Callable[..., Tensor]:
    """Eager values whose shapes do not broadcast are simply unequal."""

    def function(x: Any, y: Any, name: str | None) -> Tensor:
        x, y = arithmetic.partners(x, y)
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
        "lt": _infix(_wrapping(logic.less)),
        "le": _infix(_wrapping(logic.less_equal)),
        "gt": _infix(_wrapping(logic.greater)),
        "ge": _infix(_wrapping(logic.greater_equal)),
        "eq": _infix(_wrapping(_comparing(logic.equal, False), labels=True)),
        "ne": _infix(_wrapping(_comparing(logic.not_equal, True), labels=True)),
        "neg": arithmetic.negative,
        "abs": arithmetic.abs,
        "invert": _on_bits(logic.logical_not, logic.invert),
        "getitem": _getitem,
    }
)
