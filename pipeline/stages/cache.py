"""`cache` in memory. It pins its input to epoch 0."""

import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine.core import structure
from ...engine.core.columns import Column, column_of, rows_of, share
from ...engine.core.columns import dense as dense_column
from ...engine.core.values import read_only
from ...engine.files import reads
from ..core.chunk import Chunk, join_chunks
from ..core.description import frozen
from ..core.kept_reads import kept_by
from ..core.lazy import LazyChunk, ready
from ..core.node import Node, Stage
from ..core.policy import Policy
from ..core.run import Run, Selection

_SMALL_BYTES = 1 << 20


class _Store:
    """Elements by position: in one array for a component of fixed shape, else one by one."""

    def __init__(self, count_input: Callable[[int], int]) -> None:
        self._lock = threading.Lock()
        self._count_input = count_input
        self._present = np.zeros(0, bool)
        self._columns: list[np.ndarray] = []
        self._dense: list[bool] = []
        self.count = 0
        self.stream: list[Chunk] | None = None
        """For an input that is not indexed: all of it, once one pass has seen it."""

    def missing(self, positions: np.ndarray) -> np.ndarray:
        """Each once, in the order in which they come."""
        with self._lock:
            if (needed := int(positions.max()) + 1) > len(self._present):
                size = self._count_input(8 * needed)  # Pages that are never written cost nothing.
                self._present, *self._columns = [
                    _grown(array, size) for array in (self._present, *self._columns)
                ]
            absent = positions[~self._present[positions]]
        return absent[np.sort(np.unique(absent, return_index=True)[1])] if len(absent) else absent

    def put(self, positions: np.ndarray, columns: list[Column], spec: Any) -> None:
        with self._lock:
            if not self.count:
                self._allocate(structure.component_specs(spec))
            new = np.flatnonzero(~self._present[positions])  # Another thread may have been first.
            chunk, positions = (
                Chunk(list(map(dense_column, columns)), len(positions)).take(new),
                positions[new],
            )
            for kept, dense, column in zip(self._columns, self._dense, chunk.columns):
                if dense and isinstance(column, np.ndarray):
                    kept[positions] = column
                    continue
                for position, array in zip(positions.tolist(), rows_of(column)):
                    if dense:
                        kept[position, ...] = array
                    else:
                        kept[position] = read_only(array if array.base is None else array.copy())
            self._present[positions] = True
            self.count += len(positions)

    def _allocate(self, specs: list[Any]) -> None:
        self._dense = [spec.shape.is_fully_defined() for spec in specs]
        self._columns = [
            np.empty((len(self._present), *spec.shape), spec.dtype.as_numpy_dtype)
            if dense
            else np.empty(len(self._present), object)
            for spec, dense in zip(specs, self._dense)
        ]

    def get(self, positions: np.ndarray) -> list[Column]:
        columns = [kept.take(positions, axis=0) for kept in self._columns]
        return [x if dense else column_of(x.tolist()) for x, dense in zip(columns, self._dense)]


def _grown(array: np.ndarray, size: int) -> np.ndarray:
    grown = np.zeros((size, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


@frozen
class Pinned(Stage):
    """A stage whose input is always that of epoch 0. To restore a stream, it fills again."""

    name = "cache"
    places = Node.places

    def signature(self) -> None:
        return None

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        return [Selection(self.source, positions, run.at_epoch(0))]


@frozen
class Cache(Pinned):
    @functools.cached_property
    def _stores(self) -> dict[tuple[int, ...], _Store]:
        """At most one, by the input's seeds, which a loaded state may change."""
        return {}

    def _store(self, run: Run) -> _Store:
        key = tuple(run.seeds[seed] for seed in self.seeds)
        if (store := self._stores.get(key)) is None:
            if self._stores.keys() - {key}:
                self._stores.clear()
            store = self._stores.setdefault(key, _Store(self.source.count))
        return store

    @property
    def _is_full(self) -> bool:
        return any(
            self.source.count(store.count + 1) == store.count if self.indexed else store.stream
            for store in list(self._stores.values())
        )

    def policy(self, inherited: Policy) -> Policy:
        return Policy() if self._is_full else inherited

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        store, errors = self._store(run), {}
        if len(missing := store.missing(positions)):
            # A file cache further on must learn which files these elements came from.
            with reads.noting(kept_by(self).add):
                chunk = run.at_epoch(0).read(self.source, missing)
            if chunk.good_count:
                store.put(missing[chunk.good_rows()], chunk.columns, self.spec)
                if self._is_full:
                    run.plan.clear()
            for at, error in chunk.errors.items():
                errors.update(
                    dict.fromkeys(np.flatnonzero(positions == missing[at]).tolist(), error)
                )
        good = np.delete(positions, list(errors)) if errors else positions
        return Chunk(store.get(good), len(positions), errors)

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        if (stream := self._store(run).stream) is not None:
            return map(ready, stream)
        return run.at_epoch(0).stream(self.source) if self.indexed else self._recording(run)

    def _recording(self, run: Run) -> Iterator[LazyChunk]:
        chunks = reads.noted(run.at_epoch(0).chunks(self.source), kept_by(self).add)
        kept: list[Chunk] = []
        small: list[Chunk] = []  # Joined, so that later epochs move whole chunks.
        size = 0
        for chunk in chunks:
            small.append(_shared(chunk))
            yield ready(small[-1])
            if (size := size + chunk.estimate_bytes() + 1024) > _SMALL_BYTES:
                kept.append(_shared(join_chunks(small)))
                small, size = [], 0
        kept.append(_shared(join_chunks(small)))
        if not any(chunk.errors for chunk in kept):
            self._store(run).stream = kept
            run.plan.clear()


def _shared(chunk: Chunk) -> Chunk:
    return Chunk(list(map(share, chunk.columns)), chunk.size, chunk.errors)
