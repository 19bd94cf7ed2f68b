"""One pass over a pipeline: all that a stage needs beside its own arguments.

Stages reach their inputs only through the run, which decides how those are computed.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...engine.core.keys import make_key
from .chunk import Chunk
from .journal import Journal, Note, NotNotedError
from .lazy import LazyChunk, ready
from .policy import Policy
from .seeds import Seed

_LONGEST_SLICE = 2**30
_NOTHING = np.zeros(0, np.int64)


class Run(NamedTuple):
    epoch: int
    seeds: Mapping[Seed, int]
    """Their values when the run began, since loading a state elsewhere may change them."""
    executor: Any
    plan: dict[Any, Policy]
    """The policy of each node. A cache clears it once it is full."""
    losses: list[Exception]
    """The errors that have cut a source short, each of which hides any number of elements."""
    journal: Journal | None = None
    """That of the nearest stream. It is None where nothing can be saved."""
    inline: bool = False
    """Nothing works ahead, as for a dataset inside another."""
    probing: bool = False
    """The run only learns a spec, so what it takes from the user's code is kept for the next."""
    witness: Callable[[Any, Iterator[Any]], Iterator[Any]] | None = None
    """Passes on what a generator yields, and compares it with what it yields elsewhere."""
    block_budget: int = 0
    """The bytes of decoded blocks over which a shuffle further on spreads its reads."""

    def at_epoch(self, epoch: int) -> "Run":
        return self if epoch == self.epoch else self._replace(epoch=epoch)

    def key(self, seed: Seed) -> int:
        """The key of a stage's draws in this epoch."""
        return make_key(self.seeds[seed], self.epoch)

    def nested(self, node: Any, outer_seed: int, position: int, *, agreed: bool = False) -> "Run":
        """The run of a dataset that is an element. No state holds its seeds, so it derives them.

        With `agreed`, the global seed has no part in them.
        """

        def value(number: int, seed: Seed) -> int:
            if agreed and not seed.agreed:
                return seed.without_global() or make_key(outer_seed, number)
            return seed.value if seed.fixed else make_key(outer_seed, number)

        seeds = {seed: value(number, seed) for number, seed in enumerate(node.seeds)}
        epoch = make_key(self.epoch, position)
        return self._replace(epoch=epoch, seeds=seeds, plan={}, journal=None, inline=True)

    def policy(self, node: Any) -> Policy:
        if (policy := self.plan.get(node)) is None:
            plan: dict[Any, Policy] = {}
            for each in node.nodes:
                plan[each] = policy = each.policy(Policy.of([plan[x] for x in each.inputs]))
            self.plan.update(plan)
        return policy  # type: ignore[return-value]

    # The journal

    def part(self, number: int = 0) -> "Run":
        """The run of an input, for a stage that uses the journal itself."""
        return self._replace(journal=self.journal.part(number)) if self.journal else self

    def note(self, start: int, size: int, entry: Note, place: Note, weight: int = 0) -> None:
        if self.journal and size:
            self.journal.add(start, size, entry, place, weight)

    def entries(self, positions: np.ndarray) -> list[list[int]]:
        assert self.journal
        return list(map(self.journal.entry, positions.tolist()))

    def place(self, start: int) -> list[int]:
        return self.journal.place(start) if self.journal else []

    def has_begun(self, part: int) -> None:
        if self.journal:
            self.journal.last_begun = part

    def end_input(self, length: int) -> None:
        if self.journal:
            self.journal.end_input(length)

    def count_input(self, node: Any, limit: int) -> int:
        """`node.count(limit)`, also for a stream that has been read that far or to its end."""
        if node.indexed:
            return node.count(limit)
        return self.journal.count_input(limit) if self.journal else limit

    # Elements

    def read(self, node: Any, positions: np.ndarray) -> Chunk:
        if self.journal and node.replays:
            return self.journal.replays[0].read(self._from_start(node), positions)
        return self.executor.call(node, node.read, positions, self)

    def indexable(self, node: Any) -> LazyChunk:
        """All of `node`, to be read in any order."""
        return LazyChunk(2**62, functools.partial(self.read, node), self.policy(node).in_order)

    def gather(self, node: Any, lazy: LazyChunk, rows: np.ndarray) -> Iterator[Chunk]:
        """Some rows of elements of `node`, computed side by side where that pays."""
        return self.executor.gather(node, lazy, rows, self)

    def stream(self, node: Any, start: int = 0) -> Iterator[LazyChunk]:
        if self.journal and node.replays:
            return self.journal.replays[0].resume(self._from_start(node), start)
        if not node.indexed:
            return self._streamed(node, start)
        run, policy = self._replace(journal=None) if self.journal else self, self.policy(node)
        if policy.overlaps or (policy.filling and not start):
            return run._streamed(node, start)
        return run.slices(node, start)

    def chunks(self, node: Any, start: int = 0) -> Iterator[Chunk]:
        """The elements of `node` from `start` on, computed ahead as far as its policy allows."""
        losses: list[Exception] = []  # Threads may see an end that the caller never comes to.
        yield from self.executor.chunks(
            node, self._replace(losses=losses).stream(node, start), self
        )
        self._lose(losses)

    def slices(self, node: Any, start: int = 0) -> Iterator[LazyChunk]:
        """The stream of an indexed node."""
        policy = self.policy(node)
        read = functools.partial(self.read, node)
        if policy.from_files:
            read = self.executor.reading_ahead(node, read, start, self)
        whole = LazyChunk(2**63, read, policy.in_order)
        size = 1 if policy.from_files else _LONGEST_SLICE
        while start < (stop := node.count(start + size)):
            if policy.from_files and not self.inline and start < stop - 1 < start + size - 1:
                # A short last batch would keep its whole chunk from being one column.
                yield whole.between(start, start := stop - 1)
            yield whole.between(start, stop)
            start, size = stop, min(size * 8, _LONGEST_SLICE)
        if policy.from_files and (losses := node.losses()):
            yield from self._ending(losses, any(each.drops for each in node.nodes))

    def failed(self, error: Exception) -> LazyChunk:
        """The one element that stands for all that a stream could not give."""
        self._lose([error])
        return ready(Chunk([], 1, {0: error}))

    def _from_start(self, node: Any) -> Iterator[LazyChunk]:
        return self._replace(journal=None)._streamed(node, 0)

    def _streamed(self, node: Any, start: int) -> Iterator[LazyChunk]:
        losses: list[Exception] = []
        yield from self.executor.watch(node, node.stream(self._replace(losses=losses), start))
        yield from self._ending(losses, node.drops)

    def _ending(self, losses: list[Exception], drops: bool) -> Iterator[LazyChunk]:
        """A loss travels with the end of a stream, and so only to stages that read that far."""
        self._lose(losses)
        return map(self.failed, losses[:drops])

    def _lose(self, losses: list[Exception]) -> None:
        if not self.losses:
            self.losses.extend(losses[:1])


