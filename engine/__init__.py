"""Tensors and their ops, run eagerly or in graphs and sessions."""

from . import (
    bitwise,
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
from .elements import type_spec_from_value
from .ops import *
from .ragged import RaggedTensor, RaggedTensorSpec
from .sessions.graph_keys import GraphKeys
from .sessions.importing import import_graph_def
from .sessions.queues import FIFOQueue, PaddingFIFOQueue, RandomShuffleQueue
from .sessions.session import InteractiveSession, Session, get_default_session
from .sessions.variable_lists import (
    global_variables,
    global_variables_initializer,
    local_variables,
    local_variables_initializer,
    tables_initializer,
    trainable_variables,
    variables_initializer,
)
from .sessions.variable_scopes import AUTO_REUSE, get_variable, get_variable_scope, variable_scope
from .sessions.variables import Variable
from .shapes import TensorShape
from .sparse import SparseTensor, SparseTensorSpec
from .spec import TensorSpec, TypeSpec

__all__ = [
    "AUTO_REUSE",
    "EagerTensor",
    "FIFOQueue",
    "Graph",
    "GraphKeys",
    "InteractiveSession",
    "Operation",
    "PaddingFIFOQueue",
    "RaggedTensor",
    "RaggedTensorSpec",
    "RandomShuffleQueue",
    "Session",
    "SparseTensor",
    "SparseTensorSpec",
    "Tensor",
    "TensorShape",
    "TensorSpec",
    "TypeSpec",
    "Variable",
    "bitwise",
    "control_dependencies",
    "convert_to_tensor",
    "debugging",
    "dtypes",
    "errors",
    "executing_eagerly",
    "get_default_graph",
    "get_default_session",
    "get_variable",
    "get_variable_scope",
    "global_variables",
    "global_variables_initializer",
    "image",
    "import_graph_def",
    "linalg",
    "local_variables",
    "local_variables_initializer",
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
    "tables_initializer",
    "trainable_variables",
    "type_spec_from_value",
    "variable_scope",
    "variables_initializer",
]
__all__ += dtypes.__all__
__all__ += ops.__all__
