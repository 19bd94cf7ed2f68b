"""Datasets in graphs: as values of tensors, and with tensors in their arguments."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from ...engine import dtypes, nest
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


def replace_arguments(description: Any, change: Callable[[Any], Any]) -> Any:
    """A copy in which each argument has been through `change`."""
    state = description.__getstate__().items()
    changed = {k: tuple(map(change, v)) if type(v) is tuple else change(v) for k, v in state}
    return dataclasses.replace(description, **changed)


def _bind(*arrays: np.ndarray, template: Node) -> np.ndarray:
    kept = [read_only(a.copy()) if a.flags.writeable else a for a in arrays]  # It may be a feed.
    bound: dict[int, Any] = dict(zip(map(id, template.tensors), kept))

    def bind(value: Any) -> Any:
        if isinstance(value, Parameter):
            return bound[id(value.variant)].item()
        if isinstance(value, Description) and value.tensors and id(value) not in bound:
            bound[id(value)] = replace_arguments(value, bind)
        return bound.get(id(value), value)

    return box(bind(template))


_MAKE_DATASET = Op("MakeDataset", "_*", _bind, lambda *inputs, template: _VARIANT)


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
