"""Sparse tensors and their spec."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import dtypes
from ..core.folding import constant_shape
from ..core.op import as_tensor
from ..shapes import TensorShape, as_shape
from ..spec import CompositeTensor, TensorSpec, TypeSpec


class SparseTensorValue(NamedTuple):
    """What a session or a NumPy iterator gives for a sparse tensor."""

    indices: np.ndarray
    values: np.ndarray
    dense_shape: np.ndarray


class SparseTensor(CompositeTensor):
    """A tensor of shape `dense_shape` that holds `values[i]` at `indices[i]`."""

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        self.indices = as_tensor(indices, dtypes.int64)
        self.values = as_tensor(values)
        self.dense_shape = as_tensor(dense_shape, dtypes.int64)
        count, rank = self.values.shape.with_rank(1)[0], self.dense_shape.shape.with_rank(1)[0]
        if not self.indices.shape.is_compatible_with([count, rank]):
            raise ValueError(
                f"{count} values in {rank} dimensions need indices of the shape {(count, rank)}, "
                f"got {self.indices.shape}."
            )
        self.shape = constant_shape(self.dense_shape)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> "SparseTensor":
        """A SparseTensorValue as a tensor. A SparseTensor stays as it is."""
        value = sparse_tensor_value
        if not isinstance(value, SparseTensor | SparseTensorValue):
            hint = " Call its to_tensor()." if hasattr(value, "to_tensor") else ""
            raise TypeError(f"Expected a SparseTensor, got a {type(value).__name__}.{hint}")
        return value if isinstance(value, SparseTensor) else cls(*value)

    @property
    def dtype(self) -> dtypes.DType:
        return self.values.dtype

    @property
    def _type_spec(self) -> "SparseTensorSpec":
        return SparseTensorSpec(self.shape, self.dtype)

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Adds to what is known of the shape."""
        self.shape = self.shape.merge_with(shape)

    def with_values(self, new_values: Any) -> "SparseTensor":
        """The same indices with other values."""
        return self._type_spec._from_components([self.indices, new_values, self.dense_shape])

    def eval(self, feed_dict: Any = None, session: Any = None) -> SparseTensorValue:
        """The value in `session`, or in the default session."""
        return self.values.graph._run(self, feed_dict, session)

    def __repr__(self) -> str:
        return (
            f"SparseTensor(indices={self.indices}, values={self.values}, "
            f"dense_shape={self.dense_shape})"
        )


class SparseTensorSpec(TypeSpec):
    """Describes a sparse tensor."""

    def __init__(self, shape: Any = None, dtype: Any = dtypes.float32) -> None:
        self.shape = as_shape(shape)
        self.dtype = dtypes.as_dtype(dtype)

    @classmethod
    def from_value(cls, value: SparseTensor | SparseTensorValue) -> "SparseTensorSpec":
        return SparseTensor.from_value(value)._type_spec

    @property
    def _dense(self) -> TensorSpec:
        return TensorSpec(self.shape, self.dtype)

    def _fields(self) -> tuple[Any, ...]:
        return self.shape, self.dtype

    def _component_specs(self) -> list[TensorSpec]:
        return [
            TensorSpec([None, self.shape.rank], dtypes.int64),
            TensorSpec([None], self.dtype),
            TensorSpec([self.shape.rank], dtypes.int64),
        ]

    def _to_components(self, value: Any) -> list[Any]:
        if not isinstance(value, SparseTensor | tuple):
            raise TypeError(f"Expected a sparse tensor that fits {self}, got {value!r}.")
        if isinstance(value, tuple):
            return list(value)
        return [value.indices, value.values, value.dense_shape]

    def _from_components(self, tensors: Sequence[Any]) -> SparseTensor:
        sparse = SparseTensor(*tensors)
        sparse.set_shape(self.shape)
        return sparse

    def _to_plain(self, value: Any) -> SparseTensorValue:
        return SparseTensorValue(*map(np.asarray, self._to_components(value)))

    def _common(self, other: Any) -> "SparseTensorSpec | None":
        if not isinstance(other, SparseTensorSpec) or other.dtype is not self.dtype:
            return None
        return SparseTensorSpec(self.shape.most_specific_compatible_shape(other.shape), self.dtype)

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        if isinstance(spec_or_value, SparseTensorValue):
            spec_or_value = SparseTensor(*spec_or_value)
        fits = super().is_compatible_with(spec_or_value)
        return fits and self.shape.is_compatible_with(spec_or_value.shape)

    def _relaxed(self) -> "SparseTensorSpec":
        return SparseTensorSpec(self._dense._relaxed().shape, self.dtype)

    def _batch(self, size: int | None) -> "SparseTensorSpec":
        return SparseTensorSpec(self._dense._batch(size).shape, self.dtype)

    def _unbatch(self) -> "SparseTensorSpec":
        return SparseTensorSpec(self._dense._unbatch().shape, self.dtype)

    def _stack(self, rows: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
        indices, values, shapes = zip(*rows)
        owners = np.arange(len(rows)).repeat(list(map(len, values)))
        return [
            np.column_stack([owners, np.concatenate(indices)]),
            np.concatenate(values),
            np.array([len(rows), *np.max(shapes, axis=0)], np.int64),
        ]

    def _unstack(self, components: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
        indices, values, shape = components
        order = np.argsort(indices[:, 0], kind="stable")
        edges = np.searchsorted(indices[order, 0], np.arange(shape[0] + 1)).tolist()
        indices, values = indices[order, 1:], values[order]
        return [[indices[a:b], values[a:b], shape[1:]] for a, b in itertools.pairwise(edges)]

    def __repr__(self) -> str:
        return f"SparseTensorSpec{self._fields()!r}"
