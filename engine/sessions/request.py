"""One set of fetches and feeds, worked out once so that each run only moves values."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import dtypes, nest, structure
from ..core.context import Context
from ..core.graph import Graph, Operation
from ..core.plan import Plan
from ..core.tensor import Operand, Tensor, is_symbolic
from ..core.values import to_array
from ..spec import CompositeTensor, NoneTensorSpec

_HASHED = frozenset({Tensor, Operation, str})


def fingerprint(elements: Any) -> Hashable:
    """Equal for the same graph elements in the same structure, while those elements live."""
    kind = type(elements)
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
        self._has_compound_feeds = len(fed) != len(feeds) or not all(map(_is_single, feeds))

        elements = [self._element(fetch, "fetch") for fetch in nest.flatten(fetches)]
        targets = [element for element in elements if isinstance(element, Operation)]
        values = [None if isinstance(element, Operation) else element for element in elements]
        specs = [NoneTensorSpec() if value is None else value._type_spec for value in values]
        with graph.as_default():
            tensors = [self._element(x, "fetch") for x in structure.to_components(specs, values)]
        self._plan = Plan(fed, tensors, targets)
        self._build = structure.builder(nest.pack_sequence_as(fetches, specs), plain=True)

    def run(self, values: Iterable[Any], context: Context) -> Any:
        arrays = [convert(value) for convert, value in zip(self._converters, values)]
        if self._has_compound_feeds:
            arrays = nest.flatten(arrays)
        # A result may be a constant, a variable's value, a feed or another result.
        return self._build([array.copy() for array in self._plan.run(arrays, context)])

    def _element(self, item: Any, role: str) -> Any:
        """The node, tensor or composite that `item` names."""
        if isinstance(item, str):
            graph = self._graph
            try:
                return (graph.get_tensor_by_name if ":" in item else graph.get_operation_by_name)(
                    item
                )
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
        if isinstance(element, CompositeTensor):
            convert = self._converter(element._type_spec._to_components(element), fed)
            return lambda value: convert(_components_of(element, value))
        fed.append(element)
        is_text = element.dtype is dtypes.string
        return functools.partial(_fed, element, None if is_text else element.dtype.as_numpy_dtype)


def _is_single(key: Any) -> bool:
    return isinstance(key, Operand | str)


def _components_of(composite: CompositeTensor, value: Any) -> Sequence[Any]:
    """A sparse tensor's value may come as the plain tuple of its parts."""
    return list(value) if type(value) is tuple else composite._type_spec._to_components(value)


def _fed(tensor: Tensor, numpy_dtype: Any, value: Any) -> np.ndarray:
    try:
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
