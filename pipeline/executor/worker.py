"""One worker process, which is given a function once and then calls it on requests.

loky starts it as a new interpreter: a fork is unsafe beside threads, and `multiprocessing` would
run the user's script again. loky's executor is not used. It cannot address one worker, needs
/dev/shm for its locks, and at exit waits for tasks that may never end.
"""

import contextlib
import os
import pickle
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from ...engine.util.lazy import lazy_import
from .channel import Channel, Message, unpickled
from .measuring import reuse_freed_pages
from .remote_errors import Travelling

loky = lazy_import("loky.backend")
multiprocessing = lazy_import("multiprocessing")

_NAP_SECONDS = 0.1
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS VECLIB_MAXIMUM_THREADS "
    "NUMEXPR_NUM_THREADS NUMBA_NUM_THREADS OPENCV_FOR_THREADS_NUM RAYON_NUM_THREADS"
)


class WorkerDiedError(ChildProcessError):
    """A worker process has ended before it answered."""


def may_have_workers() -> bool:
    """A daemon, such as a DataLoader's worker or one of these, may start no process."""
    return not multiprocessing.current_process().daemon


class Worker:
    """It ends with `close`, when it is dropped, and with this process, however that ends.

    Two threads may `call` at once, so that the next request is there when one is done.
    """

    def __init__(self) -> None:
        context = loky.get_context("loky")
        ours, theirs = context.Pipe()
        # The workers are the parallelism, so each has one thread unless the user says otherwise.
        env = {name: os.environ.get(name, "1") for name in _THREAD_VARIABLES.split()}
        self._process = context.Process(
            target=_serve, args=(theirs, os.getpid()), name="feedline", daemon=True, env=env
        )
        with theirs:
            self._process.start()
        # Else a forked child that exits would end the workers of its parent.
        multiprocessing.process._children.discard(self._process)
        self._channel = Channel(ours)
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        self.close = weakref.finalize(self, _end, self._process, os.getpid())
        self.is_ready = False

    def install(self, pickled_function: bytes, waiting: Callable[[], None] = lambda: None) -> None:
        """Returns once the process can be called. Raises what unpickling raised there."""
        self._exchange(lambda: self._channel.connection.send_bytes(pickled_function), waiting)
        self.is_ready = True

    def call(self, request: Any, waiting: Callable[[], None] = lambda: None) -> Any:
        """What the function returns or raises. `waiting` is called now and then, and may raise."""
        message = Message(request)
        return self._exchange(lambda: self._channel.send(message), waiting)

    def _exchange(self, send: Callable[[], None], waiting: Callable[[], None]) -> Any:
        try:
            with contextlib.ExitStack() as turn:
                with self._sending:
                    send()
                    turn.enter_context(self._receiving)  # Replies come in the order of requests.
                while not self._channel.connection.poll(_NAP_SECONDS):
                    if not self._process.is_alive():  # A child of its own may hold the socket.
                        raise EOFError
                    waiting()
                pieces = self._channel.receive()
        except (OSError, EOFError) as error:
            with self._sending:  # Of two threads that wait for a process, one would get no status.
                self._process.join(1)
                status = self._process.exitcode
                self.close()
            raise WorkerDiedError(f"A worker process {_fate(status, error)}.") from None
        except BaseException:
            self.close()  # As after Ctrl-C, half of a message may be under way.
            raise
        result, error_there = unpickled(pieces)
        if error_there is not None:
            raise error_there
        return result


def _fate(status: int | None, error: Exception) -> str:
    if status is None:
        return f"could not be reached: {error!r}"
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"ended with status {status}"


def _end(process: Any, owner: int) -> None:
    if owner == os.getpid() and process.is_alive():
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
        process.join()


# The worker's side.


def _serve(connection: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    reuse_freed_pages()
    channel = Channel(connection)
    function: Any = None

    def install(pickled: bytes) -> None:
        nonlocal function
        function = pickle.loads(pickled)

    with contextlib.suppress(OSError, EOFError):  # The parent is gone.
        while function is None:
            channel.send(_reply(install, connection.recv_bytes()))
        while True:
            channel.send(_reply(lambda pieces: function(unpickled(pieces)), channel.receive()))


def _reply(function: Callable[[Any], Any], argument: Any) -> Message:
    try:
        return Message((function(argument), None))
    except Exception as error:
        return Message((None, Travelling(error)))
    finally:
        if sys.stdout:
            sys.stdout.flush()  # This process ends by a signal, which flushes nothing.


def _end_with(parent: int) -> None:
    """The main thread would notice only between requests."""
    while os.getppid() == parent:
        time.sleep(5 * _NAP_SECONDS)
    os._exit(0)
