"""A list of tensors that a loop can fill and read."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import dtypes
from ..core.columns import Same, count_of, spread
from ..core.folding import constant_shape, constant_value
from ..core.op import Op, as_tensor
from ..core.tensor import Tensor
from ..core.values import box
from ..dtypes import DType, as_dtype
from ..shapes import SCALAR, TensorShape, as_shape
from ..spec import VARIANT_SPEC, CompositeTensor, TensorSpec, TypeSpec
from . import filling
from .basics import cast, rank, shape
from .rules import as_indices, zero_of

_BLOCK = 256


class _Items:
    """An immutable list with gaps. It is kept in blocks, so that a write copies little."""

    def __init__(self, size: int, blocks: dict[int, dict[int, np.ndarray]]) -> None:
        self.size, self.blocks = size, blocks

    def get(self, index: int) -> np.ndarray | None:
        return self.blocks.get(index // _BLOCK, {}).get(index)

    def pairs(self) -> Iterable[tuple[int, np.ndarray]]:
        return (pair for block in self.blocks.values() for pair in block.items())

    def updated(self, pairs: Iterable[tuple[int, np.ndarray]], add: bool) -> "_Items":
        size, changed = self.size, {}
        for index, value in pairs:
            number, size = index // _BLOCK, max(size, index + 1)
            if number not in changed:
                changed[number] = dict(self.blocks.get(number, ()))
            block = changed[number]
            block[index] = np.asarray(block[index] + value) if add and index in block else value
        return _Items(size, self.blocks | changed)

    def __add__(self, other: "_Items") -> "_Items":
        """Gradients of an array are arrays, whose gaps stand for zeros."""
        return self.updated(other.pairs(), add=True)


class _Table(NamedTuple):
    """The arrays of all the rows of a chunk, as one whose items are dense columns."""

    items: _Items
    height: int

    def column(self) -> np.ndarray:
        return np.fromiter(map(_Row, itertools.repeat(self), range(self.height)), object)


class _Row(_Items):
    """One array of a table. Its items are picked out only for an op that goes row by row."""

    def __init__(self, table: _Table, row: int) -> None:
        self.table, self.row, self.size = table, row, table.items.size

    @functools.cached_property
    def blocks(self) -> dict[int, dict[int, np.ndarray]]:  # type: ignore[override]
        pairs = ((index, column[self.row, ...]) for index, column in self.table.items.pairs())
        return _Items(self.size, {}).updated(pairs, add=False).blocks


def _table_of(column: Any) -> _Items | None:
    """The items of the table whose rows these are, all of them and in order."""
    rows = column.tolist() if isinstance(column, np.ndarray) else [None]
    if not isinstance(rows[0], _Row) or (table := rows[0].table).height != len(rows):
        return None
    is_whole = all(type(x) is _Row and x.table is table and x.row == n for n, x in enumerate(rows))
    return table.items if is_whole else None


def _positions(indices: np.ndarray, size: float) -> list[int]:
    positions = indices.ravel().tolist()
    for index in positions:
        if not 0 <= index < size:
            raise IndexError(
                f"The index {index} is not in [0, {size}). A TensorArray grows only when it is "
                "written to, with dynamic_size=True."
            )
    return positions


def _put(items: Any, indices: Any, values: np.ndarray, *, grow: bool, add: bool) -> np.ndarray:
    positions = _positions(indices, np.inf if grow else items.item().size)
    rows = [values[row, ...] for row in range(len(values))] if indices.ndim else [values]
    return box(items.item().updated(zip(positions, rows, strict=True), add))


def _put_rows(items: Any, indices: Any, values: Any, **attrs: bool) -> Any:
    if not isinstance(indices, Same) or isinstance(values, list):
        return NotImplemented
    is_new = isinstance(items, Same) and not items.value.item().blocks
    if (table := items.value.item() if is_new else _table_of(items)) is None:
        return NotImplemented
    values = spread(values, height := count_of([items, values]))
    written = _put(box(table), indices.value, values.swapaxes(0, indices.value.ndim), **attrs)
    return _Table(written.item(), height).column()


def _rows(items: _Items, positions: Sequence[int], sizes: np.ndarray, dtype: DType) -> Any:
    """The rows, with zeros for gaps, and that row of zeros. -1 in `sizes` is an unknown size."""
    rows = [items.get(index) for index in positions]
    if rows and not any(row is None for row in rows):
        return rows, rows[0]
    if sizes.ndim and sizes.min(initial=0) >= 0:
        blank = sizes.tolist()
    elif items.blocks:
        blank = next(iter(items.pairs()))[1].shape
    elif rows:
        raise ValueError(f"Nothing was written at {positions[0]}, and element_shape is not known.")
    else:
        blank = sizes.clip(0).tolist() if sizes.ndim else []
    zeros = np.full(blank, zero_of(dtype.as_numpy_dtype))
    return [zeros if row is None else row for row in rows], zeros


def _take(items: Any, indices: np.ndarray, sizes: Any, *, dtype: DType, grow: bool) -> np.ndarray:
    positions = _positions(indices, np.inf if grow else items.item().size)
    rows, sample = _rows(items.item(), positions, sizes, dtype)
    if not indices.ndim:
        return rows[0]
    return np.stack(rows) if rows else sample[None][:0]


def _take_rows(items: Any, indices: Any, sizes: Any, **attrs: Any) -> Any:
    if not isinstance(indices, Same) or (table := _table_of(items)) is None:
        return NotImplemented
    positions = indices.value.ravel().tolist()
    if not positions or any(table.get(index) is None for index in positions):
        return NotImplemented  # Zeros stand for the gaps.
    return _take(box(table), indices.value, sizes, **attrs).swapaxes(0, indices.value.ndim)


def _element_shape(sizes: Tensor) -> TensorShape:
    return TensorShape(None) if sizes.shape.rank == 0 else constant_shape(sizes)


def _put_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    _, indices, values = node.inputs
    if not values.dtype.is_floating:
        return [None] * 3
    rest = PUT(grad, indices, filling.zeros_like(values), grow=True)
    sizes = shape(values)[rank(indices) :]
    return [rest, None, TAKE(grad, indices, sizes, dtype=values.dtype, grow=True)]


def _new(size: np.ndarray) -> np.ndarray:
    if size < 0:
        raise ValueError(f"The size of a TensorArray must not be negative, got {size}.")
    return box(_Items(size.item(), {}))


def _concat(items: Any, sizes: np.ndarray, *, dtype: DType) -> np.ndarray:
    rows, sample = _rows(items.item(), range(items.item().size), sizes, dtype)
    return np.concatenate(rows) if rows else np.atleast_1d(sample)[:0]


NEW = Op("TensorArrayNew", "int32", _new, lambda size: VARIANT_SPEC, fold=lambda size: None)
LENGTH = Op(
    "TensorArrayLength",
    "variant",
    lambda items: np.int32(items.item().size),
    lambda items: TensorSpec(SCALAR, dtypes.int32),
)
PUT = Op(
    "TensorArrayPut",
    "variant int32 T",
    _put,
    lambda *inputs, **attrs: VARIANT_SPEC,
    attrs={"grow": False, "add": False},
    gradient=_put_gradient,
    chunk=_put_rows,
)
TAKE = Op(
    "TensorArrayTake",
    "variant int32 int32",
    _take,
    lambda items, at, sizes, *, dtype, grow: TensorSpec(at.shape + _element_shape(sizes), dtype),
    attrs={"dtype": None, "grow": False},
    gradient=lambda node, grad: [
        PUT(NEW(0), node.inputs[1], grad, grow=True, add=True),
        None,
        None,
    ],
    chunk=_take_rows,
)
JOIN = Op(
    "TensorArrayJoin",
    "variant int32",
    _concat,
    lambda items, sizes, *, dtype: TensorSpec([None] + _element_shape(sizes)[1:], dtype),
    attrs={"dtype": None},
)


@dataclasses.dataclass(frozen=True)
class TensorArraySpec(TypeSpec):
    """What is known of a TensorArray. `size` is None where it is not."""

    element_shape: TensorShape
    dtype: DType
    dynamic_size: bool
    infer_shape: bool
    size: int | None

    def _component_specs(self) -> list[TensorSpec]:
        return [VARIANT_SPEC]

    def _to_components(self, value: Any) -> list[Any]:
        return [value.flow]

    def _from_components(self, tensors: Sequence[Any]) -> "TensorArray":
        array = object.__new__(TensorArray)
        array._spec, array.flow = self, tensors[0]
        return array

    def _common(self, other: Any) -> "TensorArraySpec | None":
        if not isinstance(other, TensorArraySpec) or other.dtype is not self.dtype:
            return None
        mine, theirs = self.element_shape, other.element_shape
        if self.infer_shape and mine.is_compatible_with(theirs):
            element_shape = mine.merge_with(theirs)  # One of the two may not be written to yet.
        else:
            element_shape = mine.most_specific_compatible_shape(theirs)
        size = self.size if self.size == other.size else None
        return dataclasses.replace(self, element_shape=element_shape, size=size)


class TensorArray(CompositeTensor):
    """A list of tensors of one dtype. `write` gives a new array, and leaves this one as it is.

    With `infer_shape`, all the elements must have one shape. Reading never clears an element.
    """

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        *,
        infer_shape: bool = True,
        element_shape: Any = None,
        name: str | None = None,
    ) -> None:
        if size is None:
            raise ValueError("Pass the size of the TensorArray; 0 with dynamic_size=True.")
        count = None if dynamic_size else constant_value(as_tensor(size))
        self.flow: Tensor = NEW(cast(size, dtypes.int32), name=name)
        self._spec = TensorArraySpec(
            as_shape(element_shape),
            as_dtype(dtype),
            bool(dynamic_size),
            infer_shape,
            None if count is None else int(count),
        )

    @property
    def _type_spec(self) -> TensorArraySpec:
        return self._spec

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def element_shape(self) -> TensorShape:
        return self._spec.element_shape

    @property
    def dynamic_size(self) -> bool:
        return self._spec.dynamic_size

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements."""
        known = self._spec.size
        return LENGTH(self.flow, name=name) if known is None else filling.constant(known)

    def write(self, index: Any, value: Any, name: str | None = None) -> "TensorArray":
        """The array with `value` at `index`."""
        return self._with(index, 0, value, name)

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> "TensorArray":
        """The array with the rows of `value` at `indices`."""
        return self._with(indices, 1, value, name)

    def unstack(self, value: Any, name: str | None = None) -> "TensorArray":
        """The array with the rows of `value` as its first elements."""
        value = as_tensor(value, self.dtype)
        return self.scatter(filling.range(shape(value)[0]), value, name)

    def read(self, index: Any, name: str | None = None) -> Tensor:
        """The element at `index`; zeros if none was written."""
        return TAKE(self.flow, _indices(index, 0), self._sizes(), dtype=self.dtype, name=name)

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        """The elements at `indices`, stacked."""
        return TAKE(self.flow, _indices(indices, 1), self._sizes(), dtype=self.dtype, name=name)

    def stack(self, name: str | None = None) -> Tensor:
        """All the elements, joined along a new first axis."""
        return self.gather(filling.range(self.size()), name)

    def concat(self, name: str | None = None) -> Tensor:
        """All the elements, joined along their first axis."""
        return JOIN(self.flow, self._sizes(), dtype=self.dtype, name=name)

    def close(self, name: str | None = None) -> None:
        """Has no effect: an array's memory goes with the array."""

    def _sizes(self) -> Tensor:
        sizes = self.element_shape.dims
        return as_indices(-1 if sizes is None else [-1 if n is None else n for n in sizes])

    def _with(self, indices: Any, rank: int, value: Any, name: str | None) -> "TensorArray":
        spec, value = self._spec, as_tensor(value, self.dtype)
        merged = spec.element_shape.merge_with(value.shape[rank:])
        flow = PUT(self.flow, _indices(indices, rank), value, grow=spec.dynamic_size, name=name)
        if spec.infer_shape:
            spec = dataclasses.replace(spec, element_shape=merged)
        return spec._from_components([flow])


def _indices(indices: Any, rank: int) -> Tensor:
    tensor = as_indices(indices)
    tensor.shape.with_rank(rank)
    return cast(tensor, dtypes.int32)
