"""Datasets in graphs: as values of tensors, and with tensors in their arguments."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from ...engine import dtypes, nest
from ...engine.core.columns import rows_of
from ...engine.core.op import Op
from ...engine.core.structure import common_spec
from ...engine.core.tensor import EagerTensor, NeedsValueError, Tensor, is_symbolic
from ...engine.core.values import box, read_only
from ...engine.spec import TensorSpec, TypeSpec
from .description import Description, frozen
from .node import Node

_VARIANT = TensorSpec((), dtypes.variant)


@frozen
class Parameter(Node):
    """Stands for the dataset that a tensor will hold."""

    name = "parameter"
    variant: Tensor
    element_spec: Any

    @property
    def spec(self) -> Any:
        return self.element_spec


def _binder(template: Node) -> Callable[..., Node]:
    """Gives `template` with arrays in place of its tensors. What to replace is found only once."""
    slots = {id(tensor): slot for slot, tensor in enumerate(template.tensors)}
    steps: list[Callable[[list[Any]], Any]] = []  # Each gives the value of one more slot.

    def getter(value: Any) -> Callable[[list[Any]], Any] | None:
        """Finds what stands for an argument among the slots. None if the argument stays."""
        if type(value) is tuple:
            parts = [(part, getter(part)) for part in value]
            if any(get for _, get in parts):
                return lambda bound: tuple([get(bound) if get else part for part, get in parts])
        elif isinstance(value, Description) and value.tensors and id(value) not in slots:
            steps.append(maker(value))
            slots[id(value)] = len(slots)
        return operator.itemgetter(slots[id(value)]) if id(value) in slots else None

    def maker(description: Description) -> Callable[[list[Any]], Any]:
        if isinstance(description, Parameter):
            return lambda bound: bound[slots[id(description.variant)]].item()
        kind, fields = type(description), description.__getstate__()
        getters = [(name, get) for name, value in fields.items() if (get := getter(value))]
        return lambda bound: kind(**fields | {name: get(bound) for name, get in getters})

    def bind(*arrays: np.ndarray) -> Node:
        # An array that can be written to may be a feed.
        bound: list[Any] = [read_only(a.copy()) if a.flags.writeable else a for a in arrays]
        for step in steps:
            bound.append(step(bound))
        return bound[-1]

    getter(template)
    return bind


def _bind_rows(*columns: Any, template: Node) -> np.ndarray:
    return np.fromiter(map(_binder(template), *map(rows_of, columns)), object)


_MAKE_DATASET = Op(
    "MakeDataset",
    "_*",
    lambda *arrays, template: box(_binder(template)(*arrays)),
    lambda *inputs, template: _VARIANT,
    chunk=_bind_rows,
)


def as_variant(node: Node) -> Tensor:
    """A tensor whose value is `node` with all its tensors bound."""
    if isinstance(node, Parameter):
        return node.variant
    return _MAKE_DATASET(*node.tensors, template=node) if node.tensors else EagerTensor(box(node))


def require_bound(node: Node, action: str) -> Node:
    if node.tensors:
        raise NeedsValueError(
            f"Cannot {action} this dataset here: it uses {node.tensors[0]}, which has no value "
            "until its graph runs. Read it with make_initializable_iterator() in a Session."
        )
    return node


class DatasetSpec(TypeSpec):
    """Describes a dataset that is itself an element, as after `window`."""

    _wrap: ClassVar[Callable[[Node], Any]]  # The Dataset class, which stands on this module.

    def __init__(self, element_spec: Any) -> None:
        self.element_spec = element_spec

    @classmethod
    def from_value(cls, value: Any) -> "DatasetSpec":
        return cls(value.element_spec)

    def _fields(self) -> tuple[Any, ...]:
        return (self.element_spec,)

    def _component_specs(self) -> list[TensorSpec]:
        return [_VARIANT]

    def _to_components(self, value: Any) -> list[Any]:
        if not isinstance(node := getattr(value, "_node", None), Node):
            raise TypeError(f"Expected a Dataset, got {type(value).__name__}.")
        return [as_variant(node)]

    def _from_components(self, tensors: Sequence[Any]) -> Any:
        (variant,) = tensors
        if is_symbolic(variant):
            return DatasetSpec._wrap(Parameter(variant, self.element_spec))
        return DatasetSpec._wrap(np.asarray(variant).item())

    def _common(self, other: Any) -> "DatasetSpec | None":
        try:
            return DatasetSpec(common_spec(self.element_spec, other.element_spec))
        except (AttributeError, TypeError, ValueError):
            return None

    def _relaxed(self) -> "DatasetSpec":
        return DatasetSpec(nest.map_structure(lambda leaf: leaf._relaxed(), self.element_spec))

    def __repr__(self) -> str:
        return f"DatasetSpec({self.element_spec!r}, TensorShape([]))"
