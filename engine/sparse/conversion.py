"""Between sparse and dense tensors."""

from typing import Any

import numpy as np

from ..core.columns import Same, lengths_of
from ..core.folding import constant_shape
from ..core.op import PureOp, as_tensor
from ..core.tensor import Tensor
from ..ops.rules import zero_of
from ..ops.vectors import runs
from ..spec import TensorSpec
from .tensor import SparseTensor, SparseTensorSpec


def _to_dense(
    indices: np.ndarray, shape: np.ndarray, values: Any, default: Any, *, validate_indices: bool
) -> np.ndarray:
    shape = shape.reshape(-1)
    indices = indices.reshape(-1, len(shape))
    outside = ((indices < 0) | (indices >= shape)).any(axis=1)
    if outside.any():
        raise ValueError(f"The index {indices[outside][0]} is outside the dense shape {shape}.")
    places = np.ravel_multi_index(tuple(indices.T), shape) if len(indices) else indices[:, 0]
    if validate_indices and (wrong := places[1:] <= places[:-1]).any():
        raise ValueError(
            f"The index {indices[1:][wrong][0]} is repeated or out of order. "
            "Sort the tensor with sparse.reorder."
        )
    dense = np.full(shape, default, values.dtype)
    dense.reshape(-1)[places] = values
    return dense


def _full_vectors(indices: Any, shapes: Any, values: Any, default: Any, **attrs: Any) -> Any:
    """A vector with no gaps, as parsing gives, already is its own values."""
    if any(isinstance(column, Same) for column in (indices, shapes, values)):
        return NotImplemented
    lengths = lengths_of(values)
    if not np.array_equal(shapes, lengths[:, None]):
        return NotImplemented
    is_full = np.array_equal(np.concatenate(indices), runs(0, lengths)[:, None])
    return values if is_full else NotImplemented


def _from_dense(dense: np.ndarray) -> list[np.ndarray]:
    present = dense != zero_of(dense.dtype)
    return [np.argwhere(present), dense[present], np.array(dense.shape, np.int64)]


def _reorder(indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> list[np.ndarray]:
    order = np.lexsort(indices.T[::-1])
    return [indices[order], values[order]]


TO_DENSE = PureOp(
    "SparseToDense",
    "Tindices Tindices T T",
    _to_dense,
    lambda indices, shape, values, default, **_: TensorSpec(constant_shape(shape), values.dtype),
    attrs={"validate_indices": True},
    chunk=_full_vectors,
)
FROM_DENSE = PureOp(
    "SparseFromDense",
    "T",
    _from_dense,
    lambda dense: SparseTensorSpec(dense.shape, dense.dtype)._component_specs(),
)
REORDER = PureOp(
    "SparseReorder",
    "int64 T int64",
    _reorder,
    lambda indices, values, shape: [indices._type_spec, values._type_spec],
)


def to_dense(
    sp_input: SparseTensor,
    default_value: Any = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A dense tensor, with `default_value` where no value is listed."""
    sparse = SparseTensor.from_value(sp_input)
    default = zero_of(sparse.dtype.as_numpy_dtype) if default_value is None else default_value
    inputs = sparse.indices, sparse.dense_shape, sparse.values, default
    dense = TO_DENSE(*inputs, validate_indices=validate_indices, name=name)
    dense.set_shape(sparse.shape)
    return dense


def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    """The values of `tensor` that are not zero or empty."""
    tensor = as_tensor(tensor)
    parts = FROM_DENSE(tensor, name=name)
    return SparseTensorSpec(tensor.shape, tensor.dtype)._from_components(parts)


def reorder(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """The same tensor with its indices in row-major order."""
    sparse = SparseTensor.from_value(sp_input)
    parts = REORDER(sparse.indices, sparse.values, sparse.dense_shape, name=name)
    return sparse._type_spec._from_components([*parts, sparse.dense_shape])
