"""What the string ops share: running a Python function on every string."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.columns import Column
from ..core.op import Op, PureOp
from ..core.tensor import Tensor
from ..ops.rules import broadcast_shape
from ..ops.vectors import Vectors, each_value
from ..spec import TensorSpec


def array_of(items: Iterable[Any], shape: Any = -1, dtype: Any = object) -> np.ndarray:
    if isinstance(items, np.ndarray):
        return items.astype(dtype, copy=False).reshape(shape)
    return np.fromiter(items, dtype).reshape(shape)


def ragged_columns(rows: Vectors, count: int) -> list[Column]:
    """The values and the row splits of `count` elements, which have equal shares of `rows`."""
    splits = np.zeros((count, len(rows.lengths) // count + 1), np.int64)
    rows.lengths.reshape(count, -1).cumsum(axis=1, out=splits[:, 1:])
    return [Vectors(rows.values, splits[:, -1]).column(), splits]


def text_of(string: bytes) -> str:
    """Bytes that are not UTF-8 pass through this and `bytes_of` unchanged."""
    return string.decode("utf-8", "surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def as_bytes(bytes_or_text: str | bytes, encoding: str = "utf-8") -> bytes:
    """Text encoded, or bytes as they are."""
    return bytes_or_text.encode(encoding) if isinstance(bytes_or_text, str) else bytes_or_text


def as_text(bytes_or_text: str | bytes, encoding: str = "utf-8") -> str:
    """Bytes decoded, or text as it is."""
    return bytes_or_text if isinstance(bytes_or_text, str) else bytes_or_text.decode(encoding)


def per_string(
    name: str,
    signature: str,
    make: Callable[..., Callable[..., Any]],
    dtype: dtypes.DType = dtypes.string,
    **attrs: Any,
) -> Op:
    """An op that broadcasts its inputs and calls `make(**attrs)` on each group of values."""

    def kernel(*arrays: np.ndarray, **attrs: Any) -> np.ndarray:
        return _each(make(**attrs), arrays, dtype)

    def infer(*inputs: Tensor, **attrs: Any) -> TensorSpec:
        make(**attrs)
        return TensorSpec(broadcast_shape(*(x.shape for x in inputs)), dtype)

    return PureOp(name, signature, kernel, infer, attrs=attrs, chunk=each_value(kernel))


def per_column(
    name: str,
    signature: str,
    function: Callable[..., Sequence[Any] | np.ndarray],
    dtype: dtypes.DType = dtypes.string,
    **attrs: Any,
) -> Op:
    """An op that calls `function(strings, *settings, **attrs)` once, unless its settings vary."""

    def kernel(strings: np.ndarray, *settings: np.ndarray, **attrs: Any) -> np.ndarray:
        if any(setting.ndim for setting in settings):
            return _each(
                lambda x, *own: function([x], *own, **attrs)[0], (strings, *settings), dtype
            )
        results = function(strings.ravel().tolist(), *map(np.ndarray.item, settings), **attrs)
        return array_of(results, strings.shape, dtype.as_numpy_dtype)

    def infer(*inputs: Tensor, **attrs: Any) -> TensorSpec:
        return TensorSpec(broadcast_shape(*(x.shape for x in inputs)), dtype)

    return PureOp(name, signature, kernel, infer, attrs=attrs, chunk=each_value(kernel))


def _each(
    function: Callable[..., Any], arrays: Sequence[np.ndarray], dtype: dtypes.DType
) -> np.ndarray:
    shaped = np.broadcast_arrays(*arrays) if len(arrays) > 1 else arrays
    results = map(function, *(array.ravel().tolist() for array in shaped))
    return array_of(results, shaped[0].shape, dtype.as_numpy_dtype)
