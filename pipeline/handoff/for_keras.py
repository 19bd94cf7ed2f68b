"""Datasets for Keras 3's `fit`, `evaluate` and `predict`."""

import inspect
import itertools
import sys
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from ...engine.util.lazy import lazy_import
from .. import iterator, ranks
from ..core.node import ENDLESS, Node
from ..core.seeds import next_epoch
from ..core.world import call_site, current_world
from ..stages.agreement import agree_on_seeds
from ..stages.distribute import distributed
from .elements import ConvertingIterator
from .for_jax import checked_for_jax
from .global_batches import division_of, require_equal_shares

keras = lazy_import("keras", extra="keras")

_OWN_DIVISION = "Give the distribution auto_shard_dataset=False"


class KerasDataset(keras.utils.PyDataset):  # type: ignore[name-defined]
    """`data[i]` is batch i, but each loop of Keras's gets the batches in the pipeline's order.

    Keras shuffles its indices by default, which would leave threads nothing to work ahead on, and
    have a block decoded again for every batch. It also deals them out to its processes, which
    would leave one a step short. So it gets an index for each process and step, and every process
    answers with its own rows of the next batch.
    """

    def __init__(self, node: Node, num_batches: int | None) -> None:
        super().__init__()
        self._node = node
        self._site = call_site()
        self._divided: dict[tuple[int, int], Node] = {}
        self._indexed_epoch = next_epoch(node)
        self._waiting_at: dict[int, Iterator[Any]] = {}
        self._left_over: dict[Node, Iterator[Any]] = {}
        length = node.length() if num_batches is None else num_batches
        if length is None:
            own = self._own_rows()
            length = sum(1 for _ in iterator.Iterator(own, epoch=next_epoch(own)))
        self._length = length

    @property
    def num_batches(self) -> int | None:
        """How many indices Keras deals out to all of its processes."""
        self._own_rows()  # Keras asks this first, so a refusal comes before any process waits.
        shards, _ = _auto_shard() or (1, 0)
        return None if self._length == ENDLESS else self._length * shards

    def __len__(self) -> int:
        return self._node.finite_length() if self._length == ENDLESS else self._length

    def __iter__(self) -> Iterator[Any]:
        """Where epochs differ in length, a loop goes on where the last whole one stopped."""
        node = self._own_rows()
        batches = self._left_over.pop(node, None) or _end_to_end(
            ConvertingIterator(node, _for_backend, site=self._site) for _ in itertools.count()
        )
        for step, batch in zip(range(1, self._length + 1), batches):
            if step == self._length:
                self._left_over[node] = batches
            yield batch

    def __getitem__(self, index: int) -> Any:
        if _is_loop_of_keras(caller := sys._getframe(1)):
            # Keras does not say where a loop starts or is given up, and may have two open at once.
            # Kept in its generator's frame, each loop of ours lives exactly as long as Keras's.
            return next(caller.f_locals.setdefault(f"feedline_{id(self)}", iter(self)))
        position = index + len(self) if index < 0 else index
        if not 0 <= position < self._length:
            raise IndexError(f"There is no batch {index} in a dataset of {self._length}.")
        batches = self._waiting_at.pop(position, None) or self._starting_at(position)
        batch = next(batches)
        self._waiting_at = {position + 1: batches}
        return batch

    def on_epoch_end(self) -> None:
        self._indexed_epoch += 1
        self._waiting_at = {}

    def _starting_at(self, position: int) -> Iterator[Any]:
        """Counts epochs of its own, so that a look on one process does not put it out of step."""
        node, epoch = self._node, self._indexed_epoch
        if (shard := _auto_shard()) and shard[0] > 1:
            if division := division_of(node):
                raise ValueError(
                    f"Keras would deal out the indices of batches that {division} has already "
                    f"divided. {_OWN_DIVISION}, or pass to_keras()'s result to Keras as it is."
                )
            agree_on_seeds(node)
        return _end_to_end(
            ConvertingIterator(node, _for_backend, epoch + n, 0 if n else position, shared=True)
            for n in itertools.count()
        )

    def _own_rows(self) -> Node:
        """The pipeline of this process, under the distribution that is now in force."""
        node = self._node
        if shard := _auto_shard():
            if shard not in self._divided:
                self._divided[shard] = _divided(node, *shard, self._site)
            node = self._divided[shard]
        distribution, division = keras.distribution.distribution(), division_of(node)
        processes = division.share.now()[0] if division else 1
        if distribution and division and processes > 1 and keras.backend.backend() == "jax":
            require_equal_shares(division, getattr(distribution, "num_model_replicas", processes))
        return node


def _auto_shard() -> tuple[int, int] | None:
    """The number of shards and this process's, if Keras divides the data among processes."""
    distribution = keras.distribution.distribution()
    if getattr(distribution, "num_processes", 1) > 1 and distribution.auto_shard_dataset:
        return distribution.num_data_shards, distribution.data_shard_id
    return None


def _divided(node: Node, shards: int, index: int, site: str) -> Node:
    if (division := division_of(node)) is None:
        if board := current_world().board:
            advice = f"Keras divides the rows. If each process has its own: {_OWN_DIVISION}."
            ranks.require_equal(board, site, ranks.outline(node), advice)
        return distributed(node, shards, index, uneven=False)
    if (own := division.share.now()) != (shards, index):
        raise ValueError(
            f"Keras gives this process shard {index} of {shards}, but {division} keeps the rows of "
            f"rank {own[1]} of {own[0]}. Leave out distribute(). Or, if that is meant: "
            f"{_OWN_DIVISION}."
        )
    return node


def _is_loop_of_keras(frame: FrameType) -> bool:
    in_keras = frame.f_globals.get("__name__", "").startswith("keras.")
    return in_keras and bool(frame.f_code.co_flags & inspect.CO_GENERATOR)


def _end_to_end(epochs: Iterable[iterator.Iterator]) -> Iterator[Any]:
    """An empty epoch is an error, but for the first, which may have been entered at its end."""
    for number, epoch in enumerate(epochs):
        if number:
            yield epoch.get_next()
        yield from epoch


def _for_backend(array: np.ndarray) -> np.ndarray:
    """Floats are the model's to cast, but JAX would wrap integers around."""
    is_narrowed = array.dtype.kind in "iu" and keras.backend.backend() == "jax"
    return checked_for_jax(array) if is_narrowed else array
