"""Ways to make one batch of many elements: as they are, padded, or ragged."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import dtypes, nest
from ...engine.core import structure
from ...engine.core.columns import Column, concatenated, rows_of, stack_rows
from ...engine.core.folding import constant_value
from ...engine.core.op import as_tensor
from ...engine.core.tensor import Tensor, is_symbolic
from ...engine.elements import dense_spec
from ...engine.ragged import RaggedTensorSpec
from ...engine.shapes import TensorShape
from ...engine.spec import NoneTensorSpec, TensorSpec, TypeSpec
from ..core.chunk import Row
from ..core.description import Description, frozen

_FEW_ROWS, _LONG_ROW = 16, 256
_RANK = operator.attrgetter("ndim")


class MisfitError(ValueError):
    """One row cannot join the batch."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


@frozen
class Stacking(Description):
    """Stacks elements of equal shape."""

    method = "batch"

    def leaf_specs(self, spec: Any) -> list[TypeSpec]:
        """What each leaf of an element is taken for."""
        return nest.flatten(spec)

    def spec(self, spec: Any, size: int | None) -> Any:
        return nest.pack_sequence_as(spec, [leaf._batch(size) for leaf in self.leaf_specs(spec)])

    def keeps_dense(self, spec: Any) -> bool:
        """Whether dense columns are a batch as they stand."""
        return all(type(leaf) is TensorSpec for leaf in self.leaf_specs(spec))

    @functools.cached_property
    def _leaves(self) -> list[tuple[TypeSpec, slice]]:
        """Worked out once, since it serves one stage and so one spec."""
        return []

    def stack(self, spec: Any, columns: Sequence[Column]) -> Row:
        batch = []
        if not self._leaves:
            self._leaves[:] = structure.component_slices(self.leaf_specs(spec))
        for number, (leaf, where) in enumerate(self._leaves):
            try:
                if type(leaf) is TensorSpec:
                    batch.append(self._stack_tensors(columns[where.start], leaf, number))
                elif columns[where]:
                    batch += leaf._stack(list(zip(*map(rows_of, columns[where]))))
            except ValueError as error:
                subject = f"Its {path}" if (path := nest.paths(spec)[number]) else "It"
                raise MisfitError(getattr(error, "row", 0), f"{subject} {error}") from None
        return batch

    def _stack_tensors(self, column: Column, spec: TensorSpec, number: int) -> np.ndarray:
        if not isinstance(column, list):
            return np.ascontiguousarray(column)
        for row, array in enumerate(column):
            if array.shape != column[0].shape:
                raise MisfitError(
                    row,
                    f"has the shape {array.shape}, but the batch began with {column[0].shape}. "
                    "Resize or crop in a map first, or use padded_batch or ragged_batch.",
                )
        return stack_rows(column)


@frozen
class Ragged(Stacking):
    """A tensor whose shape is not fully known becomes a row of a ragged tensor."""

    method = "ragged_batch"
    row_splits_dtype: dtypes.DType

    def leaf_specs(self, spec: Any) -> list[TypeSpec]:
        return [self._as_row(leaf) for leaf in nest.flatten(spec)]

    def _as_row(self, leaf: TypeSpec) -> TypeSpec:
        if not isinstance(leaf, TensorSpec) or not leaf.shape or leaf.shape.is_fully_defined():
            return leaf
        last_unknown = max(axis for axis, size in enumerate(leaf.shape) if size is None)
        row = RaggedTensorSpec(leaf.shape, leaf.dtype, last_unknown, self.row_splits_dtype)
        return _DenseRow(row)


