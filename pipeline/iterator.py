"""The iterator of a dataset: one epoch, the threads that compute it, and the place in it."""

import os
import threading
import weakref
from collections.abc import Callable, Mapping
from collections.abc import Iterator as PythonIterator
from typing import Any, Self

from ..engine.core import graph as graphs
from ..engine.core import structure
from ..engine.core.tensor import NeedsValueError
from ..engine.errors import CancelledError, FailedPreconditionError, OutOfRangeError
from . import state
from .core.binding import require_bound
from .core.chunk import Builder, rows_in
from .core.journal import Journal, NotNotedError
from .core.lazy import Cursor
from .core.node import Node
from .core.run import Run, excerpt
from .core.seeds import take_epoch
from .executor.cores import local_ranks, usable_cores
from .executor.executor import Executor, inline_run
from .executor.pool import Cancelled
from .stages.cache_file import adopt_seeds
from .stages.function import learn_specs
from .stages.randomness import refuse_leaking_split
from .stages.with_options import chosen_threads

_JOURNAL_GROWTH = 2**18
_END = object()
_forks = [0]  # Asking for the process's id would cost as much as an element.

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _forks.insert(0, _forks.pop() + 1))


class Iterator:
    """What `iter(dataset)` gives. It goes on after an element's error, and can be saved.

    Its threads end with the epoch, with `close()`, or when it is dropped.
    """

    _new_executor: Callable[..., Executor] = Executor

    def __init__(self, node: Node, *, epoch: int | None = None, plain: bool = False) -> None:
        self._node = require_bound(node, "iterate")
        self._plain = plain
        self._build: Builder | None = None
        self._forks = _forks[0]
        self._lock, self._journal_lock = threading.Lock(), threading.Lock()
        self._finalizer: Any = None
        refuse_leaking_split(node)
        adopt_seeds(node)
        self._start(take_epoch(node) if epoch is None else epoch, 0, None)

    def _start(self, epoch: int, position: int, journal: Journal | None) -> None:
        self._run = inline_run(self._node, epoch)._replace(journal=journal, inline=False)
        self._position = position
        self._chunks: Any = None
        self._elements: PythonIterator[Any] = iter(())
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
        if self._forks != _forks[0]:
            raise FailedPreconditionError(
                "This iterator was made before the process forked, and its threads stayed behind. "
                "Call iter() on the dataset in this process."
            )
        with self._lock:
            try:
                while (element := next(self._elements, _END)) is _END and self._next_chunk():
                    pass
                self._position += element is not _END
            except BaseException as error:
                self._stop(wait=False)  # As after Ctrl-C. The next call starts again from here.
                if isinstance(error, Cancelled):
                    raise CancelledError("This iterator is closed.") from None
                raise
            if element is _END:
                self._run.executor.close()
                raise StopIteration
        if isinstance(element, Exception):
            del self  # A chunk holds the error, whose traceback must not keep this iterator alive.
            raise element
        return element

    next = __next__

    def _builder(self) -> Builder:
        return structure.column_builder(self._node.spec, plain=self._plain)

    def get_next(self) -> Any:
        """The next element, or OutOfRangeError at the end."""
        try:
            return next(self)
        except StopIteration:
            raise OutOfRangeError("End of sequence") from None

    def _next_chunk(self) -> bool:
        if (chunk := next(self._chunks or self._open(), None)) is not None:
            self._run.executor.delivered(chunk)
            self._tidy(self._run, self._position)
            if chunk.good_count:
                self._build = self._build or self._builder()
            self._elements = chunk.rows(self._build)
        return chunk is not None

    def _open(self) -> Any:
        if self._closed:
            raise Cancelled
        node, journal = self._node, self._excerpt()
        learn_specs(node)
        calls = self._run._replace(plan={}).policy(node).calls
        threads = chosen_threads(node) or max(usable_cores(local_ranks()), calls)
        executor = self._new_executor(threads, governed=calls < 2)
        self._run = self._run._replace(executor=executor, journal=journal and journal.detached())
        self._finalizer = weakref.finalize(self, executor.pool.close)
        self._tidy_at = _JOURNAL_GROWTH

        # Without a journal, the epoch is run again up to the position, which writes a new one.
        run = self._run._replace(journal=journal or Journal())
        start = self._position if journal else 0
        cursor = Cursor(run.stream(node, start), start)
        for _ in cursor.stream(self._position - start):
            self._tidy(run, cursor.position)
        self._run, self._chunks = run, executor.chunks(node, cursor.stream(), run)
        return self._chunks

    def _excerpt(self) -> Journal | None:
        if self._node.indexed or not self._position:
            return Journal()
        try:
            with self._journal_lock:
                return self._run.journal and excerpt(self._node, self._run, self._position)
        except NotNotedError:
            return None

    def _tidy(self, run: Run, position: int) -> None:
        """Keeps the journal about as large as what the stages hold back."""
        if run.journal and run.journal.growth[0] > self._tidy_at:
            try:
                with self._journal_lock:
                    weight = run.journal.cut_down_to(excerpt(self._node, run, position))
            except NotNotedError:
                weight = 0
            self._tidy_at = run.journal.growth[0] + _JOURNAL_GROWTH + 4 * weight

    def _stop(self, *, wait: bool = True) -> None:
        self._chunks, self._elements = None, iter(())
        self._run.executor.close(wait=wait)
        if self._finalizer:
            self._finalizer.detach()

    def state_dict(self) -> dict[str, Any]:
        """A small JSON value from which `load_state_dict` goes on with the next element."""
        return state.save(self._node, self._run, self._position, self._excerpt())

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


class RowIterator(Iterator):
    """Gives each element as the arrays of its components."""

    def _builder(self) -> Builder:
        return rows_in
