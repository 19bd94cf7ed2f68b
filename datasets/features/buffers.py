"""Decodes tensors that are stored as their raw bytes, compressed or not."""

import math
import zlib
from typing import Any

import numpy as np

from ...engine.core.op import Op
from ...engine.errors import DataLossError
from ...engine.limits import RECORD_BYTES
from ...engine.spec import TensorSpec
from .tensor_info import TensorInfo, check_shape


def _inflate(compressed: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        raw = stream.decompress(compressed, limit + 1)
    except zlib.error as error:
        raise DataLossError(f"A stored tensor is not a sound zlib stream: {error}.") from None
    RECORD_BYTES.check("A compressed tensor", len(raw))
    if not stream.eof and len(raw) <= limit:
        raise DataLossError("A stored tensor's zlib stream is cut short.")
    return raw


def _decode(
    value: np.ndarray, *stored_shape: np.ndarray, info: TensorInfo, compressed: bool
) -> np.ndarray:
    raw, sizes = value.item(), info.sizes(unknown=-1)
    if stored_shape:
        sizes = stored_shape[0].tolist()
    if info.optional and not raw and (not stored_shape or min(sizes) < 0):
        return np.full(info.sizes(unknown=0), info.stand_in, info.np_dtype)
    if compressed:
        known = min(sizes, default=0) >= 0
        expected = math.prod(sizes) * info.dtype.size if known else RECORD_BYTES.value
        raw = _inflate(raw, min(expected, RECORD_BYTES.value))
    array = np.frombuffer(raw, info.np_dtype).reshape(sizes)
    check_shape(array.shape, info.shape)
    return array


_DECODE = Op(
    "DecodeTensorFeature",
    "string int32*",
    _decode,
    lambda *stored, info, compressed: TensorSpec(info.shape, info.dtype),
    attrs={"info": None, "compressed": False},
)


def decode(stored: Any, info: TensorInfo, compressed: bool) -> Any:
    """`stored` is the bytes, or a dict of them and the shape."""
    inputs = [stored["value"], stored["shape"]] if isinstance(stored, dict) else [stored]
    return _DECODE(*inputs, info=info, compressed=compressed)
