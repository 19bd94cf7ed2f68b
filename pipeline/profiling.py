"""Where a pipeline's time and memory go. An executor times the stages, and only on request."""

import dataclasses
import functools
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from .core.chunk import Chunk
from .core.functions import Python
from .core.lazy import LazyChunk
from .core.node import ENDLESS, Node
from .executor.executor import Executor
from .executor.gil import GilWatch
from .executor.pool import this_thread
from .iterator import Iterator as ElementIterator
from .sources.indexable import Indexable
from .stages.map import Map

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
    cpu_seconds: float = 0.0
    """Of this process."""


class Profile(NamedTuple):
    """What `Dataset.profile` gives. It prints as a table."""

    elements: int
    examples: int
    """The elements of the last stage before batching."""
    seconds: float
    first_element_seconds: float
    stages: list[StageProfile]
    bound_by_gil: StageProfile | None = None
    """A stage whose Python holds the GIL for most of the run, and would gain from processes."""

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
        if stage := self.bound_by_gil:
            method = "from_source" if stage.name == "from_source" else "numpy_map or random_map"
            lines.append(
                f"{stage.name} at {stage.origin} is bound by the GIL, so threads cannot speed it "
                f"up. Pass processes= to {method}."
            )
        return "\n".join(lines)


class _Current(threading.local):
    """The stage that this thread is in, and what the stages that it called have taken."""

    stage: StageProfile | None = None
    inner_seconds = inner_cpu_seconds = 0.0


def _clock() -> float:
    """Stands still while this thread waits for others."""
    return time.perf_counter() - this_thread.waited


class _TimingExecutor(Executor):
    """The nodes of an inner dataset count towards the stage that runs it."""

    def __init__(self, stages: dict[Node, StageProfile], threads: int, *, governed: bool) -> None:
        super().__init__(threads, governed=governed)
        self._stages, self._current, self._counting = stages, _Current(), threading.Lock()

    def call(self, node: Node, function: Callable[..., T], *arguments: Any) -> T:
        current, stage = self._current, self._stages.get(node)
        if stage is None or stage is current.stage:
            return function(*arguments)
        outer, earlier, started = current.stage, current.inner_seconds, _clock()
        earlier_cpu, started_cpu = current.inner_cpu_seconds, time.thread_time()
        current.stage, current.inner_seconds, current.inner_cpu_seconds = stage, 0.0, 0.0
        try:
            result = function(*arguments)
        finally:
            taken, cpu = _clock() - started, time.thread_time() - started_cpu
            with self._counting:
                stage.seconds += taken - current.inner_seconds
                stage.cpu_seconds += cpu - current.inner_cpu_seconds
            current.stage, current.inner_seconds = outer, earlier + taken
            current.inner_cpu_seconds = earlier_cpu + cpu
        if isinstance(result, Chunk):
            with self._counting:
                stage.elements += result.size
                stage.total_bytes += (size := result.estimate_bytes())
                stage.peak_bytes = max(stage.peak_bytes, size)
        return result

    def watch(self, node: Node, stream: Iterator[LazyChunk]) -> Iterator[LazyChunk]:
        while lazy := self.call(node, next, stream, None):
            yield lazy._replace(read=functools.partial(self.call, node, lazy.read))


_BATCHING = ("batch", "bucket_by_sequence_length", "batch_by_tokens")


def profile(root: Node, num_elements: int | None) -> Profile:
    if num_elements is None and root.length() == ENDLESS:
        raise ValueError("This dataset never ends. Say how much to profile, with num_elements.")
    stages = {node: StageProfile(node.name, node.origin) for node in root.nodes}
    started = time.perf_counter()
    with ElementIterator(root, epoch=0, plain=True) as iterator, GilWatch() as gil:
        iterator._new_executor = functools.partial(_TimingExecutor, stages)
        elements = itertools.islice(iterator, num_elements)
        count = len(list(itertools.islice(elements, 1)))
        first = time.perf_counter() - started
        count += sum(1 for _ in elements)
        seconds = time.perf_counter() - started

    # Read-ahead may have made more batches than were taken, so examples go by their ratio.
    examples = float(count)
    for node, stage in reversed(stages.items()):
        if stage.name.endswith(_BATCHING) and stage.elements:
            examples *= stages[node.inputs[0]].elements / stage.elements
            break
    bound = _most_python(stages) if gil.was_mostly_held else None
    return Profile(count, round(examples), seconds, first, list(stages.values()), bound)


def _most_python(stages: dict[Node, StageProfile]) -> StageProfile | None:
    """The dearest of the stages that could run in processes, if those do most of the work."""
    movable = [stage for node, stage in stages.items() if _could_use_processes(node)]
    if 2 * sum(x.cpu_seconds for x in movable) <= sum(x.cpu_seconds for x in stages.values()):
        return None
    return max(movable, key=lambda stage: stage.cpu_seconds)


def _could_use_processes(node: Node) -> bool:
    if isinstance(node, Map):
        return isinstance(node.function, Python) and not (node.processes or node.beside)
    return isinstance(node, Indexable) and not (node.processes or node.rows.is_pure)
