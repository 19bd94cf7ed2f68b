"""Reverse-mode differentiation of a graph, by the gradient rules of its ops."""

import collections
import dataclasses
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core import structure
from ..core.context import Context
from ..core.folding import constant_value
from ..core.function import Function
from ..core.graph import Operation, building, current_graph, name_scope
from ..core.op import OPS, Op, as_tensor
from ..core.tensor import Tensor, handle_of, is_symbolic
from ..core.tracing import trace
from ..core.values import as_result, box
from ..spec import VARIANT_SPEC
from . import tensor_array
from .arithmetic import add_n
from .basics import cast, shape, squeeze
from .filling import ones_like, zeros, zeros_like
from .gathering import gather, unsorted_segment_sum
from .joining import concat, split
from .logic import where
from .pointwise import BROADCASTING
from .reductions import unbroadcast
from .row_gradients import Rows, rows_of

# The gradient of a variable's handle is that of its value, and a variant is a TensorArray.
_CARRIED = dtypes.FLOATS | {dtypes.variant}
_DIFFERENTIABLE = _CARRIED | {dtypes.resource}


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str | None = "gradients",
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: str = "none",
    colocate_gradients_with_ops: bool = False,
) -> list[Any]:
    """For each tensor or variable of `xs`, the gradient of the sum of `ys`.

    `grad_ys` weights each of `ys`, and nothing flows back through `stop_gradients`. Where `ys` do
    not depend on an x its gradient is None, or zeros if `unconnected_gradients` is "zero".
    """
    if unconnected_gradients not in ("none", "zero"):
        raise ValueError(
            f"unconnected_gradients is 'none' or 'zero', not {unconnected_gradients!r}."
        )
    ys, xs = [as_tensor(y) for y in _listed(ys)], _listed(xs)
    weights = [None] * len(ys) if grad_ys is None else _listed(grad_ys)
    if len(weights) != len(ys):
        raise ValueError(f"Expected one of grad_ys for each of {len(ys)} ys, got {len(weights)}.")
    sources = [handle_of(x) for x in xs]
    for tensor in (*ys, *sources):
        if not is_symbolic(tensor):
            raise RuntimeError(
                f"gradients needs the tensors or variables of a graph, got {tensor!r}. "
                "Build the computation inside Graph().as_default()."
            )
    stops = {handle_of(x) for x in _listed(() if stop_gradients is None else stop_gradients)}
    with name_scope(name, "gradients", ys):
        seeds = [(y, _seed(y, weight)) for y, weight in zip(ys, weights) if y.dtype.is_floating]
        grads = _backpropagate(seeds, sources, stops)
        if unconnected_gradients == "zero":
            return [zeros_like(x) if grad is None else grad for x, grad in zip(xs, grads)]
        return grads


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple) else [values]


def _seed(y: Tensor, weight: Any) -> Tensor:
    return ones_like(y) if weight is None else ones_like(y) * weight


def _between(
    ys: Iterable[Tensor], xs: Sequence[Tensor], stops: Collection[Tensor]
) -> tuple[list[Operation], set[Tensor]]:
    """The nodes on the way from `xs` to `ys` in order, and the tensors that depend on `xs`."""
    found, pending = set(), list(ys)
    while pending:
        tensor = pending.pop()
        if tensor.op not in found and tensor.dtype in _DIFFERENTIABLE and tensor not in stops:
            found.add(tensor.op)
            pending += tensor.op.inputs
    nodes, varying = [], {x for x in xs if x.dtype in _DIFFERENTIABLE}
    for node in sorted(found, key=lambda node: node._index):
        if not varying.isdisjoint(node.inputs):
            nodes.append(node)
            varying.update([x for x in node.outputs if x.dtype in _DIFFERENTIABLE])
    return nodes, varying


