"""Gradients of which only some rows were looked up, where TensorFlow has `IndexedSlices`.

Such a gradient is a dense tensor to every op. Its node is a marked sum of rows, so that optimizers
and clipping can work on the rows alone.
"""

from typing import Any, NamedTuple

from ..core.op import OPS
from ..core.tensor import Tensor, is_symbolic

_MARK = "_row_gradient"


class Rows(NamedTuple):
    """`values[i]` belongs to the row `indices[i]`, of `length` rows. An index may repeat."""

    values: Tensor
    indices: Tensor
    length: Tensor

    def dense(self, name: str | None = None) -> Tensor:
        total = OPS["UnsortedSegmentSum"](*self, name=name)
        total.op._notes = {_MARK: True}
        return total


def rows_of(gradient: Any) -> Rows | None:
    """None for any other tensor."""
    if not is_symbolic(gradient):
        return None
    node = gradient.op
    if _MARK in node._notes:
        return Rows(*node.inputs)
    if node.type in ("Cast", "Identity") and (rows := rows_of(node.inputs[0])):
        return rows._replace(values=node._definition(rows.values, **node._attrs))
    return None
