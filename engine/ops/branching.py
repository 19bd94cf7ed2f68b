"""Choosing which function runs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .. import dtypes
from ..core.conditional import branch, choose
from ..core.graph import building, control_dependencies, current_graph
from ..core.op import as_tensor
from ..core.tracing import trace
from ..spec import NoneTensorSpec
from .basics import cast
from .effects import ASSERT
from .logic import equal
from .reductions import reduce_sum


def cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None
) -> Any:
    """`true_fn()` if `pred` holds, else `false_fn()`. Only that side runs.

    In a graph, sides that give nodes or nothing make one node, for a session to run.
    """
    if not (callable(true_fn) and callable(false_fn)):
        raise TypeError("true_fn and false_fn must be functions. Wrap a value as `lambda: value`.")
    flag = as_tensor(pred)
    graph = current_graph([flag])
    if graph is None:
        return true_fn() if flag else false_fn()
    with building(graph):
        then, otherwise = trace(true_fn, outer=graph), trace(false_fn, outer=graph)
        has_results = not isinstance(then.output_spec, NoneTensorSpec)
        return (choose if has_results else branch)(flag, then, otherwise, name or "cond")


def case(
    pred_fn_pairs: Sequence[tuple[Any, Callable[[], Any]]],
    default: Callable[[], Any] | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = "case",
) -> Any:
    """The result of the first function whose condition holds, or else of `default`.

    With `exclusive`, it is an error for several conditions to hold.
    """
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, dict) else pred_fn_pairs)
    held = reduce_sum(cast([flag for flag, _ in pairs], dtypes.int32))
    low, high = int(default is None), 1 if exclusive else len(pairs)
    complaint = f"case needs {low} to {high} of its conditions to hold. The number that do:"
    check = ASSERT((held >= low) & (held <= high), complaint, held)
    chosen = default or pairs[-1][1]
    for flag, function in reversed(pairs[1:]):
        chosen = functools.partial(cond, flag, function, chosen)
    with control_dependencies([check]):
        return cond(*pairs[0], chosen, name)


def switch_case(
    branch_index: Any,
    branch_fns: Any,
    default: Callable[[], Any] | None = None,
    name: str | None = "switch_case",
) -> Any:
    """The result of `branch_fns[branch_index]`. Out of range, that of `default` or of the last."""
    is_listed = isinstance(branch_fns, list | tuple) and all(map(callable, branch_fns))
    functions = dict(enumerate(branch_fns) if is_listed else branch_fns)
    pairs = [(equal(branch_index, index), functions[index]) for index in sorted(functions)]
    return case(pairs, default or pairs[-1][1], name=name)
