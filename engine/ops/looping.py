"""Running a function again and again."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import nest
from ..core import structure
from ..core.chunked import Hold, run_rows
from ..core.columns import count_of, merge_columns, rows_of, spread, take_rows
from ..core.conditional import truths
from ..core.context import Context
from ..core.function import Function, split_captured
from ..core.graph import Graph, building, current_graph
from ..core.op import Op, as_tensor
from ..core.tensor import Tensor
from ..core.tracing import trace
from ..core.values import box
from ..shapes import TensorShape
from ..spec import TensorSpec, TypeSpec
from .basics import shape, stop_gradient
from .joining import concat
from .logic import logical_and
from .rules import merged_shape
from .tensor_array import TensorArray

_FEWEST_ROWS = 4  # Fewer take their turns faster one by one.


def _loop(
    context: Context, *inputs: np.ndarray, test: Function, body: Function, first_turn: int = 0
) -> list[Any]:
    """Results of `body` past the loop's variables are tapes, which `gradients` asked for."""
    count = len(body.parameters)
    values = list(inputs[:count])
    for_test, for_body = split_captured(inputs[count:], test)
    tapes: list[list[Any]] = [[] for _ in body.results[count:]]
    for number in itertools.count(first_turn):
        turn = context.iteration(number)
        if not test.plan.run([*values, *for_test], turn)[0]:
            break
        results = body.plan.run([*values, *for_body], turn)
        values = results[:count]
        for tape, steps in zip(tapes, results[count:]):
            tape += steps.item()
    return [*values, *map(box, tapes)]


def _loop_rows(
    context: Context, *inputs: Any, test: Function, body: Function, hold: Hold | None
) -> Any:
    """Each turn runs once, over the rows whose loops have not ended."""
    count, rows = len(body.parameters), np.arange(count_of(inputs))
    if len(rows) < _FEWEST_ROWS or len(body.results) > count:
        return NotImplemented
    columns, number = list(inputs), 0
    groups: list[np.ndarray] = []
    results: list[list[Any]] = []
    while len(rows) >= _FEWEST_ROWS:
        turn = context.iteration(number)
        for_test, for_body = split_captured(columns[count:], test)
        (flags,) = run_rows(test.plan, [*columns[:count], *for_test], rows, turn, hold)
        if (goes_on := truths(flags, len(rows))).all():
            columns[:count] = run_rows(body.plan, [*columns[:count], *for_body], rows, turn, hold)
            number += 1
            continue
        ended, left = np.flatnonzero(~goes_on), np.flatnonzero(goes_on)
        groups.append(rows[ended])
        results.append([spread(take_rows(x, ended), len(ended)) for x in columns[:count]])
        rows, columns = rows[left], [take_rows(x, left) for x in columns]
    for row, values in zip(rows.tolist(), zip(*map(rows_of, columns))):
        last = _loop(context.rows(row), *values, test=test, body=body, first_turn=number)
        groups.append(np.array([row]))
        results.append([value[None] for value in last])
    return [merge_columns(parts, groups) for parts in zip(*results)]


WHILE = Op(
    "While",
    "_*",
    _loop,
    lambda *inputs, test, body: [x._type_spec for x in body.parameters],
    chunk=_loop_rows,
    takes_hold=True,
    contextual=True,
)


def _as_leaves(variables: Any, like: Any = None) -> Any:
    """Plain values become tensors, of the dtypes in `like` if it is given."""
    if like is None:
        return nest.map_structure(structure.as_leaf, variables)
    leaves = [
        as_tensor(value, dtype_hint=old.dtype) if isinstance(old, TensorSpec) else value
        for value, old in zip(nest.flatten_up_to(like, variables), nest.flatten(like))
    ]
    return nest.pack_sequence_as(like, leaves)


def _loosened(spec: TypeSpec, invariant: Any) -> TypeSpec:
    if not isinstance(spec, TensorSpec) or invariant is None:
        return spec
    wanted = TensorShape(getattr(invariant, "shape", invariant))
    spec.shape.assert_is_compatible_with(wanted)
    return TensorSpec(wanted, spec.dtype)


