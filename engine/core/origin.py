"""The line of the user's code that is calling Feedline, for messages."""

import sys

_NOT_THE_USERS = {"feedline", "contextlib", "dataclasses", "functools"}


def _user_frame() -> tuple[str, int]:
    frame, depth = sys._getframe(2), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_USERS:
        frame, depth = frame.f_back, depth + 1
    return f"{frame.f_code.co_filename}:{frame.f_lineno}", depth


def user_line() -> str:
    """As `path:line`."""
    return _user_frame()[0]


def user_stacklevel() -> int:
    """The `stacklevel` at which a warning from the caller points to that line."""
    return _user_frame()[1]
