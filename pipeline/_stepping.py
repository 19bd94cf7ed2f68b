# cython: infer_types=True, freethreading_compatible=True, auto_pickle=False
# mypy: ignore-errors
"""An iterator's step from one element to the next, which in Python costs more than a small one."""

import os
import time
from typing import Any

import cython
from cython.cimports.cpython.exc import PyErr_GivenExceptionMatches

from ..engine.core import graph as graphs
from ..engine.core.tensor import NeedsValueError
from ..engine.errors import FailedPreconditionError

_TURN_SECONDS = 0.0005
_END = cython.declare(object, object())
_builders = cython.declare(list, graphs.builders)
_forks = cython.declare(cython.long, 0)  # Asking for the process's id would cost as much as a step.


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(after_in_child=_count_fork)


@cython.cclass
class Stepper:
    """Gives `_elements`, and counts them in `_loop`.

    A subclass states `_next_chunk`, which refills them or is false, `_end` and `_stop`.
    """

    _elements = cython.declare(object, visibility="public")
    _loop = cython.declare(object, visibility="public")
    _is_busy: cython.bint  # A lock would cost as much as the rest of a step.
    _forks: cython.long

    def __cinit__(self):
        self._forks = _forks

    @cython.cfunc
    @cython.final
    @cython.exceptval(-1, check=False)
    def _await_turn(self) -> cython.int:
        while True:
            with cython.critical_section(self):
                was_busy, self._is_busy = self._is_busy, True
            if not was_busy:
                return 0
            time.sleep(_TURN_SECONDS)

    def _between_steps(self, action):
        self._await_turn()
        try:
            action()
        finally:
            self._is_busy = False

    def __iter__(self):
        return self

    def __next__(self) -> Any:
        if _builders and (graph := graphs.state.graph) is not None and graph.building_function:
            raise NeedsValueError("An iterator has no next element while a function is traced.")
        if self._forks != _forks:
            raise FailedPreconditionError(
                "This iterator was made before the process forked, and its threads stayed behind. "
                "Call iter() on the dataset in this process."
            )
        self._await_turn()
        is_broken: cython.bint = True  # An `except` clause would slow every step.
        try:
            while (element := next(self._elements, _END)) is _END and self._next_chunk():
                pass
            is_broken = False
            if element is _END:
                self._end()
                raise StopIteration
            self._loop.position += 1
        finally:
            try:
                if is_broken:  # As after Ctrl-C. The next call starts again from here.
                    self._stop(wait=False)
            finally:
                self._is_busy = False
        if PyErr_GivenExceptionMatches(element, Exception):  # Quicker than `isinstance`.
            raise element
        return element
