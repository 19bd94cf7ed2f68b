"""Ops that turn each string into a row of pieces."""

import codecs
import functools
import operator
from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.columns import Column, lengths_of
from ..core.op import Op, PureOp
from ..core.tensor import Tensor
from ..ops.vectors import Vectors
from ..ragged.partitions import splits_of
from ..ragged.tensor import RaggedTensor, as_ragged_or_dense
from ..spec import TensorSpec
from .kernels import array_of, ragged_columns

_EACH_BYTE = array_of(bytes([byte]) for byte in range(256))
_ASCII = 128


def _splitter(
    name: str,
    signature: str,
    cut: Callable[..., Vectors],
    dtype: dtypes.DType = dtypes.string,
    **attrs: Any,
) -> Op:
    """An op that gives the pieces of all its strings, and their row splits."""

    def pieces_of(strings: np.ndarray, *others: np.ndarray, **attrs: Any) -> Vectors:
        return cut(strings.ravel().tolist(), *map(np.ndarray.item, others), **attrs)

    def kernel(*inputs: np.ndarray, **attrs: Any) -> list[np.ndarray]:
        pieces, lengths = pieces_of(*inputs, **attrs)
        return [pieces, splits_of(lengths)]

    def chunk(column: np.ndarray, *others: np.ndarray, **attrs: Any) -> list[Column]:
        return ragged_columns(pieces_of(column, *others, **attrs), len(column))

    def infer(strings: Tensor, *others: Tensor, **attrs: Any) -> list[TensorSpec]:
        count = strings.shape.num_elements()
        edges = None if count is None else count + 1
        return [TensorSpec([None], dtype), TensorSpec([edges], dtypes.int64)]

    return PureOp(name, signature, kernel, infer, attrs=attrs, chunk=on_dense(chunk))


def _rows(op: Op, strings: Any, *others: Any, **attrs: Any) -> Any:
    """What `op` gives, with one more dimension than `strings`."""
    strings = as_ragged_or_dense(strings)
    if not isinstance(strings, RaggedTensor) and (strings.shape.rank or 0) > 1:
        strings = RaggedTensor.from_tensor(strings)
    if isinstance(strings, RaggedTensor):
        return strings.with_values(_rows(op, strings.values, *others, **attrs))
    pieces, splits = op(strings, *others, **attrs)
    return pieces if strings.shape.rank == 0 else RaggedTensor(pieces, splits)


def error_handler(errors: str, replacement_char: int) -> str:
    """The name of the codec error handler that does what TensorFlow's arguments ask."""
    if errors not in ("strict", "replace", "ignore"):
        raise ValueError(f"errors must be 'strict', 'replace' or 'ignore', got {errors!r}.")
    if errors != "replace":
        return errors
    name = f"feedline.replace.{replacement_char}"
    codecs.register_error(name, lambda error: (chr(replacement_char), getattr(error, "end", 0)))
    return name


def codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}. Try 'UTF-8'.") from None


def _code_points(
    strings: list[bytes],
    *,
    encoding: str,
    errors: str,
    replacement_char: int,
    replace_controls: bool = False,
) -> Vectors:
    decode = operator.methodcaller(
        "decode", codec(encoding), error_handler(errors, replacement_char)
    )
    texts = list(map(decode, strings))
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")
    points = np.where(points < 0x20 * replace_controls, np.int32(replacement_char), points)
    return Vectors(points, lengths_of(texts))


def _characters(strings: list[bytes], *, encoding: str, **attrs: Any) -> Vectors:
    """Each distinct character is encoded once."""
    points, lengths = _code_points(strings, encoding=encoding, **attrs)
    characters = _ascii_in(encoding).take(points, mode="clip")
    if (is_other := points >= _ASCII).any():
        distinct, which = np.unique(points[is_other], return_inverse=True)
        characters[is_other] = array_of(chr(x).encode(encoding) for x in distinct.tolist())[which]
    return Vectors(characters, lengths)


@functools.cache
def _ascii_in(encoding: str) -> np.ndarray:
    return array_of(chr(point).encode(encoding, "ignore") for point in range(_ASCII))