def _backpropagate(
    seeds: Sequence[tuple[Tensor, Tensor]], xs: Sequence[Tensor], stops: Collection[Tensor] = ()
) -> list[Any]:
    """The gradients of `xs`, given pairs of a tensor and its gradient."""
    nodes, varying = _between([y for y, _ in seeds], xs, stops)
    terms = collections.defaultdict(list)
    for y, grad in seeds:
        terms[y].append(grad)

    def total(tensor: Tensor) -> Tensor | None:
        parts = terms[tensor]
        if len(parts) > 1:
            parts[:] = [_summed(parts)]
        return parts[0] if parts else None

    for node in reversed(nodes):
        grads = [None if y in stops else total(y) for y in node.outputs]
        if all(grad is None for grad in grads):
            continue
        for x, grad in zip(node.inputs, _rule_of(node)(node, *grads), strict=True):
            if grad is not None and x in varying:
                if node.type in BROADCASTING and _may_be_broadcast(x, node.inputs):
                    grad = unbroadcast(grad, x)
                if x.dtype.is_floating and is_symbolic(grad):
                    grad.set_shape(x.shape)
                terms[x].append(grad)
    return [total(x) for x in xs]


def _summed(terms: Sequence[Tensor]) -> Tensor:
    parts = list(filter(None, map(rows_of, terms)))
    if len(parts) < len(terms):
        return add_n(terms)
    indices = concat([cast(part.indices, dtypes.int64) for part in parts], 0)
    return Rows(concat([part.values for part in parts], 0), indices, parts[0].length).dense()


def _unjoined_rows(node: Operation, grad: Tensor) -> list[Any]:
    """The gradient of `concat`, which hands each part its own rows."""
    *parts, axis = node.inputs
    place, rank = constant_value(axis), parts[0].shape.rank
    if place is None or rank is None or not (rows := rows_of(grad)):
        return node._definition.gradient(node, grad)
    sizes = [shape(x)[int(place)] for x in parts]
    if place % rank:
        columns = split(rows.values, sizes, int(place))
        return [*(rows._replace(values=values).dense() for values in columns), None]
    grads, indices = [], cast(rows.indices, dtypes.int32)
    for size in sizes:
        own = squeeze(where((indices >= 0) & (indices < size)), 1)
        grads.append(Rows(gather(rows.values, own), gather(indices, own), size).dense())
        indices -= size
    return [*grads, None]


def _rule_of(node: Operation) -> Any:
    rule = _OWN_RULES.get(node.type) or node._definition.gradient
    if rule is None:
        raise LookupError(
            f"There is no gradient for {node._describe()}. "
            "If its result may count as a constant, pass it through stop_gradient."
        )
    return rule


def _may_be_broadcast(x: Tensor, operands: Sequence[Tensor]) -> bool:
    for other in operands:
        if other is x or other.shape.rank == 0:
            continue
        if x.shape.rank is None or other.shape.rank is None or other.shape.rank > x.shape.rank:
            return True
        if any(n in (1, None) and m != 1 for n, m in zip(x.shape[::-1], other.shape[::-1])):
            return True
    return False


# A conditional or a loop is differentiated by a tape. Each run of one of its functions records the
# values that its gradient needs, so nothing runs twice, and dropout's mask is the one that it drew.


def _unwind(
    context: Context, tape: np.ndarray, *inputs: np.ndarray, summed: list[int]
) -> list[np.ndarray]:
    """`inputs` are the gradients of the results, then zeros for the node's inputs `summed`."""
    count = len(inputs) - len(summed)
    grads, sums = list(inputs[:count]), dict(zip(summed, inputs[count:]))
    for backward, places, values in reversed(tape.item()):
        results = backward.plan.run([*grads, *values], context)
        grads = results[:count]
        for place, term in zip(places, results[count:]):
            sums[place] = as_result(sums[place] + term)
    return [*grads, *sums.values()]


RECORD = Op(
    "TapeRecord",
    "_*",
    lambda *values, backward, places: box([(backward, places, values)]),
    lambda *values, **attrs: VARIANT_SPEC,
)
UNWIND = Op(
    "TapeUnwind",
    "variant _*",
    _unwind,
    lambda tape, *inputs, summed: [x._type_spec for x in inputs],
    contextual=True,
)


