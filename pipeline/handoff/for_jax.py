"""Datasets as iterables of JAX arrays."""

from typing import Any

import numpy as np

from ...engine.util.lazy import lazy_import
from ..core.node import Node
from ..iterator import Iterator
from .elements import ConvertingIterator

jax = lazy_import("jax", extra="jax")


def checked_for_jax(array: np.ndarray) -> np.ndarray:
    """`array`, unless JAX's 32-bit mode would change one of its values."""
    if (dtype := jax.dtypes.canonicalize_dtype(array.dtype)) != array.dtype:
        with np.errstate(over="ignore"):
            changed = array[(array.astype(dtype) != array) & (array == array)]
        if changed.size:
            raise ValueError(
                f"JAX holds {array.dtype} as {dtype}, which would change the value {changed[0]}. "
                f"If that is meant, cast to {dtype} in a map. To keep the values, call "
                "jax.config.update('jax_enable_x64', True) first."
            )
    return array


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
        if array.dtype == object:
            return array[()]
        return self._put(checked_for_jax(array), self._device)
