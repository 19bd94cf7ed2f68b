"""Composites that lay values out: grids, rotations, diagonals and partitions."""

from typing import Any

from .. import dtypes
from ..core.graph import name_scope
from ..core.op import as_tensor
from ..core.tensor import Tensor
from . import filling
from .arithmetic import maximum, partners
from .basics import cast, expand_dims, reshape, shape, size
from .gathering import boolean_mask, gather, scatter_nd
from .joining import concat, stack, unstack
from .logic import equal, where
from .reductions import broadcast_to, reduce_max
from .rules import as_indices


def linspace(start: Any, stop: Any, num: Any, name: str | None = None) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`, both included, along a new first axis."""
    start, stop = partners(start, stop)
    with name_scope(name, "linspace", [start, stop, num]):
        step = (stop - start) / cast(maximum(num - 1, 1), start.dtype)
        start, stop = cast(start, step.dtype), cast(stop, step.dtype)
        turns = reshape(filling.range(num), [-1] + [1] * len(step.shape))
        return where(
            (turns > 0) & equal(turns, num - 1), stop, start + cast(turns, step.dtype) * step
        )


def meshgrid(*args: Any, indexing: str = "xy", name: str | None = None) -> list[Tensor]:
    """For each vector, its value at every point of their grid. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"Expected the indexing 'xy' or 'ij', got {indexing!r}.")
    order = list(range(len(args)))
    if indexing == "xy":
        order[:2] = order[1::-1]
    with name_scope(name, "meshgrid", args):
        sizes = [size(args[place]) for place in order]
        lines = [reshape(x, [-1 if i == at else 1 for i in order]) for at, x in enumerate(args)]
        return [broadcast_to(line, sizes) for line in lines]


def roll(input: Any, shift: Any, axis: Any, name: str | None = None) -> Tensor:
    """`input` moved by `shift` places along each `axis`. What leaves one end enters the other."""
    x = as_tensor(input)
    with name_scope(name, "Roll", [x, shift]):
        shifts, axes = (unstack(reshape(cast(v, dtypes.int32), [-1])) for v in (shift, axis))
        for places, along in zip(shifts, axes, strict=True):
            count = shape(x)[along]
            x = gather(x, (filling.range(count) - places) % count, axis=along)
        return x


def dynamic_partition(
    data: Any, partitions: Any, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    """For each i below `num_partitions`, the rows of `data` where `partitions` is i."""
    with name_scope(name, "DynamicPartition", [data, partitions]):
        checked = gather(filling.range(num_partitions), as_indices(partitions))
        return [boolean_mask(data, equal(checked, part)) for part in range(num_partitions)]


def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    weights: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """How often each label, by row, was predicted as each class, by column."""
    pairs = stack([cast(labels, dtypes.int64), cast(predictions, dtypes.int64)], 1)
    count = reduce_max(pairs) + 1 if num_classes is None else num_classes
    amounts = filling.ones_like(pairs[:, 0], dtype) if weights is None else cast(weights, dtype)
    return scatter_nd(pairs, amounts, [count, count], name)


def band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
    """Matrices with zeros past so many diagonals below and above the main one. -1 keeps all."""
    x = as_tensor(input)
    lower, upper = cast(num_lower, dtypes.int32), cast(num_upper, dtypes.int32)
    offsets = filling.range(shape(x)[-1]) - filling.range(shape(x)[-2])[:, None]
    inside = ((lower < 0) | (-offsets <= lower)) & ((upper < 0) | (offsets <= upper))
    return where(inside, x, filling.zeros([], x.dtype), name)


def diag(diagonal: Any, name: str | None = "diag") -> Tensor:
    """Square matrices with the last axis of `diagonal` on their main diagonals."""
    x = as_tensor(diagonal)
    return band_part(
        broadcast_to(expand_dims(x, -1), concat([shape(x), shape(x)[-1:]], 0)), 0, 0, name
    )
