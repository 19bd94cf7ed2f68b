"""Tells whether the GIL is held for most of a while.

A thread naps again and again. If the GIL is free when it wakes, it has blocked once, and otherwise
more often. Unlike the length of a nap, that count does not depend on how busy the machine is.
"""

import sys
import threading
import time
from typing import Self

from ...engine.util.lazy import lazy_import

resource = lazy_import("resource")

_NAP_SECONDS = 0.003
_LEAST_NAPS = 10
_MOSTLY = 0.6


class GilWatch:
    """Only Linux counts the blocks of one thread. Elsewhere the GIL seems free."""

    def __init__(self) -> None:
        self._naps = self._held = 0
        self._is_over = sys.platform != "linux"
        self._thread = threading.Thread(target=self._watch, name="feedline", daemon=True)

    @property
    def was_mostly_held(self) -> bool:
        return self._naps >= _LEAST_NAPS and self._held > _MOSTLY * self._naps

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_over = True
        self._thread.join()

    def _watch(self) -> None:
        while not self._is_over:
            before = _blocks()
            time.sleep(_NAP_SECONDS)
            self._held += _blocks() - before > 1
            self._naps += 1


def _blocks() -> int:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
