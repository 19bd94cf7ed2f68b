"""`interleave` and `flat_map`, which flatten a dataset of datasets."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine.core.columns import bytes_in
from ...engine.errors import annotate
from ..core.chunk import Chunk, Row
from ..core.description import frozen, whole_number
from ..core.functions import Traced
from ..core.lazy import Cursor, LazyChunk, read_groups, ready, rows_by_group, skipping
from ..core.node import ENDLESS, Node, Stage
from ..core.policy import Policy
from ..core.run import Place, Run, Selection
from ..core.seeds import Seed
from ..sources.arrays import Held
from ..sources.generator import Generated
from .function import own_epoch
from .map import Map, mapped
from .prefetch import Prefetch

CYCLE_LENGTH = 16
"""For AUTOTUNE. The order must not depend on the machine."""

_FREE = -1


@frozen
class Interleave(Stage):
    """Slots take turns, each giving a block from its dataset. With one slot, it is `flat_map`.

    An entry is a dataset's number and a position there. A place is how many datasets have been
    opened, whose turn it is, how much of its block that has given, and for each slot an entry.
    Part 0 of the journal is the input's, and part n + 1 that of dataset n if it needs one.
    """

    indexed = False
    count = Node.count
    minimums = {"cycle_length": 1, "block_length": 1}
    cycle_length: int
    block_length: int
    seed: Seed
    """The unseeded stages of the inner datasets draw from this."""
    name: str = "interleave"
    parallel_calls: int = 0
    """How many inner datasets that run Python as they are drawn may do so at once."""

    @property
    def spec(self) -> Any:
        return self.source.spec.element_spec

    def policy(self, inherited: Policy) -> Policy:
        calls = min(self.parallel_calls, self.cycle_length)
        return inherited._replace(calls=max(inherited.calls, calls))

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        assert run.journal
        numbers, own = np.array(run.entries(positions)).T
        selections = [Selection(self.source, np.unique(numbers), run.part())]
        for number, rows in rows_by_group(numbers, in_order=False):
            run.journal.replays[number].wanted.update(own[rows].tolist())
            selections += [Selection(x, own[rows], its) for x, its in self._noted(number, run)]
        return selections

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        datasets, *_ = self.select(positions, run)
        rows = dict(zip(datasets.positions.tolist(), datasets.read().rows()))

        def read(number: int, own: np.ndarray) -> Chunk:
            assert run.journal
            if not isinstance(row := rows[number], Exception):
                inner, inner_run = self._inner(row, number, run)
                if inner_run.journal or (inner.indexed and inner.count(ENDLESS) > own.max()):
                    return inner_run.read(inner, own)
            return run.journal.replays[number].read(self._opened(row, number, 0, run), own)

        numbers, own = np.array(run.entries(positions)).T
        return read_groups(numbers, own, read)

    def places(self, start: int, run: Run) -> list[Place]:
        opened, _, _, *entries = run.place(start) or [0, 0, 0]
        slots = sorted(pair for pair in zip(entries[::2], entries[1::2]) if pair[0] != _FREE)
        inner = [Place(x, at, its) for number, at in slots for x, its in self._noted(number, run)]
        run.has_begun(opened)
        held = np.array([number for number, _ in slots], np.int64)
        return [Place(self.source, opened, run.part(), held), *inner]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        outer, *_ = self.places(start, run)
        datasets = (
            pair
            for chunk, numbers in outer.numbered_chunks()
            for pair in zip(numbers.tolist(), chunk.rows())
        )
        opened, turn, given, *entries = run.place(start) or [
            0,
            0,
            0,
            *[_FREE, 0] * self.cycle_length,
        ]
        held = dict(next(datasets) for _ in outer.held)
        cursors = [
            None if number == _FREE else Cursor(self._opened(held.pop(number), number, at, run), at)
            for number, at in zip(entries[::2], entries[1::2])
        ]
        block = ENDLESS if self.cycle_length == 1 else self.block_length
        more = True
        while more or any(cursors):
            slots = [slot for slot, cursor in enumerate(cursors) if cursor]
            if not (turn or given) and slots and (not more or len(slots) == len(cursors)):
                # While no dataset ends, many rounds are one lazy chunk.
                busy = [cursor for cursor in cursors if cursor]
                if (size := min(cursor.available() for cursor in busy) // block * block) > block:
                    _note(run, start, size * len(busy), [opened, 0, 0, *entries], slots, block)
                    yield _rounds([cursor.take(size) for cursor in busy], block)
                    start += size * len(busy)
                    for slot in slots:
                        entries[2 * slot + 1] += size
            for slot in range(turn, len(cursors)):
                if not cursors[slot] and more:
                    number, row = next(datasets, (_FREE, ()))
                    if more := number != _FREE:
                        opened, entries[2 * slot] = opened + 1, number
                        cursors[slot] = Cursor(self._opened(row, number, 0, run))
                if cursor := cursors[slot]:
                    for lazy in cursor.stream(block - given):
                        _note(run, start, lazy.size, [opened, slot, given, *entries], [slot], block)
                        start, given = start + lazy.size, given + lazy.size
                        entries[2 * slot + 1] = cursor.position
                        yield lazy
                    if given < block:
                        cursors[slot], entries[2 * slot : 2 * slot + 2] = None, (_FREE, 0)
                turn = given = 0

    def _run_of(self, inner: Node, number: int, run: Run) -> Run:
        own = run.at_epoch(own_epoch(self, run))
        return own.nested(inner, run.seeds[self.seed], number, agreed=self.seed.ignores_global)

    def _inner(self, row: Row, number: int, run: Run) -> tuple[Node, Run]:
        inner = row[0].item()
        inner_run = self._run_of(inner, number, run)
        if not run.journal or inner.indexed or any(node.replays for node in inner.nodes):
            return inner, inner_run
        size = sum(bytes_in(x) for n in inner.nodes if isinstance(n, Held) for x in n.columns)
        return inner, inner_run._replace(journal=run.journal.part_for(number + 1, inner, size // 8))

    def _noted(self, number: int, run: Run) -> Iterator[tuple[Node, Run]]:
        """A dataset with its run, if it has a journal of its own."""
        if run.journal and (inner := run.journal.dataset_of(number + 1)):
            inner_run = self._run_of(inner, number, run)
            yield inner, inner_run._replace(journal=run.journal.part(number + 1))

    def _opened(
        self, row: Row | Exception, number: int, start: int, run: Run
    ) -> Iterator[LazyChunk]:
        if isinstance(row, Exception):
            return iter([] if start else [run.failed(row)])
        inner, inner_run = self._inner(row, number, run)
        stream = functools.partial(self._guarded, inner, inner_run, number)
        if not start or inner.indexed or inner_run.journal or not run.journal:
            return stream(start)
        return run.journal.replays[number].resume(stream(0), start)

    def _guarded(self, inner: Node, run: Run, number: int, start: int) -> Iterator[LazyChunk]:
        """A dataset that cannot be read fails as its element, and the others go on."""
        try:
            policy = run.policy(inner)
            if self.parallel_calls not in (0, 1) and policy.on_demand and not policy.in_order:
                # Generators do their work as they are drawn, so each needs a queue of its own.
                ahead = Prefetch(inner, self.block_length, origin=self.origin)
                yield from map(ready, run._replace(inline=False).chunks(ahead, start))
            else:
                yield from run.stream(inner, start)
        except Exception as error:
            annotate(error, f"in {self}, on element {number}")
            yield from skipping([run.failed(error)], start)


def _note(run: Run, start: int, size: int, before: list[int], slots: list[int], block: int) -> None:
    """Of elements that `slots` give in turn, from the place `before`."""

    def place(at: int) -> list[int]:
        after = list(before)
        turns, given = divmod(before[2] + at, block)
        rounds, last = divmod(turns, len(slots))
        for order, slot in enumerate(slots):
            extra = block if order < last else (given + 1 - before[2]) * (order == last)
            after[4 + 2 * slot] += rounds * block + extra
        after[1:3] = slots[last], given + 1
        return after

    def entry(at: int) -> list[int]:
        after = place(at)
        return [after[3 + 2 * after[1]], after[4 + 2 * after[1]] - 1]

    run.note(start, size, entry, place, len(before))


def _rounds(parts: list[LazyChunk], block: int) -> LazyChunk:
    """Parts of equal size, a block from each in turn."""
    in_order = any(part.in_order for part in parts)

    def read(rows: np.ndarray) -> Chunk:
        turns, own = np.divmod(rows, block)
        rounds, slots = np.divmod(turns, len(parts))
        own += rounds * block
        return read_groups(slots, own, lambda slot, at: parts[slot].read(at), in_order=in_order)

    return LazyChunk(len(parts) * parts[0].size, read, in_order)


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
    return Interleave(
        datasets, cycle, 1 if block is None else block, name=name, **_inside(datasets)
    )


def _inside(datasets: Map) -> dict[str, Any]:
    """What the inner datasets mean for the seed and the threads, as far as a trace shows them."""
    calls = datasets.parallel_calls or 0
    if not isinstance(datasets.function, Traced):
        return {"seed": Seed.make(varies=False), "parallel_calls": calls}
    nodes = [node for inner in datasets.function.datasets for node in inner.nodes]
    seeds = [seed for node in nodes for seed in node.own_seeds]
    ordering = [seed for seed in seeds if seed.orders]
    seed = Seed.make(orders=bool(ordering), varies=any(s.varies for s in ordering or seeds))
    return {"seed": seed, "parallel_calls": calls * any(isinstance(n, Generated) for n in nodes)}
