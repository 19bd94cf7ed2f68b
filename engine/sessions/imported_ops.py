"""Ops that TensorFlow writes into training graphs, where Feedline's own graphs use composites."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import OPS, Op, PureOp
from ..core.tensor import Tensor
from ..ops.rules import like_first
from ..shapes import SCALAR
from ..spec import TensorSpec
from .state_ops import READ

# Each takes the op's result `y` or its input `x`, and the gradient of its result.
_DERIVATIVES: dict[str, Callable[..., Any]] = {
    "ReciprocalGrad": lambda y, grad: -grad * y * y,
    "Relu6Grad": lambda grad, x: grad * ((x > 0) & (x < 6)),
    "RsqrtGrad": lambda y, grad: -grad * y * y * y / 2,
    "SigmoidGrad": lambda y, grad: grad * y * (1 - y),
    "SoftplusGrad": lambda grad, x: grad / (1 + np.exp(-x)),
    "SqrtGrad": lambda y, grad: grad / (2 * y),
    "TanhGrad": lambda y, grad: grad * (1 - y * y),
}


def _concat_offsets(axis: np.ndarray, *shapes: np.ndarray) -> list[np.ndarray]:
    offsets = np.zeros_like(shapes)
    offsets[1:, axis] = np.cumsum([shape[axis] for shape in shapes[:-1]])
    return list(offsets)


def _gathered_rows(handle: np.ndarray, indices: np.ndarray, *, dtype: dtypes.DType) -> np.ndarray:
    return OPS["GatherV2"].kernel(handle.item().read(), indices, np.array(0), batch_dims=0)


def _gathered_spec(handle: Tensor, indices: Tensor, *, dtype: dtypes.DType) -> TensorSpec:
    return TensorSpec(indices.shape + READ.infer(handle, dtype=dtype).shape[1:], dtype)


ALL = (
    *(PureOp(name, "T T", kernel, like_first) for name, kernel in _DERIVATIVES.items()),
    PureOp(
        "BiasAddGrad",
        "T",
        lambda grad: grad.sum(tuple(range(grad.ndim - 1))),
        lambda grad: TensorSpec([grad.shape[-1]], grad.dtype),
    ),
    PureOp(
        "ConcatOffset",
        "int32 shape_type*",
        _concat_offsets,
        lambda axis, *shapes: list(map(like_first, shapes)),
    ),
    PureOp("L2Loss", "T", lambda x: np.square(x).sum() / 2, lambda x: TensorSpec(SCALAR, x.dtype)),
    PureOp(
        "LeakyReluGrad",
        "T T",
        lambda grad, x, *, alpha: np.where(x > 0, grad, grad * alpha),
        like_first,
        attrs={"alpha": 0.2},
    ),
    PureOp("PreventGradient", "T", lambda x, *, message: x, like_first, attrs={"message": ""}),
    Op(
        "ResourceGather",
        "resource Tindices",
        _gathered_rows,
        _gathered_spec,
        attrs={"dtype": None},
        stateful=True,
    ),
    PureOp(
        "ShapeN",
        "T*",
        lambda *xs, out_type: [np.array(x.shape, out_type.as_numpy_dtype) for x in xs],
        lambda *xs, out_type: [TensorSpec([x.shape.rank], out_type) for x in xs],
        attrs={"out_type": dtypes.int32},
    ),
)
