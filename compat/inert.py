"""Calls that steer TensorFlow's devices and compilers. They are accepted and change nothing."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any, NamedTuple


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


def accept(*args: Any, **kwargs: Any) -> None:
    """Has no effect in Feedline."""


def device(device_name: Any) -> contextlib.AbstractContextManager[None]:
    """A context that has no effect: everything runs on the CPU."""
    return contextlib.nullcontext()


def list_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The one CPU. Accelerators are left to the framework that trains."""
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def do_not_convert(func: Callable[..., Any] | None = None) -> Any:
    """Gives `func` back, as Feedline rewrites no function."""
    return do_not_convert if func is None else func


def to_graph(entity: Callable[..., Any], *options: Any, **named: Any) -> Callable[..., Any]:
    """Gives `entity` back: tracing follows Python's `if` as it is written."""
    return entity


def forward_compatible(year: int, month: int, day: int) -> bool:
    """True: no older runtime has to read the graph."""
    return True


def get_logger() -> logging.Logger:
    """Feedline's logger."""
    return logging.getLogger("feedline")
