"""Ops that cut a block out of a tensor."""

import builtins
import contextlib
from typing import Any

import numpy as np

from .. import dtypes
from ..core.columns import Same, column_of
from ..core.folding import constant_list, constant_shape, moving
from ..core.graph import current_graph
from ..core.op import PureOp, as_tensor
from ..core.tensor import EagerTensor, Operand, Tensor
from ..shapes import UNKNOWN, TensorShape
from ..spec import TensorSpec
from .basics import cast, shape
from .filling import ones_like
from .rules import INDEX_TYPES, as_indices, of_rank

newaxis = None

_Span = builtins.slice
_ALL = _Span(None)
_UNKNOWN: Any = object()  # A bound that only the run will tell.
_MASKS = dict.fromkeys(
    ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], 0
)


def _block(sizes: Any, begin: list[Any], lengths: list[Any]) -> list[Any]:
    """The length of a slice along each axis, as far as it is known."""
    if not len(sizes) == len(begin) == len(lengths):
        raise ValueError(f"Expected {len(sizes)} values in begin and size: {begin}, {lengths}.")
    result = []
    for size, start, length in zip(sizes, begin, lengths):
        if length == -1:
            length = None if size is None or start is None else size - start
        first, count = start or 0, length or 0
        if first < 0 or count < 0 or (size is not None and first + count > size):
            raise ValueError(
                f"The slice at {begin} of size {lengths} is not inside {tuple(sizes)}."
            )
        result.append(length)
    return result


def _block_index(sizes: Any, begin: np.ndarray, lengths: np.ndarray) -> tuple[Any, ...]:
    starts = begin.tolist()
    spans = zip(starts, _block(sizes, starts, lengths.tolist()))
    return (..., *[_Span(start, start + length) for start, length in spans])


def _slice_rows(column: Any, begin: Any, size: Any) -> Any:
    if not (isinstance(column, np.ndarray) and isinstance(size, Same)) or isinstance(begin, list):
        return NotImplemented
    if isinstance(begin, Same):
        return column[_block_index(column.shape[1:], begin.value, size.value)]
    # A block at its own place in each row, as in a random crop.
    if begin.shape[1:] != size.value.shape or size.value.min(initial=1) < 1 or column.ndim < 2:
        return NotImplemented
    for corner in (begin.min(0), begin.max(0)):
        _block_index(column.shape[1:], corner, size.value)
    axes: Any = tuple(range(1, column.ndim))
    blocks = np.lib.stride_tricks.sliding_window_view(column, size.value.tolist(), axes)
    return blocks[(np.arange(len(column)), *begin.T)]


def _slice_spec(x: Tensor, begin: Tensor, size: Tensor) -> TensorSpec:
    starts, lengths = constant_list(begin), constant_list(size)
    if lengths is None:
        return TensorSpec(of_rank(x.shape.rank), x.dtype)
    starts = [None] * len(lengths) if starts is None else starts
    return TensorSpec(_block(x.shape or of_rank(len(starts)), starts, lengths), x.dtype)


def _slice_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    x, begin, _ = node.inputs
    end = begin + shape(grad, begin.dtype)
    whole = STRIDED_SLICE_GRAD(shape(x, begin.dtype), begin, end, ones_like(begin), grad)
    return [whole, None, None]


SLICE = PureOp(
    "Slice",
    "T Index Index",
    lambda x, begin, size: x[_block_index(x.shape, begin, size)],
    _slice_spec,
    allowed=INDEX_TYPES,
    gradient=_slice_gradient,
    chunk=_slice_rows,
)


def _bounds(*values: Any) -> list[Tensor]:
    """Vectors of indices, in the widest of their dtypes."""
    tensors = [as_indices(value) for value in values]
    if {x.dtype for x in tensors} == dtypes.INDICES:
        return [cast(x, dtypes.int64) for x in tensors]
    return tensors


def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    """The block that starts at `begin` and has the shape `size`, where -1 means all the rest."""
    return SLICE(input_, *_bounds(begin, size), name=name)


def numpy_index(
    begin: list[Any],
    end: list[Any],
    strides: list[Any],
    *,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
) -> tuple[Any, ...]:
    """What goes between NumPy's brackets. It always has an ellipsis, so the result is an array."""
    index: list[Any] = []
    bit = 1
    for start, stop, step in zip(begin, end, strides, strict=True):
        if ellipsis_mask & bit:
            index.append(...)
        elif new_axis_mask & bit:
            index.append(None)
        elif shrink_axis_mask & bit:
            index.append(start)
        else:
            index.append(
                _Span(None if begin_mask & bit else start, None if end_mask & bit else stop, step)
            )
        bit *= 2
    return tuple(index) if ellipsis_mask else (*index, ...)


def _strided_slice(x: np.ndarray, begin: Any, end: Any, strides: Any, **masks: int) -> np.ndarray:
    return x[numpy_index(begin.tolist(), end.tolist(), strides.tolist(), **masks)]


def _strided_rows(column: Any, *bounds: Any, **masks: int) -> Any:
    if not all(isinstance(bound, Same) for bound in bounds):
        return NotImplemented
    begin, end, strides = (bound.value.tolist() for bound in bounds)
    index = numpy_index(begin, end, strides, **masks)
    if isinstance(column, list):
        return column_of([row[index] for row in column])
    return column[(_ALL, *index)]


