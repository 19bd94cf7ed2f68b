"""Ops that pass values on, change their type, or tell and change their shape."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.columns import Same
from ..core.folding import constant_list, constant_shape, moving, partial_value
from ..core.graph import building, current_graph, get_default_graph, in_graph_of
from ..core.op import PLACEHOLDER, Op, PureOp, as_tensor, convert_to_tensor
from ..core.overloads import overloaded
from ..core.tensor import Operand, Tensor, is_symbolic
from ..dtypes import DType, as_dtype
from ..errors import UnimplementedError
from ..shapes import UNKNOWN, TensorShape, as_shape
from ..spec import CompositeTensor, TensorSpec
from .rules import INDEX_TYPES, as_indices, checked_axis, like_first, of_rank, static_axis
from .vectors import each_value

_SHAPE_OF = operator.attrgetter("shape")


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor, a variable, or a ragged or sparse tensor."""
    return isinstance(x, Operand | CompositeTensor)


def _unchanged(x: Any, **attrs: Any) -> Any:
    return x


def _passed_back(node: Any, grad: Tensor) -> list[Tensor]:
    return [grad]


IDENTITY = PureOp(
    "Identity",
    "T",
    _unchanged,
    like_first,
    gradient=_passed_back,
    chunk=_unchanged,
    fold=partial_value,
)
STOP_GRADIENT = PureOp(
    "StopGradient", "T", _unchanged, like_first, gradient=lambda *_: [None], chunk=_unchanged
)
PLACEHOLDER_WITH_DEFAULT = PureOp(
    "PlaceholderWithDefault",
    "dtype",
    _unchanged,
    lambda x, *, shape: _default_spec(x, shape),
    attrs={"shape": UNKNOWN},
    gradient=_passed_back,
    chunk=_unchanged,
    fold=lambda x, *, shape: None,
)


def _default_spec(x: Tensor, shape: TensorShape) -> TensorSpec:
    x.shape.assert_is_compatible_with(shape)
    return TensorSpec(shape, x.dtype)


def identity(input: Any, name: str | None = None) -> Any:
    """The same value, from a new node that waits for the control dependencies in force."""
    if not isinstance(input, CompositeTensor):
        return IDENTITY(input, name=name)
    spec = input._type_spec
    return spec._from_components([IDENTITY(x, name=name) for x in spec._to_components(input)])


def stop_gradient(input: Any, name: str | None = None) -> Tensor:
    """The same value, which `gradients` treats as a constant."""
    return STOP_GRADIENT(input, name=name)


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """A tensor whose value each run must feed."""
    if isinstance(shape, list | tuple):
        shape = [None if size == -1 else size for size in shape]
    with building(get_default_graph()):
        return PLACEHOLDER(dtype=as_dtype(dtype), shape=as_shape(shape), name=name)


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """A tensor that is `input` unless a run feeds it."""
    input = as_tensor(input)
    with in_graph_of([input]):
        return PLACEHOLDER_WITH_DEFAULT(input, shape=as_shape(shape), name=name)


def _ensured(x: np.ndarray, *, shape: TensorShape) -> np.ndarray:
    if not shape.is_compatible_with(x.shape):
        raise ValueError(f"Shape {x.shape} is not compatible with the expected shape {shape}.")
    return x


def _ensured_rows(column: Any, *, shape: TensorShape) -> Any:
    rows = column if isinstance(column, list) else [column[0, ...]]
    for row in {row.shape: row for row in rows}.values():
        _ensured(row, shape=shape)
    return column


ENSURE_SHAPE = PureOp(
    "EnsureShape",
    "T",
    _ensured,
    lambda x, *, shape: TensorSpec(x.shape.merge_with(shape), x.dtype),
    attrs={"shape": UNKNOWN},
    gradient=_passed_back,
    chunk=_ensured_rows,
)


def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Tensor:
    """`x` with this static shape, which is checked when it runs."""
    return ENSURE_SHAPE(x, shape=as_shape(shape), name=name)


def _cast(x: np.ndarray, *, DstT: DType) -> np.ndarray:
    if x.dtype.kind == "O" or DstT is dtypes.string:
        raise UnimplementedError(
            "Cast between strings and numbers is not supported. "
            "Use strings.to_number or strings.as_string."
        )
    if x.dtype.kind == "c" and not DstT.is_complex:
        x = x.real
    return x.astype(DstT.as_numpy_dtype, copy=False)


