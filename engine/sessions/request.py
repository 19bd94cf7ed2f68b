"""One set of fetches and feeds, worked out once so that each run only moves values."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import dtypes, nest
from ..core import structure
from ..core.context import Context
from ..core.graph import Graph, Operation
from ..core.op import convert_to_tensor
from ..core.plan import Plan
from ..core.tensor import Operand, Tensor, is_symbolic
from ..core.values import to_array
from ..spec import CompositeTensor, NoneTensorSpec
from . import state_ops
from .compiling import Program, compile_plan
from .variables import Variable

_HASHED = frozenset({Tensor, Operation, str})
_RUNS_BEFORE_COMPILING = 20  # By then, compiling has a fair chance to pay for itself.
_MAX_COMPILED_STEPS = 10_000  # Past this, the one run that compiles would stall for seconds.


def fingerprint(elements: Any) -> Hashable:
    """Equal for the same graph elements in the same structure, while those elements live."""
    kind: Any = type(elements)
    if kind in _HASHED:
        return elements
    if isinstance(elements, list | tuple):
        return kind, *[item if type(item) is Tensor else fingerprint(item) for item in elements]
    if nest.is_nested(elements):
        return kind, tuple(elements), *map(fingerprint, elements.values())
    return id(elements)


class Request:
    """Computes `fetches` from values for `feeds`."""

    def __init__(self, graph: Graph, fetches: Any, feeds: Sequence[Any]) -> None:
        self._graph = graph
        self._alive = nest.flatten([nest.flatten(fetches), feeds])  # See `fingerprint`.
        fed: list[Tensor] = []
        self._converters = [self._converter(key, fed) for key in feeds]
        self._has_compound_feeds = not all(isinstance(key, Tensor | str) for key in feeds)

        elements = [self._element(fetch, "fetch") for fetch in nest.flatten(fetches)]
        targets = [element for element in elements if isinstance(element, Operation)]
        values = [None if isinstance(element, Operation) else element for element in elements]
        specs = [NoneTensorSpec() if value is None else value._type_spec for value in values]
        with graph.as_default():
            parts = structure.to_components(specs, values)
            tensors = [self._element(convert_to_tensor(part), "fetch") for part in parts]
        self._plan = Plan(fed, tensors, targets)
        self._program: Program = self._interpret
        self._runs = 0
        self._build = structure.builder(nest.pack_sequence_as(fetches, specs), plain=True)

    def run(self, values: Iterable[Any], context: Context) -> Any:
        arrays = [convert(value) for convert, value in zip(self._converters, values)]
        if self._has_compound_feeds:
            arrays = nest.flatten(arrays)
        # A result may be a constant, a variable's value, a feed or another result.
        return self._build([array.copy() for array in self._program(arrays, context)])

    def _interpret(self, feeds: Sequence[np.ndarray], context: Context) -> list[np.ndarray]:
        self._runs += 1
        if self._runs > _RUNS_BEFORE_COMPILING and len(self._plan.steps) <= _MAX_COMPILED_STEPS:
            self._program = compile_plan(self._plan, len(feeds), context)
            return self._program(feeds, context)
        return self._plan.run(feeds, context)

    def _element(self, item: Any, role: str) -> Any:
        """The node, tensor or composite that `item` names."""
        if isinstance(item, str):
            graph = self._graph
            find = graph.get_tensor_by_name if ":" in item else graph.get_operation_by_name
            try:
                return find(item)
            except KeyError as error:
                raise ValueError(f"Cannot {role} {item!r}. {error.args[0]}") from None
        item = getattr(item, "_snapshot", item)  # A variable stands for its value.
        if isinstance(item, CompositeTensor):
            return item
        if not is_symbolic(item) and not isinstance(item, Operation):
            hint = " It has its value already: make it inside the graph's as_default()."
            raise TypeError(
                f"Cannot {role} {item!r}: expected a graph's tensor, variable or node, or a name."
                + (hint if isinstance(item, Operand) else "")
            )
        if item.graph is not self._graph:
            node = item.op if is_symbolic(item) else item
            raise (ValueError if role == "fetch" else TypeError)(
                f"Cannot {role} {item!r}, as it is not an element of this session's graph. "
                f"It is {node._describe()}."
            )
        return item

    def _converter(self, key: Any, fed: list[Tensor]) -> Callable[[Any], Any]:
        """Adds the tensors of `key` to `fed`, and gives what turns its value into their arrays."""
        if nest.is_nested(key):
            parts = [self._converter(part, fed) for part in nest.flatten(key)]
            return lambda value: [f(x) for f, x in zip(parts, nest.flatten_up_to(key, value))]
        try:
            element = self._element(key, "feed")
        except ValueError as error:
            raise TypeError(*error.args) from None
        if isinstance(element, Operation):
            raise TypeError(f"Cannot feed {element._describe()}. Feed '{element.name}:0'.")
        if isinstance(key, Variable):
            reads = _plain_reads(key)
            fed += reads
            convert = _array_maker(element)
            return lambda value: [convert(value)] * len(reads)
        if isinstance(element, CompositeTensor):
            convert = self._converter(element._type_spec._to_components(element), fed)
            return lambda value: convert(_components_of(element, value))
        fed.append(element)
        return _array_maker(element)


def _plain_reads(variable: Variable) -> list[Tensor]:
    """The reads that wait for nothing, such as an update. To feed a variable is to feed these."""
    return [
        node.outputs[0]
        for node in variable.graph.get_operations()
        if node._definition is state_ops.READ
        and node.inputs[0] is variable.handle
        and not node.control_inputs
    ]


def _array_maker(tensor: Tensor) -> Callable[[Any], np.ndarray]:
    is_text = tensor.dtype is dtypes.string
    return functools.partial(_fed, tensor, None if is_text else tensor.dtype.as_numpy_dtype)


def _components_of(composite: CompositeTensor, value: Any) -> Sequence[Any]:
    """A sparse tensor's value may come as the plain tuple of its parts."""
    return list(value) if type(value) is tuple else composite._type_spec._to_components(value)


def _fed(tensor: Tensor, numpy_dtype: Any, value: Any) -> np.ndarray:
    try:
        if value is None:  # NumPy would make it NaN.
            raise TypeError("It is None.")
        array = np.asarray(value, numpy_dtype) if numpy_dtype else to_array(value, dtypes.string)
    except (TypeError, ValueError, OverflowError) as error:
        raise (ValueError if isinstance(error, ValueError) else TypeError)(
            f"Cannot feed this value to {tensor.name!r} as {tensor.dtype.name}: {error}\n"
            f"  in {tensor.op._describe()}"
        ) from error
    wanted = tensor._shape
    if wanted._dims not in (None, array.shape) and not wanted.is_compatible_with(array.shape):
        raise ValueError(
            f"Cannot feed value of shape {array.shape} for Tensor {tensor.name}, which has shape "
            f"{wanted}\n  in {tensor.op._describe()}"
        )
    return array
