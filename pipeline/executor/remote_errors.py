"""Errors on their way out of a worker process. Pickle alone loses tracebacks, and refuses many."""

import contextlib
import pickle
import traceback
from typing import Any

from ..core.pickling import pickled


class WorkerTraceback(Exception):
    """The cause of an error that arose in a worker: its traceback there, as text."""


class Travelling:
    """Is unpickled as `error`, less any of its attributes that cannot be pickled."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        error = self._error
        text = "".join(traceback.format_exception(error))
        return _arrived, (_as_much_as_survives(error), f"{type(error).__name__}: {error}", text)


class _Bare:
    """Is unpickled as `error` without a call of `__init__`, which may not take its own `args`."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        error = self._error
        arguments = tuple(x if _survives(x) else repr(x) for x in error.args)
        attributes = {name: x for name, x in vars(error).items() if _survives(x)}
        return _bare, (type(error), arguments), attributes


def _bare(kind: type[Exception], arguments: tuple[Any, ...]) -> Exception:
    error = kind.__new__(kind)
    error.args = arguments
    return error


def _survives(value: Any) -> bool:
    with contextlib.suppress(Exception):
        pickle.loads(pickled(value))
        return True
    return False


def _as_much_as_survives(error: Exception) -> bytes:
    with contextlib.suppress(Exception):
        copy = pickle.loads(whole := pickled(error))
        if type(copy) is type(error) and str(copy) == str(error):
            return whole
    return pickled(_Bare(error)) if _survives(_Bare(error)) else b""


def _arrived(data: bytes, summary: str, text: str) -> Exception:
    try:
        error = pickle.loads(data)
    except Exception:  # Not even its class could come.
        error = RuntimeError(summary)
    error.__cause__ = WorkerTraceback(f"In a worker process:\n{text.rstrip()}")
    return error
