"""Decodes tensors that are stored as their raw bytes, compressed or not."""

import math
import zlib
from typing import Any

import numpy as np

from ...engine.core.chunked import on_dense
from ...engine.core.op import PureOp
from ...engine.errors import DataLossError
from ...engine.spec import TensorSpec
from ...engine.util.limits import RECORD_BYTES
from .tensor_info import TensorInfo, check_shape

_TRUSTED_BYTES = 2**27
_STEP_BYTES = 2**10  # They inflate to 1 MiB at most.


def _inflate(compressed: bytes, declared: int | None) -> bytes:
    """A large tensor is measured first, so that one past its shape or the limit is never held."""
    most = RECORD_BYTES.value if declared is None else declared
    try:
        stream = zlib.decompressobj()
        raw = stream.decompress(compressed, min(most + 1, _TRUSTED_BYTES))
        size, is_whole, rest = len(raw), stream.eof, stream.unconsumed_tail
        for start in range(0, len(rest), _STEP_BYTES):
            if size > most or stream.eof:
                break
            size += len(stream.decompress(rest[start : start + _STEP_BYTES]))
        RECORD_BYTES.check("A compressed tensor", size)
        if size > most:
            raise DataLossError(f"A compressed tensor has more than its shape's {most:,} bytes.")
        return raw if is_whole else zlib.decompress(compressed)
    except zlib.error as error:
        raise DataLossError(f"A stored tensor is not a sound zlib stream: {error}.") from None


def _checked_bytes(sizes: list[int], info: TensorInfo) -> int:
    size = math.prod(sizes) * np.dtype(info.np_dtype).itemsize
    RECORD_BYTES.check("A stored tensor", size)
    return size


def _decode(
    value: np.ndarray, *stored_shape: np.ndarray, info: TensorInfo, compressed: bool
) -> np.ndarray:
    raw = value.item()
    sizes = stored_shape[0].tolist() if stored_shape else info.sizes(unknown=-1)
    if info.optional and not raw and (not stored_shape or min(sizes) < 0):
        _checked_bytes(sizes := info.sizes(unknown=0), info)
        return np.broadcast_to(np.array(info.stand_in, info.np_dtype), sizes)
    if compressed:
        raw = _inflate(raw, None if min(sizes, default=0) < 0 else _checked_bytes(sizes, info))
    array = np.frombuffer(raw, info.np_dtype).reshape(sizes)
    check_shape(array.shape, info.shape)
    return array


def _decode_together(values: np.ndarray, *_: Any, info: TensorInfo, compressed: bool) -> Any:
    buffers = values.tolist()
    if compressed or None in info.shape or set(map(len, buffers)) != {info.least_bytes}:
        return NotImplemented
    return np.frombuffer(b"".join(buffers), info.np_dtype).reshape(len(buffers), *info.shape)


_DECODE = PureOp(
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
