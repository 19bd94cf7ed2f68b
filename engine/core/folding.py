"""What is known of a tensor's value while its graph is built. Shape rules ask here."""

from typing import Any

import numpy as np

from .. import dtypes
from ..errors import OpError
from ..shapes import UNKNOWN, TensorShape
from .op import ARGUMENT_ERRORS, kernel_attrs
from .tensor import Tensor, is_symbolic
from .values import as_result

_MAX_NODES = 64  # Keeps building linear in the number of nodes.
_MAX_SIZE = 4096


def partial_value(tensor: Tensor) -> np.ndarray | None:
    """The value, with None in an object array for unknown integers; None if nothing is known.

    A pure op on constants is run. Any other op answers through its `fold` rule, which may call
    this function on its inputs.
    """
    return _fold(tensor, [_MAX_NODES])


def _fold(tensor: Tensor, budget: list[int]) -> np.ndarray | None:
    if not is_symbolic(tensor):
        return np.asarray(tensor)
    node = tensor.op
    op, attrs = node._definition, kernel_attrs(node)
    if node.type == "Const":
        return attrs["value"]
    budget[0] -= 1
    if budget[0] < 0 or op.stateful or op.random or op.contextual:
        return None
    if op.fold is not None:
        return op.fold(*node.inputs, **attrs)
    if not tensor.shape.is_fully_defined() or (tensor.shape.num_elements() or 0) > _MAX_SIZE:
        return None
    inputs = []
    for source in node.inputs:
        inputs.append(_complete(source, _fold(source, budget)))
        if inputs[-1] is None:
            return None
    try:
        with np.errstate(all="ignore"):
            result = op.kernel(*inputs, **attrs)
    except (*ARGUMENT_ERRORS, OpError):
        return None  # The run reports it, if this node runs at all.
    return as_result(result[tensor.value_index] if node._gives_list else result)


def _complete(tensor: Tensor, value: np.ndarray | None) -> np.ndarray | None:
    if value is None or value.dtype != object or tensor.dtype not in dtypes.INTEGERS:
        return value
    return None if None in value.ravel().tolist() else value.astype(tensor.dtype.as_numpy_dtype)


def constant_value(tensor: Tensor) -> Any:
    """The whole value as an array, or None."""
    return _complete(tensor, partial_value(tensor))


def constant_shape(tensor: Tensor) -> TensorShape:
    """The shape that an integer vector describes, as far as it is known. -1 is unknown."""
    value = partial_value(tensor)
    if value is None:
        length = tensor.shape[0] if tensor.shape.rank == 1 else None
        return UNKNOWN if length is None else TensorShape([None] * length)
    return TensorShape([None if size == -1 else size for size in value.ravel().tolist()])
