"""The iterator of a dataset: one epoch, the threads that compute it, and the place in it."""

import itertools
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any, Self

from ..engine.core import graph as graphs
from ..engine.core import structure
from ..engine.core.tensor import NeedsValueError
from ..engine.errors import CancelledError, FailedPreconditionError, OutOfRangeError
from .core import state
from .core.binding import require_bound
from .core.chunk import Row
from .core.executor import Executor
from .core.lanes import Cancelled
from .core.marks import Marks
from .core.node import Node
from .core.options import thread_count
from .core.run import Run, adopt_seeds
from .core.seeds import take_epoch
from .stages.mapping import learn_specs
from .stages.randomness import refuse_leaking_split


class Iterator:
    """What `iter(dataset)` gives. It goes on after an element's error, and can be saved.

    Its threads end with the epoch, with `close()`, or when it is dropped.
    """

    def __init__(self, node: Node, *, epoch: int | None = None, plain: bool = False) -> None:
        self._node = require_bound(node, "iterate")
        self._plain = plain
        self._build: Callable[[Row], Any] | None = None
        self._process = os.getpid()
        self._lock = threading.Lock()
        refuse_leaking_split(node)
        adopt_seeds(node)
        self._start(take_epoch(node) if epoch is None else epoch, 0, [])

    def _start(self, epoch: int, position: int, marks: list[list[int]]) -> None:
        seeds = {seed: seed.value for seed in self._node.seeds}
        stages = [*self._node.upstream, self._node]
        self._run = Run(epoch, seeds, Executor(0), Marks(stages, marks))
        self._position = position
        self._rows: Any = None
        self._closed = False

    @property
    def element_spec(self) -> Any:
        """The specs of an element, in its structure."""
        return self._node.spec

    @property
    def errors_ignored(self) -> int:
        """How many elements `ignore_errors` has dropped, counting those that were read ahead."""
        return self._run.executor.errors_ignored

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if (graph := graphs.state.graph) and graph.building_function:
            raise NeedsValueError("An iterator has no next element while a function is traced.")
        try:
            row = self._next_arrays()
        except Exception:
            del self  # A chunk holds the error, whose traceback must not keep this iterator alive.
            raise
        if self._build is None:
            self._build = self._builder()
        return self._build(row)

    next = __next__

    def _builder(self) -> Callable[[Row], Any]:
        return structure.builder(self._node.spec, plain=self._plain)

    def get_next(self) -> Any:
        """The next element, or OutOfRangeError at the end."""
        try:
            return next(self)
        except StopIteration:
            raise OutOfRangeError("End of sequence") from None

    def _next_arrays(self) -> Row:
        if self._process != os.getpid():
            raise FailedPreconditionError(
                "This iterator was made before the process forked, and its threads stayed behind. "
                "Call iter() on the dataset in this process."
            )
        with self._lock:
            try:
                row = next(self._rows or self._open(), None)
                self._position += row is not None
            except BaseException as error:
                self._stop()  # As after Ctrl-C. The next call starts again from this position.
                if isinstance(error, Cancelled):
                    raise CancelledError("This iterator is closed.") from None
                raise
            if row is None:
                self._run.executor.pool.close()
                raise StopIteration
        if isinstance(row, Exception):
            del self
            raise row
        return row

    def _open(self) -> Any:
        if self._closed:
            raise Cancelled
        learn_specs(self._node)
        self._run = self._run._replace(executor=Executor(thread_count(self._node)))
        weakref.finalize(self, self._run.executor.pool.close)
        chunks = self._run.chunks(self._node, self._position)
        self._rows = itertools.chain.from_iterable(map(self._run.executor.deliver, chunks))
        return self._rows

    def _stop(self) -> None:
        self._run.executor.pool.close()
        self._rows = None

    def state_dict(self) -> dict[str, Any]:
        """A small JSON value from which `load_state_dict` goes on with the next element."""
        return state.save(self._node, self._run, self._position)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on where an iterator of the same pipeline was. Later epochs follow on from there."""
        with self._lock:
            restored = state.restore(self._node, state_dict)
            self._stop()
            self._start(*restored)

    def close(self) -> None:
        """Ends the threads now. `state_dict` still works."""
        self._closed = True
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