class Selection(NamedTuple):
    """Some elements of an input."""

    node: Any
    positions: np.ndarray
    run: Run
    rows: Any = None
    """Where several inputs take turns: which of the elements asked for these are."""

    def read(self) -> Chunk:
        return self.run.read(self.node, self.positions)


class Place(NamedTuple):
    """Where an input stands: its next element, and those before it that are still held back."""

    node: Any
    start: int
    run: Run
    held: np.ndarray = _NOTHING

    def stream(self) -> Iterator[LazyChunk]:
        return self.run.stream(self.node, self.start)

    def numbered_chunks(self) -> Iterator[tuple[Chunk, np.ndarray]]:
        """The elements that are held back and then the rest, with their positions."""
        node, position, run, held = self
        for chunk in run.gather(node, run.indexable(node), held) if len(held) else ():
            yield chunk, held[: chunk.size]
            held = held[chunk.size :]
        for chunk in run.chunks(node, position):
            yield chunk, np.arange(position, position := position + chunk.size)


def excerpt(root: Any, run: Run, position: int) -> Journal:
    """What a run needs of its journal to go on at `position`. May raise NotNotedError."""
    journal = Journal(run.journal)
    places = [Place(root, position, run._replace(journal=journal))]
    while places:
        node, start, run, held = places.pop()
        if not node.indexed:
            places += node.places(start, run)
            _follow([Selection(node, held, run)] if len(held) else [])
    return journal


def _follow(selections: list[Selection]) -> None:
    while selections:
        node, positions, run, _ = selections.pop()
        last = int(positions.max(initial=-1))
        if last < 0 or (node.indexed and node.count(last + 1) <= last):
            raise NotNotedError  # It is the loss with which a stage that drops has ended.
        if node.replays and run.journal:
            run.journal.replays[0].wanted.update(positions.tolist())
        elif not node.indexed:
            selections += node.select(positions, run)
