"""Users' values as elements: tuples and dicts are structure, and lists are tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import dtypes, nest
from .core import structure
from .core.tensor import EagerTensor, is_symbolic
from .core.values import dtype_of, read_only, to_array
from .errors import InvalidArgumentError
from .ragged import RaggedTensor, RaggedTensorSpec, RaggedTensorValue
from .sparse import SparseTensor, SparseTensorValue
from .spec import CompositeTensor, TensorSpec, TypeSpec


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Like `nest.map_structure`, but a list is a leaf unless it holds what no tensor can."""
    is_table = isinstance(value, list) and not (
        value and isinstance(value[0], dict | CompositeTensor | TypeSpec)
    )
    if is_table or isinstance(value, SparseTensorValue) or not nest.is_nested(value):
        return change(value)
    children = [map_leaves(change, child) for _, child in nest.items(value)]
    return tuple(children) if isinstance(value, list) else nest.like(value, children)


def as_element(value: Any) -> Any:
    """`value` with a tensor, a composite or None for each leaf."""
    return map_leaves(_as_leaf, value)


def _as_leaf(value: Any) -> Any:
    if isinstance(value, np.memmap):  # Mapped because it is too large to copy.
        return EagerTensor(read_only(np.asarray(value)))
    if isinstance(value, SparseTensorValue):
        return SparseTensor(*value)
    if isinstance(value, RaggedTensorValue):
        return RaggedTensor.from_row_splits(_as_leaf(value.values), value.row_splits)
    return structure.as_leaf(value)


def type_spec_from_value(value: Any) -> TypeSpec:
    """The spec of one tensor, composite or plain value."""
    return structure.spec_of(_as_leaf(value))


def as_numpy_would(value: Any) -> Any:
    """Python's numbers at their full width, where TensorFlow's rule would make them 32 bits."""
    first = value
    while isinstance(first, list | tuple) and first:
        first = first[0]
    return np.asarray(value) if type(first) in (int, float, complex, list) else value


def dense_spec(leaf: TypeSpec) -> TypeSpec:
    """A row of a ragged tensor keeps a ragged spec, so that `batch` can stack it. It is dense."""
    is_row = isinstance(leaf, RaggedTensorSpec) and not leaf.ragged_rank
    return leaf._component_specs()[0] if is_row else leaf


def as_arguments(element: Any) -> tuple[Any, ...]:
    """A plain tuple is spread over a function's parameters."""
    return element if type(element) is tuple else (element,)


def node_arguments(spec: Any, element: Any) -> tuple[Any, ...]:
    """The components of `element` as a node keeps them: read-only arrays, or graph tensors."""
    tensors = structure.to_components(spec, element)
    return tuple(tensor if is_symbolic(tensor) else np.asarray(tensor) for tensor in tensors)


class Conformer:
    """Takes apart what Python code gives, and holds it to a spec.

    Arrays are copied, since the code may refill them. With `convert`, they are cast to the spec.
    """

    def __init__(self, spec: Any, *, convert: bool, advice: str) -> None:
        self.spec = spec
        self._leaves = list(zip(nest.flatten(spec), nest.paths(spec)))
        self._convert = convert
        self._advice = advice

    def __call__(self, value: Any) -> list[np.ndarray]:
        try:
            parts = nest.flatten_up_to(self.spec, value)
        except ValueError as error:
            raise InvalidArgumentError(f"{error} {self._advice}") from None
        arrays = []
        for (leaf, path), part in zip(self._leaves, parts):
            try:
                if type(leaf) is TensorSpec:
                    arrays.append(self._array(leaf, part))
                else:
                    arrays += self._composite(leaf, part)
            except (TypeError, ValueError) as error:
                raise InvalidArgumentError(
                    f"Expected {leaf}{path and ' at ' + path}. {error} {self._advice}"
                ) from None
        return arrays

    def _composite(self, spec: TypeSpec, value: Any) -> list[np.ndarray]:
        parts = spec._to_components(value)
        if isinstance(value, CompositeTensor) and spec._common(value._type_spec) is None:
            raise TypeError(f"Got {value._type_spec}.")
        return [self._array(*pair) for pair in zip(spec._component_specs(), parts)]

    def _array(self, spec: TensorSpec, value: Any) -> np.ndarray:
        if value is None or isinstance(value, dict | CompositeTensor):
            raise TypeError(f"Got {'None' if value is None else 'a ' + type(value).__name__}.")
        if hasattr(value, "__array__") and not isinstance(value, EagerTensor | np.generic):
            value = np.asarray(value)
        if isinstance(value, EagerTensor):
            array = np.asarray(value)
        elif self._convert or not isinstance(value, np.ndarray | np.generic):
            array = _converted(value, spec.dtype)
        else:
            array = to_array(value, copy=True)
        is_learned_float = spec.dtype.is_floating and not self._convert
        if is_learned_float and isinstance(value, int | list) and _rounds_integers(value, array):
            raise ValueError(f"These integers do not fit {spec.dtype.name}.")
        if self._convert and dtype_of(array) is not spec.dtype:
            array = _converted(array, spec.dtype)
        if dtype_of(array) is not spec.dtype or not _fits(array.shape, spec.shape._dims):
            raise TypeError(f"Got shape {array.shape} and dtype {dtype_of(array).name}.")
        return array


def _converted(value: Any, dtype: dtypes.DType) -> np.ndarray:
    array = to_array(value, dtype, copy=True)
    is_exact = dtype.is_integer or dtype.is_bool
    if is_exact and not isinstance(value, np.ndarray) and np.any(array != value):
        raise ValueError(f"The value does not fit {dtype.name}.")
    return array


def _rounds_integers(value: Any, array: np.ndarray) -> bool:
    exact = np.asarray(value)
    return exact.dtype.kind in "iu" and array.tolist() != exact.tolist()


def _fits(shape: tuple[int, ...], wanted: tuple[int | None, ...] | None) -> bool:
    if wanted is None or shape == wanted:
        return True
    return len(shape) == len(wanted) and all(w in (None, size) for size, w in zip(shape, wanted))


def declared_spec(signature: Any, types: Any, shapes: Any) -> Any:
    """The spec that `output_signature` gives, or else `output_types` and `output_shapes`."""
    if (signature is None) == (types is None) or (signature is not None and shapes is not None):
        raise TypeError("Say what the elements are with output_signature, or with output_types.")
    if signature is None:
        types = map_leaves(lambda leaf: tuple(leaf) if isinstance(leaf, list) else leaf, types)
        kinds = nest.flatten(types)
        shapes = [None] * len(kinds) if shapes is None else nest.flatten_up_to(types, shapes)
        return nest.pack_sequence_as(types, list(map(TensorSpec, shapes, kinds)))
    if not all(isinstance(leaf, TypeSpec) for leaf in nest.flatten(signature)):
        raise TypeError(f"output_signature must hold specs such as TensorSpec: got {signature}.")
    return map_leaves(lambda leaf: leaf, signature)
