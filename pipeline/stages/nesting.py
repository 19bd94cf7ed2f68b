"""Stages that flatten a dataset of datasets."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine.core.context import OF_STAGE
from ...engine.errors import annotate
from ..core.chunk import Chunk
from ..core.functions import Traced
from ..core.node import Node, Stage, frozen, whole_number
from ..core.pieces import Cursor, Piece, failed, read_groups, ready, skipping
from ..core.run import Run
from ..core.seeds import Seed
from .chaining import chained
from .mapping import Calling, Map, mapped
from .slicing import Prefetch

CYCLE_LENGTH = 16
"""For AUTOTUNE. The order must not depend on the machine."""


@frozen
class Interleave(Stage):
    """Slots take turns, each giving a block from its dataset. With one slot, it is `flat_map`."""

    indexed = False
    reach = Node.reach
    minimums = {"cycle_length": 1, "block_length": 1}
    cycle_length: int
    block_length: int
    seed: Seed
    """The unseeded stages of the inner datasets draw from this."""
    name: str = "interleave"
    parallel_calls: int | None = None

    @property
    def spec(self) -> Any:
        return self.source.spec.element_spec

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        if self.cycle_length > 1:
            streams = self._streams(run.chunks(self.source), 0, 0, run)
            return skipping(self._interleaved(streams), start)
        mark = run.marks.before(self, run.epoch, start)
        streams = self._streams(run.chunks(self.source, mark.part), mark.part, mark.taken, run)
        return skipping(chained(self, streams, mark, run), start - mark.made)

    def _streams(
        self, chunks: Iterator[Chunk], first: int, taken: int, run: Run
    ) -> Iterator[Iterator[Piece]]:
        rows = itertools.chain.from_iterable(map(Chunk.rows, chunks))
        for position, row in enumerate(rows, first):
            if isinstance(row, Exception):
                yield iter([failed(row)])
            else:
                inner = row[0].item()
                if run.distributed and not self.seed.reproducible:
                    require_same_order(inner)
                inner_run = run.nested(inner, run.seeds[self.seed], position)
                yield self._guarded(inner, inner_run, taken, position)
            taken = 0

    def _guarded(self, inner: Node, run: Run, start: int, position: int) -> Iterator[Piece]:
        """A dataset that cannot be read fails as its element, and the others go on."""
        try:
            yield from self._opened(inner, run, start)
        except Exception as error:
            annotate(error, f"in {self}, on element {position}")
            yield failed(error)

    def _opened(self, inner: Node, run: Run, start: int) -> Iterator[Piece]:
        if self.parallel_calls in (None, 1) or not inner.pace.on_demand or inner.serial:
            return inner.stream(run, start)
        # Generators do their work as they are drawn, so each needs a lane to run beside others.
        run.executor.pool.widen(min(self.parallel_calls or 0, self.cycle_length))
        ahead = Prefetch(inner, self.block_length, origin=self.origin)
        return map(ready, run._replace(inline=False).chunks(ahead, start))

    def _interleaved(self, streams: Iterator[Iterator[Piece]]) -> Iterator[Piece]:
        block = self.block_length
        slots: list[Cursor | None] = [None] * self.cycle_length
        more = True
        while more or any(slots):
            cursors = [cursor for cursor in slots if cursor]
            if cursors and (not more or len(cursors) == len(slots)):
                # While no dataset ends, many rounds are one piece.
                rounds = min(cursor.available() for cursor in cursors) // block
                if rounds > 1:
                    yield _rounds([cursor.take(rounds * block) for cursor in cursors], block)
            for slot, cursor in enumerate(slots):
                if cursor is None and more:
                    more = (stream := next(streams, None)) is not None
                    cursor = slots[slot] = None if stream is None else Cursor(stream)
                if cursor is not None:
                    given = 0
                    for piece in cursor.take_pieces(block):
                        given += piece.size
                        yield piece
                    if given < block:
                        slots[slot] = None


def _rounds(pieces: list[Piece], block: int) -> Piece:
    """Pieces of equal size, a block from each in turn."""
    serial = any(piece.serial for piece in pieces)

    def read(rows: np.ndarray) -> Chunk:
        turns, places = np.divmod(rows, block)
        rounds, slots = np.divmod(turns, len(pieces))
        places += rounds * block
        return read_groups(slots, places, lambda slot, own: pieces[slot].read(own), serial=serial)

    errors = {
        (at // block * len(pieces) + slot) * block + at % block: error
        for slot, piece in enumerate(pieces)
        for at, error in piece.faults.items()
    }
    return Piece(len(pieces) * pieces[0].size, read, serial, errors)


def interleaved(
    source: Node, function: Callable[..., Any], cycle: Any, block: Any, calls: Any, name: str
) -> Node:
    def dataset_of(result: Any) -> Any:
        if not hasattr(result, "_node"):
            raise TypeError(
                f"The function of {name} must return a Dataset, but returned "
                f"{type(result).__name__}. Wrap it in Dataset.from_tensor_slices, or use map."
            )
        return result

    datasets = mapped(source, function, calls, name=name, check=dataset_of)
    cycle = whole_number(cycle, "cycle_length of interleave")
    cycle = CYCLE_LENGTH if cycle is None or (isinstance(cycle, int) and cycle == -1) else cycle
    block, seed = 1 if block is None else block, _seed_of_inner(datasets)
    return Interleave(datasets, cycle, block, seed, name, datasets.parallel_calls)


def _seed_of_inner(datasets: Map) -> Seed:
    if not isinstance(datasets.function, Traced):
        return Seed.make(varies=False)
    inner = datasets.function.inner_seeds
    ordering = [seed for seed in inner if seed.orders]
    return Seed.make(orders=bool(ordering), varies=any(seed.varies for seed in ordering or inner))


def unseeded_stage(root: Node) -> Node | None:
    """A stage by which another process that runs the same program would come to another order."""
    stages = filter(_draws_order, (*root.upstream, root))
    return next((node for node in stages if any(not s.reproducible for s in node.own_seeds)), None)


def _draws_order(node: Node) -> bool:
    if isinstance(node, Map) and node.beside and isinstance(node.function, Traced):
        return any(seeds.outer == OF_STAGE for seeds in node.function.function.seeds)
    return not isinstance(node, Calling | Interleave)


def require_same_order(root: Node) -> None:
    if stage := unseeded_stage(root):
        raise ValueError(
            f"distribute() needs the same order on every rank, but {stage} has no seed. "
            "Give it one, the same on all ranks."
        )
