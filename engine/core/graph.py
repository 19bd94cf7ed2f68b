"""Graphs and their nodes, and the rule for which graph is being built."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ..errors import did_you_mean
from ..spec import TensorSpec
from .context import UNSEEDED, Seeds, eager, explicit_seeds
from .origin import user_line
from .tensor import Operand, Tensor, is_symbolic

_NODE_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\\/>-]*")


class Operation:
    """A node: one op with its inputs and attributes."""

    def __init__(
        self,
        graph: "Graph",
        definition: Any,
        name: str,
        inputs: Sequence[Tensor],
        attrs: dict[str, Any],
        specs: TensorSpec | Sequence[TensorSpec],
        control_inputs: Sequence["Operation"],
    ) -> None:
        self.graph = graph
        self.name = name
        self.type: str = definition.name
        self.inputs = tuple(inputs)
        self.control_inputs = list(control_inputs)
        self._definition = definition  # The `Op` record.
        self._attrs = attrs
        self._index = len(graph._nodes)  # Inputs always come earlier.
        self._origin = user_line()
        self._gives_list = not isinstance(specs, TensorSpec)
        listed = [specs] if isinstance(specs, TensorSpec) else specs
        self.outputs = [Tensor(self, index, spec) for index, spec in enumerate(listed)]

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Runs this node in `session`, or in the default session."""
        self.graph._run(self, feed_dict, session)

    def _describe(self) -> str:
        return f"node {self.name!r} ({self.type}), made at {self._origin}"

    def __repr__(self) -> str:
        return f"<tf.Operation {self.name!r} type={self.type}>"


class Graph:
    """Nodes that a session runs. Ops add to it inside `as_default()`, or when given its tensors."""

    building_function = False

    def __init__(self) -> None:
        self.seed: int | None = None
        self._nodes: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._scope = ""
        self._controls: list[Operation] = []
        self._unseeded_ops = 0

    @contextlib.contextmanager
    def as_default(self) -> Iterator["Graph"]:
        """Makes ops on this thread add nodes here."""
        with building(self):
            yield self

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """`name` in the current scope, with a number added if it is taken."""
        unique = name = self._scope + name
        count = self._name_counts.get(name.lower(), 0)
        while unique.lower() in self._name_counts:
            unique, count = f"{name}_{count}", count + 1
        if mark_as_used:
            self._name_counts[unique.lower()] = 1
            self._name_counts[name.lower()] = max(count, 1)
        return unique

    @contextlib.contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """Prefixes new names. A name that ends in `/` re-enters that scope, and None resets it."""
        outer = self._scope
        is_new = name and not name.endswith("/")
        self._scope = f"{self.unique_name(name or '')}/" if is_new else name or ""
        try:
            yield self._scope
        finally:
            self._scope = outer

    @contextlib.contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """Makes new nodes run after these. None clears the dependencies in force."""
        outer = self._controls
        if control_inputs is None:
            self._controls = []
        else:
            nodes = [self._control_node(item) for item in control_inputs]
            self._controls = list(dict.fromkeys(outer + [node for node in nodes if node]))
        try:
            yield
        finally:
            self._controls = outer

    def get_operations(self) -> list[Operation]:
        return list(self._nodes.values())

    def get_operation_by_name(self, name: str) -> Operation:
        if name not in self._nodes:
            raise KeyError(f"The graph has no node {name!r}.{did_you_mean(name, self._nodes)}")
        return self._nodes[name]

    def _add(
        self,
        definition: Any,
        inputs: Sequence[Tensor],
        attrs: dict[str, Any],
        specs: TensorSpec | Sequence[TensorSpec],
        name: str,
    ) -> Operation:
        name = name[:-1] if name.endswith("/") else self.unique_name(name)
        if not _NODE_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is no valid node name. Use letters, digits and _ . / -")
        if name in self._nodes:
            raise ValueError(f"The graph already has a {self._nodes[name]._describe()}.")
        self._name_counts.setdefault(name.lower(), 1)
        node = Operation(self, definition, name, inputs, attrs, specs, self._controls)
        self._nodes[name] = node
        return node

    def _own(self, tensor: Tensor) -> Tensor:
        """`tensor` as an input of a node here."""
        if tensor.graph is not self:
            raise ValueError(
                f"{tensor} belongs to another graph: it comes from {tensor.op._describe()}. "
                "Build all the nodes of one computation inside one graph.as_default()."
            )
        return tensor

    def _control_node(self, item: Any) -> Operation | None:
        """The node to wait for; None for what has already run eagerly."""
        if isinstance(item, Operand):
            item = item._as_tensor()
            return self._own(item).op if is_symbolic(item) else None
        if item is not None and item.graph is not self:
            raise ValueError(f"The control input {item._describe()} belongs to another graph.")
        return item

    def _call(self, definition: Any, add: Callable[[], Operation]) -> Operation:
        """The node for one call of an op. A trace may answer with a node that it made earlier."""
        return add()

    def _seeds(self, op_seed: int | None) -> Seeds:
        seed = eager.context.seed if self.seed is None else self.seed
        if op_seed is not None:
            return explicit_seeds(seed, op_seed)
        self._unseeded_ops += 1
        return UNSEEDED if seed is None else explicit_seeds(seed, -1 - self._unseeded_ops)

    def _decide(self, tensor: Tensor) -> bool:
        """What Python's `if` sees of `tensor`."""
        return tensor._no_value()

    def _run(self, fetch: Any, feed_dict: Any, session: Any) -> Any:
        if session is None and not state.sessions:
            raise ValueError(
                f"There is no default session to run {fetch!r}. "
                "Call this inside `with Session():`, or pass session=."
            )
        return (session or state.sessions[-1]).run(fetch, feed_dict)


