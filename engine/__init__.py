"""Tensors and their ops, run eagerly or in graphs and sessions."""

from . import (
    debugging,
    dtypes,
    errors,
    image,
    linalg,
    lookup,
    math,
    nest,
    nn,
    ops,
    ragged,
    random,
    sparse,
    strings,
)
from .core.graph import (
    Graph,
    Operation,
    control_dependencies,
    executing_eagerly,
    get_default_graph,
    name_scope,
    reset_default_graph,
)
from .core.op import convert_to_tensor
from .core.tensor import EagerTensor, Tensor
from .dtypes import *
from .ops import *
from .ragged import RaggedTensor, RaggedTensorSpec
from .sessions.session import InteractiveSession, Session, get_default_session
from .shapes import TensorShape
from .sparse import SparseTensor, SparseTensorSpec
from .spec import TensorSpec, TypeSpec
from .structure import type_spec_from_value

__all__ = [
    "EagerTensor",
    "Graph",
    "InteractiveSession",
    "Operation",
    "RaggedTensor",
    "RaggedTensorSpec",
    "Session",
    "SparseTensor",
    "SparseTensorSpec",
    "Tensor",
    "TensorShape",
    "TensorSpec",
    "TypeSpec",
    "control_dependencies",
    "convert_to_tensor",
    "debugging",
    "dtypes",
    "errors",
    "executing_eagerly",
    "get_default_graph",
    "get_default_session",
    "image",
    "linalg",
    "lookup",
    "math",
    "name_scope",
    "nest",
    "nn",
    "ragged",
    "random",
    "reset_default_graph",
    "sparse",
    "strings",
    "type_spec_from_value",
]
__all__ += dtypes.__all__
__all__ += ops.__all__
