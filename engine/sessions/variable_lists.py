"""The variables of the default graph, and the nodes that initialize them."""

from collections.abc import Iterable
from typing import Any

from ..core.graph import Operation, building, get_default_graph
from ..core.op import as_tensor
from ..core.tensor import Tensor
from ..dtypes import bool as boolean
from ..dtypes import string
from ..ops import boolean_mask, constant, group, stack
from . import state_ops
from .graph_keys import GraphKeys
from .variables import Variable


def global_variables(scope: str | None = None) -> list[Variable]:
    """The variables that a Saver stores. With `scope`, those whose names start with it."""
    return get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    """The variables that a Saver leaves out, such as counters."""
    return get_default_graph().get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    """The variables that optimizers change."""
    return get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def _initializing(nodes: list[Any], name: str) -> Operation:
    with building(get_default_graph()):
        return group(*nodes, name=name)


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
    """A node that gives each of these variables its initial value."""
    return _initializing([variable.initializer for variable in var_list], name)


def global_variables_initializer() -> Operation:
    """Initializes the global variables that exist so far."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    """Initializes the local variables that exist so far."""
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Operation:
    """Initializes the lookup tables that exist so far."""
    return _initializing(get_default_graph().get_collection(GraphKeys.TABLE_INITIALIZERS), name)


def is_variable_initialized(variable: Variable) -> Tensor:
    """Whether the variable has a value in the session that runs this."""
    return state_ops.IS_INITIALIZED(variable.handle)


def report_uninitialized_variables(
    var_list: Iterable[Variable] | None = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    """The names of the variables that have no value yet."""
    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    with building(get_default_graph()):
        names = constant([variable.op.name for variable in variables], string)
        flags = [is_variable_initialized(variable) for variable in variables]
        return boolean_mask(names, ~(stack(flags) if flags else as_tensor([], boolean)), name=name)