def _indexed_shape(before: TensorShape, index: tuple[Any, ...]) -> TensorShape:
    sizes, after = before.as_list(), []
    spanned = len(sizes) - sum(item is not None and item is not ... for item in index)
    if spanned < 0 or index.count(...) > 1:
        raise ValueError(f"Too many indices for a tensor of rank {len(sizes)}.")
    for item in index:
        if item is ...:
            after += [sizes.pop(0) for _ in range(spanned)]
        elif item is None:
            after.append(1)
        elif isinstance(item, _Span):
            size = sizes.pop(0)
            known = size is not None and _UNKNOWN not in (item.start, item.stop, item.step)
            after.append(len(range(size)[item]) if known else None)
        elif (
            (size := sizes.pop(0)) is not None and item is not _UNKNOWN and not -size <= item < size
        ):
            raise ValueError(f"The index {item} is out of bounds for an axis of size {size}.")
    return TensorShape(after)


def _strided_spec(x: Tensor, *bounds: Tensor, **masks: int) -> TensorSpec:
    known = [constant_list(bound) for bound in bounds]
    if x.shape.rank is None or None in known:
        return TensorSpec(UNKNOWN, x.dtype)
    begin, end, strides = ([_UNKNOWN if n is None else n for n in xs or ()] for xs in known)
    return TensorSpec(_indexed_shape(x.shape, numpy_index(begin, end, strides, **masks)), x.dtype)


def _strided_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    x, *bounds = node.inputs
    whole = STRIDED_SLICE_GRAD(shape(x, bounds[0].dtype), *bounds, grad, **node._attrs)
    return [whole, None, None, None]


def _unsliced(sizes: Any, begin: Any, end: Any, strides: Any, part: Any, **masks: int) -> Any:
    whole = np.zeros(sizes.tolist(), part.dtype)
    _strided_slice(whole, begin, end, strides, **masks)[...] = part
    return whole


STRIDED_SLICE = PureOp(
    "StridedSlice",
    "T Index Index Index",
    _strided_slice,
    _strided_spec,
    attrs=_MASKS,
    allowed=INDEX_TYPES,
    gradient=_strided_gradient,
    chunk=_strided_rows,
    fold=moving(_strided_slice),
)
STRIDED_SLICE_GRAD = PureOp(
    "StridedSliceGrad",
    "Index Index Index Index T",
    _unsliced,
    lambda sizes, *others, **masks: TensorSpec(constant_shape(sizes), others[-1].dtype),
    attrs=_MASKS,
    gradient=lambda node, grad: (
        [None] * 4 + [STRIDED_SLICE(grad, *node.inputs[1:4], **node._attrs)]
    ),
)


def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    name: str | None = None,
) -> Tensor:
    """`input_[begin[0]:end[0]:strides[0], ...]`. Bit i of a mask changes the meaning of item i."""
    begin = as_indices(begin)
    if strides is None:
        strides = [1] * begin.shape[0] if begin.shape[0] else ones_like(begin)
    masks = zip(_MASKS, (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask))
    return STRIDED_SLICE(input_, *_bounds(begin, end, strides), name=name, **dict(masks))


def _position(item: Any) -> Any:
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return int(item)
    if isinstance(item, Operand | np.ndarray):
        tensor = as_tensor(item)
        if tensor.dtype.is_integer and not tensor.shape.rank:
            return tensor if tensor.dtype in dtypes.INDICES else cast(tensor, dtypes.int64)
    raise TypeError(
        f"An index must be an integer, a slice, `...`, newaxis or a scalar integer tensor, got "
        f"{item!r}. To take several positions, use gather."
    )


def _is_plain(item: Any) -> bool:
    parts = (item.start, item.stop, item.step) if type(item) is _Span else (item,)
    return all(part is None or type(part) is int for part in parts)


def subscript(x: Any, key: Any) -> Tensor:
    """`x[key]` for NumPy's basic indices. As in TensorFlow, a list counts as a tuple."""
    items = key if isinstance(key, tuple | list) else (key,)
    if type(x) is EagerTensor and all(map(_is_plain, items)) and current_graph() is None:
        with contextlib.suppress(IndexError, ValueError):  # The op says what is wrong.
            return EagerTensor(x._array[(*items, ...)])
    masks, spans = dict(_MASKS), []
    for place, item in enumerate(items):
        bit = 1 << place
        if isinstance(item, _Span):
            masks["begin_mask"] |= bit * (item.start is None)
            masks["end_mask"] |= bit * (item.stop is None)
            given = zip((item.start, item.stop, item.step), (0, 0, 1))
            spans.append([default if n is None else _position(n) for n, default in given])
        elif item is ... or item is None:
            masks["new_axis_mask" if item is None else "ellipsis_mask"] |= bit
            spans.append([0, 0, 1])
        else:
            masks["shrink_axis_mask"] |= bit
            spans.append([start := _position(item), start + 1 if type(start) is int else 0, 1])
    if {n.dtype for span in spans for n in span if isinstance(n, Tensor)} == dtypes.INDICES:
        spans = [[cast(n, dtypes.int64) for n in span] for span in spans]
    bounds = list(zip(*spans)) or [(), (), ()]
    return STRIDED_SLICE(x, *_bounds(*bounds), name="strided_slice", **masks)
