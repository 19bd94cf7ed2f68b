"""Tensors whose rows differ in length."""

from . import overloads as overloads
from .functions import boolean_mask, constant, map_flat_values, stack
from .ranges import range
from .tensor import RaggedTensor as RaggedTensor
from .tensor import RaggedTensorSpec as RaggedTensorSpec
from .value import RaggedTensorValue

__all__ = ["RaggedTensorValue", "boolean_mask", "constant", "map_flat_values", "range", "stack"]