def _end_to_end(rows: Iterable[list[bytes]]) -> Vectors:
    """Each list is freed before the next is made, so that none wakes the garbage collector."""
    pieces: list[bytes] = []
    ends = np.fromiter(map(len, map(pieces.__iadd__, rows)), np.int64)
    lengths = ends.copy()
    lengths[1:] -= ends[:-1]
    return Vectors(np.fromiter(pieces, object, len(pieces)), lengths)


def _on_separator(strings: list[bytes], sep: bytes, *, maxsplit: int) -> Vectors:
    rows = map(bytes.split, strings, repeat(sep or None), repeat(maxsplit or -1))
    if not sep and maxsplit > 0:  # TensorFlow keeps an empty rest.
        return _end_to_end(row + [b""] * (len(row) == maxsplit) for row in rows)
    return _end_to_end(rows)


def _on_any_byte(strings: list[bytes], delimiters: bytes, *, skip_empty: bool) -> Vectors:
    if not delimiters:
        text = np.frombuffer(b"".join(strings), np.uint8)
        return Vectors(_EACH_BYTE.take(text), lengths_of(strings))
    first = delimiters[:1]
    table = bytes.maketrans(delimiters, first * len(delimiters))
    rows = (string.translate(table).split(first) if string else [] for string in strings)
    return _end_to_end((list(filter(None, row)) for row in rows) if skip_empty else rows)


_DECODING: dict[str, Any] = {"encoding": "UTF-8", "errors": "replace", "replacement_char": 0xFFFD}
SPLIT = _splitter("SplitStrings", "string string", _on_separator, maxsplit=-1)
SPLIT_ON_BYTES = _splitter("SplitOnBytes", "string string", _on_any_byte, skip_empty=True)
CHARACTERS = _splitter("SplitCharacters", "string", _characters, **_DECODING)
CODE_POINTS = _splitter(
    "CodePoints", "string", _code_points, dtypes.int32, **_DECODING, replace_controls=False
)


def split(input: Any, sep: Any = None, maxsplit: int = -1, name: str | None = None) -> Any:
    """The pieces between `sep`s, or runs of white space. Ragged, unless `input` is a scalar."""
    return _rows(SPLIT, input, "" if sep is None else sep, maxsplit=maxsplit, name=name)


def bytes_split(input: Any, name: str | None = None) -> Any:
    """The bytes of each string, as strings."""
    return _rows(SPLIT_ON_BYTES, input, "", name=name)


def unicode_split(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> Any:
    """The characters of each string, as strings."""
    attrs = {"encoding": input_encoding, "errors": errors, "replacement_char": replacement_char}
    return _rows(CHARACTERS, input, **attrs, name=name)


def unicode_decode(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The code points of each string."""
    attrs = {"encoding": input_encoding, "errors": errors, "replacement_char": replacement_char}
    return _rows(
        CODE_POINTS, input, **attrs, replace_controls=replace_control_characters, name=name
    )


def _as_result_type(pieces: RaggedTensor, result_type: str) -> Any:
    if result_type not in ("RaggedTensor", "SparseTensor"):
        raise ValueError(f"result_type is 'RaggedTensor' or 'SparseTensor', not {result_type!r}.")
    return pieces if result_type == "RaggedTensor" else pieces.to_sparse()


def split_v1(
    input: Any,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> Any:
    """TensorFlow 1's `split`: a scalar counts as a vector of one, and the result is sparse."""
    strings = as_ragged_or_dense(input)
    pieces = split(strings[None] if strings.shape.rank == 0 else strings, sep, maxsplit, name)
    return _as_result_type(pieces, result_type)


def string_split(
    source: Any, sep: Any = " ", skip_empty: bool = True, result_type: str = "SparseTensor"
) -> Any:
    """TensorFlow 1's splitting of a vector, in which each byte of `sep` is a separator."""
    return _as_result_type(_rows(SPLIT_ON_BYTES, source, sep, skip_empty=skip_empty), result_type)
