"""Where a pipeline's time and memory go. Stages are wrapped from outside, and only on request."""

import dataclasses
import functools
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .core.binding import replace_arguments
from .core.chunk import Chunk
from .core.lanes import this_thread
from .core.node import ENDLESS, Node, Stage, frozen
from .core.pieces import Piece
from .core.run import Run
from .iterator import Iterator as ElementIterator

T = TypeVar("T")


@dataclasses.dataclass
class StageProfile:
    """One stage. Its seconds are summed over all threads, and leave out those of its inputs."""

    name: str
    origin: str
    """The user's file and line."""
    elements: int = 0
    seconds: float = 0.0
    total_bytes: int = 0
    peak_bytes: int = 0
    """The largest chunk that it gave."""


class Profile(NamedTuple):
    """What `Dataset.profile` gives. It prints as a table."""

    elements: int
    examples: int
    """The elements of the last stage before batching."""
    seconds: float
    first_element_seconds: float
    stages: list[StageProfile]

    @property
    def examples_per_second(self) -> float:
        return self.examples / self.seconds

    @property
    def bottleneck(self) -> StageProfile:
        return max(self.stages, key=lambda stage: stage.seconds)

    def __repr__(self) -> str:
        total = sum(stage.seconds for stage in self.stages) or 1
        width = max(len(stage.name) for stage in self.stages) + 2
        lines = [
            f"{self.examples:,} examples in {self.seconds:.3f} s: {self.examples_per_second:,.0f} "
            f"a second. The first came after {self.first_element_seconds:.3f} s.",
            f"{'stage':{width}}{'elements':>11}{'seconds':>9}{'share':>7}{'MiB out':>10}"
            f"{'MiB held':>10}  made at",
        ]
        lines += [
            f"{s.name:{width}}{s.elements:>11,}{s.seconds:>9.3f}{s.seconds / total:>7.0%}"
            f"{s.total_bytes / 2**20:>10.1f}{s.peak_bytes / 2**20:>10.1f}  {s.origin}"
            for s in self.stages
        ]
        lines.append(f"The bottleneck is {self.bottleneck.name} at {self.bottleneck.origin}.")
        return "\n".join(lines)


class _Inner(threading.local):
    seconds = 0.0
    """What the timed calls inside the current one have taken."""


_inner = _Inner()
_counting = threading.Lock()


def _clock() -> float:
    """Stands still while this thread waits for others."""
    return time.perf_counter() - this_thread.waited


@frozen
class _Watched(Stage):
    name = "profile"
    figures: StageProfile

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self._counted(lambda rows: self.source.read(rows, run), positions)

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        pieces = self.source.stream(run, start)
        while piece := self._timed(next, pieces, None):
            yield piece._replace(read=functools.partial(self._counted, piece.read))

    def _counted(self, read: Callable[[np.ndarray], Chunk], rows: np.ndarray) -> Chunk:
        chunk = self._timed(read, rows)
        with _counting:
            self.figures.elements += chunk.size
            self.figures.total_bytes += (size := chunk.estimate_bytes())
            self.figures.peak_bytes = max(self.figures.peak_bytes, size)
        return chunk

    def _timed(self, function: Callable[..., T], *arguments: Any) -> T:
        earlier, _inner.seconds, started = _inner.seconds, 0.0, _clock()
        try:
            return function(*arguments)
        finally:
            taken = _clock() - started
            with _counting:
                self.figures.seconds += taken - _inner.seconds
            _inner.seconds = earlier + taken


_BATCHING = ("batch", "bucket_by_sequence_length", "batch_by_tokens")


def profile(root: Node, num_elements: int | None) -> Profile:
    if num_elements is None and root.length() == ENDLESS:
        raise ValueError("This dataset never ends. Say how much to profile, with num_elements.")
    watched: dict[int, _Watched] = {}
    for node in (*root.upstream, root):
        twin = replace_arguments(node, lambda value: watched.get(id(value), value))
        watched[id(node)] = _Watched(twin, StageProfile(node.name, node.origin))

    started = time.perf_counter()
    with ElementIterator(watched[id(root)], epoch=0, plain=True) as iterator:
        elements = itertools.islice(iterator, num_elements)
        count = len(list(itertools.islice(elements, 1)))
        first = time.perf_counter() - started
        count += sum(1 for _ in elements)
        seconds = time.perf_counter() - started

    # Read-ahead may have made more batches than were taken, so examples go by their ratio.
    examples = float(count)
    for stage in reversed(watched.values()):
        if stage.figures.name.endswith(_BATCHING) and stage.figures.elements:
            (batched,) = stage.source.inputs
            assert isinstance(batched, _Watched)
            examples *= batched.figures.elements / stage.figures.elements
            break
    stages = [stage.figures for stage in watched.values()]
    return Profile(count, round(examples), seconds, first, stages)
