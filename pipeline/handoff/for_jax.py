"""Datasets as iterables of JAX arrays."""

from typing import Any

import numpy as np

from ...engine.lazy import lazy_import
from ..core.node import Node
from ..iterator import Iterator
from .elements import ConvertingIterator

jax = lazy_import("jax", extra="jax")


class JaxDataset:
    """Each loop is a new epoch, and its iterator can be saved. Strings stay NumPy's."""

    def __init__(self, node: Node, device: Any) -> None:
        self._node = node
        self._device = device
        self._put = jax.device_put

    def __iter__(self) -> Iterator:
        return ConvertingIterator(self._node, self._convert)

    def __len__(self) -> int:
        return self._node.finite_length()

    def _convert(self, array: np.ndarray) -> Any:
        return array[()] if array.dtype == object else self._put(array, self._device)