class _DenseRow(TypeSpec):
    """A dense tensor that is taken for a ragged one when it is batched."""

    def __init__(self, ragged: RaggedTensorSpec) -> None:
        self._ragged = ragged

    def _component_specs(self) -> list[TensorSpec]:
        return [TensorSpec(self._ragged.shape, self._ragged.dtype)]

    def _batch(self, size: int | None) -> TypeSpec:
        return self._ragged._batch(size)

    def _stack(self, rows: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
        return self._ragged._stack([self._components(array) for (array,) in rows])

    def _components(self, array: np.ndarray) -> list[np.ndarray]:
        rank = self._ragged.ragged_rank
        counts = np.cumprod(array.shape[: rank + 1])
        splits = [np.arange(counts[at] + 1) * array.shape[at + 1] for at in range(rank)]
        return [array.reshape(counts[-1], *array.shape[rank + 1 :]), *splits]


@frozen
class Padding(Stacking):
    """Pads each tensor to its shape, in which None means the longest of the batch."""

    method = "padded_batch"
    shapes: tuple[TensorShape | None, ...]
    values: tuple[Any, ...]

    def leaf_specs(self, spec: Any) -> list[TypeSpec]:
        pairs = zip(nest.flatten(spec), self.shapes)
        return [leaf if shape is None else TensorSpec(shape, leaf.dtype) for leaf, shape in pairs]

    def keeps_dense(self, spec: Any) -> bool:
        return False

    def _stack_tensors(self, column: Column, spec: TensorSpec, number: int) -> np.ndarray:
        wanted = spec.shape.as_list()
        if wanted == [None] and isinstance(column, list) and set(map(_RANK, column)) == {1}:
            return _padded_vectors(column, None, self.values[number])
        shapes = [column.shape[1:]] if isinstance(column, np.ndarray) else [x.shape for x in column]
        longest = [max(sizes) for sizes in zip(*shapes)]
        if set(map(len, shapes)) != {len(wanted)} or not _within(longest, wanted):
            row = next(row for row, shape in enumerate(shapes) if not _within(shape, wanted))
            raise MisfitError(
                row,
                f"has the shape {shapes[row]}, which does not fit the padded shape {spec.shape}. "
                "Cut it in a map first, or use None in padded_shapes.",
            )
        sizes = [size if limit is None else limit for size, limit in zip(longest, wanted)]
        if isinstance(column, np.ndarray) and list(shapes[0]) == sizes:
            return np.ascontiguousarray(column)
        if len(sizes) == 1 and isinstance(column, list):
            return _padded_vectors(column, sizes[0], self.values[number])
        batch = np.full((len(column), *sizes), self.values[number], column[0][...].dtype)
        if isinstance(column, np.ndarray):
            batch[tuple(map(slice, column.shape))] = column
        else:
            for row, array in enumerate(column):
                batch[row, ...][tuple(map(slice, array.shape))] = array
        return batch


def _padded_vectors(vectors: list[np.ndarray], size: int | None, value: Any) -> np.ndarray:
    lengths = list(map(len, vectors))
    size = max(lengths) if size is None else size
    batch = np.full((len(vectors), size), value, vectors[0].dtype)
    if len(vectors) > _FEW_ROWS and size < _LONG_ROW:
        batch[np.arange(size) < np.array(lengths)[:, None]] = concatenated(vectors)
    else:  # A mask would cost more than it saves.
        for row, vector in enumerate(vectors):
            batch[row, : lengths[row]] = vector
    return batch


def _within(shape: Sequence[int], limits: Sequence[int | None]) -> bool:
    return len(shape) == len(limits) and all(b is None or a <= b for a, b in zip(shape, limits))


def padding_for(spec: Any, shapes: Any = None, values: Any = None) -> Padding:
    """From `padded_shapes` and `padding_values` as users give them."""
    leaves = list(map(dense_spec, nest.flatten(spec)))
    shapes = [None] * len(leaves) if shapes is None else nest.flatten_up_to(spec, shapes)
    values = _spread(values, spec)
    for leaf, path in zip(leaves, nest.paths(spec)):
        if not isinstance(leaf, TensorSpec | NoneTensorSpec):
            raise TypeError(
                f"Only dense tensors can be padded, and the element{path} is {leaf}. Use batch(), "
                "or make it dense in a map first."
            )
    return Padding(tuple(map(_shape, leaves, shapes)), tuple(map(_value, leaves, values)))


def _spread(values: Any, spec: Any) -> list[Any]:
    """A value for each leaf of `spec`. One value may stand for a whole part of it."""
    if not (nest.is_nested(values) and nest.is_nested(spec)):
        return [values] * len(nest.flatten(spec))
    children = [child for _, child in nest.items(spec)]
    parts = nest.flatten_up_to(nest.like(spec, [...] * len(children)), values)
    return [value for pair in zip(parts, children) for value in _spread(*pair)]


def _shape(leaf: TypeSpec, given: Any) -> TensorShape | None:
    if not isinstance(leaf, TensorSpec):
        return None
    if isinstance(given, Tensor) and (given := constant_value(given)) is None:
        raise ValueError("padded_shapes must be known when the pipeline is built. Use None.")
    given = leaf.shape if given is None else given
    if not isinstance(given, TensorShape):
        sizes = np.array(given, object).ravel()
        given = TensorShape([None if size is None or size == -1 else size for size in sizes])
    if not given:
        raise ValueError(f"The rank of {leaf} is unknown, so it needs padded_shapes.")
    fits = zip(leaf.shape or (), given)
    if leaf.shape.rank not in (None, given.rank) or any(a and b and a > b for a, b in fits):
        raise ValueError(f"{leaf} cannot be padded to the shape {given}. Check padded_shapes.")
    return given


def _value(leaf: TypeSpec, given: Any) -> Any:
    if not isinstance(leaf, TensorSpec):
        return None
    default = b"" if leaf.dtype is dtypes.string else np.zeros((), leaf.dtype.as_numpy_dtype)
    try:
        value = as_tensor(default if given is None else given, leaf.dtype)
        value.shape.assert_has_rank(0)
    except (TypeError, ValueError) as error:
        raise TypeError(f"The padding value {given!r} is no scalar for {leaf}. {error}") from None
    return value if is_symbolic(value) else np.asarray(value)
