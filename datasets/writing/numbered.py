"""Splits whose keys count from 0, and whose records come many at a time, as Arrow arrays.

The files are those that `(number, example)` pairs would give.
"""

import collections
import contextlib
import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine.core.origin import user_stacklevel
from ...engine.util.lazy import lazy_import
from .ordering import hashed_numbers

pa = lazy_import("pyarrow")
pc = lazy_import("pyarrow.compute")
ipc = lazy_import("pyarrow.ipc")
tempfile = lazy_import("tempfile")

MEMORY_BYTES = 48 << 20  # Sorting holds twice as much.
_BUCKET_BITS = 6
_STEP_BYTES = 1 << 20
_SORT_KEYS = [("high", "ascending"), ("low", "ascending")]


class Batch(NamedTuple):
    """Records, and what was wrong with each row that is left out between them."""

    records: Any
    skipped: list[str]


class Numbered(NamedTuple):
    """A split. `batches(start, stop)` reads and encodes just those rows; None is the end."""

    batches: Callable[[int, int | None], Iterator[Batch]]
    rows: int | None
    """None where it can be read only from its start."""


class Tally:
    """Tells the user of the rows of a split that are left out."""

    def __init__(self, split: str) -> None:
        self._split = split
        self._kept = self._skipped = 0

    def add(self, kept: int, skipped: Sequence[str] = ()) -> None:
        self._kept += kept
        self._skipped += len(skipped)
        for fault in skipped:
            warnings.warn(f"Skipped {fault}", stacklevel=user_stacklevel())

    def finish(self) -> None:
        if not self._skipped:
            return
        examples = f"the {self._kept + self._skipped:,} examples of the split {self._split!r}"
        if not self._kept:
            raise ValueError(f"None of {examples} is sound.")
        warnings.warn(f"Skipped {self._skipped:,} of {examples}.", stacklevel=user_stacklevel())


class Spool:
    """Takes all the records of a split, in bounded memory, and then gives them in stored order.

    Hashes are spread evenly. So what does not fit in memory is dealt into buckets by the first
    bits of its hash, and a bucket that does not fit either is dealt by the next bits.
    """

    def __init__(self, scratch_folder: str | None, *, shuffled: bool, depth: int = 0) -> None:
        self._scratch_folder, self._shuffled, self._depth = scratch_folder, shuffled, depth
        self._held: list[Any] = []
        self._held_bytes = 0
        self._buckets: dict[int, list[tuple[int, int]]] = collections.defaultdict(list)
        self._scratch: Any = None
        self.count = self.num_bytes = 0

    def close(self) -> None:
        self._held = []
        if self._scratch is not None:
            self._scratch.close()

    def extend(self, split: str, arrays: Iterable[Any]) -> None:
        """Numbers the records as they come."""
        for records in arrays:
            numbers = range(self.count, self.count + len(records))
            self.add(records, hashed_numbers(split, numbers) if self._shuffled else None)

    def add(self, records: Any, hashes: np.ndarray | None) -> None:
        columns = {"record": records}
        if hashes is not None:
            columns |= {"high": _arrow(hashes[:, 0]), "low": _arrow(hashes[:, 1])}
        self.count += len(records)
        self.num_bytes += records.total_values_length
        self._hold(pa.record_batch(columns))

    def records(self) -> Iterator[list[bytes]]:
        for batch in self._in_order():
            step = 1 + len(batch) * _STEP_BYTES // (batch.nbytes + 1)
            for start in range(0, len(batch), step):
                yield batch["record"][start : start + step].to_pylist()

    def _hold(self, batch: Any) -> None:
        self._schema = batch.schema
        self._held.append(batch)
        self._held_bytes += batch.nbytes
        if self._held_bytes > MEMORY_BYTES:
            self._spill()

    def _in_order(self) -> Iterator[Any]:
        if not self._buckets:
            yield from self._take_held()
            return
        self._spill()
        for _, extents in sorted(self._buckets.items()):
            batches = itertools.starmap(self._read, extents)
            # A lone extent is sorted already.
            if not self._shuffled or len(extents) == 1:
                yield from batches
                continue
            inner = Spool(self._scratch_folder, shuffled=True, depth=self._depth + 1)
            with contextlib.closing(inner):
                for batch in batches:
                    inner._hold(batch)
                yield from inner._in_order()

    def _take_held(self) -> list[Any]:
        held, self._held, self._held_bytes = self._held, [], 0
        if not (held and self._shuffled):
            return held
        whole = pa.concat_batches(held)
        held.clear()
        return [whole.take(pc.sort_indices(whole, _SORT_KEYS))]

    def _spill(self) -> None:
        if self._scratch is None:  # It has no name, so it vanishes however the process ends.
            self._scratch = tempfile.TemporaryFile(dir=self._scratch_folder)
        for batch in self._take_held():
            for bucket, part in self._dealt(batch):
                offset = self._scratch.seek(0, os.SEEK_END)
                self._buckets[bucket].append((offset, self._scratch.write(part.serialize())))

    def _dealt(self, batch: Any) -> Iterator[tuple[int, Any]]:
        if not self._shuffled:
            yield 0, batch
            return
        high: np.ndarray = np.from_dlpack(batch["high"])
        buckets = high >> max(64 - _BUCKET_BITS * (self._depth + 1), 0)
        for bucket, start, size in zip(*np.unique(buckets, return_index=True, return_counts=True)):
            yield int(bucket), batch.slice(start, size)

    def _read(self, offset: int, size: int) -> Any:
        self._scratch.seek(offset)
        return ipc.read_record_batch(pa.py_buffer(self._scratch.read(size)), self._schema)


def _arrow(numbers: np.ndarray) -> Any:
    """`pa.array` would import pandas."""
    buffer = pa.py_buffer(np.ascontiguousarray(numbers, np.uint64))
    return pa.Array.from_buffers(pa.uint64(), len(numbers), [None, buffer])
