"""`distribute`: one rank's rows of every global batch."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from ...engine import nest
from ...engine.core.tensor import is_symbolic
from ...engine.errors import InvalidArgumentError
from ...engine.spec import NoneTensorSpec
from ..core.chunk import Chunk, Row
from ..core.description import frozen, whole_number
from ..core.lazy import LazyChunk
from ..core.node import ENDLESS, Node, Stage
from ..core.run import Run
from ..core.world import Share, call_site
from ..sources.arrays import unstacked
from .agreement import agree_on_seeds
from .batch import Batch, rows_between
from .batch_by_tokens import BatchByTokens
from .bucket_by_sequence_length import Bucket
from .from_parts import Parts
from .function import spec_is_known
from .map import Map
from .prefetch import Prefetch
from .repeat import Repeat
from .shuffle import Shuffle
from .skip import Skip
from .stacking import Padding, Stacking
from .take import Take
from .with_options import WithOptions

_PASSES_ON = Prefetch | WithOptions | Take | Skip | Repeat


@frozen
class Distribute(Stage):
    """With `slices` it cuts its rows from whole batches; without, its input reads only those."""

    name = "distribute"
    share: Share
    slices: bool
    site: str = dataclasses.field(default_factory=call_site)

    @property
    def spec(self) -> Any:
        def own(leaf: Any) -> Any:
            size = None if isinstance(leaf, NoneTensorSpec) else leaf.shape[0]
            return leaf._unbatch()._batch(self.share.static_size(size))

        return nest.map_structure(own, self.source.spec) if self.slices else self.source.spec

    def signature(self) -> None:
        return None

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self._shares(run.indexable(self.source), positions)

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        for lazy in run.stream(self.source, start):
            yield lazy._replace(read=functools.partial(self._shares, lazy))

    def _shares(self, lazy: LazyChunk, rows: np.ndarray) -> Chunk:
        chunk = lazy.read(rows)
        return Chunk.of_rows(list(map(self._share, chunk.rows()))) if self.slices else chunk

    def _share(self, batch: Row | Exception) -> Row | Exception:
        if isinstance(batch, Exception):
            return batch
        try:
            size = unstacked(self.source.spec, batch).size
        except ValueError as error:
            return InvalidArgumentError(f"{self} needs batches. {error} Call batch() first.")
        if size < self.share.least_rows:
            return self.share.refusal(f"A batch that came to {self}", size)
        own = self.share.of(size)
        return rows_between(self.source.spec, batch, own.start, own.stop)

    def refuse_small_batches(self) -> None:
        """Those that can be foreseen. Any other is an error at its step, on all ranks."""
        node, sees_the_end = self.source, True
        while isinstance(node, _PASSES_ON | Map):
            node, sees_the_end = node.source, sees_the_end and not isinstance(node, Take)
        for parts in node.upstream if isinstance(node, Batch) else ():
            if isinstance(parts, Parts):
                parts.require_divisible(node.batch_size)  # type: ignore[attr-defined]
        if not (least := self.share.least_rows) or not isinstance(node, Batch | Bucket):
            return
        if (size := node.batch_size if isinstance(node, Batch) else min(node.batch_sizes)) < least:
            raise self.share.refusal(f"A batch of {node}", size)
        if (
            node.drop_remainder
            or (isinstance(node, Batch) and node.pad_remainder)
            or not sees_the_end
        ):
            return
        length = node.source.length()
        if isinstance(node, Bucket) and length != ENDLESS:
            raise self.share.refusal(f"At the end of an epoch, a bucket of {node} that", 1)
        if length not in (None, ENDLESS) and 0 < length % size < least:
            raise self.share.refusal(f"The last batch of {node}", length % size)


def distributed(source: Node, num_replicas: Any, rank: Any, uneven: bool) -> Node:
    share = _share(num_replicas, rank, uneven)
    for stage in source.nodes:
        if isinstance(stage, Distribute):
            raise ValueError(f"This dataset has already been through {stage}. Leave one out.")
    if spec_is_known(source) and any(_is_scalar(leaf) for leaf in nest.flatten(source.spec)):
        if share.num_replicas == 1:  # It only says that this rank takes all.
            return Distribute(source, share, slices=False)
        raise ValueError(f"distribute() needs batches, not {source.spec}. Call batch() first.")
    agree_on_seeds(source, refuse_unseeded=share.num_replicas != 1)
    if own := _reading_own_rows(source, share):
        return Distribute(own, share, slices=False)
    # A token budget then leaves no rank without a row.
    source = _sharing(source, share, BatchByTokens, _PASSES_ON | Map) or source
    return Distribute(source, share, share.num_replicas != 1)


def refuse_unknown_rank(source: Node) -> None:
    """A cache would keep the rows of whatever rank the process had when it was filled."""
    for node in source.nodes:
        if isinstance(node, Distribute) and node.share.rank is None:
            raise ValueError(f"{node} finds its rank in each loop. Call cache() before it.")


def _share(num_replicas: Any, rank: Any, uneven: bool) -> Share:
    count = whole_number(num_replicas, "num_replicas of distribute", 1)
    rank = whole_number(rank, "rank of distribute", 0)
    if (count is None) != (rank is None) or is_symbolic(count) or is_symbolic(rank):
        raise TypeError("distribute() takes two numbers, num_replicas and rank, or finds both.")
    if count is not None and rank >= count:
        raise ValueError(f"The rank must be below num_replicas={count}, but is {rank}.")
    return Share(count, rank, uneven)


def _is_scalar(leaf: Any) -> bool:
    return not isinstance(leaf, NoneTensorSpec) and leaf.shape.rank == 0


def _reading_own_rows(node: Node, share: Share) -> Node | None:
    """`node` with a batch stage that skips the other ranks' rows, if that gives the same."""
    if isinstance(node, Batch) and _rows_stand_alone(node.stacking):
        if source := _sharing(node.source, share, Parts, Map | Prefetch | WithOptions):
            return dataclasses.replace(node, source=source, share=share, in_turn=True)
        in_turn = any(isinstance(each, Shuffle) and each.blocks_at_once for each in node.upstream)
        return dataclasses.replace(node, share=share, in_turn=in_turn)
    if isinstance(node, _PASSES_ON) and (source := _reading_own_rows(node.source, share)):
        return dataclasses.replace(node, source=source)
    return None


def _sharing(node: Any, share: Share, kind: type, through: Any) -> Node | None:
    """`node` with `share` given to its stage of `kind`, if only those of `through` follow that."""
    if isinstance(node, kind):
        return dataclasses.replace(cast(Any, node), share=share)
    if isinstance(node, through) and (source := _sharing(node.source, share, kind, through)):
        return dataclasses.replace(node, source=source)
    return None


def _rows_stand_alone(stacking: Stacking) -> bool:
    shapes = stacking.shapes if isinstance(stacking, Padding) else ()
    return all(shape is None or shape.is_fully_defined() for shape in shapes)
