"""Variables by name, so that two parts of a graph can share them."""

import contextlib
import dataclasses
import enum
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from .. import dtypes, initializers
from ..core.graph import building, get_default_graph, name_scope, version1_graph
from ..core.op import as_tensor
from ..errors import did_you_mean
from ..shapes import as_shape
from .graph_keys import GraphKeys
from .variables import Variable, init_scope


class _Reuse(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = _Reuse.AUTO_REUSE
"""As `reuse`: share a variable if it exists, and else make it."""


@dataclasses.dataclass
class VariableScope:
    """The prefix and the defaults that `get_variable` uses."""

    reuse: Any = False
    name: str = ""
    initializer: Any = None
    regularizer: Any = None
    dtype: Any = dtypes.float32
    original_name_scope: str = ""

    def reuse_variables(self) -> None:
        """Makes `get_variable` share existing variables for the rest of this scope."""
        self.reuse = True

    def global_variables(self) -> list[Variable]:
        return get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES, self._inside(""))

    def trainable_variables(self) -> list[Variable]:
        return get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES, self._inside(""))

    def _inside(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name


@dataclasses.dataclass
class _Store:
    """What one graph knows of its named variables."""

    scope: VariableScope = dataclasses.field(default_factory=VariableScope)
    variables: dict[str, Variable] = dataclasses.field(default_factory=dict)
    opened: set[str] = dataclasses.field(default_factory=set)  # The names of scopes.

    def unused_name(self, name: str) -> str:
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))
        return next(name for name in names if self.scope._inside(name) not in self.opened)


def _store() -> _Store:
    stores = get_default_graph().get_collection_ref(_Store)
    if not stores:
        stores.append(_Store())
    return stores[0]


def get_variable_scope() -> VariableScope:
    """The innermost variable scope."""
    return _store().scope


@contextlib.contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Iterable[Any] | None = None,
    initializer: Any = None,
    regularizer: Any = None,
    *,
    reuse: Any = None,
    dtype: Any = None,
    use_resource: bool | None = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Opens a scope inside the current one, or enters an earlier scope again.

    With `reuse=True`, `get_variable` shares existing variables, in inner scopes too. A scope with
    only a `default_name` gets a number if that name is taken.
    """
    if name_or_scope is None and (default_name is None or reuse):
        raise ValueError("A variable scope needs a name, or else a default_name and no reuse.")
    with building(version1_graph()), name_scope(get_default_graph()._scope, None, values):
        store = _store()
        outer, opened = store.scope, store.opened
        if isinstance(name_or_scope, VariableScope):
            scope, label = dataclasses.replace(name_or_scope), name_or_scope.name.split("/")[-1]
        else:
            label = (
                store.unused_name(default_name or "") if name_or_scope is None else name_or_scope
            )
            scope = dataclasses.replace(outer, name=outer._inside(label), original_name_scope="")
        scope.reuse = reuse or scope.reuse
        scope.initializer = scope.initializer if initializer is None else initializer
        scope.regularizer = regularizer or scope.regularizer
        scope.dtype = dtype or scope.dtype

        # Inner scopes count from the start each time, so that a second pass finds the same names.
        store.scope, store.opened = scope, set()
        opened.add(scope.name)
        try:
            with name_scope(
                label if label and auxiliary_name_scope else get_default_graph()._scope
            ) as prefix:
                scope.original_name_scope = scope.original_name_scope or prefix
                yield scope
        finally:
            store.scope, store.opened = outer, opened


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    *,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    constraint: Any = None,
) -> Variable:
    """A new variable in the current variable scope; or, where that reuses, the existing one.

    `initializer` is an initializer or a value. By default floats follow Glorot's uniform rule, and
    other dtypes start at zero. `regularizer(variable)` goes to the regularization losses.
    """
    store = _store()
    scope, name = store.scope, store.scope._inside(name)
    if name in store.variables:
        return _shared(store.variables[name], scope, shape, dtype)
    if scope.reuse is True:
        raise ValueError(
            f"Variable {name} does not exist, or was not created with get_variable()."
            f"{did_you_mean(name, store.variables)} To make it here, pass reuse=AUTO_REUSE."
        )
    initializer = scope.initializer if initializer is None else initializer
    if initializer is None or callable(initializer):
        dtype = dtypes.as_dtype(dtype or scope.dtype)
        value = _drawing(name, initializer, shape, dtype)
    elif shape is not None:
        raise ValueError(f"The initializer of {name} is a value, which has a shape. Pass no shape.")
    else:
        value = initializer
    with init_scope(version1_graph()), name_scope(None):
        variable = store.variables[name] = Variable(
            value,
            trainable,
            validate_shape,
            name=name,
            dtype=dtype,
            constraint=constraint,
            collections=collections,
        )
        if regularizer := regularizer or scope.regularizer:
            with name_scope(f"{name}/Regularizer/"):
                loss = regularizer(variable)
            if loss is not None:
                losses = GraphKeys.REGULARIZATION_LOSSES
                get_default_graph().add_to_collection(losses, as_tensor(loss))
    return variable


def _drawing(name: str, initializer: Any, shape: Any, dtype: dtypes.DType) -> Any:
    if initializer is None:
        initializer = initializers.GlorotUniform if dtype.is_floating else initializers.Zeros
    if isinstance(initializer, type):
        initializer = initializer()
    if not as_shape(shape).is_fully_defined():
        raise ValueError(f"The new variable {name} needs a fully defined shape, got {shape}.")
    return lambda: initializer(as_shape(shape).as_list(), dtype=dtype)


def _shared(variable: Variable, scope: VariableScope, shape: Any, dtype: Any) -> Variable:
    name = variable.name.removesuffix(":0")
    if not scope.reuse:
        problem = "already exists. To share it, pass reuse=True or AUTO_REUSE to variable_scope."
    elif not variable.shape.is_compatible_with(shape):
        problem = f"has the shape {variable.shape}, so it cannot be shared as {as_shape(shape)}."
    elif dtype is not None and variable.dtype != dtype:
        problem = f"has the dtype {variable.dtype!r}, so it cannot be shared as {dtype!r}."
    else:
        return variable
    origin = f"\n  It is {variable.op._describe()}." if hasattr(variable, "op") else ""
    raise ValueError(f"Variable {name} {problem}{origin}")
