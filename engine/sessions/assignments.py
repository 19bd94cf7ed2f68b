"""Changes to a variable, as functions. Each gives the new value."""

from typing import Any

from ..core.op import Op
from . import state_ops
from .variables import Variable


def _variable(ref: Any) -> Variable:
    if not isinstance(ref, Variable):
        raise TypeError(f"Only a variable can be changed, and this is {ref!r}.")
    return ref


def assign(
    ref: Any, value: Any, validate_shape: Any = None, use_locking: Any = None, name: Any = None
) -> Any:
    """Sets `ref`. Its shape can change only as far as `Variable(shape=)` left it open."""
    return _variable(ref).assign(value, name=name)


def assign_add(ref: Any, value: Any, use_locking: Any = None, name: str | None = None) -> Any:
    """Adds `value` to `ref`."""
    return _variable(ref).assign_add(value, name=name)


def assign_sub(ref: Any, value: Any, use_locking: Any = None, name: str | None = None) -> Any:
    """Subtracts `value` from `ref`."""
    return _variable(ref).assign_sub(value, name=name)


def _scattering(op: Op, doc: str) -> Any:
    def scatter(
        ref: Any, indices: Any, updates: Any, use_locking: Any = None, name: str | None = None
    ) -> Any:
        return _variable(ref)._change(op, [indices], updates, name)

    scatter.__doc__ = doc
    return scatter


scatter_update = _scattering(state_ops.SCATTER_UPDATE, "Sets the rows `indices` of `ref`.")
scatter_add = _scattering(state_ops.SCATTER_ADD, "Adds to the rows `indices` of `ref`.")
scatter_sub = _scattering(state_ops.SCATTER_SUB, "Subtracts from the rows `indices` of `ref`.")
