"""Ops that run for their effect alone: grouping and asserting."""

from typing import Any

import numpy as np

from .. import nest
from ..core.columns import Same
from ..core.graph import Operation, building, current_graph
from ..core.op import PureOp, as_tensor
from ..core.tensor import Operand
from ..errors import InvalidArgumentError
from .printing import plain_summary

_ESCAPES = str.maketrans(
    {"\\": r"\\", "'": r"\'", '"': r"\"", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
)

NO_OP = PureOp("NoOp", "", list, list)


def no_op(name: str | None = None) -> Any:
    """A node that does nothing, after the control dependencies in force. None when eager."""
    return NO_OP(name=name)


def group(*inputs: Any, name: str | None = None) -> Any:
    """One node that runs all of `inputs`, which are nodes or tensors in any nesting."""
    items = [item for item in nest.flatten(inputs) if item is not None]
    for item in items:
        if not isinstance(item, Operation | Operand):
            raise TypeError(f"Expected nodes and tensors to group, got {item!r}.")
    items = [item if isinstance(item, Operation) else as_tensor(item) for item in items]
    graph = next((x.graph for x in items if isinstance(x, Operation)), None) or current_graph(items)
    if graph is None:
        return None
    with building(graph), graph.control_dependencies(items):
        return no_op(name or "group_deps")


def _assert(
    holds: np.ndarray, *data: np.ndarray, summarize: int, escaped: bool = True
) -> list[Any]:
    """TensorFlow's op shows strings with C's escapes, and programs' tests match that text."""
    if holds.ndim:
        raise ValueError(f"The condition must be a scalar, got the shape {holds.shape}.")
    if holds:
        return []
    shown = []
    for array in data:
        values = array.ravel()[: None if summarize < 0 else summarize]
        text = " ".join(plain_summary(values[place, ...], -1) for place in range(len(values)))
        text = text.translate(_ESCAPES) if escaped else text
        shown.append(f"[{text}{'...' * (len(values) < array.size)}]")
    raise InvalidArgumentError(f"assertion failed: {' '.join(shown)}")


def _assert_rows(holds: Any, *data: Any, summarize: int) -> Any:
    flags = holds.value[None] if isinstance(holds, Same) else holds
    return (
        [] if isinstance(flags, np.ndarray) and flags.ndim == 1 and flags.all() else NotImplemented
    )


ASSERT = PureOp(
    "Assert",
    "bool _*",
    _assert,
    lambda *inputs, summarize: [],
    attrs={"summarize": 3},
    chunk=_assert_rows,
)
