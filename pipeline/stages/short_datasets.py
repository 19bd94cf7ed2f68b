"""Reads many short datasets together, so that `flat_map` sets up no run for each.

Datasets are *alike* if they are in memory or in small files, and differ only in their data. One of
them then does the arithmetic on positions for all.
"""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine import files
from ..core.chunk import Chunk, Row, join_chunks, zip_chunks
from ..core.node import ENDLESS, Node
from ..core.run import Run
from ..core.world import WHOLE
from ..sources.arrays import Held, Slices, Tensors
from ..sources.csv import CsvRows
from ..sources.fixed_length import FixedLengthRecords
from ..sources.lines import TextLines
from ..sources.ranges import Range
from ..sources.tfrecord import Records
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
_IN_FILES = CsvRows, FixedLengthRecords, Records, TextLines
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
    datasets = {at: row[0].item() for at, row in enumerate(rows) if not isinstance(row, Exception)}
    in_files = _short_files(map(_first_node, datasets.values()), run)
    found: dict[int, Short] = {}
    groups: dict[Hashable, dict[int, Node]] = collections.defaultdict(dict)
    for at, dataset in datasets.items():
        if dataset in in_files:
            found[at] = in_files[dataset]
            continue
        try:
            groups[_likeness(dataset, in_files)][at] = dataset
        except (_NeedsRunError, ValueError):  # Its run will say what is wrong with it.
            continue
    for group in groups.values():
        alike = list(group.values())
        if (length := alike[0].count(LONGEST + 1)) <= LONGEST:
            read = _Alike(alike, length, in_files, run.nested(alike[0], 0, 0))
            found |= {at: Short(read, n * length, length) for n, at in enumerate(group)}
    return found


def _first_node(node: Any) -> Node:
    while type(node) in _PICKING or type(node) is Batch:
        node = node.source
    return node


def _short_files(nodes: Iterable[Node], run: Run) -> dict[Node, Short]:
    """Those that read one short and sound file. One source reads for all with the same options."""
    groups: dict[Hashable, list[Any]] = collections.defaultdict(list)
    for node in nodes:
        if type(node) in _IN_FILES and _is_one_small_file(node):
            options = node.__getstate__() | {"filenames": None}
            groups[type(node), *map(id, options.values())].append(node)
    found: dict[Node, Short] = {}
    for group in groups.values():
        source = dataclasses.replace(group[0], filenames=[node.paths[0] for node in group])
        read = functools.partial(run.nested(source, 0, 0).read, source)
        edges = itertools.pairwise(source.reader.starts(len(group)).tolist())
        for number, (start, stop) in enumerate(edges):
            if stop - start <= LONGEST and not source.reader.problem(number):
                found[group[number]] = Short(read, start, stop - start)
    return found


def _is_one_small_file(node: Any) -> bool:
    if node.compression_type or getattr(node, "lengths", None) or len(node.paths) != 1:
        return False
    try:
        return not files.is_url(node.paths[0]) and files.size(node.paths[0]) <= _MOST_BYTES
    except (OSError, ValueError):  # Its run will say what is wrong with it.
        return False


def _likeness(node: Any, in_files: dict[Node, Short]) -> tuple[Any, ...]:
    kind = type(node)
    if kind in _IN_MEMORY and node.chunk.estimate_bytes() <= _MOST_BYTES:
        return Held, node.chunk.size
    if kind is Range:
        return Range, node.count(ENDLESS), node.step, node.dtype
    if kind is Zip:
        return Zip, *[_likeness(side, in_files) for side in node.sources]
    if kind in _PICKING or (kind is Batch and node.share is WHOLE):
        numbers = [getattr(node, field) for field in node.minimums]
        stacking = node.stacking if kind is Batch else None
        return kind, node.origin, stacking, *numbers, _likeness(node.source, in_files)
    if short := in_files.get(node):
        return short.read, short.length
    raise _NeedsRunError


@dataclasses.dataclass(eq=False)
class _Alike:
    """Datasets of one length, in a row."""

    datasets: list[Node]
    length: int
    in_files: dict[Node, Short]
    run: Run

    def __call__(self, positions: np.ndarray) -> Chunk:
        numbers, own = np.divmod(positions, self.length)
        needed, numbers = np.unique(numbers, return_inverse=True)
        return self._read([self.datasets[number] for number in needed.tolist()], numbers, own)

    def _read(self, alike: Sequence[Any], numbers: np.ndarray, positions: np.ndarray) -> Chunk:
        """For each of `numbers`, the element of that dataset at its position."""
        first = alike[0]
        if isinstance(first, Held):
            whole = join_chunks([node.chunk for node in alike])
            return whole.take(numbers * first.chunk.size + positions)
        if isinstance(first, Range):
            return first.counted_from(np.array([node.start for node in alike])[numbers], positions)
        if short := self.in_files.get(first):
            starts = np.array([self.in_files[node].start for node in alike])
            return short.read(starts[numbers] + positions)
        if isinstance(first, Zip):
            sides = zip(*[node.sources for node in alike])
            return zip_chunks([self._read(side, numbers, positions) for side in sides])
        sources = [node.source for node in alike]
        if isinstance(first, Batch):
            rows, counts = first.rows_of(positions, first.source.count(ENDLESS))
            inputs = self._read(sources, numbers.repeat(counts), rows)
            return first.stacked(inputs, rows, counts, self.run)
        (selection,) = first.select(positions, self.run)
        return self._read(sources, numbers, selection.positions)
