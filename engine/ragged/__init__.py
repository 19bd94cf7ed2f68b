"""Tensors whose rows differ in length."""

from .functions import constant, map_flat_values
from .tensor import RaggedTensor as RaggedTensor
from .tensor import RaggedTensorSpec as RaggedTensorSpec
from .value import RaggedTensorValue

__all__ = ["RaggedTensorValue", "constant", "map_flat_values"]
