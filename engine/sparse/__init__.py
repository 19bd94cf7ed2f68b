"""Tensors that list only the values that are present."""

from .conversion import from_dense, reorder, to_dense
from .tensor import SparseTensor
from .tensor import SparseTensorSpec as SparseTensorSpec
from .tensor import SparseTensorValue as SparseTensorValue

__all__ = ["SparseTensor", "from_dense", "reorder", "to_dense"]