def _zeros_for(x: Tensor, dtype: dtypes.DType) -> Tensor:
    if x.dtype is dtypes.variant:
        return tensor_array.NEW(0)
    return zeros_like(OPS["ReadVariableOp"](x, dtype=dtype) if x.dtype is dtypes.resource else x)


def _taped(
    node: Operation, attr: str, carried: list[int], first_captured: int
) -> dict[int, dtypes.DType]:
    """Makes one function of `node` record a tape. Gives the inputs that get gradients from it.

    Where only rows of an input were looked up, `~place` sums how often each was.
    """
    function: Function = node._attrs[attr]
    variables = [function.parameters[i] for i in carried] if function.parameters else []
    found = {}

    def backward(*grads: Tensor) -> list[Tensor]:
        seeds = [(function.results[i], grad) for i, grad in zip(carried, grads)]
        results = _backpropagate(seeds, [*variables, *function.graph.captures.values()])
        earlier = [_zeros_for(x, x.dtype) if g is None else g for x, g in zip(variables, results)]
        for place, grad in enumerate(results[len(variables) :], first_captured):
            if grad is not None:
                found[place] = grad
            if rows := rows_of(grad):
                found[~place] = unsorted_segment_sum(ones_like(rows.indices), *rows[1:])
        return [*(earlier if variables else grads), *found.values()]

    specs = [node.outputs[i]._type_spec for i in carried]
    traced = trace(backward, specs, outer=current_graph())
    with building(function.graph):
        tape = RECORD(*traced.captured, backward=traced, places=list(found))
    taping = dataclasses.replace(function, results=(*function.results, tape))
    node._attrs = {**node._attrs, attr: taping}
    return {place: grad.dtype for place, grad in found.items()}


def _unwound(node: Operation, grads: Sequence[Any], starts: dict[str, int]) -> list[Any]:
    """`starts` has each function's attribute, with the first of the inputs that it captures."""
    count = len(structure.component_specs(node._attrs[next(iter(starts))].output_spec))
    carried = [i for i in range(count) if node.outputs[i].dtype in _CARRIED]
    summed: dict[int, dtypes.DType] = {}
    for attr, first_captured in starts.items():
        summed |= _taped(node, attr, carried, first_captured)
    # Plans that exist keep the functions that they were made with, and never ask for this output.
    node.outputs.append(tape := Tensor(node, len(node.outputs), VARIANT_SPEC))

    pairs = [(node.outputs[i], grads[i]) for i in carried]
    seeds = [_zeros_for(y, y.dtype) if grad is None else grad for y, grad in pairs]
    sums = {place: _zeros_for(node.inputs[place], summed[place]) for place in summed if place >= 0}
    sums |= {place: zeros(shape(sums[~place])[:1], summed[place]) for place in summed if place < 0}
    results = UNWIND(tape, *seeds, *sums.values(), summed=list(sums))
    by_place = dict(zip(sums, results[len(carried) :]))
    for place in (place for place in sums if ~place in sums and place >= 0):
        total, used = by_place[place], squeeze(where(by_place[~place] > 0), 1)
        by_place[place] = Rows(gather(total, used), used, shape(total)[0]).dense()
    if node.type == "While":
        for place, grad in zip(carried, results):
            grad._shape = node.outputs[place].shape  # The shape may have changed on the way back.
            by_place[place] = grad
    return [by_place.get(place) for place in range(len(node.inputs))]


_OWN_RULES = {
    "ConcatV2": _unjoined_rows,
    "If": lambda node, *grads: _unwound(
        node, grads, {"then": 1, "otherwise": 1 + len(node._attrs["then"].captured)}
    ),
    "While": lambda node, *grads: _unwound(
        node, grads, {"body": len(node.inputs) - len(node._attrs["body"].captured)}
    ),
}
