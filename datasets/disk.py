"""What lets several processes share a folder, and lets any of them die at any moment."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ..engine.files import locks
from ..engine.util.lazy import lazy_import
from .progress import notify

pool = lazy_import("multiprocessing.pool")

_SIMULTANEOUS_SYNCS = 32
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextlib.contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """The sole right to make or change `path`. The system frees it when its holder dies.

    Without `wait`, raises `BlockingIOError` if another has it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    lock_file = path.with_name(f".{path.name}.lock")
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locks.hold(lock_file, wait=False))
        except BlockingIOError:
            if not wait:
                raise
            notify(f"Waiting for another process that is working on {path}")
            stack.enter_context(locks.hold(lock_file))
        yield


def sync(path: Path) -> None:
    """Returns once a file's bytes, or a folder's names, are on the disk."""
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(path: Path) -> None:
    """`sync` for `path` and all that it holds. A disk serves simultaneous requests together."""
    paths = [*path.rglob("*"), path]
    with pool.ThreadPool(min(_SIMULTANEOUS_SYNCS, len(paths))) as threads:
        threads.map(sync, paths)


def exchange(first: str, second: str) -> bool:
    """Swaps two names in one step, and says whether it could. Linux can on a local disk."""
    rename = sys.platform == "linux" and getattr(ctypes.CDLL(None), "renameat2", None)
    paths = _AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second)
    return rename(*paths, _RENAME_EXCHANGE) == 0 if rename else False
