"""Graphs, and the rule for which graph is being built."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

from ..errors import did_you_mean
from ..spec import TensorSpec
from ..util.diagram import MAX_NODES, Box, diagram
from . import attributes
from .context import UNSEEDED, Seeds, eager, explicit_seeds
from .operation import Operation
from .protos import PRODUCER, GraphDef
from .tensor import Operand, Tensor, handle_of, is_symbolic

_NODE_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\\/>-]*")


class Graph:
    """Nodes that a session runs. Ops add to it inside `as_default()`, or when given its tensors."""

    building_function = False
    _op_builder: ClassVar[Any]  # It needs the op table, which stands on this module.

    def __init__(self) -> None:
        self.seed: int | None = None
        self._nodes: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._scope = ""
        self._controls: list[Operation] = []
        self._unseeded_ops = 0
        self._collections: dict[Any, list[Any]] = {}
        self._closed = False
        self.finalized = False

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

    def device(self, device_name_or_function: Any) -> Any:
        """A context that has no effect: everything runs on the CPU."""
        return contextlib.nullcontext()

    def get_name_scope(self) -> str:
        """The prefix of new names, without its last `/`."""
        return self._scope.removesuffix("/")

    def op_builder(self, op_type: str, name: str) -> Any:
        """Starts a node of the op that a GraphDef calls `op_type`."""
        return self._op_builder(self, op_type, name)

    def get_operations(self) -> list[Operation]:
        """The nodes, in the order in which they were made."""
        return list(self._nodes.values())

    def _repr_html_(self) -> str:
        nodes = self.get_operations()
        return diagram([_box(node) for node in nodes[:MAX_NODES]], len(nodes))

    def get_operation_by_name(self, name: str) -> Operation:
        """The node of this name, or a KeyError."""
        if name not in self._nodes:
            raise KeyError(f"The graph has no node {name!r}.{did_you_mean(name, self._nodes)}")
        return self._nodes[name]

    def get_tensor_by_name(self, name: str) -> Tensor:
        """The tensor of a name such as `logits:0`."""
        node_name, _, index = name.rpartition(":")
        if not node_name or not index.isdecimal():
            raise ValueError(f"A tensor's name has the form 'node:0', but this is {name!r}.")
        try:
            return self.get_operation_by_name(node_name).output(int(index))
        except IndexError as error:
            raise KeyError(str(error)) from None

    def add_to_collection(self, name: Any, value: Any) -> None:
        """Appends `value` to the list that is kept under `name`."""
        self._check_open_to_change()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Iterable[Any], value: Any) -> None:
        """Appends `value` once to each of these collections."""
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        """The collection's own list."""
        return outermost(self)._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """A copy of the collection; with `scope`, the items whose names start with that pattern."""
        items = self.get_collection_ref(name)
        if scope is None:
            return list(items)
        return [item for item in items if hasattr(item, "name") and re.match(scope, item.name)]

    def get_all_collection_keys(self) -> list[str]:
        """The names of the collections that hold something."""
        return [
            name for name, items in self._collections.items() if items and isinstance(name, str)
        ]

    def clear_collection(self, name: Any) -> None:
        """Empties a collection."""
        self._check_open_to_change()
        self.get_collection_ref(name).clear()

    def as_graph_def(self, add_shapes: bool = False) -> Any:
        """The graph as a GraphDef message. `add_shapes` records each node's static shapes too."""
        self._check_open()
        graph_def = GraphDef(versions={"producer": PRODUCER})
        for node in self.get_operations():
            graph_def.node.append(node.node_def)
            if add_shapes and node.outputs:
                shapes = attributes.encode([tensor.shape for tensor in node.outputs])
                graph_def.node[-1].attr["_output_shapes"].CopyFrom(shapes)
        return graph_def

    def finalize(self) -> None:
        """Makes any further node an error, which finds ops that a training loop adds by mistake."""
        self.finalized = True

    def close(self) -> None:
        """Ends the graph's use: it can no longer be built, run or written."""
        self._closed = True

    def __enter__(self) -> Self:
        self._check_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError("This Graph is closed. Use it inside its `with`, or make a new one.")

    def _check_open_to_change(self) -> None:
        self._check_open()
        if self.finalized:
            raise RuntimeError("This Graph is finalized and cannot be modified.")

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Removes the nodes and names that the block added, if it fails."""
        tables: list[dict[str, Any]] = [self._nodes, self._name_counts]
        sizes = list(map(len, tables))
        try:
            yield
        except Exception:
            for table, size in zip(tables, sizes):
                while len(table) > size:
                    table.popitem()
            raise

    def _add(
        self,
        definition: Any,
        inputs: Sequence[Tensor],
        attrs: dict[str, Any],
        specs: TensorSpec | Sequence[TensorSpec],
        name: str,
    ) -> Operation:
        self._check_open_to_change()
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
    default_graph = Graph()  # On the class, as all threads share these three.
    eager_disabled = False
    version1_eager = False

    def __init__(self) -> None:
        self.sessions: list[Any] = []


state = _ThreadState()
builders: list[None] = []
"""One for each `building` on any thread. It is quicker to ask than `state`."""


@contextlib.contextmanager
def building(graph: Graph | None) -> Iterator[None]:
    """Makes `graph` the one that this thread builds."""
    outer, state.graph = state.graph, graph
    builders.append(None)
    try:
        yield
    finally:
        state.graph = outer
        builders.pop()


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
    if state.graph is None and (state.version1_eager or eager.element is not None):
        return None
    return get_default_graph()


def outermost(graph: Graph) -> Graph:
    """The graph around all the branches and loop bodies in which `graph` lies."""
    while (outer := getattr(graph, "outer", None)) is not None:
        graph = outer
    return graph


def get_default_graph() -> Graph:
    """The innermost graph in `as_default()`, else the process's default graph."""
    return state.graph or state.default_graph


def in_graph_of(values: Iterable[Any] = ()) -> contextlib.AbstractContextManager[None]:
    """Builds in the graph of `values` or in the default one, for what cannot run eagerly."""
    return building(current_graph(values) or get_default_graph())


def reset_default_graph() -> None:
    """Replaces the process's default graph by an empty one."""
    _ThreadState.default_graph = Graph()


def disable_eager_execution() -> None:
    """Makes every op build in the default graph, as in TensorFlow 1."""
    _ThreadState.eager_disabled, _ThreadState.version1_eager = True, False


def enable_eager_execution() -> None:
    """Makes every op run at once outside a graph's `as_default()`, TensorFlow 1's names too."""
    _ThreadState.eager_disabled, _ThreadState.version1_eager = False, True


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
    graph = current_graph(handle_of(value) for value in values or ())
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


def _box(node: Operation) -> Box:
    """How a notebook draws a node."""
    outputs = ", ".join(f"{tensor.dtype.name} {tensor.shape}" for tensor in node.outputs)
    return Box(
        [node.name, f"{node.type} → {outputs}" if outputs else node.type],
        node._describe(),
        [tensor.op._index for tensor in node.inputs],
        [control._index for control in node.control_inputs],
    )
