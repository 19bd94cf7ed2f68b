"""Adds the nodes of a GraphDef to a graph."""

import heapq
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..core import attributes
from ..core.graph import Graph, Operation, get_default_graph
from ..core.op import ARGUMENT_ERRORS, OPS, convert_to_tensor
from ..core.origin import user_line
from ..core.protos import GraphDef, protobuf_message, text_format
from ..core.tensor import Tensor
from ..core.tensor_protos import claimed_bytes
from ..core.values import dtype_of
from ..errors import OpError, annotate
from ..shapes import SCALAR, UNKNOWN
from ..util import limits
from . import state_ops, updates
from .nodes import add_node, find_op

# Before resources, a variable was a tensor that these ops changed in place and passed on.
_REFERENCE_VARIABLES = ("Variable", "VariableV2")
_REFERENCE_UPDATES = {
    "Assign": state_ops.ASSIGN,
    "AssignAdd": state_ops.ASSIGN_ADD,
    "AssignSub": state_ops.ASSIGN_SUB,
    "ScatterAdd": state_ops.SCATTER_ADD,
    "ScatterSub": state_ops.SCATTER_SUB,
    "ScatterUpdate": state_ops.SCATTER_UPDATE,
    **{op.name.removeprefix("Resource"): op for op in updates.ALL},
}
_REFERENCE_OPS = {*_REFERENCE_VARIABLES, *_REFERENCE_UPDATES, "IsVariableInitialized"}
_LAST_PRODUCER_WITH_VAGUE_SHAPES = 21  # Up to here, an empty shape meant an unknown one.
_BRACKETS = re.compile(
    r"""  "(?:[^"\\\n]|\\.)*+"?  |  '(?:[^'\\\n]|\\.)*+'?  |  \#.*  |  ([{}<>])""", re.X
)


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Sequence[str] | None = None,
    name: str | None = None,
) -> list[Any] | None:
    """Adds the nodes of `graph_def` to the default graph, under the scope `name` ("import").

    `graph_def` is a message, its binary form as `bytes`, or its text form as `str`. `input_map`
    puts tensors of this graph in the place of named ones. Gives the tensors and nodes that
    `return_elements` names. If it fails, the graph stays as it was.
    """
    graph = get_default_graph()
    try:
        message = _parsed(graph_def)
        _check_before_building(message)
        with graph._all_or_nothing(), graph.as_default():
            mapped = {_split(key): convert_to_tensor(x) for key, x in (input_map or {}).items()}
            with graph.name_scope("import" if name is None else name or graph._scope):
                importer = _Importer(graph, mapped, message.versions.producer)
                for node_def in _inputs_first(message.node):
                    importer.add(node_def)
            for node_name, index in mapped:
                importer.element(f"{node_name}:{index}")
            return None if return_elements is None else list(map(importer.element, return_elements))
    except ValueError as error:
        raise ValueError(f"{error}\n  in the GraphDef imported at {user_line()}") from error
    except OpError as error:
        annotate(error, f"in the GraphDef imported at {user_line()}")
        raise


def _parsed(graph_def: Any) -> Any:
    if isinstance(graph_def, GraphDef):
        return graph_def
    if getattr(getattr(graph_def, "DESCRIPTOR", None), "name", None) == "GraphDef":
        graph_def = graph_def.SerializeToString()  # TensorFlow's own message.
    if not isinstance(graph_def, bytes | str):
        raise TypeError(f"Expected a GraphDef, its bytes or its text, got {type(graph_def)}.")
    try:
        if isinstance(graph_def, bytes):
            return GraphDef.FromString(graph_def)
        text = graph_def.removeprefix("\ufeff")
        steps = (1 if bracket in "{<" else -1 for bracket in _BRACKETS.findall(text) if bracket)
        limits.NESTING_DEPTH.check("The text", max(itertools.accumulate(steps), default=0))
        return _from_text(text)
    except (protobuf_message.DecodeError, text_format.ParseError) as error:
        raise ValueError(
            f"The GraphDef is damaged: {str(error)[:200]}\n"
            "  Pass the bytes of a binary file, or the str of a text file."
        ) from error


def _from_text(text: str) -> Any:
    try:
        return text_format.Parse(text, GraphDef())
    except text_format.ParseError:
        # An unknown field often belongs to the function of an op that is lacking. Name that op.
        _check_before_building(text_format.Parse(text, GraphDef(), allow_unknown_field=True))
        raise


def _check_before_building(graph_def: Any) -> None:
    total = 0
    for node in graph_def.node:
        if node.op not in _REFERENCE_OPS:
            find_op(node.op, node.name)
        for attr in node.attr.values():
            try:
                tensors = [attr.tensor] if attr.HasField("tensor") else attr.list.tensor
                total += sum(map(claimed_bytes, tensors))
            except ValueError as error:
                raise _damaged(node, error) from error
        limits.RECORD_BYTES.check(f"With the node {node.name!r}, the graph's constant data", total)


def _damaged(node_def: Any, error: Exception) -> ValueError:
    return ValueError(f"Cannot import the node {node_def.name!r} ({node_def.op}): {error}")


