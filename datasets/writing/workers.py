"""Processes that serialize examples.

Threads would not help, as building an Example holds the GIL. `multiprocessing` either forks, which
is unsafe beside threads, or runs the user's script again. So each worker is a new interpreter that
imports this module alone, and ends when its input does.
"""

import contextlib
import os
import pickle
import sys
import threading
from collections.abc import Callable
from typing import Any

from ...engine.util.lazy import lazy_import

subprocess = lazy_import("subprocess")

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class Worker:
    """Two threads may `call` at once, so that the next batch is there when one is done."""

    def __init__(self, pickled_serialize: bytes) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        self._pickled_serialize = pickled_serialize
        self._sending, self._receiving = threading.Lock(), threading.Lock()

    def start(self) -> None:
        """Returns once the process can serialize."""
        self.call(self._pickled_serialize)

    def call(self, request: Any) -> Any:
        """Raises `ChildProcessError` if the process could not do it, or has died."""
        try:
            with self._sending:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
                self._receiving.acquire()  # Replies come in the order of the requests.
            try:
                reply = pickle.load(self._process.stdout)
            finally:
                self._receiving.release()
        except (OSError, EOFError, pickle.UnpicklingError):
            raise ChildProcessError(f"it ended with status {self._process.wait()}") from None
        if isinstance(reply, ChildProcessError):
            raise reply
        return reply

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._process.stdout.close()
        self._process.wait()


def serve() -> None:
    """The worker's side. The first request is the function, and the others are batches."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a feature prints must not land among the replies.
    serialize: Callable[[Any], bytes] | None = None
    try:
        while True:
            request = pickle.load(sys.stdin.buffer)
            reply: Any = None
            try:
                if serialize is None:
                    serialize = pickle.loads(request)
                else:
                    reply = [serialize(pickle.loads(example)) for example in request]
            except Exception as error:
                reply = ChildProcessError(repr(error))
            pickle.dump(reply, replies)
            replies.flush()
    except (OSError, EOFError, pickle.UnpicklingError):
        os._exit(0)  # The parent is gone.
