"""Constants, casts, stacking and addition."""

from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import elementwise
from ..core.op import Op, as_tensor, convert_to_tensor
from ..core.tensor import OPERATORS, Tensor
from ..spec import TensorSpec


def _cast(x: np.ndarray, *, DstT: dtypes.DType) -> np.ndarray:
    return x.astype(DstT.as_numpy_dtype, copy=False)


CAST = Op(
    "Cast",
    "SrcT",
    _cast,
    lambda x, *, DstT: TensorSpec(x.shape, DstT),
    attrs={"DstT": None},
    gradient=lambda node, grad: [cast(grad, node.inputs[0].dtype)],
    chunk=elementwise(_cast),
)
IDENTITY = Op("Identity", "T", lambda x: x, TensorSpec.from_tensor, chunk=lambda x: x)
PACK = Op(
    "Pack",
    "T*",
    lambda *xs, axis: np.stack(xs, axis),
    lambda *xs, axis: TensorSpec([len(xs)] + xs[0].shape, xs[0].dtype),
    attrs={"axis": 0},
)
ADD = Op(
    "AddV2", "T T", np.add, lambda x, y: TensorSpec(x.shape, x.dtype), chunk=elementwise(np.add)
)
OPERATORS["add"] = ADD


def constant(value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return convert_to_tensor(value, dtype, name=name)


def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    return CAST(as_tensor(x), DstT=dtypes.as_dtype(dtype), name=name)


def identity(input: Any, name: str | None = None) -> Tensor:
    return IDENTITY(input, name=name)


def stack(values: Any, axis: int = 0, name: str | None = None) -> Tensor:
    return PACK(*values, axis=axis, name=name)
