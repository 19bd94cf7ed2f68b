"""Decodes tensors that are stored as their raw bytes, compressed or not."""

import zlib
from typing import Any

import numpy as np

from ...engine.core.chunked import on_dense
from ...engine.core.op import Op
from ...engine.errors import DataLossError
from ...engine.limits import RECORD_BYTES
from ...engine.spec import TensorSpec
from .tensor_info import TensorInfo, check_shape

_TRUSTED_BYTES = 2**27


def _inflate(compressed: bytes) -> bytes:
    try:
        stream = zlib.decompressobj()
        raw = stream.decompress(compressed, _TRUSTED_BYTES)
        size, is_whole = len(raw), stream.eof
        # A larger tensor is measured first, so that one past the limit is never held.
        while size <= RECORD_BYTES.value and stream.unconsumed_tail and not stream.eof:
            size += len(stream.decompress(stream.unconsumed_tail, _TRUSTED_BYTES))
        RECORD_BYTES.check("A compressed tensor", size)
        return raw if is_whole else zlib.decompress(compressed)
    except zlib.error as error:
        raise DataLossError(f"A stored tensor is not a sound zlib stream: {error}.") from None


def _decode(
    value: np.ndarray, *stored_shape: np.ndarray, info: TensorInfo, compressed: bool
) -> np.ndarray:
    raw = value.item()
    sizes = stored_shape[0].tolist() if stored_shape else info.sizes(unknown=-1)
    if info.optional and not raw and (not stored_shape or min(sizes) < 0):
        return np.broadcast_to(np.array(info.stand_in, info.np_dtype), info.sizes(unknown=0))
    array = np.frombuffer(_inflate(raw) if compressed else raw, info.np_dtype).reshape(sizes)
    check_shape(array.shape, info.shape)
    return array


def _decode_together(values: np.ndarray, *_: Any, info: TensorInfo, compressed: bool) -> Any:
    buffers = values.tolist()
    if compressed or None in info.shape or set(map(len, buffers)) != {info.least_bytes}:
        return NotImplemented
    return np.frombuffer(b"".join(buffers), info.np_dtype).reshape(len(buffers), *info.shape)


_DECODE = Op(
    "DecodeTensorFeature",
    "string int32*",
    _decode,
    lambda *stored, info, compressed: TensorSpec(info.shape, info.dtype),
    attrs={"info": None, "compressed": False},
    chunk=on_dense(_decode_together),
)


def decode(stored: Any, info: TensorInfo, compressed: bool) -> Any:
    """`stored` is the bytes, or a dict of them and the shape."""
    inputs = [stored["value"], stored["shape"]] if isinstance(stored, dict) else [stored]
    return _DECODE(*inputs, info=info, compressed=compressed)
