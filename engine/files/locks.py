"""Locks between processes, whichever users they belong to."""

import contextlib
import errno
import os
from collections.abc import Iterator

from ..util.lazy import lazy_import

fcntl = lazy_import("fcntl")
filelock = lazy_import("filelock")


@contextlib.contextmanager
def hold(path: str | os.PathLike[str], *, wait: bool = True) -> Iterator[None]:
    """Holds the lock file `path`, which the system frees when its holder dies.

    Without `wait`, raises `BlockingIOError` if another holds it. Any thread may end the block.
    """
    # The file is empty, so the rights on its folder are all the protection that it needs.
    lock = filelock.FileLock(path, mode=0o666, thread_local=False)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(lock.acquire(blocking=wait))
        except filelock.Timeout:
            raise BlockingIOError(errno.EAGAIN, "The lock is held", os.fspath(path)) from None
        except PermissionError:
            if os.name == "nt" or not os.path.exists(path):
                raise
            # filelock opens it for writing, which its owner forbids and `flock` does not need.
            file = stack.enter_context(open(path, "rb"))
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
