"""Arrays and shapes as TensorProto and TensorShapeProto, and back."""

import math
from typing import Any

import numpy as np

from .. import dtypes
from ..dtypes import DType, as_dtype
from ..shapes import UNKNOWN, TensorShape
from ..util import limits
from .protos import TensorProto, TensorShapeProto
from .values import dtype_of

# The repeated field of each dtype, and the type whose bits it lists where that is another.
_FIELDS: dict[DType, tuple[str, Any]] = {
    dtypes.bfloat16: ("half_val", np.uint16),
    dtypes.bool: ("bool_val", None),
    dtypes.complex64: ("scomplex_val", np.float32),
    dtypes.complex128: ("dcomplex_val", np.float64),
    dtypes.float16: ("half_val", np.uint16),
    dtypes.float32: ("float_val", None),
    dtypes.float64: ("double_val", None),
    dtypes.int8: ("int_val", None),
    dtypes.int16: ("int_val", None),
    dtypes.int32: ("int_val", None),
    dtypes.int64: ("int64_val", None),
    dtypes.string: ("string_val", None),
    dtypes.uint8: ("int_val", None),
    dtypes.uint16: ("int_val", None),
    dtypes.uint32: ("uint32_val", None),
    dtypes.uint64: ("uint64_val", None),
}


def shape_to_proto(shape: TensorShape | tuple[int, ...]) -> Any:
    if shape == UNKNOWN:
        return TensorShapeProto(unknown_rank=True)
    return TensorShapeProto(dim=[{"size": -1 if size is None else size} for size in shape])


def shape_from_proto(proto: Any) -> TensorShape:
    if proto.unknown_rank:
        return UNKNOWN
    limits.NESTING_DEPTH.check("A shape", len(proto.dim))
    return TensorShape([None if dim.size == -1 else dim.size for dim in proto.dim])


def is_storable(dtype: DType) -> bool:
    return dtype in _FIELDS


def array_to_proto(array: np.ndarray, *, compact: bool = False) -> Any:
    """One number is listed, as in a GraphDef; with `compact`, as in `serialize_tensor`, not."""
    dtype = dtype_of(array)
    field, bits = _field(dtype)
    proto = TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=shape_to_proto(array.shape))
    if dtype is dtypes.string or (array.size == 1 and not compact):
        flat = array.ravel()
        getattr(proto, field).extend((flat.view(bits) if bits else flat).tolist())
    else:
        proto.tensor_content = array.tobytes()
    return proto


def claimed_bytes(tensor: Any) -> int:
    """The size of the array that a TensorProto describes, which may far exceed its own."""
    shape = shape_from_proto(tensor.tensor_shape)
    shape.assert_is_fully_defined()
    return math.prod(shape) * _dtype(tensor).size


def make_ndarray(tensor: Any) -> np.ndarray:
    """The array that a TensorProto holds. Raises ValueError if its parts disagree."""
    limits.RECORD_BYTES.check("A stored tensor", claimed_bytes(tensor))
    dtype = _dtype(tensor)
    shape = tuple(shape_from_proto(tensor.tensor_shape))
    size = math.prod(shape)
    if content := tensor.tensor_content:
        if dtype is dtypes.string or len(content) != size * dtype.size:
            raise ValueError(
                f"A stored {dtype.name} tensor of shape {shape} cannot be {len(content)} bytes."
            )
        return np.frombuffer(content, dtype.as_numpy_dtype).reshape(shape).copy()

    listed = _listed_values(tensor, dtype)
    if len(listed) > size:
        raise ValueError(f"A stored tensor of shape {shape} lists {len(listed)} values.")
    # The last value stands for all that follow it, and none at all for zeros.
    array = np.empty(size, dtype.as_numpy_dtype)
    array[: len(listed)] = listed
    array[len(listed) :] = listed[-1:] if len(listed) else b"" if dtype is dtypes.string else 0
    return array.reshape(shape)


def _listed_values(tensor: Any, dtype: DType) -> np.ndarray:
    field, bits = _field(dtype)
    values = getattr(tensor, field)
    try:
        listed = np.fromiter(values, bits or dtype.as_numpy_dtype, len(values))
    except OverflowError as error:
        raise ValueError(f"A stored tensor does not fit {dtype.name}: {error}") from error
    return listed.view(dtype.as_numpy_dtype) if bits else listed


def _dtype(tensor: Any) -> DType:
    try:
        return as_dtype(tensor.dtype)
    except TypeError:
        raise ValueError(f"A stored tensor has the unknown dtype number {tensor.dtype}.") from None


def _field(dtype: DType) -> tuple[str, Any]:
    if not is_storable(dtype):
        raise ValueError(f"A tensor of dtype {dtype.name} cannot be stored.")
    return _FIELDS[dtype]
