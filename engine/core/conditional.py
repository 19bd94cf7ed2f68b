"""The op that runs one of two functions."""

from typing import Any

import numpy as np

from . import structure
from .chunked import Hold, run_rows
from .columns import count_of, merge_columns, spread, take_rows
from .context import Context
from .function import Function, split_captured
from .op import Op
from .tensor import Tensor


def _branch(
    context: Context, flag: Any, *captured: Any, then: Function, otherwise: Function
) -> Any:
    for_then, for_otherwise = split_captured(captured, then)
    return then.plan.run(for_then, context) if flag else otherwise.plan.run(for_otherwise, context)


def _branch_rows(
    context: Context,
    flags: Any,
    *captured: Any,
    then: Function,
    otherwise: Function,
    hold: Hold | None,
) -> Any:
    """Each side runs once, over the rows that take it."""
    if not (count := count_of([flags, *captured])):
        return NotImplemented

    def run(side: Function, inputs: Any, rows: np.ndarray) -> list[Any]:
        results = run_rows(side.plan, [take_rows(x, rows) for x in inputs], rows, context, hold)
        return [spread(column, len(rows)) for column in results]

    taken = truths(flags, count)
    groups = np.flatnonzero(taken), np.flatnonzero(~taken)
    sides = [
        run(side, inputs, rows)
        for side, inputs, rows in zip((then, otherwise), split_captured(captured, then), groups)
        if len(rows)
    ]
    return [merge_columns(parts, groups) for parts in zip(*sides)]


def truths(flags: Any, count: int) -> np.ndarray:
    """Whether each of so many rows holds. Raises ValueError unless each is one value."""
    return np.asarray(spread(flags, count)).reshape(count).astype(bool)


def _common_spec(then: Function, otherwise: Function) -> Any:
    try:
        return structure.common_spec(then.output_spec, otherwise.output_spec)
    except (TypeError, ValueError) as error:
        error.args = (f"Both sides of a condition must give the same kind of result. {error}",)
        raise


IF = Op(
    "If",
    "_ _*",
    _branch,
    lambda *inputs, then, otherwise: structure.component_specs(_common_spec(then, otherwise)),
    chunk=_branch_rows,
    takes_hold=True,
    contextual=True,
)


def branch(flag: Tensor, then: Function, otherwise: Function, name: str | None) -> Any:
    """The flat outputs of a new conditional, or its node if it has none."""
    return IF(flag, *then.captured, *otherwise.captured, then=then, otherwise=otherwise, name=name)


def choose(flag: Tensor, then: Function, otherwise: Function, name: str | None = None) -> Any:
    """The result of `then` where `flag` holds, else that of `otherwise`. Only that side runs."""
    spec = _common_spec(then, otherwise)
    outputs = branch(flag, then, otherwise, name)
    return structure.from_components(spec, outputs if isinstance(outputs, list) else [])
