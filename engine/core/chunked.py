"""Runs a plan over a whole chunk of elements.

An op's `chunk` rule is called as its kernel is, with a column or a `Same` for each input (and a
column of keys first, for a random op). At least one of them is a column. It gives a column or a
`Same` for each output, equal to the bit to what the kernel gives row by row, or else
NotImplemented, and then the kernel does run row by row.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from .columns import Column, Same, as_same, bytes_in, column_of, dense, rows_of, spread
from .context import Context
from .op import kernel_attrs
from .plan import Plan, Step, context_argument, raise_for
from .values import as_result

Hold: TypeAlias = Callable[[int, int], None]

_REPORT_BYTES = 4 << 20


@np.errstate(all="ignore")
def run_chunk(
    plan: Plan,
    feeds: Sequence[Column | Same],
    count: int,
    context: Context,
    hold: Hold | None = None,
) -> list[Column]:
    """The plan's results for `count` elements. Its ops must not be stateful.

    `hold(nbytes, rows)` is told what a step has made so far, and of how many rows: after the step,
    and for every 4 MiB while it goes row by row. To stop the chunk, it raises a BaseException that
    is no Exception.

    Even one row of `Strings` is best run here: for `Plan.run` it must become Python objects.
    """
    return [spread(x, count) for x in _run_plan(plan, feeds, count, context, hold)]


def run_rows(
    plan: Plan,
    feeds: Sequence[Column | Same],
    rows: np.ndarray,
    context: Context,
    hold: Hold | None,
) -> list[Column | Same]:
    """For a chunk rule: the results for some `rows` of its chunk, from `feeds` of just those."""
    hold_rows = hold and (lambda nbytes, done: hold(nbytes, int(rows[done - 1]) + 1))
    return _run_plan(plan, feeds, len(rows), context.rows(rows), hold_rows)


def _run_plan(
    plan: Plan, feeds: Sequence[Column | Same], count: int, context: Context, hold: Hold | None
) -> list[Column | Same]:
    values: list[Any] = [*map(as_same, feeds), *map(Same, plan.initial)]
    for step in plan.steps:
        if not step.node._definition.takes_strings:
            for slot in step.reads:
                values[slot] = dense(values[slot])
        try:
            results = _run_step(step, [values[slot] for slot in step.reads], count, context, hold)
        except Exception as error:
            raise_for(step.node, error)
        if hold:
            hold(_bytes_made(step, results), count)
        if isinstance(step.writes, int):
            values[step.writes] = results
        else:
            for slot, column in zip(step.writes, results or ()):
                values[slot] = column
        for slot in step.frees:
            values[slot] = None
    return [values[slot] for slot in plan.results]


def _run_step(
    step: Step, inputs: list[Any], count: int, context: Context, hold: Hold | None
) -> Any:
    op, single = step.node._definition, isinstance(step.writes, int)
    if step.takes_context:
        inputs.insert(0, context_argument(step.node, context))
    elif all(isinstance(column, Same) for column in inputs):
        result = step.kernel(*[column.value for column in inputs])
        return Same(as_result(result)) if single else [Same(as_result(x)) for x in result or ()]

    if op.chunk is not None:
        rule = functools.partial(op.chunk, hold=hold) if op.takes_hold else op.chunk
        result = rule(*inputs, **kernel_attrs(step.node))
        if result is not NotImplemented:
            return result
    if op.contextual:
        inputs[0] = [context.rows(row) for row in range(count)]
    rows = map(step.kernel, *map(rows_of, inputs))
    results = list(_reported(step, rows, hold) if hold else rows)
    if single:
        return _column(results)
    return [_column(parts) for parts in zip(*results)] if step.writes else []


def _reported(step: Step, rows: Iterable[Any], hold: Hold) -> Iterator[Any]:
    made = reported = 0
    for done, row in enumerate(rows, 1):
        made += _bytes_made(step, row)
        if made - reported >= _REPORT_BYTES:
            hold(reported := made, done)
        yield row


def _bytes_made(step: Step, result: Any) -> int:
    if type(result) is np.ndarray and not result.dtype.hasobject:
        return result.nbytes
    return bytes_in(result) if isinstance(step.writes, int) else sum(map(bytes_in, result or ()))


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
