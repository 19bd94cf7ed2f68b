"""`tf.summary`. Its calls are accepted, and say once that they write nothing."""

import contextlib
import functools
from typing import Any, Self

from .inert import accept, get_logger

__all__ = [
    "SummaryWriter",
    "audio",
    "create_file_writer",
    "create_noop_writer",
    "flush",
    "histogram",
    "image",
    "record_if",
    "scalar",
    "text",
    "write",
]


@functools.cache
def say_once() -> None:
    get_logger().warning(
        "In Feedline, tf.summary writes nothing. For TensorBoard, write summaries with "
        "torch.utils.tensorboard or tensorboardX."
    )


class SummaryWriter:
    """Takes summaries, and drops them."""

    flush = close = init = set_as_default = accept

    def as_default(self, step: Any = None) -> contextlib.AbstractContextManager[Self]:
        return contextlib.nullcontext(self)


def create_noop_writer() -> SummaryWriter:
    """A writer that writes nothing."""
    return SummaryWriter()


def create_file_writer(logdir: Any, *settings: Any, **named: Any) -> SummaryWriter:
    """A writer that writes nothing."""
    say_once()
    return SummaryWriter()


def record_if(condition: Any) -> contextlib.AbstractContextManager[None]:
    """A context that has no effect."""
    return contextlib.nullcontext()


def write(*summary: Any, **named: Any) -> bool:
    """False, which says that nothing was written."""
    say_once()
    return False


audio = histogram = image = scalar = text = write
flush = accept
