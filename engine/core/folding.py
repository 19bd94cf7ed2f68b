"""What is known of a tensor's value while its graph is built. Shape rules ask here."""

import threading
from collections.abc import Callable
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


class _Search(threading.local):
    nodes_left: int | None = None  # None between questions.


_search = _Search()


def partial_value(tensor: Tensor) -> np.ndarray | None:
    """The value, with None in an object array for unknown integers; None if nothing is known.

    A pure op on constants is run. Any other op answers through its `fold` rule, which may call
    this function on its inputs.
    """
    if not is_symbolic(tensor):
        return np.asarray(tensor)
    if tensor.op.type == "Const":
        return tensor.op._attrs["value"]
    if _search.nodes_left is not None:
        _search.nodes_left -= 1
        return _fold(tensor) if _search.nodes_left > 0 else None
    _search.nodes_left = _MAX_NODES
    try:
        return _fold(tensor)
    finally:
        _search.nodes_left = None


def _is_small(tensor: Tensor) -> bool:
    size = tensor.shape.num_elements()
    return size is not None and size <= _MAX_SIZE


def _fold(tensor: Tensor) -> np.ndarray | None:
    node = tensor.op
    op, attrs = node._definition, kernel_attrs(node)
    if not (op.fold or op.pure) or op.contextual or not _is_small(tensor):
        return None
    try:
        with np.errstate(all="ignore"):
            if op.fold is not None:
                result = op.fold(*node.inputs, **attrs)
            else:
                result = _on_known(op.kernel, [constant_value(x) for x in node.inputs], attrs)
    except (*ARGUMENT_ERRORS, OpError):
        return None  # The run reports it, if this node runs at all.
    if result is None:
        return None
    return as_result(result[tensor.value_index] if node._gives_list else result)


def _on_known(kernel: Callable[..., Any], values: list[Any], attrs: dict[str, Any]) -> Any:
    return None if any(value is None for value in values) else kernel(*values, **attrs)


def moving(kernel: Callable[..., Any], moved: slice = slice(1)) -> Callable[..., Any]:
    """The fold rule of a kernel that only moves the values of its inputs `[moved]` about."""

    def rule(*tensors: Tensor, **attrs: Any) -> Any:
        places = range(len(tensors))[moved]
        values = [
            _with_gaps(x) if place in places else constant_value(x)
            for place, x in enumerate(tensors)
        ]
        return _on_known(kernel, values, attrs)

    return rule


def _with_gaps(tensor: Tensor) -> np.ndarray | None:
    value = partial_value(tensor)
    if value is None and tensor.dtype.is_integer and _is_small(tensor):
        return np.full(tensor.shape.as_list(), None)
    return value


def constant_value(tensor: Tensor) -> Any:
    """The whole value as an array, or None."""
    value = partial_value(tensor)
    if value is None or value.dtype != object or tensor.dtype not in dtypes.INTEGERS:
        return value
    return None if None in value.ravel().tolist() else value.astype(tensor.dtype.as_numpy_dtype)


def constant_list(tensor: Tensor) -> list[Any] | None:
    """The integers of a tensor in one list, with None where unknown; None if their count is."""
    value = _with_gaps(tensor)
    return None if value is None else value.ravel().tolist()


def constant_shape(tensor: Tensor) -> TensorShape:
    """The shape that an integer vector describes, as far as it is known. -1 is unknown."""
    sizes = constant_list(tensor)
    return UNKNOWN if sizes is None else TensorShape([None if n == -1 else n for n in sizes])
