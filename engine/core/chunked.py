"""Runs a plan over a whole chunk of elements.

An op's `chunk` rule is called as its kernel is, with a column or a `Same` for each input (and a
column of keys first, for a random op). At least one of them is a column. It gives a column or a
`Same` for each output, equal to the bit to what the kernel gives row by row, or else
NotImplemented, and then the kernel does run row by row.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .columns import Column, Same, column_of, rows_of, spread
from .context import Context
from .op import kernel_attrs
from .plan import Plan, Step, context_argument, raise_for
from .values import as_result


@np.errstate(all="ignore")
def run_chunk(
    plan: Plan, feeds: Sequence[Column | Same], count: int, context: Context
) -> list[Column]:
    """The plan's results for `count` elements. Its ops must not be stateful."""
    values: list[Any] = [*feeds, *map(Same, plan.initial)]
    for step in plan.steps:
        try:
            results = _run_step(step, [values[slot] for slot in step.reads], count, context)
        except Exception as error:
            raise_for(step.node, error)
        if isinstance(step.writes, int):
            values[step.writes] = results
        else:
            for slot, column in zip(step.writes, results or ()):
                values[slot] = column
        for slot in step.frees:
            values[slot] = None
    return [spread(values[slot], count) for slot in plan.results]


def _run_step(step: Step, inputs: list[Any], count: int, context: Context) -> Any:
    op, single = step.node._definition, isinstance(step.writes, int)
    if step.takes_context:
        inputs.insert(0, context_argument(step.node, context))
    elif all(isinstance(column, Same) for column in inputs):
        result = step.kernel(*[column.value for column in inputs])
        return Same(as_result(result)) if single else [Same(as_result(x)) for x in result or ()]

    if op.chunk is not None:
        result = op.chunk(*inputs, **kernel_attrs(step.node))
        if result is not NotImplemented:
            return result
    if op.contextual:
        inputs[0] = [context.rows(row) for row in range(count)]
    results = list(map(step.kernel, *map(rows_of, inputs)))
    if single:
        return _column(results)
    return [_column(parts) for parts in zip(*results)] if step.writes else []


def _column(results: Sequence[Any]) -> Column:
    return column_of([x if type(x) is np.ndarray else as_result(x) for x in results])


def elementwise(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """The chunk rule of a kernel that broadcasts its inputs and treats each value alone."""

    @functools.wraps(kernel, updated=())
    def rule(*columns: Any, **attrs: Any) -> Any:
        if any(isinstance(column, list) for column in columns):
            return NotImplemented
        rank = max(x.value.ndim if isinstance(x, Same) else x.ndim - 1 for x in columns)
        arrays = [
            x.value if isinstance(x, Same) else x[(slice(None), *[None] * (rank + 1 - x.ndim))]
            for x in columns
        ]
        return kernel(*arrays, **attrs)

    return rule


def on_dense(rule: Callable[..., Any]) -> Callable[..., Any]:
    """A chunk rule for when the first input is a dense column and the others do not vary.

    `rule` takes that column, and the plain values of the others.
    """

    def guarded(first: Any, *others: Any, **attrs: Any) -> Any:
        if isinstance(first, np.ndarray) and all(isinstance(other, Same) for other in others):
            return rule(first, *[other.value for other in others], **attrs)
        return NotImplemented

    return guarded
