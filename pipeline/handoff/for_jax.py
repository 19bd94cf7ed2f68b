"""Datasets as iterables of JAX arrays."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine.util.lazy import lazy_import
from ..core.node import Node
from ..core.world import call_site
from ..iterator import Iterator
from ..stages.agreement import agree_on_seeds
from .elements import BATCHES_AHEAD, ConvertingIterator
from .global_batches import division_of, require_equal_shares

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
        self._site = call_site()
        self._put = functools.partial(jax.device_put, device=device)

    def __iter__(self) -> Iterator:
        node, put = self._node, self._put
        if getattr(self._device, "is_fully_addressable", True):
            # The default device is a setting of the loop's own thread.
            ahead = 0 if self._device is None else BATCHES_AHEAD
            return ConvertingIterator(node, _converter(put), ahead=ahead, site=self._site)
        if (division := division_of(node)) is None:
            # JAX has the processes compare each batch, which only the loop's thread may do.
            agree_on_seeds(node)
            return ConvertingIterator(node, _converter(put), shared=True)
        ranks, _ = division.share.now()
        require_equal_shares(division, ranks)
        join = functools.partial(_global_array, self._device, ranks)
        return ConvertingIterator(node, _converter(join), ahead=BATCHES_AHEAD)

    def __len__(self) -> int:
        return self._node.finite_length()


def _converter(put: Callable[[np.ndarray], Any]) -> Callable[[np.ndarray], Any]:
    return lambda array: array[()] if array.dtype == object else put(checked_for_jax(array))


def _global_array(sharding: Any, ranks: int, own: np.ndarray) -> Any:
    """The array of which each of so many ranks has some rows. It waits for no other process."""
    shape = (len(own) * ranks, *own.shape[1:]) if own.ndim else ()
    if ranks > 1 and (not shape or _rows_held(sharding, shape) != len(own)):
        raise ValueError(
            f"After distribute(), this process has one of {ranks} parts of each batch, of shape "
            f"{own.shape}, but {sharding} does not give it that part. Divide the first axis among "
            "the processes, as with NamedSharding(mesh, PartitionSpec('data')), or leave out "
            "distribute()."
        )
    return jax.make_array_from_process_local_data(sharding, own, shape)


def _rows_held(sharding: Any, shape: tuple[int, ...]) -> int:
    places = sharding.addressable_devices_indices_map(shape).values()
    return sum(map(len, {range(shape[0])[place[0]] for place in places}))
