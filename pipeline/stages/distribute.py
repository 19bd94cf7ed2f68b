"""`distribute`: one rank's rows of every global batch."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.errors import InvalidArgumentError
from ...engine.spec import NoneTensorSpec
from ..core.chunk import Chunk, Row
from ..core.description import frozen
from ..core.lazy import LazyChunk
from ..core.node import Node, Stage
from ..core.run import Run
from ..sources.arrays import unstacked
from .batch import Batch, rows_between, share_of
from .function import spec_is_known
from .prefetch import Prefetch
from .randomness import require_same_order
from .repeat import Repeat
from .shuffle import Shuffle
from .skip import Skip
from .stacking import Padding, Stacking
from .take import Take
from .with_options import WithOptions


@frozen
class Distribute(Stage):
    """With `slices` it cuts its rows from whole batches; without, its input reads only those."""

    name = "distribute"
    minimums = {"num_replicas": 1, "rank": 0}
    num_replicas: int
    rank: int
    slices: bool = True

    @property
    def spec(self) -> Any:
        def share(leaf: Any) -> Any:
            size = None if isinstance(leaf, NoneTensorSpec) else leaf.shape[0]
            return leaf._unbatch()._batch(size and len(self._own(size)))

        return nest.map_structure(share, self.source.spec) if self.slices else self.source.spec

    def signature(self) -> None:
        return None

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self._shares(run.indexable(self.source), positions)

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        for lazy in run._replace(distributed=True).stream(self.source, start):
            yield lazy._replace(read=functools.partial(self._shares, lazy))

    def _own(self, size: int) -> range:
        return share_of(size, self.num_replicas, self.rank)

    def _shares(self, lazy: LazyChunk, rows: np.ndarray) -> Chunk:
        chunk = lazy.read(rows)
        return Chunk.of_rows(list(map(self._share, chunk.rows()))) if self.slices else chunk

    def _share(self, batch: Row | Exception) -> Row | Exception:
        if isinstance(batch, Exception):
            return batch
        try:
            own = self._own(unstacked(self.source.spec, batch).size)
        except ValueError as error:
            return InvalidArgumentError(f"{self} needs batches. {error} Call batch() first.")
        return rows_between(self.source.spec, batch, own.start, own.stop)


def distributed(source: Node, num_replicas: Any, rank: Any) -> Node:
    node = Distribute(source, num_replicas, rank)
    if node.rank >= node.num_replicas:
        raise ValueError(f"The rank must be below num_replicas={num_replicas}, but is {rank}.")
    for stage in node.upstream:
        if isinstance(stage, Distribute):
            raise ValueError(f"This dataset has already been through {stage}.")
    require_same_order(source)
    if own := _reading_own_rows(source, node):
        return dataclasses.replace(node, source=own, slices=False)
    if spec_is_known(source) and any(_is_scalar(leaf) for leaf in nest.flatten(source.spec)):
        raise ValueError(f"distribute() needs batches, not {source.spec}. Call batch() first.")
    return node


def _is_scalar(leaf: Any) -> bool:
    return not isinstance(leaf, NoneTensorSpec) and leaf.shape.rank == 0


def _reading_own_rows(node: Node, share: Distribute) -> Node | None:
    """`node` with a batch stage that skips the other ranks' rows, if that gives the same."""
    if isinstance(node, Batch) and _rows_stand_alone(node.stacking):
        in_turn = any(isinstance(each, Shuffle) and each.blocks_at_once for each in node.upstream)
        return dataclasses.replace(
            node, num_replicas=share.num_replicas, rank=share.rank, in_turn=in_turn
        )
    if isinstance(node, Prefetch | WithOptions | Take | Skip | Repeat):
        source = _reading_own_rows(node.source, share)
        return source and dataclasses.replace(node, source=source)
    return None


def _rows_stand_alone(stacking: Stacking) -> bool:
    shapes = stacking.shapes if isinstance(stacking, Padding) else ()
    return all(shape is None or shape.is_fully_defined() for shape in shapes)
