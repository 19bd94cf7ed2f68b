"""Making ragged tensors, and running dense functions on their values."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .. import dtypes, nest, ops
from ..core.op import as_tensor, convert_to_tensor
from ..core.tensor import EagerTensor
from ..core.values import to_array
from .indexing import take
from .partitions import SAME_SPLITS, SIDE_BY_SIDE, splits_of
from .tensor import RaggedTensor, as_ragged_or_dense


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple | range) or bool(getattr(item, "ndim", 0))


def constant(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = dtypes.int64,
) -> Any:
    """A ragged tensor from nested lists. By default every dimension but the first is ragged."""
    if not _is_row(pylist):
        return convert_to_tensor(pylist, dtype)
    values, levels = list(pylist), []
    while any(map(_is_row, values)):
        if not all(map(_is_row, values)):
            raise ValueError("All the values of a ragged tensor must be nested equally deep.")
        levels.append(values)
        values = [item for row in values for item in row]
    if ragged_rank is None:
        ragged_rank = len(levels) - len(inner_shape or ())
    if ragged_rank < 0 or (ragged_rank > len(levels) and values):
        raise ValueError(f"Lists nested {len(levels) + 1} deep cannot have that ragged_rank.")
    levels += [[]] * (ragged_rank - len(levels))

    sizes = [{len(row) for row in level} for level in levels[ragged_rank:]]
    shape = [max(size) for size in sizes] if inner_shape is None else list(inner_shape)
    if sizes and sizes != [{size} for size in shape]:
        raise ValueError(
            f"Past ragged_rank={ragged_rank}, the rows must all have the shape {shape}."
        )
    count = len((levels + [values])[ragged_rank])
    plain = [item.numpy() if isinstance(item, EagerTensor) else item for item in values]
    flat = to_array(plain, dtype and dtypes.as_dtype(dtype)).reshape(count, *shape)
    index_type = dtypes.as_dtype(row_splits_dtype).as_numpy_dtype
    result: Any = convert_to_tensor(flat)
    for level in reversed(levels[:ragged_rank]):
        result = RaggedTensor(
            result, convert_to_tensor(splits_of(list(map(len, level)), index_type))
        )
    return result


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls `op` with each ragged argument replaced by its flat values, and keeps the rows."""
    leaves = nest.flatten((args, kwargs))
    ragged = [leaf for leaf in leaves if isinstance(leaf, RaggedTensor)]
    if not ragged:
        return op(*args, **kwargs)
    if len({leaf.ragged_rank for leaf in ragged}) > 1:
        raise ValueError("The ragged arguments of map_flat_values must have one ragged_rank.")
    flat = [leaf.flat_values if isinstance(leaf, RaggedTensor) else leaf for leaf in leaves]
    args, kwargs = nest.pack_sequence_as((args, kwargs), flat)
    result = op(*args, **kwargs)
    for level in reversed(list(zip(*(leaf._levels() for leaf in ragged)))):
        splits = functools.reduce(SAME_SPLITS, (rows.row_splits for rows in level))
        result = RaggedTensor(result, splits, level[0]._width)
    return result


def _as_rows(tensor: Any, like: RaggedTensor) -> RaggedTensor:
    """`tensor` with at least as many ragged dimensions as `like`."""
    if not isinstance(tensor, RaggedTensor):
        return RaggedTensor.from_tensor(
            as_tensor(tensor, like.dtype),
            ragged_rank=like.ragged_rank,
            row_splits_dtype=like.row_splits.dtype,
        )
    if tensor.ragged_rank < like.ragged_rank:
        return tensor.with_values(_as_rows(tensor.values, like.values))
    return tensor


def concat(values: Sequence[Any], axis: int, name: str | None = None) -> Any:
    """`concat` of tensors of which some are ragged."""
    ragged = [part for part in values if isinstance(part, RaggedTensor)]
    if not ragged:
        return ops.concat([as_tensor(part) for part in values], axis, name)
    deepest = max(ragged, key=lambda part: part.ragged_rank)
    parts = [_as_rows(part, deepest) for part in values]
    axis = range(len(deepest.shape))[axis]
    splits = [part.row_splits for part in parts]
    if axis > 1:
        inner = concat([part.values for part in parts], axis - 1)
        return RaggedTensor(inner, functools.reduce(SAME_SPLITS, splits))
    joined = concat([part.values for part in parts], 0)
    if axis == 0:
        lengths = ops.concat([part.row_lengths() for part in parts], 0)
        return RaggedTensor.from_row_lengths(joined, lengths, validate=False)
    new_splits, order = SIDE_BY_SIDE(*splits)
    return RaggedTensor(take(joined, order), new_splits)


def stack(values: Sequence[Any], axis: int = 0, name: str | None = None) -> Any:
    """Stacks tensors of one rank, whose sizes may differ, along a new axis."""
    parts = [as_ragged_or_dense(part) for part in values]
    axis = range(len(parts[0].shape) + 1)[axis]
    parts = [ops.expand_dims(part, axis) for part in parts]
    if len(parts[0].shape) > 1 and not any(isinstance(part, RaggedTensor) for part in parts):
        parts[0] = RaggedTensor.from_tensor(parts[0], ragged_rank=len(parts[0].shape) - 1)
    return concat(parts, axis, name)


def boolean_mask(data: Any, mask: Any, name: str | None = None) -> Any:
    """The values of `data` where `mask` is true, each still in its own row."""
    data, mask = as_ragged_or_dense(data), as_ragged_or_dense(mask)
    if mask.shape.rank == 1:
        return take(data, ops.where(mask)[:, 0])
    data, mask = (
        x if isinstance(x, RaggedTensor) else RaggedTensor.from_tensor(x) for x in (data, mask)
    )
    splits = SAME_SPLITS(data.row_splits, mask.row_splits)
    if mask.shape.rank == 2:
        kept_before = ops.pad(ops.cumsum(ops.cast(mask.values, splits.dtype)), [[1, 0]])
        splits = ops.gather(kept_before, splits)
    return RaggedTensor(boolean_mask(data.values, mask.values), splits)
