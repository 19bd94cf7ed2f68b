"""Iterators as nodes of a graph. Each session has its own place in each of them.

A dataset gives its pipeline as a tensor by `_as_variant()`, and the class that runs that tensor's
value as `_iterator_type`.
"""

import collections
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import dtypes, nest
from ..core import structure
from ..core.context import Context
from ..core.graph import Operation, building, current_graph, get_default_graph, in_graph_of
from ..core.op import Op, PureOp, convert_to_tensor
from ..core.plan import Plan
from ..core.tensor import Tensor
from ..core.values import Resource, box
from ..errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    OutOfRangeError,
)
from ..shapes import SCALAR
from ..spec import HANDLE_SPEC, TensorSpec

__all__ = [
    "Iterator",
    "get_output_shapes",
    "get_output_types",
    "make_initializable_iterator",
    "make_one_shot_iterator",
]


class _OneShot(NamedTuple):
    """What an iterator that has no initializer starts itself with."""

    iterator_type: type
    plan: Plan


class _Cursor(Resource):
    """One iterator in one session. Its pipeline keeps working ahead between runs."""

    def __init__(self, specs: Sequence[TensorSpec]) -> None:
        self.specs = specs
        self.token = os.urandom(8).hex().encode()  # What `string_handle` gives.
        self._elements: Any = None
        self._epochs: collections.Counter[object] = collections.Counter()

    def start(self, iterator_type: Any, node: Any, initializer: object = None) -> None:
        """Each initializer counts its own epochs, so that a test pass does not shift training."""
        self.close()
        self._elements = iterator_type(node, epoch=self._epochs[initializer])
        self._epochs[initializer] += 1

    def next(self) -> list[np.ndarray]:
        if self._elements is None:
            raise FailedPreconditionError(
                "The iterator has not been initialized in this session. "
                "Run its initializer before get_next()."
            )
        try:
            return list(next(self._elements))
        except StopIteration:
            raise OutOfRangeError("End of sequence") from None

    def close(self) -> None:
        if self._elements is not None:
            self._elements.close()


def _open(
    context: Context, *, shared_name: str, specs: Any, one_shot: _OneShot | None
) -> np.ndarray:
    def make() -> _Cursor:
        cursor = _Cursor(specs)
        if one_shot:
            cursor.start(one_shot.iterator_type, one_shot.plan.run([], context)[0].item())
        return cursor

    return box(context.resources.get((_Cursor, shared_name), make))


def _start(
    pipeline: np.ndarray, handle: np.ndarray, *, iterator_type: type, initializer: object
) -> list[Any]:
    handle.item().start(iterator_type, pipeline.item(), initializer)
    return []


def _to_string(context: Context, handle: np.ndarray) -> bytes:
    return context.resources.get(handle.item().token, handle.item).token


def _from_string(context: Context, token: np.ndarray, *, specs: Any) -> np.ndarray:
    def unknown() -> _Cursor:
        raise NotFoundError(
            f"{token.item()!r} is no iterator of this session. "
            "Feed what sess.run(iterator.string_handle()) gave."
        )

    cursor = context.resources.get(token.item(), unknown)
    if not _fit(specs, cursor.specs):
        raise InvalidArgumentError(f"Expected an iterator of {specs}, got one of {cursor.specs}.")
    return box(cursor)


def _fit(first: Sequence[TensorSpec], second: Sequence[TensorSpec]) -> bool:
    return len(first) == len(second) and all(map(TensorSpec.is_compatible_with, first, second))


_OPEN = PureOp("FeedlineIterator", "", _open, lambda **attrs: HANDLE_SPEC, contextual=True)
_START = Op(
    "FeedlineStartIterator",
    "variant resource",
    _start,
    lambda *inputs, **attrs: [],
    stateful=True,
)
_GET_NEXT = Op(
    "FeedlineGetNext",
    "resource",
    lambda handle, *, specs: handle.item().next(),
    lambda handle, *, specs: specs,
    stateful=True,
)
_TO_STRING = Op(
    "FeedlineIteratorToString",
    "resource",
    _to_string,
    lambda handle: TensorSpec(SCALAR, dtypes.string),
    contextual=True,
)
_FROM_STRING = Op(
    "FeedlineIteratorFromString",
    "string",
    _from_string,
    lambda token, *, specs: HANDLE_SPEC,
    contextual=True,
)


