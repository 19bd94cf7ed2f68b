"""TensorFlow's error types."""

import difflib
from collections.abc import Iterable
from typing import Any

__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "CancelledError",
    "DataLossError",
    "DeadlineExceededError",
    "FailedPreconditionError",
    "InternalError",
    "InvalidArgumentError",
    "NotFoundError",
    "OpError",
    "OutOfRangeError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "UnavailableError",
    "UnimplementedError",
    "UnknownError",
]


class OpError(Exception):
    """An op or a stage failed. Takes a message, or TensorFlow's `(node_def, op, message)`."""

    def __init__(self, *args: Any) -> None:
        self.node_def, self.op = args[:2] if len(args) >= 3 else (None, None)
        super().__init__(*(args[2:3] or args))

    @property
    def message(self) -> str:
        return str(self)


class AbortedError(OpError):
    """The work was given up, typically because of a concurrent action."""


class AlreadyExistsError(OpError):
    """The thing to be created is already there."""


class CancelledError(OpError):
    """The work was cancelled, as when its queue or session closes."""


class DataLossError(OpError):
    """Stored data is damaged or cut short."""


class DeadlineExceededError(OpError):
    """The work did not end in the time allowed."""


class FailedPreconditionError(OpError):
    """Something had to happen first, such as initializing a variable."""


class InternalError(OpError):
    """An invariant is broken."""


class InvalidArgumentError(OpError):
    """A value, dtype or shape is not one that the op accepts."""


class NotFoundError(OpError):
    """A file, op or other named thing does not exist."""


class OutOfRangeError(OpError):
    """An iterator or a queue has no more elements."""


class PermissionDeniedError(OpError):
    """The caller may not do this."""


class ResourceExhaustedError(OpError):
    """The input is past a limit, or a resource ran out."""


class UnavailableError(OpError):
    """A service cannot be reached for now."""


class UnimplementedError(OpError):
    """Feedline does not support this case."""


class UnknownError(OpError):
    """Any other failure."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a leading space; or nothing."""
    names = sorted(known)
    nearest = (
        difflib.get_close_matches(name, names, n=1, cutoff=0.8)
        or [each for each in names if name.removesuffix("s") in each.split("_")[1:]]  # As "pets".
        or difflib.get_close_matches(name, names, n=1)
    )
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def annotate(error: BaseException, text: str) -> None:
    """Says where `error` arose. Other people's errors keep their message and gain a note."""
    if isinstance(error, OpError):
        error.args = (f"{error}\n  {text}",)
    else:
        error.add_note(text)