def _split(reference: str) -> tuple[str, int]:
    """The node and the output that an input such as `a`, `a:1` or `^a` names."""
    name, _, index = reference.removeprefix("^").partition(":")
    if index and not index.isdecimal():
        raise ValueError(f"{reference!r} is no name of a node or a tensor.")
    return name, int(index or 0)


def _inputs_first(nodes: Sequence[Any]) -> Iterator[Any]:
    """The nodes in the file's order, as far as their inputs allow."""
    places: dict[str, int] = {}
    for place, node in enumerate(nodes):
        if places.setdefault(node.name, place) != place:
            raise ValueError(f"Two nodes are named {node.name!r}.")
    consumers: list[list[int]] = [[] for _ in nodes]
    for place, node in enumerate(nodes):
        for source, _ in map(_split, node.input):
            if source not in places:
                raise ValueError(f"The node {node.name!r} has the unknown input {source!r}.")
            consumers[places[source]].append(place)
    waiting = [len(node.input) for node in nodes]
    ready = [place for place, count in enumerate(waiting) if not count]
    while ready:
        place = heapq.heappop(ready)
        yield nodes[place]
        for consumer in consumers[place]:
            waiting[consumer] -= 1
            if not waiting[consumer]:
                heapq.heappush(ready, consumer)
    if stuck := [node.name for node, count in zip(nodes, waiting) if count]:
        raise ValueError(f"The graph has a cycle, on which these nodes wait: {stuck[:5]}")


def _as_kernels_take(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_as_kernels_take, value))
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


class _Importer:
    def __init__(self, graph: Graph, mapped: dict[tuple[str, int], Tensor], producer: int) -> None:
        self._graph = graph
        self._mapped = mapped
        self._producer = producer
        self._nodes: dict[str, Operation] = {}
        self._handles: dict[Tensor, Tensor] = {}  # Of the tensors that stand for references.

    def element(self, name: str) -> Any:
        """The node or tensor that has this name in the GraphDef."""
        node_name, index = _split(name)
        node = self._nodes.get(node_name)
        if node is None or (":" in name and index >= len(node.outputs)):
            raise ValueError(f"The GraphDef has no {name!r}.")
        return node.outputs[index] if ":" in name else node

    def add(self, node_def: Any) -> None:
        try:
            controls = [self.element(name[1:]) for name in node_def.input if name.startswith("^")]
            inputs = [self._input(name) for name in node_def.input if not name.startswith("^")]
            attrs = {
                key: _as_kernels_take(attributes.decode(attr))
                for key, attr in node_def.attr.items()
                if not key.startswith("_")
            }
            if self._producer <= _LAST_PRODUCER_WITH_VAGUE_SHAPES and attrs.get("shape") == SCALAR:
                attrs["shape"] = UNKNOWN
            name = self._graph.unique_name(node_def.name) + "/"
            add = self._add_reference_op if node_def.op in _REFERENCE_OPS else self._add_op
            with self._graph.control_dependencies(controls):
                self._nodes[node_def.name] = add(node_def.op, name, inputs, attrs)
        except (*ARGUMENT_ERRORS, LookupError, AttributeError) as error:
            raise _damaged(node_def, error) from error

    def _input(self, reference: str) -> Tensor:
        name, index = _split(reference)
        original = self.element(f"{name}:{index}")
        tensor = self._mapped.get((name, index), original)
        if tensor.dtype is not original.dtype:
            raise ValueError(f"input_map gives {tensor}, where {original.dtype.name} is expected.")
        return tensor

    def _add_op(self, op_type: str, name: str, inputs: list[Tensor], attrs: Any) -> Operation:
        if op_type == "Const" and dtype_of(attrs["value"]) is not attrs["dtype"]:
            raise ValueError(f"Its value is not of its dtype, {attrs['dtype']!r}.")
        if op_type == state_ops.HANDLE.name:
            attrs["shared_name"] = attrs.get("shared_name") or name[:-1]
        if self._graph._controls:  # A reference shows what its consumer's control inputs did to it.
            inputs = [self._read(self._handles[x]) if x in self._handles else x for x in inputs]
        return add_node(self._graph, OPS[op_type], name, inputs, attrs)

    def _add_reference_op(self, op_type: str, name: str, inputs: Any, attrs: Any) -> Operation:
        """Works on a resource, and keeps the node's name for a read of the variable."""
        if op_type in _REFERENCE_VARIABLES:
            handle = self._add_op(state_ops.HANDLE.name, f"{name}handle/", inputs, attrs).output(0)
            return self._read(handle, name).op
        if inputs[0] not in self._handles:
            raise ValueError(f"Its first input must be a variable, but is {inputs[0]}.")
        handle = self._handles[inputs[0]]
        if op_type not in _REFERENCE_UPDATES:
            return state_ops.IS_INITIALIZED(handle, name=name).op
        op = _REFERENCE_UPDATES[op_type]
        words = op.input_words(len(inputs))
        inputs = [self._handles[x] if word == "resource" else x for word, x in zip(words, inputs)]
        update = add_node(self._graph, op, f"{name}update/", inputs, attrs)
        with self._graph.control_dependencies([update]):
            return self._read(handle, name).op

    def _read(self, handle: Tensor, name: str | None = None) -> Tensor:
        value = state_ops.READ(handle, dtype=handle.op._attrs["dtype"], name=name)
        self._handles[value] = handle
        return value