class Iterator:
    """Gives a dataset's elements to a graph, one in each run."""

    def __init__(self, handle: Tensor, element_spec: Any) -> None:
        self.element_spec = element_spec
        self._handle = handle
        self._initializer: Operation | None = None

    @classmethod
    def from_structure(
        cls, output_types: Any, output_shapes: Any = None, shared_name: str | None = None
    ) -> "Iterator":
        """An iterator with no dataset yet. `make_initializer` points it at any that fits."""
        return _new_iterator(_spec_of(output_types, output_shapes), shared_name)

    @classmethod
    def from_string_handle(
        cls, string_handle: Any, output_types: Any, output_shapes: Any = None
    ) -> "Iterator":
        """Stands for the iterator whose `string_handle()` each run feeds."""
        spec = _spec_of(output_types, output_shapes)
        with in_graph_of([string_handle]):
            return cls(_FROM_STRING(string_handle, specs=structure.component_specs(spec)), spec)

    @property
    def initializer(self) -> Operation:
        """The node that starts the dataset again. Its placeholders are fed in that run."""
        if self._initializer is None:
            raise ValueError(
                "This iterator has no initializer. Use make_initializable_iterator(), "
                "or iterator.make_initializer(dataset)."
            )
        return self._initializer

    @property
    def output_types(self) -> Any:
        return get_output_types(self)

    @property
    def output_shapes(self) -> Any:
        return get_output_shapes(self)

    def make_initializer(self, dataset: Any, name: str | None = None) -> Operation:
        """A node that makes this iterator give the elements of `dataset`, from the first."""
        own, given = self.element_spec, dataset.element_spec
        nest.assert_same_structure(own, given, check_types=False)
        if not _fit(structure.component_specs(own), structure.component_specs(given)):
            raise TypeError(f"Expected a dataset with the elements {own}, got one with {given}.")
        with building(self._handle.graph):
            return _START(
                dataset._as_variant(),
                self._handle,
                iterator_type=dataset._iterator_type,
                initializer=object(),
                name=name or "MakeIterator",
            )

    def get_next(self, name: str | None = None) -> Any:
        """The next element, as tensors. After the last, a run raises OutOfRangeError."""
        specs = structure.component_specs(self.element_spec)
        parts = _GET_NEXT(self._handle, specs=specs, name=name or "IteratorGetNext")
        with building(current_graph([self._handle])):
            return structure.from_components(self.element_spec, parts)

    def string_handle(self, name: str | None = None) -> Tensor:
        """A string that names this iterator within a session; see `from_string_handle`."""
        return _TO_STRING(self._handle, name=name)


def _spec_of(types: Any, shapes: Any) -> Any:
    leaves = nest.flatten(types)
    sizes = [None] * len(leaves) if shapes is None else nest.flatten_up_to(types, shapes)
    return nest.pack_sequence_as(types, list(map(TensorSpec, sizes, leaves)))


def _new_iterator(spec: Any, shared_name: str | None, one_shot: _OneShot | None = None) -> Iterator:
    graph = get_default_graph()
    name = graph.unique_name("OneShotIterator" if one_shot else "IteratorV2")
    specs = structure.component_specs(spec)
    with building(graph), graph.control_dependencies(None):
        handle = _OPEN(
            shared_name=shared_name or name, specs=specs, one_shot=one_shot, name=f"{name}/"
        )
    return Iterator(handle, spec)


def make_initializable_iterator(dataset: Any, shared_name: str | None = None) -> Iterator:
    """An iterator that starts, and starts again, when its `initializer` runs."""
    iterator = _new_iterator(dataset.element_spec, shared_name)
    iterator._initializer = iterator.make_initializer(dataset)
    return iterator


def make_one_shot_iterator(dataset: Any) -> Iterator:
    """An iterator that needs no initializing, and goes through `dataset` once in each session."""
    with building(get_default_graph()):
        plan = Plan([], [convert_to_tensor(dataset._as_variant())])
    for node in plan.nodes:
        if node.type == "Placeholder":
            raise ValueError(
                f"A one-shot iterator cannot be fed, but its dataset uses {node._describe()}. "
                "Use make_initializable_iterator()."
            )
    return _new_iterator(dataset.element_spec, None, _OneShot(dataset._iterator_type, plan))


def get_output_types(dataset_or_iterator: Any) -> Any:
    """The dtypes of `element_spec`, in its structure."""
    return nest.map_structure(lambda spec: spec.dtype, dataset_or_iterator.element_spec)


def get_output_shapes(dataset_or_iterator: Any) -> Any:
    """The shapes of `element_spec`, in its structure."""
    return nest.map_structure(lambda spec: spec.shape, dataset_or_iterator.element_spec)
