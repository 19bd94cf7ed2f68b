"""A whole tensor as one string, and back."""

from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import PureOp
from ..core.protos import TensorProto
from ..core.tensor import Tensor
from ..core.tensor_protos import array_to_proto, make_ndarray
from ..core.values import dtype_of
from ..dtypes import DType
from ..spec import TensorSpec
from ..util.lazy import lazy_import

protobuf_message = lazy_import("google.protobuf.message")

_SERIALIZE = PureOp(
    "SerializeTensor",
    "T",
    lambda tensor: array_to_proto(tensor, compact=True).SerializeToString(),
    lambda tensor: TensorSpec([], dtypes.string),
)


def serialize_tensor(tensor: Any, name: str | None = None) -> Tensor:
    """A tensor with its dtype and shape, as one serialized TensorProto."""
    return _SERIALIZE(tensor, name=name)


def _parse(serialized: np.ndarray, *, out_type: DType) -> np.ndarray:
    if serialized.ndim:
        raise ValueError(
            f"Expected one serialized tensor: got shape {serialized.shape}. Parse before batch."
        )
    try:
        array = make_ndarray(TensorProto.FromString(serialized.item()))
    except protobuf_message.DecodeError:
        raise ValueError(
            f"The string that begins {serialized.item()[:24]!r} is no serialized tensor. "
            "For bare numbers, use decode_raw."
        ) from None
    if (stored := dtype_of(array)) is not out_type:
        raise ValueError(
            f"The serialized tensor is {stored.name}, but out_type is {out_type.name}. "
            f"Parse it as {stored.name}, then cast it."
        )
    return array


_PARSE = PureOp(
    "ParseTensor",
    "string",
    _parse,
    lambda serialized, *, out_type: TensorSpec(None, out_type),
    attrs={"out_type": None},
)


def parse_tensor(serialized: Any, out_type: Any, name: str | None = None) -> Tensor:
    """The tensor that `serialize_tensor` wrote. Its shape is unknown until it is computed."""
    return _PARSE(serialized, out_type=dtypes.as_dtype(out_type), name=name)
