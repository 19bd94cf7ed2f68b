"""The ops that hold and change a variable's value."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes
from ..core.context import Context
from ..core.op import Op, PureOp
from ..core.tensor import Tensor, is_symbolic
from ..core.values import Resource, box, read_only
from ..dtypes import DType
from ..errors import FailedPreconditionError, InvalidArgumentError
from ..shapes import SCALAR, UNKNOWN, TensorShape
from ..spec import HANDLE_SPEC, TensorSpec


class Cell(Resource):
    """Holds one variable's value. An update replaces the array, so earlier reads keep theirs."""

    def __init__(
        self,
        name: str,
        shape: TensorShape,
        value: np.ndarray | None = None,
        origin: str | None = None,
    ) -> None:
        self.name = name
        self.origin = origin
        self.shape = shape
        self.value = value
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Cell, (self.name, self.shape, self.value)

    def read(self) -> np.ndarray:
        if self.value is None:
            made = f", made at {self.origin}," if self.origin else ""
            raise FailedPreconditionError(
                f"The variable {self.name!r}{made} is uninitialized in this session. "
                "Run global_variables_initializer(), or restore it with a Saver."
            )
        return self.value

    def write(self, value: Any) -> None:
        """`value` must be an array that nothing else will change."""
        value = np.asarray(value)
        if value.shape != self.shape._dims and not self.shape.is_compatible_with(value.shape):
            raise self.misfit(value)
        self.value = read_only(value)

    def misfit(self, value: np.ndarray) -> InvalidArgumentError:
        shape = self.shape if self.value is None else self.value.shape
        return InvalidArgumentError(
            f"The variable {self.name!r} has shape {shape}, but got a value of shape {value.shape}."
        )


def _handle(
    context: Context, *, container: str, shared_name: str, shape: TensorShape, **attrs: Any
) -> np.ndarray:
    make = functools.partial(Cell, shared_name, shape, None, attrs.get("_origin"))
    return box(context.resources.get((Cell, container, shared_name), make))


def _declared_shape(handle: Tensor) -> TensorShape:
    if not is_symbolic(handle):
        return handle.numpy().shape
    return handle.op._attrs["shape"] if handle.op.type == HANDLE.name else UNKNOWN


def _check_value(handle: Tensor, value: Tensor, **attrs: Any) -> list[TensorSpec]:
    _declared_shape(handle).assert_is_compatible_with(value.shape)
    return []


def _read_spec(handle: Tensor, *, dtype: DType) -> TensorSpec:
    return TensorSpec(_declared_shape(handle), dtype)


def _assign(handle: np.ndarray, value: np.ndarray, *, validate_shape: bool) -> list[Any]:
    cell = handle.item()
    with cell.lock:
        cell.write(value.copy())
    return []


def _update_op(name: str, combine: Callable[..., Any]) -> Op:
    def kernel(handle: np.ndarray, delta: np.ndarray) -> list[Any]:
        cell = handle.item()
        with cell.lock:
            if cell.read().shape != delta.shape:
                raise cell.misfit(delta)
            cell.write(combine(cell.read(), delta))
        return []

    allowed = {"dtype": dtypes.NUMBERS}
    return Op(name, "resource dtype", kernel, _check_value, allowed=allowed, stateful=True)


def _scatter_op(name: str, change: Callable[..., Any]) -> Op:
    def kernel(handle: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> list[Any]:
        cell = handle.item()
        with cell.lock:
            value = cell.read().copy()
            if updates.ndim and updates.shape != indices.shape + value.shape[1:]:
                raise cell.misfit(updates)
            if (outside := indices[(indices < 0) | (indices >= len(value))]).size:
                raise InvalidArgumentError(f"The index {outside[0]} is not in [0, {len(value)}).")
            change(value, indices, updates)
            cell.write(value)
        return []

    allowed = {"Tindices": dtypes.INDICES}
    signature = "resource Tindices dtype"
    return Op(name, signature, kernel, lambda *inputs: [], allowed=allowed, stateful=True)


HANDLE = PureOp(
    "VarHandleOp",
    "",
    _handle,
    lambda **attrs: HANDLE_SPEC,
    attrs={
        "allowed_devices": (),
        "container": "",
        "dtype": None,
        "shape": UNKNOWN,
        "shared_name": "",
    },
    contextual=True,
)
IS_INITIALIZED = Op(
    "VarIsInitializedOp",
    "resource",
    lambda handle: np.bool_(handle.item().value is not None),
    lambda handle: TensorSpec(SCALAR, dtypes.bool),
    stateful=True,
)
READ = Op(
    "ReadVariableOp",
    "resource",
    lambda handle, *, dtype: handle.item().read(),
    _read_spec,
    attrs={"dtype": None},
    gradient=lambda node, gradient: [gradient],
    stateful=True,
)
ASSIGN = Op(
    "AssignVariableOp",
    "resource dtype",
    _assign,
    _check_value,
    attrs={"validate_shape": False},
    stateful=True,
)
ASSIGN_ADD = _update_op("AssignAddVariableOp", np.add)
ASSIGN_SUB = _update_op("AssignSubVariableOp", np.subtract)
SCATTER_UPDATE = _scatter_op("ResourceScatterUpdate", np.ndarray.__setitem__)
SCATTER_ADD = _scatter_op("ResourceScatterAdd", np.add.at)
SCATTER_SUB = _scatter_op("ResourceScatterSub", np.subtract.at)
