"""Ragged tensors and their spec."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import dtypes, ops
from ..core.folding import constant_value
from ..core.op import as_tensor
from ..core.tensor import OPERATORS, Tensor, is_symbolic
from ..ops.rules import zero_of
from ..shapes import TensorShape, as_shape
from ..sparse import SparseTensor
from ..spec import CompositeTensor, TensorSpec, TypeSpec
from . import indexing, partitions
from .value import RaggedTensorValue


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: elementwise(OPERATORS[name], *operands[:: -1 if reflected else 1])


def _indices(value: Any) -> Tensor:
    return as_tensor(value, dtype_hint=None if isinstance(value, np.ndarray) else dtypes.int64)


def _row_count(values: Any) -> Tensor:
    if isinstance(values, RaggedTensor):
        return values.nrows(dtypes.int64)
    return ops.shape(values, out_type=dtypes.int64)[0]


class RaggedTensor(CompositeTensor):
    """Rows of differing lengths: row i is `values[row_splits[i]:row_splits[i + 1]]`.

    Make one with `ragged.constant` or a `from_...` method.
    """

    __array_priority__ = 100

    def __init__(self, values: Any, row_splits: Tensor, width: int | None = None) -> None:
        self.values = values
        self.row_splits = row_splits
        self._width = width  # The length of every row, where it is known to be one length.

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: Any, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        """Rows that start and end at these offsets."""
        values, splits = as_ragged_or_dense(values), _indices(row_splits)
        if isinstance(values, RaggedTensor) and splits.dtype is not values.row_splits.dtype:
            splits = ops.cast(splits, values.row_splits.dtype)
        if validate:
            splits = partitions.CHECKED_SPLITS(splits, _row_count(values))
        return cls(values, splits)

    @classmethod
    def from_row_lengths(
        cls, values: Any, row_lengths: Any, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        """Rows of these lengths."""
        splits = partitions.SPLITS_FROM_LENGTHS(_indices(row_lengths))
        return cls.from_row_splits(values, splits, name, validate)

    @classmethod
    def from_row_starts(
        cls, values: Any, row_starts: Any, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        """Rows that start at these offsets. The last takes the rest of the values."""
        values, starts = as_ragged_or_dense(values), _indices(row_starts)
        end = ops.cast([_row_count(values)], starts.dtype)
        return cls.from_row_splits(values, ops.concat([starts, end], 0), name, validate)

    @classmethod
    def from_row_limits(
        cls, values: Any, row_limits: Any, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        """Rows that end at these offsets."""
        return cls.from_row_splits(values, ops.pad(_indices(row_limits), [[1, 0]]), name, validate)

    @classmethod
    def from_value_rowids(
        cls,
        values: Any,
        value_rowids: Any,
        nrows: Any = None,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        """Puts each value in the row that `value_rowids` names. The ids are sorted."""
        rowids = _indices(value_rowids)
        count = ops.cast(-1 if nrows is None else nrows, rowids.dtype)
        splits = partitions.SPLITS_FROM_ROWIDS(rowids, count)
        if isinstance(nrows, int):
            splits.set_shape([nrows + 1])
        elif nrows is None and (known := constant_value(rowids)) is not None:
            splits.set_shape([int(known.max(initial=-1)) + 2])
        return cls.from_row_splits(values, splits, name, validate)

    @classmethod
    def from_uniform_row_length(
        cls,
        values: Any,
        uniform_row_length: Any,
        nrows: Any = None,
        validate: bool = True,
        name: str | None = None,
    ) -> "RaggedTensor":
        """Rows that all have one length."""
        values = as_ragged_or_dense(values)
        width = ops.cast(uniform_row_length, dtypes.int64)
        count = _row_count(values) // ops.maximum(width, 1) if nrows is None else nrows
        splits = ops.range(ops.cast(count, dtypes.int64) + 1) * width
        ragged = cls.from_row_splits(values, splits, name, validate)
        known = constant_value(width)
        return cls(values, ragged.row_splits, None if known is None else int(known))

    @classmethod
    def from_nested_row_splits(
        cls,
        flat_values: Any,
        nested_row_splits: Any,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """One ragged dimension for each vector of splits, the outermost first."""
        values = as_ragged_or_dense(flat_values)
        for splits in reversed(nested_row_splits):
            values = cls.from_row_splits(values, splits, name, validate)
        return values

    @classmethod
    def from_nested_row_lengths(
        cls,
        flat_values: Any,
        nested_row_lengths: Any,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """One ragged dimension for each vector of lengths, the outermost first."""
        splits = [partitions.SPLITS_FROM_LENGTHS(_indices(level)) for level in nested_row_lengths]
        return cls.from_nested_row_splits(flat_values, splits, name, validate)

    @classmethod
    def from_nested_value_rowids(
        cls,
        flat_values: Any,
        nested_value_rowids: Any,
        nested_nrows: Any = None,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """One ragged dimension for each vector of row ids, the outermost first."""
        counts = [None] * len(nested_value_rowids) if nested_nrows is None else nested_nrows
        if len(counts) != len(nested_value_rowids):
            raise ValueError(
                f"Expected a number of rows for each of the {len(nested_value_rowids)} vectors of "
                f"row ids, got {nested_nrows}."
            )
        values = as_ragged_or_dense(flat_values)
        for rowids, count in reversed(list(zip(nested_value_rowids, counts))):
            values = cls.from_value_rowids(values, rowids, count, name, validate)
        return values

    @classmethod
    def from_tensor(
        cls,
        tensor: Any,
        lengths: Any = None,
        padding: Any = None,
        ragged_rank: int = 1,
        name: str | None = None,
        row_splits_dtype: Any = dtypes.int64,
    ) -> "RaggedTensor":
        """The rows of a dense tensor, cut to `lengths` or without their trailing `padding`."""
        if lengths is not None and padding is not None:
            raise ValueError("Pass lengths or padding, not both.")
        tensor = as_tensor(tensor)
        tensor.shape.with_rank_at_least(ragged_rank + 1)
        width, sizes = None, ops.shape(tensor, out_type=dtypes.int64)
        if padding is not None and ragged_rank == 1:
            lengths = partitions.UNPADDED_LENGTHS(ops.equal(tensor, padding))
        elif lengths is None or ragged_rank > 1:
            width = tensor.shape[1]
        row_lengths = (
            ops.fill(sizes[:1], sizes[1]) if lengths is None or ragged_rank > 1 else lengths
        )
        splits, values = partitions.UNPAD(tensor, _indices(row_lengths))
        if tensor.shape[0] is not None:
            splits.set_shape([tensor.shape[0] + 1])
        if ragged_rank > 1:
            values = cls.from_tensor(values, lengths, padding, ragged_rank - 1)
        return cls(values, splits, width).with_row_splits_dtype(row_splits_dtype)

    @classmethod
    def from_sparse(
        cls, st_input: SparseTensor, name: str | None = None, row_splits_dtype: Any = dtypes.int64
    ) -> "RaggedTensor":
        """The rows of a sparse matrix whose values stand at the left of each row."""
        st_input = SparseTensor.from_value(st_input)
        st_input.shape.with_rank(2)
        splits = partitions.SPLITS_FROM_SPARSE(st_input.indices, st_input.dense_shape)
        if st_input.shape[0] is not None:
            splits.set_shape([st_input.shape[0] + 1])
        return cls(st_input.values, splits).with_row_splits_dtype(row_splits_dtype)

    @property
    def dtype(self) -> dtypes.DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        edges = self.row_splits.shape[0]
        return TensorShape([edges and edges - 1, self._width]) + self.values.shape[1:]

    def get_shape(self) -> TensorShape:
        return self.shape

    @property
    def flat_values(self) -> Tensor:
        return self._levels()[-1].values

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        return tuple(level.row_splits for level in self._levels())

    @property
    def ragged_rank(self) -> int:
        return len(self._levels())

    def _levels(self) -> list["RaggedTensor"]:
        return [self, *(self.values._levels() if isinstance(self.values, RaggedTensor) else ())]

    @property
    def _type_spec(self) -> "RaggedTensorSpec":
        return RaggedTensorSpec(self.shape, self.dtype, self.ragged_rank, self.row_splits.dtype)

    def nrows(self, out_type: Any = None, name: str | None = None) -> Tensor:
        """The number of rows."""
        return ops.shape(self.row_splits, out_type=out_type or self.row_splits.dtype)[0] - 1

    def row_starts(self, name: str | None = None) -> Tensor:
        return self.row_splits[:-1]

    def row_limits(self, name: str | None = None) -> Tensor:
        return self.row_splits[1:]

    def row_lengths(self, axis: int = 1, name: str | None = None) -> Any:
        """The lengths of the rows along `axis`; ragged for an axis past 1."""
        axis = range(len(self.shape))[axis] if self.shape else axis
        if axis <= 1:
            return partitions.ROW_LENGTHS(self.row_splits) if axis else self.nrows()
        inner = self.values
        if not isinstance(inner, RaggedTensor):
            inner = self.from_tensor(inner, row_splits_dtype=self.row_splits.dtype)
        return self.with_values(inner.row_lengths(axis - 1))

    def nested_row_lengths(self, name: str | None = None) -> tuple[Tensor, ...]:
        return tuple(level.row_lengths() for level in self._levels())

    def value_rowids(self, name: str | None = None) -> Tensor:
        """The row of each value."""
        rowids = partitions.ROW_IDS(self.row_splits)
        rowids.set_shape([self.values.shape[0]])
        return rowids

    def nested_value_rowids(self, name: str | None = None) -> tuple[Tensor, ...]:
        return tuple(level.value_rowids() for level in self._levels())

    def bounding_shape(
        self, axis: Any = None, name: str | None = None, out_type: Any = None
    ) -> Tensor:
        """The shape of the smallest dense tensor that holds every row."""
        sizes = partitions.BOUNDING_SHAPE(self.flat_values, *self.nested_row_splits)
        sizes = ops.cast(sizes, out_type or self.row_splits.dtype)
        return sizes if axis is None else ops.gather(sizes, axis)

    def with_values(self, new_values: Any) -> "RaggedTensor":
        """The same rows over other values."""
        return RaggedTensor(as_ragged_or_dense(new_values), self.row_splits, self._width)

    def with_flat_values(self, new_values: Any) -> "RaggedTensor":
        """The same rows, at every level, over other innermost values."""
        is_nested = isinstance(self.values, RaggedTensor)
        return self.with_values(
            self.values.with_flat_values(new_values) if is_nested else new_values
        )

    def with_row_splits_dtype(self, dtype: Any) -> "RaggedTensor":
        values = self.values
        if isinstance(values, RaggedTensor):
            values = values.with_row_splits_dtype(dtype)
        return RaggedTensor(values, ops.cast(self.row_splits, dtype), self._width)

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """Flattens the axes from `outer_axis` to `inner_axis` into one."""
        axes = range(len(self.shape))
        return _merge_dims(self, axes[outer_axis], axes[inner_axis])

    def to_tensor(
        self, default_value: Any = None, name: str | None = None, shape: Any = None
    ) -> Tensor:
        """A dense tensor, padded with `default_value`. `shape` pads or cuts; None fits the rows."""
        values = self.flat_values
        if shape is None or (isinstance(shape, TensorShape) and not shape):
            shape = [None] * len(self.shape) if self.shape else -1
        if isinstance(shape, list | tuple | TensorShape):
            known = self.shape.with_rank(len(shape))
            sizes = [own if size is None else size for size, own in zip(shape, known)]
            shape = [ops.cast(-1 if size is None else size, dtypes.int64) for size in sizes]
        default = zero_of(values.dtype.as_numpy_dtype) if default_value is None else default_value
        return partitions.TO_DENSE(shape, values, default, *self.nested_row_splits, name=name)

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        """The same values as a sparse tensor."""
        indices = partitions.SPARSE_INDICES(self.flat_values, *self.nested_row_splits)
        values = ops.reshape(self.flat_values, [-1])
        return SparseTensor(indices, values, self.bounding_shape(out_type=dtypes.int64))

    def _plain(self) -> RaggedTensorValue:
        values = self.values
        plain = values._plain() if isinstance(values, RaggedTensor) else np.asarray(values)
        return RaggedTensorValue(plain, np.asarray(self.row_splits))

    def to_list(self) -> list[Any]:
        """The rows as nested Python lists."""
        return self._plain().to_list()

    def numpy(self) -> np.ndarray:
        """An object array of rows, or a dense array if they have one length."""
        return np.asarray(self._plain())

    __getitem__ = indexing.getitem

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self.row_splits) - 1))

    def __bool__(self) -> bool:
        raise TypeError("A ragged tensor has no truth value. Reduce its flat_values first.")

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __xor__ = __rxor__ = _operator("xor")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("lt", "le", "gt", "ge"))
    __neg__, __abs__, __invert__ = map(_operator, ("neg", "abs", "invert"))

    # As for dense tensors: in a session's graph these are keys of feeds.
    def __eq__(self, other: object) -> Any:
        by_value = self.flat_values._compares_values and other is not None
        return elementwise(OPERATORS["eq"], self, other) if by_value else self is other

    def __ne__(self, other: object) -> Any:
        equal = self == other
        return not equal if isinstance(equal, bool) else ~equal

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        if is_symbolic(self.flat_values) or is_symbolic(self.row_splits):
            return f"tf.RaggedTensor(values={self.values}, row_splits={self.row_splits})"
        return f"<tf.RaggedTensor {self.to_list()}>"


def as_ragged_or_dense(value: Any) -> Any:
    if isinstance(value, RaggedTensorValue):
        return RaggedTensor(as_ragged_or_dense(value.values), as_tensor(value.row_splits))
    return value if isinstance(value, RaggedTensor) else as_tensor(value)


def _merge_dims(tensor: Any, outer: int, inner: int) -> Any:
    if outer > inner:
        raise ValueError(f"The outer axis {outer} comes after the inner axis {inner}.")
    if outer == inner:
        return tensor
    if not isinstance(tensor, RaggedTensor):
        sizes = ops.shape(tensor)
        merged = ops.reduce_prod(sizes[outer : inner + 1], keepdims=True)
        return ops.reshape(tensor, ops.concat([sizes[:outer], merged, sizes[inner + 1 :]], 0))
    if outer == 0:
        return _merge_dims(tensor.values, 0, inner - 1)
    if outer > 1:
        return tensor.with_values(_merge_dims(tensor.values, outer - 1, inner - 1))
    rows = tensor.values
    if not isinstance(rows, RaggedTensor):
        rows = RaggedTensor.from_tensor(rows, row_splits_dtype=tensor.row_splits.dtype)
    joined = RaggedTensor(rows.values, ops.gather(rows.row_splits, tensor.row_splits))
    return _merge_dims(joined, 1, inner - 1)


def elementwise(function: Callable[..., Any], *operands: Any) -> Any:
    """`function` on operands of which some may be ragged. Dense ones broadcast over the rows."""
    ragged = [operand for operand in operands if isinstance(operand, RaggedTensor)]
    if not ragged:
        return function(*operands)
    first = max(ragged, key=lambda operand: operand.ragged_rank)
    splits = first.row_splits
    for other in ragged:
        if other.row_splits is not first.row_splits:
            splits = partitions.SAME_SPLITS(splits, other.row_splits)
    values = elementwise(function, *(_by_value(operand, first) for operand in operands))
    return RaggedTensor(values, splits, first._width)


def _by_value(operand: Any, rows: RaggedTensor) -> Any:
    """What `operand` holds for each of `rows.values`."""
    if isinstance(operand, RaggedTensor):
        return operand.values
    rank = operand.shape.rank if isinstance(operand, Tensor) else np.ndim(operand)
    if not rank or rank < len(rows.shape) - 1:
        return operand
    dense = as_tensor(operand, dtype_hint=rows.dtype)
    dense = dense if rank == len(rows.shape) else dense[None]
    if dense.shape[1] != 1:
        raise ValueError(
            f"Cannot broadcast the shape {dense.shape} over ragged rows of shape {rows.shape}. "
            "Its size must be 1 in each ragged dimension."
        )
    return dense[0] if dense.shape[0] == 1 else ops.gather(dense[:, 0], rows.value_rowids())


class RaggedTensorSpec(TypeSpec):
    """Describes a ragged tensor. With `ragged_rank=0` it describes a dense row of one."""

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: Any = dtypes.int64,
    ) -> None:
        self.shape = as_shape(shape)
        self.dtype = dtypes.as_dtype(dtype)
        self.row_splits_dtype = dtypes.as_dtype(row_splits_dtype)
        if ragged_rank is None and self.shape.rank is None:
            raise ValueError("A RaggedTensorSpec needs a ragged_rank or a shape of known rank.")
        self.ragged_rank = len(self.shape) - 1 if ragged_rank is None else ragged_rank
        self.shape.with_rank_at_least(self.ragged_rank + 1)

    @classmethod
    def from_value(cls, value: RaggedTensor | RaggedTensorValue) -> "RaggedTensorSpec":
        return as_ragged_or_dense(value)._type_spec

    def _with(self, shape: TensorShape, more_ragged: int = 0) -> "RaggedTensorSpec":
        ragged_rank = self.ragged_rank + more_ragged
        return RaggedTensorSpec(shape, self.dtype, ragged_rank, self.row_splits_dtype)

    def _fields(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.ragged_rank, self.row_splits_dtype

    def _component_specs(self) -> list[TensorSpec]:
        """The flat values, then the splits from the outermost level in."""
        if not self.ragged_rank:
            return [TensorSpec(self.shape, self.dtype)]
        rows = self.shape[0]
        edges = [None if rows is None else rows + 1] + [None] * (self.ragged_rank - 1)
        values = TensorSpec([None] + self.shape[self.ragged_rank + 1 :], self.dtype)
        return [values, *(TensorSpec([size], self.row_splits_dtype) for size in edges)]

    def _to_components(self, value: Any) -> list[Any]:
        if not self.ragged_rank:
            return [value]
        if getattr(value, "ragged_rank", 0) != self.ragged_rank:
            raise TypeError(f"Expected a ragged tensor that fits {self}, got {value!r}.")
        return [value.flat_values, *value.nested_row_splits]

    def _from_components(self, tensors: Sequence[Any]) -> Any:
        values = tensors[0]
        for axis in range(self.ragged_rank, 0, -1):
            values = RaggedTensor(values, tensors[axis], self.shape[axis])
        return values

    def _to_plain(self, value: Any) -> Any:
        return value._plain() if self.ragged_rank else np.asarray(value)

    def _common(self, other: Any) -> "RaggedTensorSpec | None":
        if isinstance(other, TensorSpec) and not self.ragged_rank:
            other = RaggedTensorSpec(other.shape, other.dtype, 0, self.row_splits_dtype)
        if not isinstance(other, RaggedTensorSpec) or self._fields()[1:] != other._fields()[1:]:
            return None
        return self._with(self.shape.most_specific_compatible_shape(other.shape))

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        if isinstance(spec_or_value, RaggedTensorValue):
            spec_or_value = as_ragged_or_dense(spec_or_value)
        fits = super().is_compatible_with(spec_or_value)
        return fits and self.shape.is_compatible_with(spec_or_value.shape)

    def _relaxed(self) -> "RaggedTensorSpec":
        return self._with(TensorSpec(self.shape)._relaxed().shape)

    def _batch(self, size: int | None) -> "RaggedTensorSpec":
        return self._with([size] + self.shape, 1)

    def _unbatch(self) -> TypeSpec:
        if not self.ragged_rank:
            return TensorSpec(self.shape, self.dtype)._unbatch()
        return self._with(self.shape[1:], -1)

    def _stack(self, rows: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
        values, *levels = zip(*rows)
        dtype = self.row_splits_dtype.as_numpy_dtype
        lengths = [len(splits) - 1 for splits in levels[0]] if levels else list(map(len, values))
        inner = [partitions.stack_splits(level, dtype) for level in levels]
        return [np.concatenate(values), partitions.splits_of(lengths, dtype), *inner]

    def _unstack(self, components: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
        values, *levels = components
        if not levels:
            return [[values[row, ...]] for row in range(len(values))]
        rows = []
        for start, stop in itertools.pairwise(levels[0].tolist()):
            inner = []
            for level in levels[1:]:
                inner.append(level[start : stop + 1] - level[start])
                start, stop = level[start], level[stop]
            rows.append([values[start:stop], *inner])
        return rows

    def __repr__(self) -> str:
        return f"RaggedTensorSpec{self._fields()!r}"
