"""Choosing which function runs."""

from collections.abc import Callable
from typing import Any

from ..core.conditional import choose
from ..core.graph import building, current_graph
from ..core.op import as_tensor
from ..core.tracing import trace


def cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None
) -> Any:
    """`true_fn()` if `pred` holds, else `false_fn()`. Only that side runs."""
    if not (callable(true_fn) and callable(false_fn)):
        raise TypeError("true_fn and false_fn must be functions. Wrap a value as `lambda: value`.")
    flag = as_tensor(pred)
    graph = current_graph([flag])
    if graph is None:
        return true_fn() if flag else false_fn()
    with building(graph):
        sides = [trace(side, outer=graph) for side in (true_fn, false_fn)]
        return choose(flag, *sides, name=name or "cond")
