"""A traced function: a small graph of its own, which may use tensors of the graphs around it."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..spec import TensorSpec
from .context import OF_STAGE, Seeds
from .graph import Graph, Operation
from .op import PLACEHOLDER
from .plan import Plan
from .tensor import Tensor


class FunctionGraph(Graph):
    """The graph of one traced function.

    A branch or a loop's body draws its seeds from the graph around it. The function of a stage
    has `outer=None`, and its unseeded ops draw from the stage's seed.
    """

    building_function = True

    def __init__(self, outer: Graph | None) -> None:
        super().__init__()
        self.outer = outer
        self.captures: dict[Tensor, Tensor] = {}  # From the outer tensor to its parameter here.

    def parameter(self, spec: TensorSpec, name: str = "args") -> Tensor:
        attrs = {"dtype": spec.dtype, "shape": spec.shape}
        with self.control_dependencies(None):
            return self._add(PLACEHOLDER, (), attrs, spec, name).outputs[0]

    def _own(self, tensor: Tensor) -> Tensor:
        if tensor.graph is self:
            return tensor
        if tensor not in self.captures:
            self.captures[tensor] = self.parameter(tensor._type_spec, "captured")
        return self.captures[tensor]

    def _seeds(self, op_seed: int | None) -> Seeds:
        if self.outer is not None:
            return self.outer._seeds(op_seed)
        if op_seed is not None:
            return super()._seeds(op_seed)
        self._unseeded_ops += 1
        return Seeds(OF_STAGE, self._unseeded_ops)


@dataclasses.dataclass(frozen=True, eq=False)
class Function:
    """What tracing gives. Its plan takes the components of the arguments, then `captured`."""

    graph: FunctionGraph
    parameters: tuple[Tensor, ...]
    results: tuple[Tensor, ...]
    output_spec: Any
    captured: tuple[Tensor | np.ndarray, ...]  # Tensors of outer graphs; once bound, their values.

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @functools.cached_property
    def plan(self) -> Plan:
        # As in TensorFlow's functions, checks and side effects run even if nothing uses them.
        effects = [n for n in self.graph.get_operations() if not n.outputs or is_stateful(n)]
        return Plan([*self.parameters, *self.graph.captures.values()], self.results, effects)

    @functools.cached_property
    def stateful(self) -> bool:
        return any(map(is_stateful, self.plan.nodes))

    @functools.cached_property
    def seeds(self) -> frozenset[Seeds]:
        """The seeds of all its random ops."""
        own = {node._attrs["seed"] for node in self.plan.nodes if node._definition.random}
        return frozenset(own).union(*(inner.seeds for inner in _functions_in(self.plan.nodes)))


def _functions_in(nodes: Iterable[Operation]) -> Iterator[Function]:
    for node in nodes:
        yield from (value for value in node._attrs.values() if isinstance(value, Function))


def is_stateful(node: Operation) -> bool:
    return node._definition.stateful or any(inner.stateful for inner in _functions_in([node]))


def split_captured(values: Sequence[Any], first: Function) -> tuple[Sequence[Any], Sequence[Any]]:
    """Parts the captured inputs of a node that holds two functions."""
    return values[: len(first.captured)], values[len(first.captured) :]
