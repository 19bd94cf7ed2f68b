"""`tf.train.Supervisor`: a session that is initialized or restored, fed, and saved as it runs."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ...engine import files, train
from ...engine.core.graph import Graph, get_default_graph
from ...engine.ops import group
from ...engine.sessions import variable_lists
from ...engine.sessions.session import Session
from ..inert import accept
from ._summary import FileWriter, merge_all

_DEFAULT: Any = 0


def _chosen(given: Any, default: Callable[[], Any]) -> Any:
    return default() if given is _DEFAULT else given


def _local_initializer() -> Any:
    return group(variable_lists.local_variables_initializer(), variable_lists.tables_initializer())


class Supervisor:
    """Finalizes the graph, and gives sessions that are ready to train.

    They start from the latest checkpoint in `logdir`, or else from `init_op` and `init_fn`. A
    thread saves there every `save_model_secs`. The settings of summaries have no effect.
    """

    USE_DEFAULT = _DEFAULT
    summary_computed = accept

    def __init__(
        self,
        graph: Graph | None = None,
        *,
        is_chief: bool = True,
        init_op: Any = _DEFAULT,
        init_feed_dict: Mapping[Any, Any] | None = None,
        local_init_op: Any = _DEFAULT,
        logdir: Any = None,
        summary_op: Any = _DEFAULT,
        saver: Any = _DEFAULT,
        global_step: Any = _DEFAULT,
        save_summaries_secs: float = 120,
        save_model_secs: float = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        summary_writer: Any = _DEFAULT,
        init_fn: Callable[[Session], Any] | None = None,
    ) -> None:
        if not is_chief:
            raise ValueError("A session runs in this process alone, so is_chief must be True.")
        self._graph = graph or get_default_graph()
        with self._graph.as_default():
            has_variables = bool(variable_lists.global_variables())
            self.init_op = _chosen(init_op, variable_lists.global_variables_initializer)
            self._local_init_op = _chosen(local_init_op, _local_initializer)
            self.saver = _chosen(saver, lambda: train.Saver() if has_variables else None)
            self.global_step = _chosen(global_step, train.get_global_step)
            self.summary_op = _chosen(summary_op, merge_all)
        self._graph.finalize()
        self.is_chief, self.coord = is_chief, train.Coordinator()
        self.init_feed_dict, self._init_fn = init_feed_dict, init_fn
        self._logdir, self._summary_writer = logdir, summary_writer
        self.save_path = files.join(logdir, checkpoint_basename) if logdir else None
        self.save_model_secs, self._stop_grace_secs = save_model_secs, stop_grace_secs
        self.should_stop, self.request_stop = self.coord.should_stop, self.coord.request_stop
        self.wait_for_stop = self.coord.wait_for_stop
        self.stop_on_exception = self.coord.stop_on_exception

    @functools.cached_property
    def summary_writer(self) -> Any:
        return _chosen(self._summary_writer, lambda: self._logdir and FileWriter(self._logdir))

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Session:
        """A new session, whose variables have values and whose queues are being filled."""
        self.coord.clear_stop()
        session = Session(master, self._graph)
        if self.saver and self._logdir and (latest := train.latest_checkpoint(self._logdir)):
            self.saver.restore(session, latest)
        else:
            if self.init_op is not None:
                session.run(self.init_op, self.init_feed_dict)
            if self._init_fn:
                self._init_fn(session)
        if self._local_init_op is not None:
            session.run(self._local_init_op)
        if start_standard_services:
            self.start_standard_services(session)
        self.start_queue_runners(session)
        return session

    @contextlib.contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[Session]:
        """Such a session for a `with`, which the end of the input ends without an error."""
        session = self.prepare_or_wait_for_session(
            master, start_standard_services=start_standard_services
        )
        try:
            yield session
        except Exception as error:
            self.request_stop(error)
        finally:
            with contextlib.closing(session):
                self.stop()

    def start_standard_services(self, sess: Session) -> list[threading.Thread]:
        """Starts the thread that saves, if there is somewhere to."""
        if not (self.saver and self.save_path and self.save_model_secs):
            return []
        arguments = sess, self.save_path, self.global_step
        return [self.loop(self.save_model_secs, self.saver.save, arguments)]

    def start_queue_runners(self, sess: Session) -> list[threading.Thread]:
        """Starts the threads that fill the graph's queues."""
        return train.start_queue_runners(sess, self.coord)

    def loop(
        self,
        timer_interval_secs: float | None,
        target: Callable[..., Any],
        args: Sequence[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> threading.Thread:
        """Starts a thread that calls `target` now, and again after each interval."""

        def repeat() -> None:
            with self.stop_on_exception():
                while True:
                    target(*args or (), **kwargs or {})
                    if self.wait_for_stop(timer_interval_secs or 0):
                        return

        self.coord.register_thread(thread := threading.Thread(target=repeat, daemon=True))
        thread.start()
        return thread

    def stop(
        self,
        threads: Sequence[threading.Thread] | None = None,
        close_summary_writer: bool = True,
        ignore_live_threads: bool = False,
    ) -> None:
        """Ends the threads, and raises the first error that any had."""
        self.request_stop()
        self.coord.join(threads, self._stop_grace_secs, ignore_live_threads)
