"""Lets a kernel write a chunk's result where it would otherwise be copied to, as into a batch."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

Offer: TypeAlias = Callable[[tuple[int, ...], np.dtype], np.ndarray | None]
"""Gives memory that nothing else uses, if it has some for such a column."""


class _Thread(threading.local):
    offer: Offer | None = None


_thread = _Thread()


@contextlib.contextmanager
def offering(offer: Offer) -> Iterator[None]:
    outer, _thread.offer = _thread.offer, offer
    try:
        yield
    finally:
        _thread.offer = outer


def empty_result(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """`np.empty`, for a large result that is likely to be a pipeline's last."""
    offered = _thread.offer(shape, np.dtype(dtype)) if _thread.offer else None
    return np.empty(shape, dtype) if offered is None else offered
