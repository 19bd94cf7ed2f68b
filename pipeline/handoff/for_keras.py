"""Datasets for Keras 3's `fit`, `evaluate` and `predict`."""

from typing import Any

import numpy as np

from ...engine.lazy import lazy_import
from ..core.node import ENDLESS, Node
from ..core.seeds import next_epoch
from ..iterator import Iterator
from .elements import ConvertingIterator

keras = lazy_import("keras", extra="keras")

_PEEK = 2  # Keras looks at this many batches to build a model, and then starts again.


class KerasDataset(keras.utils.PyDataset):  # type: ignore[name-defined]
    """Gives the batches in the pipeline's own order, however Keras shuffles their indices.

    An index serves only to tell where a pass of Keras's begins: it is then one already seen.
    """

    def __init__(self, node: Node, num_batches: int | None) -> None:
        super().__init__()
        self._node = node
        self._length = node.length() if num_batches is None else num_batches
        if self._length is None:
            self._length = sum(1 for _ in Iterator(node, epoch=next_epoch(node.seeds)))
        self._iterator: Iterator | None = None
        self._seen: set[int] = set()

    @property
    def num_batches(self) -> int | None:
        return None if self._length == ENDLESS else self._length

    def __len__(self) -> int:
        return self._node.finite_length() if self.num_batches is None else self.num_batches

    def __getitem__(self, index: int) -> Any:
        if index in self._seen:
            self.on_epoch_end(restart=True)
        if self.num_batches or index <= _PEEK:
            self._seen.add(index)
        if self._iterator is None or (batch := next(self._iterator, None)) is None:
            self._iterator = ConvertingIterator(self._node, np.asarray)
            batch = self._iterator.get_next()
        return batch

    def on_epoch_end(self, restart: bool = False) -> None:
        # With steps_per_epoch, a pass goes on over several of Keras's epochs.
        if restart or not _PEEK < len(self._seen) < self._length:
            self._iterator, self._seen = None, set()
