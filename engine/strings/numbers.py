"""Between numbers and their text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import PureOp
from ..core.tensor import Tensor
from ..dtypes import DType
from ..ops.printing import summary
from ..ops.vectors import each_value
from ..ragged.tensor import elementwise
from ..spec import TensorSpec
from .kernels import as_bytes, per_string


class NotANumberError(ValueError):
    """The string at `index` is not a number of the dtype that was asked for."""

    def __init__(self, index: int, string: bytes, dtype: DType) -> None:
        super().__init__(f"{string[:80]!r} is not a valid {dtype.name}.")
        self.index = index


def _parsed(strings: Sequence[bytes], dtype: DType) -> np.ndarray | None:
    if b"_" in b"".join(strings):  # Python alone reads 1_000 as a number.
        return None
    try:
        with np.errstate(over="ignore"):
            return np.array(list(map(int if dtype.is_integer else float, strings)), dtype.name)
    except (ValueError, OverflowError):
        return None


def parse_numbers(strings: Sequence[bytes], dtype: DType) -> np.ndarray:
    numbers = _parsed(strings, dtype)
    if numbers is None:
        index = next(i for i, string in enumerate(strings) if _parsed([string], dtype) is None)
        raise NotANumberError(index, strings[index], dtype)
    return numbers


def _to_number(strings: np.ndarray, *, out_type: DType) -> np.ndarray:
    return parse_numbers(strings.ravel().tolist(), out_type).reshape(strings.shape)


def _as_string(
    precision: int, scientific: bool, shortest: bool, width: int, fill: str
) -> Callable[[Any], bytes]:
    if fill not in ("", " ", "+", "-", "0", "#") or (scientific and shortest):
        raise ValueError("fill must be one of ' +-0#', and scientific excludes shortest.")
    start = f"%{fill}{width if width > 0 else ''}"
    digits = f".{precision}" if precision >= 0 else ""
    formats = {
        int: f"{start}d".encode(),
        float: f"{start}{digits}{'g' if shortest else 'e' if scientific else 'f'}".encode(),
        bytes: f"{start}s".encode(),
    }

    def formatted(value: Any) -> bytes:
        if isinstance(value, bool):
            return b"true" if value else b"false"
        return formats[type(value)] % value

    return formatted


def _format(*arrays: np.ndarray, template: str, placeholder: str, summarize: int) -> bytes:
    first, *pieces = as_bytes(template).split(as_bytes(placeholder))
    return first + b"".join(summary(x, summarize) + piece for x, piece in zip(arrays, pieces))


TO_NUMBER = PureOp(
    "StringToNumber",
    "string",
    _to_number,
    lambda strings, *, out_type: TensorSpec(strings.shape, out_type),
    attrs={"out_type": dtypes.float32},
    chunk=each_value(_to_number),
)
AS_STRING = per_string(
    "AsString", "T", _as_string, precision=-1, scientific=False, shortest=False, width=-1, fill=""
)
FORMAT = PureOp(
    "StringFormat",
    "_*",
    _format,
    lambda *inputs, **attrs: TensorSpec([], dtypes.string),
    attrs={"template": "%s", "placeholder": "%s", "summarize": 3},
)


def to_number(input: Any, out_type: Any = dtypes.float32, name: str | None = None) -> Any:
    """The number that each string spells."""
    dtype = dtypes.as_dtype(out_type)
    if dtype not in dtypes.REALS:
        raise TypeError(f"out_type must be an integer or floating-point dtype, got {dtype.name}.")
    return elementwise(lambda x: TO_NUMBER(x, out_type=dtype, name=name), input)


def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Any:
    """Each number or boolean as text, as C's printf writes it."""
    style = {"precision": precision, "scientific": scientific, "shortest": shortest}
    return elementwise(lambda x: AS_STRING(x, **style, width=width, fill=fill, name=name), input)


def format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    """`template` filled with tensors. Long axes show `summarize` values at each end."""
    inputs = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if template.count(placeholder) != len(inputs):
        raise ValueError(
            f"The template {template!r} has {template.count(placeholder)} placeholders, "
            f"but {len(inputs)} tensors came."
        )
    return FORMAT(
        *inputs, template=template, placeholder=placeholder, summarize=summarize, name=name
    )
