"""Turns a Python function into a `Function` by calling it on graph tensors.

When the function asks a tensor for its truth, as Python's `if` does, it is called again for each
answer. The two calls become the sides of a conditional, and share the nodes made before the `if`.
"""

import collections
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from .. import nest
from . import structure
from .conditional import choose
from .folding import constant_value
from .function import Function, FunctionGraph
from .graph import Graph, Operation, building, state
from .op import Op, convert_to_tensor
from .tensor import NeedsValueError, Tensor

_MAX_CALLS = 64  # A `while` on a tensor would ask for ever.


class _Undecided(BaseException):
    """Leaves the user's function at an `if`. No `except Exception` can catch it."""

    def __init__(self, flag: Tensor) -> None:
        self.flag = flag


@dataclasses.dataclass(frozen=True)
class _Path:
    """The answers given so far, and the nodes that the function made on its way to them."""

    answers: tuple[bool, ...] = ()
    nodes: tuple[Operation, ...] = ()


class _PathGraph(FunctionGraph):
    def __init__(self, outer: Graph | None, path: _Path) -> None:
        super().__init__(outer)
        self.answers = collections.deque(path.answers)
        self.to_replay = collections.deque(path.nodes)
        self.made = list(path.nodes)

    def _call(self, definition: Op, add: Callable[[], Operation]) -> Operation:
        if not self.to_replay:
            self.made.append(add())
            return self.made[-1]
        node = self.to_replay.popleft()
        if node._definition is not definition:
            raise NeedsValueError("The function took another course when it was traced again.")
        return node

    def _decide(self, tensor: Tensor) -> bool:
        graph = state.graph
        if not isinstance(graph, _PathGraph):
            return tensor._no_value()
        if (known := constant_value(tensor)) is not None:
            return bool(known)
        if not graph.answers:
            raise _Undecided(tensor)
        return graph.answers.popleft()


class _Tracer:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._calls = 0

    def finish(self, graph: _PathGraph, path: _Path, arguments: Any, inputs: Any) -> Function:
        with building(graph):
            result = self._call(graph, path, arguments)
            spec = structure.spec_of(result)
            tensors = structure.to_components(spec, result)
            results = tuple(graph._own(convert_to_tensor(tensor)) for tensor in tensors)
        return Function(graph, tuple(inputs), results, spec, tuple(graph.captures))

    def _call(self, graph: _PathGraph, path: _Path, arguments: Any) -> Any:
        self._calls += 1
        if self._calls > _MAX_CALLS:
            raise NeedsValueError("The function branches on tensors too often to be traced.")
        try:
            # Each call gets containers of its own, since it may edit them.
            result = self._function(*nest.map_structure(lambda leaf: leaf, arguments))
        except _Undecided as undecided:
            flag = undecided.flag
        else:
            leaves = [None if isinstance(x, Operation) else x for x in nest.flatten(result)]
            return nest.pack_sequence_as(result, list(map(structure.as_leaf, leaves)))

        paths = [_Path((*path.answers, answer), tuple(graph.made)) for answer in (True, False)]
        try:
            then, otherwise = (self.finish(_PathGraph(graph, p), p, arguments, ()) for p in paths)
        except Exception as error:
            # Perhaps no element ever takes the side that fails.
            raise NeedsValueError(f"One side of an `if` on a tensor failed: {error}") from error
        return choose(flag, then, otherwise)


def trace(
    function: Callable[..., Any], specs: Sequence[Any] = (), *, outer: Graph | None = None
) -> Function:
    """Traces `function(*arguments)`, where each argument is a structure that `specs` describes.

    `outer` is the graph in which a branch or a loop's body runs; the function of a stage has none.
    Raises NeedsValueError if the function needs real values.
    """
    graph = _PathGraph(outer, _Path())
    graph.seed = getattr(state.graph, "seed", None)
    specs = tuple(specs)
    parameters = [graph.parameter(spec) for spec in structure.component_specs(specs)]
    with building(graph):
        arguments = structure.from_components(specs, parameters)
    graph.made.clear()  # Replay starts inside the function.
    return _Tracer(function).finish(graph, _Path(), arguments, parameters)
