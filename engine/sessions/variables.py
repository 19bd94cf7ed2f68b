"""Variables: eager ones hold their value, and those of a graph have one in each session."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..core.graph import Graph, Operation, building, current_graph, outermost
from ..core.op import Op, as_tensor, convert_to_tensor
from ..core.origin import user_line
from ..core.tensor import OPERATORS, EagerTensor, Operand, Tensor, handle_of, is_symbolic
from ..core.values import box
from ..dtypes import DType
from ..ops import cond
from ..shapes import UNKNOWN, TensorShape, as_shape
from ..spec import TensorSpec
from . import state_ops
from .graph_keys import GraphKeys
from .state_ops import Cell


@contextlib.contextmanager
def init_scope(graph: Graph | None) -> Iterator[Graph | None]:
    """Builds outside all branches, loop bodies and control dependencies, where state belongs."""
    if graph is None:
        yield None
        return
    home = outermost(graph)
    scope = home._scope if graph is home else home._scope + graph._scope
    with building(home), home.control_dependencies(None), home.name_scope(scope):
        yield home


class ResourceVariable(Operand):
    """A tensor whose value can change. It works wherever a tensor does.

    `initial_value` may be a function that gives the value. `shape` may be looser than that value's.
    `constraint` maps the value to an allowed one after each step of an optimizer.
    """

    handle: Tensor

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        *,
        dtype: Any = None,
        constraint: Any = None,
        shape: Any = None,
        collections: Iterable[str] | None = None,
    ) -> None:
        if initial_value is None:
            raise ValueError("A variable needs an initial_value.")
        self.trainable = trainable is None or bool(trainable)
        self.constraint = constraint
        self.initializer: Any = None
        if shape is None and not validate_shape:
            shape = UNKNOWN
        with init_scope(current_graph([handle_of(initial_value)])) as graph:
            if graph is None:
                self._hold(initial_value, name or "Variable", dtype, shape)
                return
            if graph.building_function:
                raise ValueError(
                    "A variable cannot be made inside the function of a pipeline's stage. "
                    "Make it outside, and use it inside."
                )
            with graph.name_scope(name or "Variable") as scope:
                self._build(graph, initial_value, scope, dtype, shape)
            keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
            graph.add_to_collections(keys + [GraphKeys.TRAINABLE_VARIABLES] * self.trainable, self)

    def _start_from(self, initial_value: Any, name: str, dtype: Any, shape: Any) -> None:
        value = initial_value() if callable(initial_value) else initial_value
        self.initial_value = convert_to_tensor(value, dtype, name="initial_value")
        self.name = f"{name}:0"
        self.dtype: DType = self.initial_value.dtype
        self.shape = self.initial_value.shape if shape is None else as_shape(shape)
        self.shape.assert_is_compatible_with(self.initial_value.shape)

    def _hold(self, initial_value: Any, name: str, dtype: Any, shape: Any) -> None:
        self._start_from(initial_value, name, dtype, shape)
        self.handle = EagerTensor(box(Cell(name, self.shape)))
        self.assign(self.initial_value)

    def _build(self, graph: Graph, initial_value: Any, scope: str, dtype: Any, shape: Any) -> None:
        """Adds the nodes that TensorFlow would, under the same names."""
        name, before = scope[:-1], len(graph._nodes)
        with graph.name_scope("Initializer"):
            self._start_from(initial_value, name, dtype, shape)
        self.handle = state_ops.HANDLE(
            dtype=self.dtype, shape=self.shape, shared_name=name, name=scope, _origin=user_line()
        )
        for _, node in zip(range(len(graph._nodes) - before), reversed(graph._nodes.values())):
            node._notes = {"_class": [f"loc:@{name}"]}
        state_ops.IS_INITIALIZED(self.handle, name="IsInitialized/VarIsInitializedOp")
        self.initializer = state_ops.ASSIGN(self.handle, self.initial_value, name="Assign")
        self._snapshot = self.read_value("Read/ReadVariableOp")  # What a session fetches.

    @property
    def op(self) -> Operation:
        """The node that stands for the variable in its graph."""
        if not is_symbolic(self.handle):
            raise AttributeError(f"{self.name} is an eager variable, and so is in no graph.")
        return self.handle.op

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def _type_spec(self) -> TensorSpec:
        return TensorSpec(self.shape, self.dtype)

    def get_shape(self) -> TensorShape:
        return self.shape

    def read_value(self, name: str | None = None) -> Tensor:
        """The value, read after the control dependencies in force."""
        value = state_ops.READ(self.handle, dtype=self.dtype, name=name)
        if is_symbolic(value):
            value.set_shape(self.shape)
        return value

    value = _as_tensor = read_value

    def initialized_value(self) -> Tensor:
        """The value if there is one, else the initial value: for initializing other variables."""
        is_initialized = state_ops.IS_INITIALIZED(self.handle)
        return cond(is_initialized, self.read_value, lambda: self.initial_value)

    def numpy(self) -> Any:
        """The value of an eager variable."""
        return self.read_value().numpy()

    def eval(self, session: Any = None) -> Any:
        """The value in `session`, or in the default session."""
        return self._snapshot.eval(session=session) if is_symbolic(self.handle) else self.numpy()

    def load(self, value: Any, session: Any = None) -> None:
        """Sets the value in `session`, or in the default session, and adds no node."""
        self.initializer.run({self.initializer.inputs[1]: value}, session)

    def assign(
        self, value: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Sets the value. Gives the new value, or with `read_value=False` only the node."""
        return self._change(state_ops.ASSIGN, [], value, name, read_value)

    def assign_add(
        self, delta: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Adds `delta` in one step, which no other thread can come between."""
        return self._change(state_ops.ASSIGN_ADD, [], delta, name, read_value)

    def assign_sub(
        self, delta: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Subtracts `delta` in one step."""
        return self._change(state_ops.ASSIGN_SUB, [], delta, name, read_value)

    def _change(
        self, op: Op, indices: list[Any], value: Any, name: str | None, read_value: bool = True
    ) -> Any:
        node = op(self.handle, *indices, as_tensor(value, self.dtype), name=name)
        if node is None:
            return self if read_value else None
        if not read_value:
            return node
        with building(node.graph), node.graph.control_dependencies([node]):
            return self.read_value()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.read_value().__array__(dtype, copy)

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def __int__(self) -> int:
        return int(self.read_value())

    def __float__(self) -> float:
        return float(self.read_value())

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.read_value())

    # The variables of a graph are keys of feeds, so they compare by identity.
    def __eq__(self, other: object) -> Any:
        by_identity = is_symbolic(self.handle) or other is None
        return self is other if by_identity else OPERATORS["eq"](self, other)

    def __ne__(self, other: object) -> Any:
        by_identity = is_symbolic(self.handle) or other is None
        return self is not other if by_identity else OPERATORS["ne"](self, other)

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        start = f"<tf.Variable {self.name!r} shape={self.shape} dtype={self.dtype.name}"
        if is_symbolic(self.handle):
            return f"{start}>"
        _, _, value = repr(EagerTensor(self.handle.numpy().read())).partition(" numpy=")
        return f"{start}, numpy={value}"


Variable = ResourceVariable
