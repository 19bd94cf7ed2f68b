"""Adds a node from the name of its op, as `op_builder` and `import_graph_def` do."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from .. import dtypes
from ..core.context import Seeds
from ..core.graph import Graph, Operation
from ..core.op import OPS, Op, as_tensor
from ..core.tensor import Tensor
from ..core.values import read_only, to_array
from ..errors import NotFoundError, UnimplementedError, did_you_mean
from ..shapes import as_shape
from . import imported_ops as imported_ops

# TensorFlow's attributes that never change a result, and the values at which others do not.
_HINTS = frozenset(
    {
        "_output_shapes",
        "debug_name",
        "grad_a",
        "grad_b",
        "grad_x",
        "grad_y",
        "incompatible_shape_error",
        "sorted",
        "summarize",
        "use_cudnn_on_gpu",
        "use_locking",
        "validate_indices",
    }
)
_NEUTRAL = {"data_format": "NHWC", "dilations": (1, 1, 1, 1)}
_COUNTS_OF_OUTPUTS = ("num", "num_partitions", "num_split")
_MAX_OUTPUTS = 2**16


def find_op(op_type: str, node_name: str) -> Op:
    if op_type not in OPS:
        raise NotFoundError(
            f"The node {node_name!r} needs the op {op_type!r}, which Feedline lacks."
            + did_you_mean(op_type, OPS)
        )
    return OPS[op_type]


def add_node(
    graph: Graph, op: Op, name: str, inputs: Sequence[Any], attrs: dict[str, Any]
) -> Operation:
    """Adds a node whose `attrs` are named as in a GraphDef, where they cover its inputs too."""
    tensors = op._converted(list(inputs), TypeError)
    own = dict(op.attrs) | {key: value for key, value in attrs.items() if key in op.attrs}
    if op.random:
        seeds = Seeds(attrs.get("seed", 0) % 2**64, attrs.get("seed2", 0))
        own["seed"] = seeds if any(seeds) else None
    for key in _COUNTS_OF_OUTPUTS:
        if (own.get(key) or 0) > _MAX_OUTPUTS:
            raise ValueError(
                f"{key} is {own[key]:,}, but a node has {_MAX_OUTPUTS:,} outputs at most."
            )
    node = op.add_node(graph, tensors, own, name)
    _check_other_attrs(node, attrs)
    return node


def _check_other_attrs(node: Operation, attrs: dict[str, Any]) -> None:
    """What the kernel does not take must agree with what the node does anyway."""
    stored = node._stored_attrs()
    in_use = {tensor.dtype for tensor in (*node.inputs, *node.outputs)}
    for key, value in attrs.items():
        if key in node._attrs or key.startswith("_") or key in _HINTS or key == "seed2":
            continue
        if key in stored:
            if value != (tuple(stored[key]) if isinstance(value, tuple) else stored[key]):
                raise ValueError(
                    f"The attribute {key} is {value!r}, but the inputs give {stored[key]!r}."
                )
        elif not _is_neutral(key, value, in_use):
            raise UnimplementedError(
                f"Feedline's {node.type} does not support {key}={value!r}, "
                f"which the node {node.name!r} asks for."
            )


def _is_neutral(key: str, value: Any, in_use: set[dtypes.DType]) -> bool:
    if key in _NEUTRAL:
        return value == _NEUTRAL[key]
    items = value if isinstance(value, tuple) else (value,)
    return not value or all(isinstance(x, dtypes.DType) and x in in_use for x in items)


class OperationBuilder:
    """Gathers the inputs and attributes of one node."""

    def __init__(self, graph: Graph, op_type: str, name: str) -> None:
        graph._check_open()
        self._graph = graph
        self._op = find_op(op_type, name)
        self._name = name
        self._inputs: list[Tensor] = []
        self._controls: list[Operation] = []
        self._attrs: dict[str, Any] = {}

    def add_input(self, tensor: Any) -> Self:
        """Appends one input."""
        return self.add_input_list([tensor])

    def add_input_list(self, tensors: Iterable[Any]) -> Self:
        """Appends several inputs."""
        with self._graph.as_default():
            self._inputs += map(as_tensor, tensors)
        return self

    def add_control_input(self, operation: Operation) -> Self:
        """Makes the node run after `operation`."""
        self._controls.append(operation)
        return self

    def set_attr(self, name: str, value: Any) -> Self:
        """Sets an attribute, under the name that it has in a GraphDef."""
        self._attrs[name] = tuple(value) if isinstance(value, list) else value
        return self

    def set_device(self, device: str) -> Self:
        """Has no effect."""
        return self

    def build(self) -> Operation:
        """Adds the node under exactly its name."""
        attrs = dict(self._attrs)
        if "dtype" in attrs:
            attrs["dtype"] = dtypes.as_dtype(attrs["dtype"])
        if "shape" in self._op.attrs:
            attrs["shape"] = as_shape(attrs.get("shape", self._op.attrs["shape"]))
        if self._op.name == "Const":
            attrs["value"] = read_only(to_array(attrs.get("value"), attrs.get("dtype"), copy=True))
            attrs["dtype"] = dtypes.from_numpy(attrs["value"].dtype)
        graph = self._graph
        with graph._all_or_nothing(), graph.control_dependencies(self._controls):
            return add_node(graph, self._op, f"{graph._scope}{self._name}/", self._inputs, attrs)


Graph._op_builder = OperationBuilder