class _ThreadState(threading.local):
    graph: Graph | None = None
    default_graph = Graph()  # On the class, as all threads share these two.
    eager_disabled = False

    def __init__(self) -> None:
        self.sessions: list[Any] = []


state = _ThreadState()


@contextlib.contextmanager
def building(graph: Graph | None) -> Iterator[None]:
    """Makes `graph` the one that this thread builds."""
    outer, state.graph = state.graph, graph
    try:
        yield
    finally:
        state.graph = outer


def current_graph(values: Iterable[Any] = ()) -> Graph | None:
    """The graph to which an op on `values` adds a node; None where it runs eagerly."""
    graph = state.graph
    if graph is not None and graph.building_function:
        return graph
    for value in values:
        if is_symbolic(value):
            return value.graph
    if graph is None and state.eager_disabled and eager.element is None:
        return state.default_graph
    return graph


def version1_graph() -> Graph | None:
    """The graph in which TensorFlow 1's names build; None inside a function that a stage runs."""
    return state.graph or (state.default_graph if eager.element is None else None)


def get_default_graph() -> Graph:
    """The innermost graph in `as_default()`, else the process's default graph."""
    return state.graph or state.default_graph


def reset_default_graph() -> None:
    """Replaces the process's default graph by an empty one."""
    _ThreadState.default_graph = Graph()


def disable_eager_execution() -> None:
    """Makes every op build in the default graph, as in TensorFlow 1."""
    _ThreadState.eager_disabled = True


def enable_eager_execution() -> None:
    """Undoes `disable_eager_execution`."""
    _ThreadState.eager_disabled = False


def executing_eagerly() -> bool:
    """Whether an op on plain values runs at once."""
    return current_graph() is None


@contextlib.contextmanager
def name_scope(
    name: str | None, default_name: str | None = None, values: Iterable[Any] | None = None
) -> Iterator[str]:
    """Prefixes the names of new nodes, and builds in the graph of `values`.

    A composite op passes the scope as the `name` of its last op, which then has exactly that name.
    """
    graph = current_graph(getattr(value, "handle", value) for value in values or ())
    if graph is None:
        yield ""
        return
    with building(graph), graph.name_scope(name or default_name) as scope:
        yield scope


def control_dependencies(control_inputs: Iterable[Any] | None) -> Any:
    """Makes the nodes that are built inside run after `control_inputs`."""
    items = None if control_inputs is None else list(control_inputs)
    graphs = (item.graph for item in items or () if isinstance(item, Operation))
    graph = current_graph(items or ()) or next(graphs, None)
    return contextlib.nullcontext() if graph is None else graph.control_dependencies(items)
