"""Lazy chunks: elements that are counted but not yet computed.

A stream is an iterator of them. Making them is sequential and cheap. Reading them is the work,
which any thread may do, and which is never done for elements that a later stage skips.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .chunk import Chunk, join_chunks


class LazyChunk(NamedTuple):
    size: int
    read: Callable[[np.ndarray], Chunk]
    """Computes some rows, which come in rising order."""
    in_order: bool = False
    """Reading calls a function that must see the elements one at a time and in order."""

    def between(self, start: int, stop: int) -> "LazyChunk":
        if stop - start == self.size:
            return self
        read = self.read
        return LazyChunk(stop - start, lambda rows: read(rows + start), self.in_order)


def ready(chunk: Chunk) -> LazyChunk:
    """Elements that are already computed."""

    def read(rows: np.ndarray) -> Chunk:
        if len(rows) == chunk.size:
            return chunk
        start, stop = int(rows[0]), int(rows[-1]) + 1
        return chunk.between(start, stop) if stop - start == len(rows) else chunk.take(rows)

    return LazyChunk(chunk.size, read)


def join_lazy(parts: Sequence[LazyChunk]) -> LazyChunk:
    if len(parts) == 1:
        return parts[0]
    starts = [0, *itertools.accumulate(part.size for part in parts)]

    def read(rows: np.ndarray) -> Chunk:
        first = bisect.bisect_right(starts, rows[0]) - 1
        last = bisect.bisect_right(starts, rows[-1])
        cuts = itertools.pairwise(rows.searchsorted(starts[first : last + 1]).tolist())
        needed = [(number, rows[a:b]) for number, (a, b) in enumerate(cuts, first) if a < b]
        return join_chunks([parts[number].read(own - starts[number]) for number, own in needed])

    return LazyChunk(starts[-1], read, any(part.in_order for part in parts))


def rows_by_group(groups: np.ndarray, *, in_order: bool) -> list[tuple[int, Any]]:
    """Each group with its rows: all of them at once, or with `in_order` each run of them."""
    if (groups == groups[0]).all():
        return [(int(groups[0]), slice(None))]
    order = np.arange(len(groups)) if in_order else stable_order(groups)
    groups = groups[order]
    starts = [0, *(np.flatnonzero(groups[1:] != groups[:-1]) + 1).tolist()]
    runs = map(slice, starts, [*starts[1:], None])
    return list(zip(groups[starts].tolist(), map(order.__getitem__, runs)))


def stable_order(numbers: np.ndarray) -> np.ndarray:
    """NumPy sorts narrow integers by radix, which is ten times as fast."""
    shifted = numbers - numbers.min()
    return shifted.astype(np.min_scalar_type(shifted.max())).argsort(kind="stable")


def inverse(permutation: np.ndarray) -> np.ndarray:
    places = np.empty_like(permutation)
    places[permutation] = np.arange(len(permutation))
    return places


def put_in_order(chunks: Sequence[Chunk], rows: Sequence[Any]) -> Chunk:
    """One chunk, in which each of `chunks` has its `rows`."""
    if len(chunks) == 1:
        return chunks[0]
    chunk, order = join_chunks(chunks), np.concatenate(rows)
    return chunk if (order[1:] > order[:-1]).all() else chunk.take(inverse(order))


def read_groups(
    groups: np.ndarray,
    positions: np.ndarray,
    read: Callable[[int, np.ndarray], Chunk],
    *,
    in_order: bool = False,
) -> Chunk:
    """Reads each position from its group, by `read(group, positions)`."""
    found = rows_by_group(groups, in_order=in_order)
    chunks = [read(group, positions[rows]) for group, rows in found]
    return put_in_order(chunks, [rows for _, rows in found])


class Cursor:
    """Takes any number of elements at a time from a stream."""

    def __init__(self, stream: Iterable[LazyChunk], position: int = 0) -> None:
        self.position = position
        self._stream = iter(stream)
        self._current = _EMPTY
        self._taken = 0

    def available(self) -> int:
        """How many elements can be taken without waiting again; 0 at the stream's end."""
        while self._taken == self._current.size:
            if (lazy := next(self._stream, None)) is None:
                return 0
            self._current, self._taken = lazy, 0
        return self._current.size - self._taken

    def take(self, count: int) -> LazyChunk:
        """The next `count` elements, or all that are left."""
        return join_lazy(list(self.stream(count)))

    def stream(self, count: int = 2**62) -> Iterator[LazyChunk]:
        """Like `take`, as they come."""
        while count and (size := min(count, self.available())):
            self._taken += size
            self.position += size
            count -= size
            yield self._current.between(self._taken - size, self._taken)

    def skip_to(self, position: int) -> "Cursor":
        for _ in self.stream(position - self.position):
            pass
        return self


_EMPTY = join_lazy([])


def skipping(stream: Iterable[LazyChunk], count: int) -> Iterator[LazyChunk]:
    """The stream without its first `count` elements."""
    yield from Cursor(stream).skip_to(count).stream() if count else stream
