"""Ops that make strings out of several values."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import dtypes, ops
from ..core.columns import Same, count_of, spread
from ..core.folding import constant_value
from ..core.op import PureOp, as_tensor
from ..core.tensor import Tensor
from ..errors import UnimplementedError
from ..ops.vectors import Vectors, as_vectors, runs
from ..ragged.partitions import splits_of
from ..ragged.tensor import RaggedTensor, as_ragged_or_dense, elementwise
from ..spec import TensorSpec
from ._runs import join_runs
from .kernels import array_of, as_bytes, per_string, ragged_columns
from .splitting import codec, error_handler, unicode_decode


def _one_per_row(values: Tensor, splits: Tensor, **attrs: Any) -> TensorSpec:
    return TensorSpec([splits.shape[0] and splits.shape[0] - 1], dtypes.string)


def _join(separator: str | bytes) -> Callable[..., bytes]:
    glue = as_bytes(separator)
    return lambda *parts: glue.join(parts)


def _join_rows(strings: np.ndarray, splits: np.ndarray, *, separator: Any) -> np.ndarray:
    return join_runs(strings, splits[:-1], splits[1:], as_bytes(separator))


def _join_axes(strings: np.ndarray, *, axes: Any, keepdims: bool, separator: Any) -> np.ndarray:
    axes = range(strings.ndim) if axes is None else axes[::-1]
    moved = np.moveaxis(strings, axes, range(-len(axes), 0))
    shape = moved.shape[: strings.ndim - len(axes)]
    rows = moved.reshape(math.prod(shape), math.prod(moved.shape[len(shape) :]))
    joined = array_of(map(as_bytes(separator).join, rows.tolist()), shape)
    return np.expand_dims(joined, tuple(axes)) if keepdims else joined


def _join_axes_of_rows(column: Any, *, axes: Any, keepdims: bool, separator: Any) -> Any:
    if isinstance(column, list):
        return NotImplemented
    rank = column.ndim - 1
    own = range(rank)[::-1] if axes is None else normalize_axis_tuple(axes, rank)
    return _join_axes(column, axes=[x + 1 for x in own], keepdims=keepdims, separator=separator)


def _infer_joined(strings: Tensor, *, axes: Any, keepdims: bool, separator: Any) -> TensorSpec:
    rank = strings.shape.rank
    if rank is None:
        return TensorSpec([] if axes is None and not keepdims else None, dtypes.string)
    gone = range(rank) if axes is None else normalize_axis_tuple(axes, rank)
    sizes = [1 if axis in gone else size for axis, size in enumerate(strings.shape)]
    kept = [size for axis, size in enumerate(sizes) if keepdims or axis not in gone]
    return TensorSpec(kept, dtypes.string)


def _encode_rows(
    points: np.ndarray, splits: np.ndarray, *, encoding: str, errors: str, replacement_char: int
) -> np.ndarray:
    name, handler = codec(encoding), error_handler(errors, replacement_char)
    units = points.astype("<i4").tobytes()
    rows = (units[4 * start : 4 * stop] for start, stop in itertools.pairwise(splits.tolist()))
    return array_of(row.decode("utf-32-le", handler).encode(name) for row in rows)


def _grams(
    rows: Vectors,
    batches: int,
    left: np.ndarray,
    right: np.ndarray,
    *,
    widths: Sequence[int],
    separator: Any,
    padding: int,
    keep_short: bool,
) -> Vectors:
    """The n-grams of each row. `rows` are those of several `batches`, in equal shares."""
    pads = [width - 1 if padding < 0 else min(padding, width - 1) for width in widths]
    words, lengths = _padded(rows, left, right, margin := max(pads))
    # For each row and width: the first word of its first n-gram, their number, and their width.
    unused, sizes = margin - np.array(pads), np.tile(widths, (len(lengths), 1))
    firsts = splits_of(lengths)[:-1, None] + unused
    counts = np.maximum(lengths[:, None] - 2 * unused - sizes + 1, 0)
    # As in TensorFlow, an empty row gives n-grams of padding only if its batch has some word.
    has_words = rows.lengths.reshape(batches, -1).any(axis=1)
    counts[~has_words.repeat(len(counts) // batches)] = 0
    if keep_short:
        is_short = (rows.lengths > 0) & ~counts.any(axis=1)
        counts[is_short, 0], sizes[is_short, 0] = 1, lengths[is_short]
    starts = runs(firsts.ravel(), counts.ravel())
    stops = starts + sizes.repeat(counts.ravel())
    return Vectors(join_runs(words, starts, stops, as_bytes(separator)), counts.sum(axis=1))


def _padded(rows: Vectors, left: np.ndarray, right: np.ndarray, count: int) -> Vectors:
    if not count:
        return rows
    lengths = rows.lengths + 2 * count
    edges = splits_of(lengths)
    words = np.empty(edges[-1], object)
    words[edges[:-1, None] + np.arange(count)] = left.item()
    words[runs(edges[:-1] + count, rows.lengths)] = rows.values
    words[edges[1:, None] - np.arange(count) - 1] = right.item()
    return Vectors(words, lengths)


def _ngrams(words: np.ndarray, splits: np.ndarray, *pads: Any, **attrs: Any) -> list[np.ndarray]:
    grams, counts = _grams(Vectors(words, np.diff(splits)), 1, *pads, **attrs)
    return [grams, splits_of(counts)]


def _ngrams_of_rows(words: Any, splits: Any, *pads: Any, **attrs: Any) -> Any:
    if isinstance(splits, list) or not all(isinstance(pad, Same) for pad in pads):
        return NotImplemented
    count = count_of([words, splits])
    if not (vectors := as_vectors(spread(words, count))):
        return NotImplemented
    rows = Vectors(vectors.values, np.diff(spread(splits, count)).ravel())
    return ragged_columns(_grams(rows, count, *[pad.value for pad in pads], **attrs), count)


JOIN = per_string("StringJoin", "string*", _join, separator="")
JOIN_AXES = PureOp(
    "JoinAxes",
    "string",
    _join_axes,
    _infer_joined,
    attrs={"axes": None, "keepdims": False, "separator": ""},
    chunk=_join_axes_of_rows,
)
JOIN_ROWS = PureOp(
    "JoinRows",
    "string S",
    _join_rows,
    _one_per_row,
    attrs={"separator": ""},
)
ENCODE_ROWS = PureOp(
    "EncodeRows",
    "int32 S",
    _encode_rows,
    _one_per_row,
    attrs={"encoding": "UTF-8", "errors": "replace", "replacement_char": 0xFFFD},
)
NGRAMS = PureOp(
    "NGrams",
    "string S string string",
    _ngrams,
    lambda words, splits, *_, **__: [
        words._type_spec._relaxed(),
        TensorSpec(splits.shape, dtypes.int64),
    ],
    attrs={"widths": (), "separator": " ", "padding": 0, "keep_short": False},
    chunk=_ngrams_of_rows,
)


def _on_last_axis(function: Callable[[Any, Any], Any], tensor: Any) -> Any:
    """Calls `function(values, row_splits)`, which gives one item for each innermost row."""
    tensor = as_ragged_or_dense(tensor)
    if not tensor.shape.rank:
        raise ValueError(
            f"Expected a tensor of known rank 1 or more, got the shape {tensor.shape}."
        )
    if tensor.shape.rank == 1:
        return _on_last_axis(function, tensor[None])[0]
    rows = tensor if isinstance(tensor, RaggedTensor) else RaggedTensor.from_tensor(tensor)
    if rows.shape.rank == 2:
        return function(rows.values, rows.row_splits)
    result = rows.with_values(_on_last_axis(function, rows.values))
    return result if rows is tensor else result.to_tensor()


def join(inputs: Sequence[Any], separator: str = "", name: str | None = None) -> Any:
    """Joins the matching strings of several tensors."""
    return elementwise(lambda *parts: JOIN(*parts, separator=separator, name=name), *inputs)


def reduce_join(
    inputs: Any,
    axis: Any = None,
    keepdims: bool = False,
    separator: str = "",
    name: str | None = None,
) -> Any:
    """Joins the strings along `axis`, or all of them. A ragged tensor joins along its last axis."""
    axes = None if axis is None else np.ravel(constant_value(as_tensor(axis))).tolist()
    if axes == [None]:
        raise UnimplementedError(f"The axis must be a constant, but only a run can tell {axis}.")
    if not isinstance(inputs, RaggedTensor):
        return JOIN_AXES(inputs, axes=axes, keepdims=keepdims, separator=separator, name=name)
    if axes is None:
        joined = reduce_join(inputs.flat_values, separator=separator)
        return ops.reshape(joined, [1] * len(inputs.shape)) if keepdims else joined
    if axes not in ([-1], [len(inputs.shape) - 1]):
        raise UnimplementedError(f"A ragged tensor joins along axis -1 or None, not {axis}.")
    joined = _on_last_axis(lambda *rows: JOIN_ROWS(*rows, separator=separator), inputs)
    return joined[..., None] if keepdims else joined


def unicode_encode(
    input: Any,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> Any:
    """A string from each row of code points."""
    attrs = {"encoding": output_encoding, "errors": errors, "replacement_char": replacement_char}
    return _on_last_axis(lambda *rows: ENCODE_ROWS(*rows, **attrs, name=name), input)


def unicode_transcode(
    input: Any,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """Each string in another encoding. From UTF-8 to UTF-8, it mends or drops invalid bytes."""

    def transcode(strings: Any) -> Tensor:
        options = errors, replacement_char, replace_control_characters
        points = unicode_decode(ops.reshape(strings, [-1]), input_encoding, *options)
        return ops.reshape(unicode_encode(points, output_encoding), ops.shape(strings), name)

    return elementwise(transcode, input)


def ngrams(
    data: Any,
    ngram_width: int | Sequence[int],
    separator: str = " ",
    pad_values: Any = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    """The n-grams along the last axis. `pad_values` is one string, or a left and a right one."""
    widths = np.ravel(ngram_width).tolist()
    if min(widths) < 1 or (padding_width is not None and padding_width < 1):
        raise ValueError(f"Widths must be at least 1, got {ngram_width} and {padding_width}.")
    if pad_values is None and padding_width is not None:
        raise ValueError("padding_width needs pad_values.")
    pads = pad_values if isinstance(pad_values, tuple | list) else [pad_values or ""] * 2
    padding = 0 if pad_values is None else padding_width or -1
    attrs = {"widths": widths, "separator": separator, "padding": padding}

    def of_rows(words: Tensor, splits: Tensor) -> RaggedTensor:
        parts = NGRAMS(
            words, splits, *pads, **attrs, keep_short=preserve_short_sequences, name=name
        )
        return RaggedTensor(*parts)

    result = _on_last_axis(of_rows, data)
    is_ragged = isinstance(result, RaggedTensor) and not isinstance(data, RaggedTensor)
    return result.to_tensor() if is_ragged else result
