"""Reads many short datasets together, so that `flat_map` sets up no run for each.

Datasets are *alike* if they are in memory and differ only in their data. One of them then does the
arithmetic on positions for all.
"""

import collections
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.chunk import Chunk, Row, join_chunks, zip_chunks
from ..core.node import ENDLESS, Node
from ..core.run import Run
from ..core.world import WHOLE
from ..sources.arrays import Held, Slices, Tensors
from ..sources.ranges import Range
from .batch import Batch
from .repeat import Repeat
from .shard import Shard
from .skip import Skip
from .take import Take
from .zip import Zip

# Beyond these, a dataset's own run costs less than its elements or than a copy of its data.
LONGEST = 128
_MOST_BYTES = 1 << 16

_IN_MEMORY = Held, Slices, Tensors
_PICKING = Repeat, Shard, Skip, Take


class Short(NamedTuple):
    """A dataset that is `length` elements of what `read` gives by position, from `start` on."""

    read: Callable[[np.ndarray], Chunk]
    start: int
    length: int


class _NeedsRunError(Exception):
    """The dataset is like no other."""


def short_ones(rows: Iterable[Row | Exception], run: Run) -> dict[int, Short]:
    """Those of some datasets that can be read together, by row."""
    groups: dict[Hashable, dict[int, Node]] = collections.defaultdict(dict)
    for at, row in enumerate(rows):
        if not isinstance(row, Exception):
            dataset = row[0].item()
            try:
                groups[_likeness(dataset)][at] = dataset
            except (_NeedsRunError, ValueError):  # Its run will say what is wrong with it.
                continue
    found: dict[int, Short] = {}
    for group in groups.values():
        datasets = list(group.values())
        if (length := datasets[0].count(LONGEST + 1)) <= LONGEST:
            read = functools.partial(
                _read_in_a_row, datasets, length, run.nested(datasets[0], 0, 0)
            )
            found |= {at: Short(read, n * length, length) for n, at in enumerate(group)}
    return found


def _likeness(node: Any) -> tuple[Any, ...]:
    kind = type(node)
    if kind in _IN_MEMORY and node.chunk.estimate_bytes() <= _MOST_BYTES:
        return Held, node.chunk.size
    if kind is Range:
        return Range, node.count(ENDLESS), node.step, node.dtype
    if kind is Zip:
        return Zip, *map(_likeness, node.sources)
    if kind in _PICKING or (kind is Batch and node.share is WHOLE):
        numbers = [getattr(node, field) for field in node.minimums]
        stacking = node.stacking if kind is Batch else None
        return kind, node.origin, stacking, *numbers, _likeness(node.source)
    raise _NeedsRunError


def _read_in_a_row(datasets: list[Node], length: int, run: Run, positions: np.ndarray) -> Chunk:
    numbers, own = np.divmod(positions, length)
    needed, numbers = np.unique(numbers, return_inverse=True)
    return _read([datasets[number] for number in needed.tolist()], numbers, own, run)


def _read(alike: Sequence[Any], numbers: np.ndarray, positions: np.ndarray, run: Run) -> Chunk:
    """For each of `numbers`, the element of that dataset at its position."""
    first = alike[0]
    if isinstance(first, Held):
        whole = join_chunks([node.chunk for node in alike])
        return whole.take(numbers * first.chunk.size + positions)
    if isinstance(first, Range):
        return first.counted_from(np.array([node.start for node in alike])[numbers], positions)
    if isinstance(first, Zip):
        sides = zip(*[node.sources for node in alike])
        return zip_chunks([_read(side, numbers, positions, run) for side in sides])
    sources = [node.source for node in alike]
    if isinstance(first, Batch):
        rows, counts = first.rows_of(positions, first.source.count(ENDLESS))
        return first.stacked(_read(sources, numbers.repeat(counts), rows, run), rows, counts, run)
    (selection,) = first.select(positions, run)
    return _read(sources, numbers, selection.positions, run)
