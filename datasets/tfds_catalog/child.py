"""The process in which TFDS runs, and what passes between it and the user's.

Nothing of TFDS's may be in a message, for unpickling it would import TFDS.
"""

import contextlib
import contextvars
import pickle
import pkgutil
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...pipeline.executor.worker import Worker, WorkerDiedError, may_have_workers


class TfdsBuilderError(RuntimeError):
    """One of TFDS's builders has failed, or lacks something."""


class Task(NamedTuple):
    """A function of `compat/tfds_child/tasks.py`, to be called for one builder."""

    function: str
    dataset: str
    arguments: dict[str, Any]


class Question(NamedTuple):
    """A call that a task makes in the user's process. It goes on when it is sent the result."""

    method: str
    arguments: tuple[Any, ...]


class _Server:
    """Is unpickled as the child's function, which this layer may not import."""

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, ("feedline.compat.tfds_child:serve",)


class Child:
    """It starts with its first task, and ends with `close` or with this process."""

    def __init__(self) -> None:
        self._worker: Worker | None = None

    def run(self, function: str, dataset: str, host: Any = None, **arguments: Any) -> Any:
        """The result of a task, whose questions are calls of `host`'s methods."""
        try:
            worker = self._started(dataset)
            reply = worker.call(Task(function, dataset, arguments))
            while isinstance(reply, Question):
                reply = worker.call(getattr(host, reply.method)(*reply.arguments))
        except WorkerDiedError as error:
            self.close()
            raise TfdsBuilderError(
                f"TFDS's builder {dataset} did not finish. {error} If it ran out of memory, try a "
                "smaller config or a larger machine."
            ) from None
        return reply

    def _started(self, dataset: str) -> Worker:
        if self._worker is None:
            if not may_have_workers():
                raise TfdsBuilderError(
                    f"TFDS's builder {dataset} needs a process, which a worker may not start. "
                    f"Run `feedline prepare {dataset}` first."
                )
            self._worker = Worker()
            self._worker.install(pickle.dumps(_Server()))
        return self._worker

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None


_shared: contextvars.ContextVar[Child] = contextvars.ContextVar("tfds_child")


@contextlib.contextmanager
def describing() -> Iterator[Child]:
    """A child for the tasks that need no network. Nested blocks share it."""
    if child := _shared.get(None):
        yield child
        return
    with contextlib.closing(Child()) as child:
        token = _shared.set(child)
        try:
            yield child
        finally:
            _shared.reset(token)
