"""Making ragged tensors, and running dense functions on their values."""

import functools
from collections.abc import Callable
from typing import Any

from .. import dtypes, nest
from ..core.op import convert_to_tensor
from ..core.tensor import EagerTensor
from ..core.values import to_array
from .partitions import SAME_SPLITS, splits_of
from .tensor import RaggedTensor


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
