"""Datasets for Keras 3's `fit`, `evaluate` and `predict`."""

from typing import Any

import numpy as np

from ...engine.util.lazy import lazy_import
from ..core.node import ENDLESS, Node
from ..core.seeds import next_epoch
from ..iterator import Iterator
from .elements import ConvertingIterator
from .for_jax import checked_for_jax

keras = lazy_import("keras", extra="keras")

_PEEK = 2  # Keras looks at this many batches to build a model, and then starts again.


def _for_backend(array: np.ndarray) -> np.ndarray:
    """Floats are the model's to cast, but JAX would wrap integers around."""
    is_narrowed = array.dtype.kind in "iu" and keras.backend.backend() == "jax"
    return checked_for_jax(array) if is_narrowed else array


class KerasDataset(keras.utils.PyDataset):  # type: ignore[name-defined]
    """Indexing gives the next batch whatever the index, so Keras cannot undo the pipeline's order.

    An index only tells where Keras starts again: it is then one already seen. If epochs differ in
    length, each of Keras's goes on where the last one stopped.
    """

    def __init__(self, node: Node, num_batches: int | None) -> None:
        super().__init__()
        self._node = node
        length = node.length() if num_batches is None else num_batches
        if length is None:
            length = sum(1 for _ in Iterator(node, epoch=next_epoch(node)))
        self._length = length
        self._iterator: Iterator | None = None
        self._seen: set[int] = set()

    @property
    def num_batches(self) -> int | None:
        return None if self._length == ENDLESS else self._length

    def __len__(self) -> int:
        return self._node.finite_length() if self.num_batches is None else self.num_batches

    def __getitem__(self, index: int) -> Any:
        if index in self._seen:
            self._end_pass()
        if self.num_batches or index <= _PEEK:
            self._seen.add(index)
        if self._iterator is None or (batch := next(self._iterator, None)) is None:
            self._iterator = ConvertingIterator(self._node, _for_backend)
            batch = self._iterator.get_next()
        return batch

    def on_epoch_end(self) -> None:
        # With steps_per_epoch, a pass goes on over several of Keras's epochs.
        if not _PEEK < len(self._seen) < self._length:
            self._end_pass()

    def _end_pass(self) -> None:
        if 0 < len(self._seen) < self._length:
            self._iterator = None
        self._seen = set()
