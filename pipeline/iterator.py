"""The iterator of a dataset: one epoch, the threads that compute it, and the place in it."""

import functools
import weakref
from collections.abc import Callable
from typing import Any, Self

from ..engine.core import structure
from ..engine.errors import CancelledError, OutOfRangeError
from . import state
from ._stepping import Stepper
from .core.binding import require_bound
from .core.chunk import Builder, rows_in
from .core.cores import local_ranks, usable_cores
from .core.journal import Journal
from .core.lazy import Cursor
from .core.node import Node
from .core.seeds import Loop, begin_loop
from .executor.executor import Executor
from .executor.pool import Cancelled
from .progress import Progress
from .ranks import Agreement
from .stages.cache_file import adopt_seeds
from .stages.function import learn_specs
from .stages.randomness import refuse_leaking_split
from .stages.with_options import chosen_threads
from .state import State


class Iterator(Stepper):
    """What `iter(dataset)` gives. It goes on after an element's error, and can be saved.

    Its threads end with the epoch, with `close()`, or when it is dropped.
    """

    _new_executor: Callable[..., Executor] = Executor

    def __init__(self, node: Node, *, epoch: int | Loop | None = None, plain: bool = False) -> None:
        self._node = require_bound(node, "iterate")
        self._plain = plain
        self._build: Builder | None = None
        self._finalizer: Any = None
        refuse_leaking_split(node)
        adopt_seeds(node)
        self._agreement = Agreement(node, counts_epochs=not isinstance(epoch, int))
        loop = Loop(epoch) if isinstance(epoch, int) else epoch or begin_loop(node)
        self._progress = Progress(node, loop)
        self._start()

    def _start(self) -> None:
        self._loop = self._progress.loop
        self._chunks: Any = None
        self._elements = iter(())
        self._closed = False

    @property
    def element_spec(self) -> Any:
        """The specs of an element, in its structure."""
        return self._node.spec

    @property
    def errors_ignored(self) -> int:
        """How many elements `ignore_errors` has dropped, counting those that were read ahead."""
        return self._progress.run.executor.errors_ignored

    def next(self) -> Any:
        return self.__next__()

    def _end(self) -> None:
        self._loop.ended = True
        self._progress.run.executor.close()

    def _builder(self) -> Builder:
        return structure.column_builder(self._node.spec, plain=self._plain)

    def get_next(self) -> Any:
        """The next element, or OutOfRangeError at the end."""
        try:
            return next(self)
        except StopIteration:
            raise OutOfRangeError("End of sequence") from None

    def _next_chunk(self) -> bool:
        self._elements, progress, loop = iter(()), self._progress, self._loop
        try:
            chunk = next(self._chunks or self._open(), None)
        except Cancelled:
            raise CancelledError("This iterator is closed.") from None
        if chunk is None:
            self._agreement.end(loop)
            return False
        progress.run.executor.delivered(chunk)
        progress.tidy(progress.run, loop.taken)
        if chunk.good_count:
            self._build = self._build or self._builder()
        self._elements = self._agreement.watch(chunk.rows(self._build), loop)
        return True

    def _open(self) -> Any:
        if self._closed:
            raise Cancelled
        node, progress, position = self._node, self._progress, self._loop.position
        journal = progress.excerpt(position)
        learn_specs(node)
        witness = self._agreement.begin(progress.run)
        calls = progress.run._replace(plan={}).policy(node).calls
        threads = chosen_threads(node) or max(usable_cores(local_ranks()), calls)
        executor = self._new_executor(threads, governed=calls < 2)
        progress.go_on(executor, witness, journal)
        self._finalizer = weakref.finalize(self, executor.close)

        # Without a journal, the epoch is run again up to the position, which writes a new one.
        run = progress.run._replace(journal=journal or Journal())
        start = position if journal else 0
        cursor = Cursor(run.stream(node, start), start)
        for _ in cursor.stream(position - start):
            progress.tidy(run, cursor.position)
        progress.run, self._chunks = run, executor.chunks(node, cursor.stream(), run)
        return self._chunks

    def _stop(self, *, wait: bool = True) -> None:
        self._chunks, self._elements = None, iter(())
        self._progress.run.executor.close(wait=wait)
        if self._finalizer:
            self._finalizer.detach()

    def state_dict(self) -> dict[str, Any]:
        """A small JSON value from which `load_state_dict` goes on with the next element."""
        return self._progress.state()

    def load_state_dict(self, state_dict: State) -> None:
        """Goes on where an iterator of the same pipeline was. Later epochs follow on from there.

        After `from_parts`, it takes the list of all ranks' states.
        """
        self._between_steps(functools.partial(self._restore, state_dict))

    def _restore(self, state_dict: State) -> None:
        restored = state.restore(self._node, state_dict)
        self._stop()
        self._progress.restart(*restored)
        self._start()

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
