"""The global step, and learning rates that follow it."""

from collections.abc import Sequence
from typing import Any

from .. import dtypes, initializers, ops
from ..core.graph import Graph, get_default_graph, name_scope
from ..core.op import as_tensor
from ..core.tensor import Tensor
from ..sessions.graph_keys import GraphKeys
from ..sessions.session import Session
from ..sessions.variable_scopes import get_variable
from ..sessions.variables import Variable


def get_global_step(graph: Graph | None = None) -> Variable | None:
    """The graph's count of training steps: the one in its collection, or named `global_step`."""
    graph = graph or get_default_graph()
    found = graph.get_collection(GraphKeys.GLOBAL_STEP)
    found += graph.get_collection(GraphKeys.GLOBAL_VARIABLES, "global_step:0$")
    return found[0] if found else None


def create_global_step(graph: Graph | None = None) -> Variable:
    """Adds the int64 variable that counts training steps."""
    if get_global_step(graph) is not None:
        raise ValueError('"global_step" already exists. Use get_or_create_global_step().')
    with (graph or get_default_graph()).as_default():
        return get_variable(
            "global_step",
            [],
            dtypes.int64,
            initializers.Zeros(),
            lambda variable: None,
            trainable=False,
            collections=[GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP],
        )


def get_or_create_global_step(graph: Graph | None = None) -> Variable:
    """The graph's count of training steps, which is made if there is none."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def global_step(sess: Session, global_step_tensor: Any) -> int:
    """The step's value in `sess`."""
    return int(sess.run(global_step_tensor))


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`; a staircase rounds that down."""
    with name_scope(name, "ExponentialDecay", [global_step]) as scope:
        rate = as_tensor(learning_rate)
        periods = ops.cast(global_step, rate.dtype) / ops.cast(decay_steps, rate.dtype)
        decay = ops.cast(decay_rate, rate.dtype) ** (ops.floor(periods) if staircase else periods)
        return ops.multiply(rate, decay, scope)


def piecewise_constant(
    x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> Tensor:
    """`values[i]`, where i is the number of `boundaries` that lie below `x`."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(f"{len(boundaries)} boundaries need one value more, got {len(values)}.")
    with name_scope(name, "PiecewiseConstant", [x]) as scope:
        passed = ops.reduce_sum(ops.cast(ops.greater(x, list(boundaries)), dtypes.int32))
        return ops.gather(list(values), passed, name=scope)
