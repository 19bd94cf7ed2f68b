"""Ops between strings and whole files, or strings and the numbers that their bytes spell."""

from typing import Any

import numpy as np

from .. import dtypes, files
from ..core.chunked import on_dense
from ..core.folding import constant_value
from ..core.op import Op, PureOp
from ..core.tensor import Tensor
from ..dtypes import DType
from ..spec import TensorSpec


def _scalar(tensor: Any, what: str) -> Any:
    if tensor.ndim not in (None, 0):
        raise ValueError(f"{what} must be one string: got shape {tensor.shape}")
    return tensor


@files.op_errors()
def _read_file(filename: np.ndarray) -> bytes:
    return files.read_bytes(_scalar(filename, "filename").item())


def _infer_read_file(filename: Tensor) -> TensorSpec:
    _scalar(filename, "filename")
    return TensorSpec([], dtypes.string)


_READ_FILE = Op("ReadFile", "string", _read_file, _infer_read_file, fold=lambda filename: None)


def read_file(filename: Any, name: str | None = None) -> Tensor:
    """The whole content of a file or URL, as one string."""
    return _READ_FILE(filename, name=name)


@files.op_errors()
def _write_file(filename: np.ndarray, contents: np.ndarray) -> list[Any]:
    path = _scalar(filename, "filename").item()
    files.makedirs(files.dirname(path))
    files.write_bytes(path, _scalar(contents, "contents").item())
    return []


_WRITE_FILE = Op("WriteFile", "string string", _write_file, lambda *inputs: [], stateful=True)


def write_file(filename: Any, contents: Any, name: str | None = None) -> Any:
    """Writes one string to a file or URL, and makes the folders above it."""
    return _WRITE_FILE(filename, contents, name=name)


def _numbers(strings: list[bytes], shape: Any, size: int, dtype: DType, little: bool) -> np.ndarray:
    if size % dtype.size:
        raise ValueError(
            f"{size} bytes are no whole number of {dtype.name} values of {dtype.size} bytes."
        )
    numbers = np.frombuffer(b"".join(strings), np.uint8 if dtype.is_bool else dtype.as_numpy_dtype)
    if little != np.little_endian:
        numbers = numbers.byteswap()
    return (numbers != 0 if dtype.is_bool else numbers).reshape(*shape, size // dtype.size)


def _decode_raw(strings: np.ndarray, *, out_type: DType, little_endian: bool) -> np.ndarray:
    items = strings.ravel().tolist()
    sizes = set(map(len, items))
    if len(sizes) > 1:
        raise ValueError(
            f"The strings must have one length, but have from {min(sizes)} to {max(sizes)} bytes. "
            "Pass fixed_length, or decode them before they are batched."
        )
    return _numbers(items, strings.shape, max(sizes, default=0), out_type, little_endian)


def _decode_raw_chunk(strings: Any, **attrs: Any) -> Any:
    if isinstance(strings, np.ndarray) and len(set(map(len, strings.flat))) == 1:
        return _decode_raw(strings, **attrs)
    return NotImplemented


def _decode_padded(
    strings: np.ndarray, fixed_length: np.ndarray, *, out_type: DType, little_endian: bool
) -> np.ndarray:
    if (size := int(fixed_length)) <= 0:
        raise ValueError(f"fixed_length must be positive: got {size}")
    items = [item[:size].ljust(size, b"\0") for item in strings.flat]
    return _numbers(items, strings.shape, size, out_type, little_endian)


def _infer_raw(strings: Tensor, *fixed_length: Tensor, out_type: DType, **attrs: Any) -> TensorSpec:
    size = constant_value(*fixed_length) if fixed_length else None
    last = None if size is None else int(size) // out_type.size
    return TensorSpec(strings.shape.concatenate([last]), out_type)


_RAW_ATTRS = {"out_type": None, "little_endian": True}
_DECODE_RAW = PureOp(
    "DecodeRaw", "string", _decode_raw, _infer_raw, attrs=_RAW_ATTRS, chunk=_decode_raw_chunk
)
_DECODE_PADDED_RAW = PureOp(
    "DecodePaddedRaw",
    "string int32",
    _decode_padded,
    _infer_raw,
    attrs=_RAW_ATTRS,
    chunk=on_dense(_decode_padded),
)


def decode_raw(
    input_bytes: Any,
    out_type: Any,
    little_endian: bool = True,
    fixed_length: Any = None,
    name: str | None = None,
) -> Tensor:
    """Reads each string as a vector of numbers. `fixed_length` first cuts or pads it, in bytes."""
    dtype = dtypes.as_dtype(out_type)
    if not (dtype.is_numeric or dtype.is_bool):
        raise TypeError(f"out_type must be a kind of number: got {dtype.name}")
    attrs = {"out_type": dtype, "little_endian": little_endian}
    if fixed_length is None:
        return _DECODE_RAW(input_bytes, name=name, **attrs)
    return _DECODE_PADDED_RAW(input_bytes, fixed_length, name=name, **attrs)
