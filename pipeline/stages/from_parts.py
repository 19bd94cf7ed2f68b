"""`from_parts`: endless pipelines that take turns, of which a rank runs only its own."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine.core.keys import make_key
from ...engine.errors import FailedPreconditionError, OutOfRangeError
from ..core.chunk import Chunk
from ..core.description import frozen, whole_number
from ..core.lazy import Cursor, LazyChunk, read_groups, rows_by_group
from ..core.node import Node
from ..core.run import Place, Run, Selection
from ..core.world import WHOLE, Share
from .agreement import agree_on_seeds
from .concatenate import shared_spec
from .function import FunctionStage
from .sample_from_datasets import Sample
from .shard import Shard
from .skip import Skip
from .take import Take

_ADVICE = "Each part must be endless and not empty: call repeat() on its data."


@frozen
class Parts(Node):
    """Element t is of part `t % count`. A place lists the parts that the journal knows of."""

    name = "from_parts"
    indexed = False
    sources: tuple[Node, ...]
    share: Share = WHOLE

    @property
    def spec(self) -> Any:
        return shared_spec(self, self.sources)

    def signature(self) -> str:
        return f"{self.name}(count={len(self.sources)})"

    def count(self, limit: int) -> int:
        return limit

    def _own(self) -> range:
        ranks, rank = self.share.now()
        return range(rank, len(self.sources), ranks)

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        own, parts = np.divmod(positions, len(self.sources))
        found = rows_by_group(parts, in_order=False)
        return [Selection(self.sources[at], own[rows], run.part(at), rows) for at, rows in found]

    def places(self, start: int, run: Run) -> list[Place]:
        count, known = len(self.sources), run.place(start)
        unknown = [at for at in self._own() if at not in known and not self.sources[at].indexed]
        if start and unknown:
            raise FailedPreconditionError(
                f"This state has the places of the parts {known} of {self}, but this rank also "
                f"runs {unknown}. Save a state on every rank, and pass load_state_dict the list of "
                "them all."
            )
        return [
            Place(self.sources[x], len(range(x, start, count)), run.part(x)) for x in self._own()
        ]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        count, own = len(self.sources), list(self._own())
        places = self.places(start, run)
        cursors = {at: Cursor(place.stream(), place.start) for at, place in zip(own, places)}
        while True:
            stop = min(at + count * (x.position + x.available()) for at, x in cursors.items())
            if stop == start:
                part, given = start % count, start // count
                problem = f"Part {part} of {self} ended after {given:,} elements. {_ADVICE}"
                yield run.failed(OutOfRangeError(problem))
                return
            parts = {
                at: (x.position, x.take(len(range(at, stop, count)) - x.position))
                for at, x in cursors.items()
            }
            in_order = any(lazy.in_order for _, lazy in parts.values())
            run.note(start, stop - start, _no_entry, lambda _: own, len(own))
            read = functools.partial(self._read, parts, start, in_order)
            yield LazyChunk(stop - start, read, in_order)
            start = stop

    def _read(
        self, parts: dict[int, tuple[int, LazyChunk]], start: int, in_order: bool, rows: np.ndarray
    ) -> Chunk:
        def read(part: int, positions: np.ndarray) -> Chunk:
            if part not in parts:  # A stage that works ahead may ask, but no batch will take these.
                return Chunk.of_rows([LookupError("Another rank has this part.")] * len(positions))
            first, lazy = parts[part]
            return lazy.read(positions - first)

        positions, numbers = np.divmod(rows + start, len(self.sources))
        return read_groups(numbers, positions, read, in_order=in_order)

    def require_divisible(self, batch_size: int) -> None:
        ranks, _ = self.share.now()
        if len(self.sources) % ranks or batch_size % ranks:
            raise ValueError(
                f"{ranks} ranks must divide both the {len(self.sources)} parts of {self} and the "
                f"batch size {batch_size}, so that each runs whole parts. Use another number of "
                "ranks, or for a new job a count and a size that are multiples of it."
            )


def _no_entry(_: int) -> list[int]:
    return []


def from_parts(make: Callable[[int, int], Node], count: Any) -> Node:
    count = whole_number(count, "count of from_parts", 1)
    node = Parts(tuple(make(index, count) for index in range(count)))
    agree_on_seeds(node, refuse_unseeded=False)
    for index, part in enumerate(node.sources):
        for seed in _own_draws(part, node.sources[0]) if index else ():
            seed.value = make_key(seed.value, index) >> 11
    return node


def _own_draws(part: Node, first: Node) -> set[Any]:
    """The seeds by which a part mixes and augments. With equal ones, all would do so in step.

    Whatever comes before the stage that picks the part's rows must stay the same for all parts.
    """
    pickers = [node for node in part.nodes if isinstance(node, Shard | Take | Skip)]
    shared = {seed for node in (first, *pickers) for seed in node.seeds}
    drawing = [node for node in part.nodes if isinstance(node, Sample | FunctionStage)]
    return {seed for node in drawing for seed in node.own_seeds} - shared