def _cast_back(node: Any, grad: Tensor) -> list[Tensor]:
    return [cast(grad, node.inputs[0].dtype)]


def _fold_cast(x: Tensor, *, DstT: DType) -> Any:
    value = partial_value(x)
    if value is None or value.dtype != object:
        return None if value is None else _cast(value, DstT=DstT)
    return value if x.dtype in dtypes.INDICES and DstT in dtypes.INDICES else None


CAST = PureOp(
    "Cast",
    "SrcT",
    _cast,
    lambda x, *, DstT: TensorSpec(x.shape, DstT),
    attrs={"DstT": None},
    gradient=_cast_back,
    chunk=each_value(_cast),
    fold=_fold_cast,
)


@overloaded("first_values")
def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    """`x` in another dtype. Floats become integers by dropping their fraction."""
    x, dtype = as_tensor(x), as_dtype(dtype)
    return convert_to_tensor(x) if x.dtype is dtype else CAST(x, DstT=dtype, name=name)


def _bitcast_shape(shape: TensorShape, before: int, after: int) -> TensorShape:
    if before >= after:
        return shape if before == after else shape + [before // after]
    if shape.rank == 0 or shape[-1] not in (None, after // before):
        raise ValueError(f"The last dimension of {shape} must be {after // before}.")
    return shape[:-1]


def _bitcast(x: np.ndarray, *, type: DType) -> np.ndarray:
    shape = _bitcast_shape(TensorShape(x.shape), x.itemsize, type.size)
    return x.ravel().view(type.as_numpy_dtype).reshape(shape.as_list())


BITCAST = PureOp(
    "Bitcast",
    "T",
    _bitcast,
    lambda x, *, type: TensorSpec(_bitcast_shape(x.shape, x.dtype.size, type.size), type),
    attrs={"type": None},
    allowed={"T": dtypes.NUMBERS | {dtypes.bool}},
    chunk=on_dense(
        lambda x, *, type: (
            _bitcast(x, type=type) if x.ndim > 1 or x.itemsize >= type.size else NotImplemented
        )
    ),
)


def bitcast(input: Any, type: Any, name: str | None = None) -> Tensor:
    """The same bytes read as another dtype. The last axis takes up a difference in width."""
    return BITCAST(input, type=as_dtype(type), name=name)


def _measure(
    name: str, measure: Callable[[Any], Any], static: Callable[[TensorShape], Any], **attrs: Any
) -> Op:
    """An op that tells something of its input's shape. `static` does so for a partial shape."""

    def kernel(x: np.ndarray, out_type: DType = dtypes.int32) -> np.ndarray:
        return np.array(measure(x.shape), out_type.as_numpy_dtype)

    def infer(x: Tensor, out_type: DType = dtypes.int32) -> TensorSpec:
        return TensorSpec([x.shape.rank] if name == "Shape" else [], out_type)

    def chunk(column: Any, out_type: DType = dtypes.int32) -> Any:
        if isinstance(column, np.ndarray):
            return Same(kernel(column[0, ...], out_type))
        shapes = list(map(_SHAPE_OF, column))
        numbers = {shape: at for at, shape in enumerate(set(shapes))}  # There are seldom many.
        if len(set(map(len, numbers))) > 1:
            return NotImplemented
        measures = np.array(list(map(measure, numbers)), out_type.as_numpy_dtype)
        return measures[np.fromiter(map(numbers.get, shapes), np.intp, len(shapes))]

    def fold(x: Tensor, **attrs: Any) -> np.ndarray | None:
        known = static(x.shape)
        return None if known is None else np.array(known, object)

    return PureOp(name, "T", kernel, infer, attrs=attrs, chunk=chunk, fold=fold)


SHAPE = _measure("Shape", tuple, lambda shape: shape.dims, out_type=dtypes.int32)
SIZE = _measure("Size", math.prod, TensorShape.num_elements, out_type=dtypes.int32)
RANK = _measure("Rank", len, lambda shape: shape.rank)


def _measured(op: Op, input: Any, name: str | None, **attrs: Any) -> Tensor:
    """Where the static shape gives the answer, it is a constant, and `input` need not run."""
    x = as_tensor(input)
    if not (is_symbolic(x) and x.shape.is_fully_defined()):
        return op(x, name=name, **attrs)
    with building(current_graph([x])):
        value = op.kernel(np.broadcast_to(0, x.shape.as_list()), **attrs)
        return convert_to_tensor(value, name=name or op.name)


@overloaded("shape")
def shape(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    """The size of each axis, as a vector."""
    return _measured(SHAPE, input, name, out_type=as_dtype(out_type or dtypes.int32))


@overloaded("size")
def size(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    """The number of values."""
    return _measured(SIZE, input, name, out_type=as_dtype(out_type or dtypes.int32))


def rank(input: Any, name: str | None = None) -> Tensor:
    """The number of axes."""
    return _measured(RANK, input, name)


def _reshaped_back(node: Any, grad: Tensor) -> list[Tensor | None]:
    return [reshape(grad, shape(node.inputs[0]))] + [None] * (len(node.inputs) - 1)


def _reshaping(name: str, signature: str, kernel: Any, infer: Any, **options: Any) -> Op:
    """An op that keeps the values in their order."""

    def chunk(column: np.ndarray, *others: np.ndarray, **attrs: Any) -> np.ndarray:
        return column.reshape(len(column), *kernel(column[0, ...], *others, **attrs).shape)

    return PureOp(
        name,
        signature,
        kernel,
        lambda x, *others, **attrs: TensorSpec(infer(x.shape, *others, **attrs), x.dtype),
        allowed=INDEX_TYPES,
        gradient=_reshaped_back,
        chunk=on_dense(chunk),
        fold=moving(kernel),
        **options,
    )


def _reshape(x: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    wanted = sizes.ravel().tolist()
    if wanted and min(wanted) < -1:
        raise ValueError(f"Sizes must be -1 or more, got {wanted}.")
    return x.reshape(wanted)


def _reshape_shape(before: TensorShape, sizes: Tensor) -> TensorShape:
    sizes.shape.with_rank_at_most(1)
    wanted, count = constant_list(sizes), before.num_elements()
    if wanted is not None and wanted.count(-1) > 1:
        raise ValueError(f"Only one size may be -1, got {wanted}.")
    if wanted is None or count is None or None in wanted:
        return constant_shape(sizes)
    return TensorShape(_reshape(np.broadcast_to(0, count), np.array(wanted, int)).shape)


def _expand_dims(x: np.ndarray, axis: np.ndarray) -> np.ndarray:
    place = checked_axis(axis, x.ndim + 1)
    return x.reshape((*x.shape[:place], 1, *x.shape[place:]))


def _expand_dims_shape(before: TensorShape, axis: Tensor) -> TensorShape:
    rank = None if before.rank is None else before.rank + 1
    place = static_axis(axis, rank)
    return of_rank(rank) if place is None else before[:place] + [1] + before[place:]


def _squeeze_shape(before: TensorShape, *, squeeze_dims: list[int]) -> TensorShape:
    if before.rank is None or not (squeeze_dims or before.is_fully_defined()):
        return UNKNOWN
    axes = {checked_axis(axis, before.rank) for axis in squeeze_dims}
    if any(before[axis] not in (1, None) for axis in axes):
        raise ValueError(f"Cannot squeeze the axes {sorted(axes)}: each must have size 1.")
    return TensorShape(
        [n for axis, n in enumerate(before) if (axis not in axes if axes else n != 1)]
    )


RESHAPE = _reshaping("Reshape", "T Tshape", _reshape, _reshape_shape)
EXPAND_DIMS = _reshaping("ExpandDims", "T Tdim", _expand_dims, _expand_dims_shape)
SQUEEZE = _reshaping(
    "Squeeze",
    "T",
    lambda x, *, squeeze_dims: x.squeeze(tuple(squeeze_dims) or None),
    _squeeze_shape,
    attrs={"squeeze_dims": []},
)


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    """The same values in another shape. One size may be -1, and is worked out."""
    return RESHAPE(tensor, as_indices(shape), name=name)


@overloaded("expand_dims")
def expand_dims(input: Any, axis: Any, name: str | None = None) -> Tensor:
    """`input` with a new axis of size 1."""
    return EXPAND_DIMS(input, axis, name=name)


def squeeze(input: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """`input` without the given axes of size 1; by default, without all of them."""
    return SQUEEZE(input, squeeze_dims=[] if axis is None else np.ravel(axis).tolist(), name=name)
