"""Plain values: the one rule that turns Python's into arrays, as kernels take them.

Strings are object arrays of `bytes`. Any other Python object travels boxed in a 0-d object array.
"""

import os
from typing import Any

import numpy as np

from .. import dtypes
from ..dtypes import DType

_TEXT = (bytes, str, os.PathLike)
_INT32 = np.iinfo(np.int32)


class Resource:
    """State that ops reach through a tensor of dtype `resource`: a variable, queue or iterator."""

    def close(self) -> None:
        """Lets go of threads and files. The session that owns the resource calls this."""


def box(thing: Any) -> np.ndarray:
    array = np.empty((), object)
    array[()] = thing
    return array


def as_result(result: Any) -> np.ndarray:
    """What a kernel returned, as an array. NumPy unwraps 0-d results, and kernels may too."""
    return np.asarray(result) if isinstance(result, np.ndarray | np.generic) else box(result)


def read_only(array: np.ndarray) -> np.ndarray:
    """A read-only view. A writable array has one owner; a shared one is always read-only."""
    view = array.view()
    view.flags.writeable = False
    return view


def dtype_of(array: np.ndarray) -> DType:
    dtype = dtypes.from_numpy(array.dtype)
    if dtype is dtypes.string and array.size and not isinstance(first := array.item(0), _TEXT):
        return dtypes.resource if isinstance(first, Resource) else dtypes.variant
    return dtype


def to_array(
    value: Any, dtype: DType | None = None, *, copy: bool = False, implied: bool = False
) -> np.ndarray:
    """`value` as an array of `dtype`. Without one, an int is int32 and a float is float32.

    A dtype that is only `implied`, as by the other operand, must not wrap or cut a value.
    """
    first = value
    while isinstance(first, list | tuple | range) and first:
        first = first[0]
    if isinstance(first, _TEXT) or (dtype is dtypes.string and not np.size(first)):
        return _strings(value, dtype)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(
            f"Cannot convert the non-rectangular sequence {_brief(value)} to a tensor. "
            "Pad it, or use ragged.constant."
        ) from error
    if array.dtype.kind in "OSUT":
        return _strings(value if isinstance(value, list | tuple) else array, dtype)

    from_python = type(first) in (bool, int, float, complex, list, tuple, range)
    if dtype is None:
        dtype = _python_dtype(array) if from_python else dtypes.from_numpy(array.dtype)
    elif dtype.as_numpy_dtype is np.object_ or (from_python and _loses_kind(array, dtype)):
        raise TypeError(f"Cannot convert {_brief(value)} to a tensor of dtype {dtype.name}.")
    if array.dtype == dtype.as_numpy_dtype:
        return array.copy() if copy and not from_python else array
    with np.errstate(all="ignore"):
        converted = array.astype(dtype.as_numpy_dtype)
    if implied and dtype.is_integer and not (converted == array).all():
        raise TypeError(
            f"{_brief(value)} does not fit {dtype.name}, the dtype that it meets here. "
            "Convert one of the two with cast."
        )
    return converted


def _python_dtype(array: np.ndarray) -> DType:
    if array.dtype.kind == "i" and _INT32.min <= array.min() and array.max() <= _INT32.max:
        return dtypes.int32
    return dtypes.float32 if array.dtype.kind == "f" else dtypes.from_numpy(array.dtype)


def _loses_kind(array: np.ndarray, dtype: DType) -> bool:
    if array.dtype.kind == "c":
        return not dtype.is_complex
    return array.dtype.kind == "f" and array.size > 0 and (dtype.is_integer or dtype.is_bool)


def _strings(value: Any, dtype: DType | None) -> np.ndarray:
    items = np.array(value, dtype=object)  # NumPy's own string types drop a trailing NUL.
    flat = [_encoded(item, value) for item in items.ravel().tolist()]
    if dtype not in (None, dtypes.string):
        raise TypeError(f"Cannot convert the text {_brief(value)} to a tensor of {dtype!r}.")
    return np.fromiter(flat, object, len(flat)).reshape(items.shape)


def _encoded(item: Any, whole: Any) -> bytes:
    if type(item) is bytes:
        return item
    if isinstance(item, _TEXT):
        return bytes(item) if isinstance(item, bytes) else os.fspath(item).encode()
    if getattr(item, "shape", None) == () and np.asarray(item).dtype.kind in "OSU":
        return _encoded(np.asarray(item).item(), whole)
    raise ValueError(
        f"Cannot convert {_brief(whole)} to a tensor, as it holds {_brief(item)}. Expected only "
        "numbers or only strings, in rows of equal length."
    )


def _brief(value: Any) -> str:
    text = repr(value[:8] if isinstance(value, list | tuple) else value)
    return text if len(text) <= 80 else text[:77] + "..."
