"""Specs: what is known of a value before it is computed."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from . import dtypes
from .shapes import TensorShape, as_shape


class TypeSpec:
    """Describes a tensor, or a composite of several such as a ragged tensor or a dataset.

    Graphs and pipelines carry a composite as its *components*, which are ordinary tensors.
    """

    _tensor_type: ClassVar[type]  # The Tensor class, which stands on this module.

    @property
    def value_type(self) -> type:
        """The class of the values that it describes."""
        parts = self._component_specs()
        if not parts:
            return type(None)
        if isinstance(self, TensorSpec) or (len(parts) == 1 and parts != [VARIANT_SPEC]):
            return self._tensor_type
        composites = {f"{kind.__name__}Spec": kind for kind in CompositeTensor.__subclasses__()}
        return composites[type(self).__name__]

    def _fields(self) -> tuple[Any, ...]:
        """What two equal specs have in common."""
        raise NotImplementedError

    def _component_specs(self) -> list["TensorSpec"]:
        raise NotImplementedError

    def _to_components(self, value: Any) -> list[Any]:
        raise NotImplementedError

    def _from_components(self, tensors: Sequence[Any]) -> Any:
        raise NotImplementedError

    def _to_plain(self, value: Any) -> Any:
        """What `Session.run` and `as_numpy_iterator` give for the eager composite `value`."""
        return value

    def _common(self, other: Any) -> "TypeSpec | None":
        """The tightest spec that covers both, if there is one."""
        return self if self == other else None

    def _relaxed(self) -> "TypeSpec":
        """This spec with None for each dimension."""
        return self

    def _batch(self, size: int | None) -> "TypeSpec":
        raise TypeError(f"Values of {self} cannot be batched.")

    def _unbatch(self) -> "TypeSpec":
        raise TypeError(f"Values of {self} cannot be unbatched.")

    def _stack(self, rows: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
        """The components of one batch, from the components of each of its rows."""
        raise NotImplementedError

    def _unstack(self, components: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
        """The inverse of `_stack`. It is called on the spec of the batch."""
        raise NotImplementedError

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether one value could fit both."""
        return self._common(getattr(spec_or_value, "_type_spec", spec_or_value)) is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(repr(self))


class TensorSpec(TypeSpec):
    """The dtype and static shape of a tensor."""

    def __init__(self, shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> None:
        self.shape: TensorShape = as_shape(shape)
        self.dtype = dtypes.as_dtype(dtype)
        self.name = name

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> "TensorSpec":
        return cls(tensor.shape, tensor.dtype, name)

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        other = getattr(spec_or_value, "_type_spec", spec_or_value)
        if isinstance(other, TypeSpec) and not isinstance(other, TensorSpec):
            return False
        return self.dtype == other.dtype and self.shape.is_compatible_with(other.shape)

    def _fields(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.name

    def _component_specs(self) -> list["TensorSpec"]:
        return [self]

    def _to_components(self, value: Any) -> list[Any]:
        return [value]

    def _from_components(self, tensors: Sequence[Any]) -> Any:
        return tensors[0]

    def _common(self, other: Any) -> "TensorSpec | None":
        if not isinstance(other, TensorSpec) or other.dtype is not self.dtype:
            return None
        return TensorSpec(self.shape.most_specific_compatible_shape(other.shape), self.dtype)

    def _relaxed(self) -> "TensorSpec":
        rank = self.shape.rank
        return TensorSpec(None if rank is None else [None] * rank, self.dtype)

    def _batch(self, size: int | None) -> "TensorSpec":
        return TensorSpec(TensorShape([size]) + self.shape, self.dtype)

    def _unbatch(self) -> "TensorSpec":
        if self.shape.rank == 0:
            raise ValueError(f"Only a tensor of rank 1 or more has rows, and this is {self}.")
        return TensorSpec(self.shape[1:], self.dtype)

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"


HANDLE_SPEC = TensorSpec((), dtypes.resource)
VARIANT_SPEC = TensorSpec((), dtypes.variant)


class NoneTensorSpec(TypeSpec):
    """Stands where a structure holds None."""

    def _fields(self) -> tuple[Any, ...]:
        return ()

    def _component_specs(self) -> list[TensorSpec]:
        return []

    def _to_components(self, value: Any) -> list[Any]:
        return []

    def _from_components(self, tensors: Sequence[Any]) -> None:
        return None

    def _batch(self, size: int | None) -> TypeSpec:
        return self

    def _unbatch(self) -> TypeSpec:
        return self

    def __repr__(self) -> str:
        return "NoneTensorSpec()"


class CompositeTensor:
    """A value made of several tensors, which its `_type_spec` takes apart and rebuilds."""

    @property
    def _type_spec(self) -> TypeSpec:
        raise NotImplementedError