def _traced_loop(
    graph: Graph, test: Any, body: Any, variables: Any, invariants: Any, name: str | None
) -> Any:
    specs = structure.spec_of(variables)
    inputs = structure.to_components(specs, variables)
    if invariants is not None:
        pairs = zip(nest.flatten(specs), nest.flatten_up_to(specs, invariants))
        specs = nest.pack_sequence_as(specs, [_loosened(*pair) for pair in pairs])
    # Where the body changes a shape, it is traced again with less known of that shape.
    while True:
        step = trace(lambda state: _as_leaves(body(state), specs), [specs], outer=graph)  # noqa: B023
        try:
            specs = structure.common_spec(specs, step.output_spec)
        except TypeError as error:
            raise TypeError(
                f"A loop's body must keep the dtypes of its variables. {error}"
            ) from None
        shapes = [spec.shape for spec in structure.component_specs(specs)]
        if shapes == [x.shape for x in step.parameters]:
            break
    goes_on = trace(lambda state: as_tensor(test(state)), [specs], outer=graph)
    outputs = WHILE(*inputs, *goes_on.captured, *step.captured, test=goes_on, body=step, name=name)
    return structure.from_components(specs, outputs)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: Any = None,
    name: str | None = None,
) -> Any:
    """Does `loop_vars = body(*loop_vars)` for as long as `cond(*loop_vars)` holds.

    A shape that the body changes becomes unknown, so `shape_invariants` is optional.
    """
    if not (callable(cond) and callable(body)):
        raise TypeError("cond and body must be functions of the loop's variables.")
    if not isinstance(loop_vars, list | tuple) or not loop_vars:
        raise ValueError(f"loop_vars must be a list or tuple of one or more, got {loop_vars!r}.")
    limit = None if maximum_iterations is None else as_tensor(maximum_iterations)
    state = _as_leaves((() if limit is None else as_tensor(0, limit.dtype), loop_vars))

    def test(state: Any) -> Any:
        turn, variables = state
        return cond(*variables) if limit is None else logical_and(turn < limit, cond(*variables))

    def step(state: Any) -> Any:
        turn, variables = state
        results = body(*variables)
        is_bare = len(variables) == 1 and not isinstance(results, list | tuple)
        return turn if limit is None else turn + 1, [results] if is_bare else results

    specs = structure.spec_of(state)
    graph = current_graph([*structure.to_components(specs, state), limit])
    if graph is None:
        while test(state):
            state = _as_leaves(step(state), specs)
        return state[1]
    invariants = shape_invariants and (() if limit is None else None, shape_invariants)
    with building(graph):
        variables = _traced_loop(graph, test, step, state, invariants, name or "while")[1]
        return variables if back_prop else nest.map_structure(_as_constant, variables)


def _as_constant(value: Any) -> Any:
    return stop_gradient(value) if isinstance(value, Tensor) else value


def _backwards(tensors: Any) -> Any:
    return nest.map_structure(lambda x: x[::-1], tensors)


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Each value that `state = fn(state, row)` takes over the rows of `elems`, stacked.

    Without an `initializer`, the first row is the first state.
    """
    elems = _as_leaves(elems)
    if reverse:
        return _backwards(scan(fn, _backwards(elems), initializer, back_prop=back_prop, name=name))
    if not back_prop:
        return nest.map_structure(stop_gradient, scan(fn, elems, initializer, name=name))
    if initializer is not None:
        initializer = _as_leaves(initializer)
        specs = structure.spec_of(initializer)
        return _over_rows(lambda *x: [fn(*x)] * 2, elems, initializer, specs, name or "scan")
    first = nest.map_structure(lambda x: x[0], elems)
    rest = scan(fn, nest.map_structure(lambda x: x[1:], elems), first, name=name)
    return nest.map_structure(lambda x, xs: concat([x[None], xs], 0), first, rest)


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """`fn` of each row of `elems`, stacked.

    `fn_output_signature` gives the results' dtypes or specs, where they are not those of `elems`.
    """
    elems = _as_leaves(elems)
    signature = fn_output_signature or dtype or nest.map_structure(lambda x: x.dtype, elems)
    specs = nest.map_structure(
        lambda x: x if isinstance(x, TensorSpec) else TensorSpec(None, x), signature
    )
    results = _over_rows(lambda state, row: (state, fn(row)), elems, (), specs, name or "map")
    return results if back_prop else nest.map_structure(stop_gradient, results)


def _over_rows(step: Callable[..., Any], elems: Any, state: Any, specs: Any, name: str) -> Any:
    """Stacks the results of `state, result = step(state, row)`."""
    tensors = nest.flatten(elems)
    merged_shape([x.shape.with_rank_at_least(1)[:1] for x in tensors])

    def body(turn: Tensor, state: Any, arrays: list[TensorArray]) -> Any:
        row = nest.pack_sequence_as(elems, [source.read(turn) for source in sources])
        state, result = step(state, row)
        parts = nest.flatten_up_to(specs, result)
        return turn + 1, state, [array.write(turn, x) for array, x in zip(arrays, parts)]

    with building(current_graph([*tensors, *nest.flatten(state)])):
        count = shape(tensors[0])[0]
        sources = [TensorArray(x.dtype, count).unstack(x) for x in tensors]
        arrays = [TensorArray(x.dtype, count, element_shape=x.shape) for x in nest.flatten(specs)]
        *_, arrays = while_loop(lambda turn, *_: turn < count, body, (0, state, arrays), name=name)
        return nest.pack_sequence_as(specs, [array.stack() for array in arrays])
