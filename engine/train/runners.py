"""Threads that keep queues full."""

import threading
from collections.abc import Sequence
from typing import Any

from ..core.graph import Operation
from ..errors import CancelledError, OutOfRangeError
from ..sessions.graph_keys import GraphKeys
from ..sessions.queue_state import QueueState
from ..sessions.queues import QueueBase
from ..sessions.session import Session, get_default_session
from .coordinator import Coordinator


class _Filler(threading.Thread):
    """Counts from `start` on, so that no consumer runs the same op while it gets going."""

    def __init__(self, state: QueueState, **options: Any) -> None:
        super().__init__(**options)
        self._state = state

    def start(self) -> None:
        if self.ident is None:
            self._state.thread_started()
        super().start()


class QueueRunner:
    """Runs each of `enqueue_ops` over and over, and closes the queue when all have run out.

    While its threads are not started, whoever waits on the queue runs these ops instead.
    """

    def __init__(self, queue: QueueBase, enqueue_ops: Sequence[Any]) -> None:
        if not enqueue_ops:
            raise ValueError("A QueueRunner needs at least one enqueue op.")
        self.queue = queue
        self.name = queue.name
        self.enqueue_ops = [op if isinstance(op, Operation) else op.op for op in enqueue_ops]
        self.exceptions_raised: list[Exception] = []  # In threads that had no coordinator.
        queue._layout.enqueue_ops += self.enqueue_ops

    def create_threads(
        self,
        sess: Session,
        coord: Coordinator | None = None,
        daemon: bool = False,
        start: bool = False,
    ) -> list[threading.Thread]:
        """A thread for each op, and with `coord` one that closes the queue when it stops."""
        state = sess.run(self.queue.queue_ref)
        options: dict[str, Any] = {"name": f"QueueRunner-{self.name}", "daemon": daemon}
        threads: list[threading.Thread] = [
            _Filler(state, target=self._fill, args=(sess, state, op, coord), **options)
            for op in self.enqueue_ops
        ]
        if coord:
            threads.append(threading.Thread(target=_close_on_stop, args=(state, coord), **options))
        state.threads += len(self.enqueue_ops)
        for thread in threads:
            if coord:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def _fill(
        self, session: Session, state: QueueState, op: Operation, coord: Coordinator | None
    ) -> None:
        try:
            while not (coord and coord.should_stop()):
                session.run(op)
        except (OutOfRangeError, CancelledError):
            pass
        except Exception as error:
            if session._closed:
                return
            if coord:
                coord.request_stop(error)
            else:
                self.exceptions_raised.append(error)
                state.error = error
        finally:
            state.thread_ended()


def _close_on_stop(state: QueueState, coord: Coordinator) -> None:
    while state.threads and not coord.wait_for_stop(0.1):
        pass
    state.shut(cancel_pending_enqueues=True)


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    """Makes `start_queue_runners` start this runner."""
    qr.queue.queue_ref.graph.add_to_collection(collection, qr)


def start_queue_runners(
    sess: Session | None = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """Starts the threads that fill the graph's queues ahead of need, and gives them."""
    session = sess or get_default_session()
    if session is None:
        raise ValueError(
            "There is no default session. Pass sess=, or call this in `with Session():`."
        )
    runners = session.graph.get_collection(collection)
    return [t for runner in runners for t in runner.create_threads(session, coord, daemon, start)]
