"""`tensorflow.python`: the few private names on which widely copied input code relies.

Inception's preprocessing, and the Object Detection API after it, pick one of several distortions
with `switch` and `merge`. In TensorFlow, what follows the unused side of a switch is dead and does
not run. Here it runs, and `merge` passes over it.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine import dtypes, ops
from ..engine.core import graph as graphs
from ..engine.core.op import Op, as_tensor
from ..engine.core.tensor import Tensor, is_symbolic
from ..engine.spec import TensorSpec
from .namespaces import GraphNamespace, Namespace

# Both take, as their first input, whether their result is alive. Neither is pure, so that no
# folding takes them out of the graph in which `merge` looks for them.
_SIDE = Op(
    "SwitchSide", "bool T", lambda alive, x: x, lambda alive, x: TensorSpec(x.shape, x.dtype)
)


def _first_alive(alive: np.ndarray, flags: np.ndarray, *values: np.ndarray) -> list[np.ndarray]:
    index = flags.argmax()
    return [values[index], np.asarray(index, np.int32)]


def _merged_specs(alive: Tensor, flags: Tensor, *values: Tensor) -> list[TensorSpec]:
    shape = functools.reduce(
        lambda a, b: a.most_specific_compatible_shape(b), (x.shape for x in values)
    )
    return [TensorSpec(shape, values[0].dtype), TensorSpec([], dtypes.int32)]


_MERGE = Op("MergeSides", "bool bool T*", _first_alive, _merged_specs)


def switch(data: Any, pred: Any, dtype: Any = None, name: str | None = None) -> tuple[Tensor, ...]:
    """`data` twice. The first is alive where `pred` is false, and the second where it is true."""
    data = as_tensor(data, dtype)
    alive = _is_alive(data)
    return tuple(_SIDE(alive & side, data, name=name) for side in (ops.logical_not(pred), pred))


def merge(inputs: Sequence[Any], name: str | None = None) -> tuple[Tensor, ...]:
    """The input that is alive, and its index."""
    values = list(map(as_tensor, inputs))
    if not any(map(is_symbolic, values)):
        raise RuntimeError(
            "merge needs a graph's tensors, as in Dataset.map or a Session, and got values. "
            "Use tf.switch_case, which takes both."
        )
    flags = ops.stack(list(map(_is_alive, values)))
    return tuple(_MERGE(ops.reduce_any(flags), flags, *values, name=name))


def _is_alive(tensor: Tensor) -> Tensor:
    """A tensor is alive where all the nearest switches and merges that lead to it are."""
    alive, seen, waiting = ops.constant(True), set(), [tensor]
    while waiting:
        source = waiting.pop()
        if not is_symbolic(source) or (node := source.op) in seen:
            continue
        seen.add(node)
        if node.type in (_SIDE.name, _MERGE.name):
            alive &= node.inputs[0]
        else:
            waiting += node.inputs
    return alive


def _is_version2() -> bool:
    return not graphs.state.eager_disabled


python = Namespace(
    "tf.python",
    ops=Namespace(
        "tf.python.ops",
        control_flow_ops=GraphNamespace(
            "tf.python.ops.control_flow_ops", merge=merge, switch=switch
        ),
    ),
    tf2=Namespace("tf.python.tf2", enabled=_is_version2),
)
