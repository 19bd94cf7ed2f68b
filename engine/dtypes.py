"""TensorFlow's dtypes, and their NumPy counterparts."""

import builtins
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from .util.lazy import lazy_import

if TYPE_CHECKING:
    import ml_dtypes
else:
    ml_dtypes = lazy_import("ml_dtypes")

__all__ = [
    "DType",
    "as_dtype",
    "bfloat16",
    "bool",
    "complex64",
    "complex128",
    "double",
    "float16",
    "float32",
    "float64",
    "half",
    "int8",
    "int16",
    "int32",
    "int64",
    "resource",
    "string",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "variant",
]

_BY_KEY: dict[Any, "DType"] = {}


class DType:
    """The type of a tensor's values. There is one instance of each."""

    def __init__(self, name: str, enum: int) -> None:
        self.name = name
        self.as_datatype_enum = enum
        self.is_bool = name == "bool"
        self.is_integer = "int" in name
        self.is_unsigned = name.startswith("uint")
        self.is_floating = "float" in name
        self.is_complex = "complex" in name
        self.is_numeric = self.is_integer or self.is_floating or self.is_complex
        _BY_KEY[name] = _BY_KEY[enum] = self

    @functools.cached_property
    def as_numpy_dtype(self) -> Any:
        if self.name == "bfloat16":
            return ml_dtypes.bfloat16
        return np.dtype(self.name).type if self.is_numeric or self.is_bool else np.object_

    @property
    def base_dtype(self) -> "DType":
        return self

    @property
    def size(self) -> int:
        return np.dtype(self.as_numpy_dtype).itemsize

    @property
    def min(self) -> Any:
        return self._range().min

    @property
    def max(self) -> Any:
        return self._range().max

    def _range(self) -> Any:
        if self.is_integer:
            return np.iinfo(self.as_numpy_dtype)
        if self.is_floating:
            return (ml_dtypes if self is bfloat16 else np).finfo(self.as_numpy_dtype)
        raise TypeError(f"{self!r} has no smallest or largest value.")

    def is_compatible_with(self, other: Any) -> builtins.bool:
        return self is as_dtype(other)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"


float32 = DType("float32", 1)
float64 = double = DType("float64", 2)
int32 = DType("int32", 3)
uint8 = DType("uint8", 4)
int16 = DType("int16", 5)
int8 = DType("int8", 6)
string = DType("string", 7)
complex64 = DType("complex64", 8)
int64 = DType("int64", 9)
bool = DType("bool", 10)
bfloat16 = DType("bfloat16", 14)
uint16 = DType("uint16", 17)
complex128 = DType("complex128", 18)
float16 = half = DType("float16", 19)
resource = DType("resource", 20)
variant = DType("variant", 21)
uint32 = DType("uint32", 22)
uint64 = DType("uint64", 23)

INTEGERS = frozenset(dtype for dtype in _BY_KEY.values() if dtype.is_integer)
FLOATS = frozenset(dtype for dtype in _BY_KEY.values() if dtype.is_floating)
REALS = INTEGERS | FLOATS
NUMBERS = REALS | {complex64, complex128}
INDICES = frozenset({int32, int64})

# Python's own types follow TensorFlow, not NumPy.
_BY_KEY.update({float: float32, "float": float32, int: int64, "double": float64, "half": float16})


def as_dtype(type_value: Any) -> DType:
    """The DType for a DType, a name, a GraphDef enum, or a NumPy or Python type."""
    if type(type_value) is DType:
        return type_value
    if isinstance(type_value, str | int | type) and type_value in _BY_KEY:
        return _BY_KEY[type_value]
    try:
        if type_value is not None:
            return from_numpy(np.dtype(type_value))
    except (TypeError, ValueError):
        pass
    raise TypeError(f"Expected a dtype such as float32, int64 or string, got {type_value!r}.")


@functools.cache
def from_numpy(dtype: np.dtype) -> DType:
    if dtype.kind in "OSUT":
        return string
    if dtype.name not in _BY_KEY:
        raise TypeError(f"NumPy's {dtype} has no tensor dtype. Convert it with astype() first.")
    return _BY_KEY[dtype.name]
