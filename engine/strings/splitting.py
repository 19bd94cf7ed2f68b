"""Ops that turn each string into a row of pieces."""

import codecs
import itertools
import operator
from collections.abc import Callable, Sequence, Sized
from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.op import Op, PureOp
from ..core.tensor import Tensor
from ..ragged.partitions import splits_of
from ..ragged.tensor import RaggedTensor, as_ragged_or_dense
from ..spec import TensorSpec
from .kernels import array_of


def _pieces(rows: list[Sequence[bytes]], **attrs: Any) -> np.ndarray:
    return array_of(itertools.chain.from_iterable(rows))


def _splitter(
    name: str,
    signature: str,
    make: Callable[..., Callable[[bytes], Sized]],
    dtype: dtypes.DType = dtypes.string,
    join: Callable[..., np.ndarray] = _pieces,
    **attrs: Any,
) -> Op:
    """An op that gives the pieces of all its strings, and their row splits."""

    def kernel(strings: np.ndarray, *others: np.ndarray, **attrs: Any) -> list[np.ndarray]:
        cut = make(*(other.item() for other in others), **attrs)
        rows = list(map(cut, strings.ravel().tolist()))
        return [join(rows, **attrs), splits_of(list(map(len, rows)))]

    def chunk(column: np.ndarray, *others: np.ndarray, **attrs: Any) -> Any:
        pieces, splits = kernel(column, *others, **attrs)
        size = column.size // len(column)
        own = splits[np.arange(len(column))[:, None] * size + np.arange(size + 1)]
        spans = zip(own[:, 0].tolist(), own[:, -1].tolist())
        return [[pieces[start:stop] for start, stop in spans], own - own[:, :1]]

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


def _characters(encoding: str, errors: str, replacement_char: int) -> Callable[..., Any]:
    name, handler = codec(encoding), error_handler(errors, replacement_char)
    return lambda string: [character.encode(name) for character in string.decode(name, handler)]


def _texts(encoding: str, errors: str, replacement_char: int, **attrs: Any) -> Callable[..., str]:
    return operator.methodcaller("decode", codec(encoding), error_handler(errors, replacement_char))


def _code_points(
    texts: list[str], *, replacement_char: int, replace_controls: bool, **attrs: Any
) -> np.ndarray:
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")
    return np.where(points < 0x20 * replace_controls, np.int32(replacement_char), points)


def _on_separator(sep: bytes, maxsplit: int) -> Callable[[bytes], list[bytes]]:
    if sep or maxsplit <= 0:
        return operator.methodcaller("split", sep or None, maxsplit or -1)

    def words_and_rest(string: bytes) -> list[bytes]:
        pieces = string.split(None, maxsplit)
        return pieces + [b""] * (len(pieces) == maxsplit)  # TensorFlow keeps an empty rest.

    return words_and_rest


def _on_any_byte(delimiters: bytes, skip_empty: bool) -> Callable[[bytes], list[bytes]]:
    if not delimiters:
        return _single_bytes
    first = delimiters[:1]
    table = bytes.maketrans(delimiters, first * len(delimiters))
    if skip_empty:
        return lambda string: list(filter(None, string.translate(table).split(first)))
    return lambda string: string.translate(table).split(first) if string else []


def _single_bytes(string: bytes) -> list[bytes]:
    return [string[index : index + 1] for index in range(len(string))]


_DECODING: dict[str, Any] = {"encoding": "UTF-8", "errors": "replace", "replacement_char": 0xFFFD}
SPLIT = _splitter("SplitStrings", "string string", _on_separator, maxsplit=-1)
SPLIT_ON_BYTES = _splitter("SplitOnBytes", "string string", _on_any_byte, skip_empty=True)
CHARACTERS = _splitter("SplitCharacters", "string", _characters, dtypes.string, **_DECODING)
CODE_POINTS = _splitter(
    "CodePoints", "string", _texts, dtypes.int32, _code_points, **_DECODING, replace_controls=False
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
