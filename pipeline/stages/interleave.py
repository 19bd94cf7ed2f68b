"""`interleave` and `flat_map`, which flatten a dataset of datasets."""

import bisect
import collections
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine.core.columns import bytes_in
from ...engine.errors import annotate
from ...engine.ops.vectors import runs
from ..core.chunk import Chunk, Row
from ..core.description import frozen, whole_number
from ..core.functions import Traced
from ..core.journal import Note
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
from .short_datasets import Short, short_ones

CYCLE_LENGTH = 16
"""For AUTOTUNE. The order must not depend on the machine."""

_FREE = -1
_MOST_BLOCKS = 4096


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
        datasets = _Datasets(outer, run)
        opened, turn, given, *entries = run.place(start) or [
            0,
            0,
            0,
            *[_FREE, 0] * self.cycle_length,
        ]
        held = {number: row for number, row, _ in (datasets.take() for _ in outer.held)}
        slots: list[Cursor | Short | None] = [
            None if number == _FREE else Cursor(self._opened(held.pop(number), number, at, run), at)
            for number, at in zip(entries[::2], entries[1::2])
        ]
        block = ENDLESS if self.cycle_length == 1 else self.block_length
        output = _Output(run, start, block)
        more = True
        while more or any(slots):
            if not (turn or given or output.gathered) and (all(slots) or not more):
                # While no dataset ends, many rounds are one lazy chunk.
                busy = {slot: x for slot, x in enumerate(slots) if isinstance(x, Cursor)}
                if len(busy) + slots.count(None) == len(slots):
                    size = min(cursor.available() for cursor in busy.values()) // block * block
                    if size > block:
                        lazy = _rounds([cursor.take(size) for cursor in busy.values()], block)
                        yield output.noted(lazy, [opened, 0, 0, *entries], list(busy))
                        for slot in busy:
                            entries[2 * slot + 1] += size
            for slot in range(turn, len(slots)):
                if not slots[slot] and more:
                    if not datasets.next_is_short or len(output.gathered) > _MOST_BLOCKS:
                        yield from output.flush()  # Before anything that may wait or fail.
                    number, row, short = datasets.take()
                    if more := number != _FREE:
                        opened, entries[2 * slot] = opened + 1, number
                        slots[slot] = short or Cursor(self._opened(row, number, 0, run))
                if isinstance(inner := slots[slot], Short):
                    if size := min(block - given, inner.length - entries[2 * slot + 1]):
                        output.gathered.append((inner, size, [opened, slot, given, *entries]))
                        given += size
                        entries[2 * slot + 1] += size
                elif inner:
                    yield from output.flush()
                    for lazy in inner.stream(block - given):
                        yield output.noted(lazy, [opened, slot, given, *entries], [slot])
                        given += lazy.size
                        entries[2 * slot + 1] = inner.position
                if inner and given < block:
                    slots[slot], entries[2 * slot : 2 * slot + 2] = None, (_FREE, 0)
                turn = given = 0
        yield from output.flush()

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


class _Datasets:
    """The input's elements, each with its number, and as a short dataset if it is one."""

    def __init__(self, outer: Place, run: Run) -> None:
        self._chunks, self._run = _in_growing_parts(outer.numbered_chunks()), run
        self._waiting = collections.deque[tuple[int, Row | Exception, Short | None]]()

    @property
    def next_is_short(self) -> bool:
        """False also where only reading on would tell."""
        return bool(self._waiting and self._waiting[0][2])

    def take(self) -> tuple[int, Row | Exception, Short | None]:
        while not self._waiting:
            if (pair := next(self._chunks, None)) is None:
                return _FREE, (), None
            chunk, numbers = pair
            short = short_ones(rows := list(chunk.rows()), self._run)
            self._waiting += zip(numbers.tolist(), rows, map(short.get, range(chunk.size)))
        return self._waiting.popleft()


def _in_growing_parts(
    chunks: Iterator[tuple[Chunk, np.ndarray]],
) -> Iterator[tuple[Chunk, np.ndarray]]:
    """Finding short datasets may open files, so it stays in proportion to what has been given."""
    most = CYCLE_LENGTH
    for chunk, numbers in chunks:
        start = 0
        while start < chunk.size:
            stop = min(start + most, chunk.size)
            yield chunk.between(start, stop), numbers[start:stop]
            start, most = stop, most + 2 * (stop - start)


class _Output:
    """Notes what the slots give, and joins the blocks of short datasets into one lazy chunk."""

    def __init__(self, run: Run, start: int, block: int) -> None:
        self._run, self._start, self._block = run, start, block
        self.gathered: list[tuple[Short, int, list[int]]] = []
        """Blocks that are yet to be given, each with its size and the place before it."""

    def noted(self, lazy: LazyChunk, before: list[int], slots: list[int]) -> LazyChunk:
        """Elements that `slots` give in turn, from the place `before`."""
        self._note(lazy.size, functools.partial(_after, before, slots, self._block), len(before))
        return lazy

    def flush(self) -> Iterator[LazyChunk]:
        if not self.gathered:
            return
        (shorts, sizes, befores), self.gathered = zip(*self.gathered), []
        block, starts = self._block, [0, *itertools.accumulate(sizes)]

        def place(at: int) -> list[int]:
            before = befores[number := bisect.bisect_right(starts, at) - 1]
            return _after(before, [before[1]], block, at - starts[number])

        numbers: dict[Any, int] = {}
        groups = np.repeat([numbers.setdefault(x.read, len(numbers)) for x in shorts], sizes)
        firsts = [short.start + x[4 + 2 * x[1]] for short, x in zip(shorts, befores)]
        positions, reads = runs(np.array(firsts), np.array(sizes)), list(numbers)

        def read(rows: np.ndarray) -> Chunk:
            return read_groups(groups[rows], positions[rows], lambda group, at: reads[group](at))

        self._note(starts[-1], place, len(befores) * (len(befores[0]) + 16))
        yield LazyChunk(starts[-1], read)

    def _note(self, size: int, place: Note, weight: int) -> None:
        def entry(at: int) -> list[int]:
            after = place(at)
            return [after[3 + 2 * after[1]], after[4 + 2 * after[1]] - 1]

        self._run.note(self._start, size, entry, place, weight)
        self._start += size


def _after(before: list[int], slots: list[int], block: int, at: int) -> list[int]:
    """The place after element `at` of those that `slots` give in turn, from the place `before`."""
    after = list(before)
    turns, given = divmod(before[2] + at, block)
    rounds, last = divmod(turns, len(slots))
    for order, slot in enumerate(slots):
        extra = block if order < last else (given + 1 - before[2]) * (order == last)
        after[4 + 2 * slot] += rounds * block + extra
    after[1:3] = slots[last], given + 1
    return after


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
