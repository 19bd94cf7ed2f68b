"""A file that is being written belongs to the process that opened it."""

import contextlib
import io
from typing import Any


def abandon(file: Any) -> None:
    """Closes a file without writing what is buffered, as a forked child must with its copy."""
    if isinstance(file, io.BufferedWriter):
        file.raw.close()
    else:
        with contextlib.suppress(AttributeError):
            file.closed = True  # Or else fsspec's file would finish its upload when dropped.
