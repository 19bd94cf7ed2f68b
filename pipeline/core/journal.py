"""The journal, in which streams note where their elements came from.

A stage notes two lists of numbers for each element that it gives: an *entry*, from which it can
make that element again, and a *place*, from which it can go on after it. They are functions until
somebody asks. A saved state is the excerpt that the consumer's position needs.
"""

import bisect
import collections
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from ...engine.errors import FailedPreconditionError
from .chunk import Chunk, Row
from .lazy import Cursor, LazyChunk

Note = Callable[[int], list[int]]
"""Given the number of an element among those that were noted together."""

_RECORD_WEIGHT = 64  # In numbers of 8 bytes, like all weights.
_HEAVIEST = 2**23


class NotNotedError(LookupError):
    """The journal cannot tell, so the epoch must be run again up to the position."""


class _Record(NamedTuple):
    start: int
    stop: int
    entry: Note
    place: Note
    weight: int


class Journal:
    """That of one stream, with a part for each of its inputs or passes.

    One thread at a time adds to it. With `whole`, it is an excerpt: it keeps what it is asked.
    """

    def __init__(self, whole: "Journal | None" = None) -> None:
        self.replays: dict[int, Replay] = collections.defaultdict(Replay)
        self.growth = [0]
        """The weight that it and all its parts have gained."""
        self.last_begun = float("inf")
        """In an excerpt, the last part that the consumer has come to. Threads may be past it."""
        self._whole = whole
        self._dataset: Any = None
        self._records: list[_Record] = []
        self._weight = 0
        self._entries: dict[int, list[int]] = {}
        self._places: dict[int, list[int]] = {}
        self._length: int | None = None
        self._parts: dict[int, Journal] = {}

    def part(self, number: int) -> "Journal":
        if (part := self._parts.get(number)) is None:
            part = Journal(self._whole and self._whole.part(number))
            part.growth = self.growth
            part = self._parts.setdefault(number, part)
        return part

    def part_for(self, number: int, dataset: Any, weight: int) -> "Journal":
        """The part of an inner dataset, which it keeps for `dataset_of`."""
        part = self.part(number)
        part._dataset = dataset
        self.growth[0] += _RECORD_WEIGHT + weight
        return part

    def dataset_of(self, number: int) -> Any:
        """An excerpt takes all of a part whose dataset has not been made again since loading."""
        part = (self._whole or self)._parts.get(number)
        if part and self._whole and not part._dataset:
            self._parts[number] = Journal.from_json(part.as_json())
        return part and part._dataset

    def add(self, start: int, size: int, entry: Note, place: Note, weight: int = 0) -> None:
        """Notes the elements from `start` on, before they are given."""
        weight += _RECORD_WEIGHT
        self._records.append(_Record(start, start + size, entry, place, weight))
        self.growth[0] += weight
        self._weight += weight
        if self._weight > _HEAVIEST:  # One step of the consumer may pass over any number.
            self._forget(self._records[len(self._records) // 2].start)

    def end_input(self, length: int) -> None:
        self._length = length

    def entry(self, position: int) -> list[int]:
        if (entry := self._entries.get(position)) is not None:
            return entry
        if self._whole:
            return self._entries.setdefault(position, self._whole.entry(position))
        record = self._record(position)
        return record.entry(position - record.start)

    def place(self, start: int) -> list[int]:
        """The place after `start` elements. It is empty after none."""
        if (place := self._places.get(start)) is not None:
            return place
        if self._whole:
            return self._places.setdefault(start, self._whole.place(start))
        if not start:
            return []
        record = self._record(start - 1)
        return record.place(start - 1 - record.start)

    def count_input(self, limit: int) -> int:
        """The length of the input, or `limit` if it has been seen to have that many."""
        if self._whole and (length := self._whole.count_input(limit)) < limit:
            self._length = length
        return limit if self._length is None else min(self._length, limit)

    def _record(self, position: int) -> _Record:
        at = bisect.bisect_right(self._records, position, key=lambda record: record.stop)
        for record in self._records[at : at + 1]:
            if record.start <= position < record.stop:
                return record
        raise NotNotedError

    def _forget(self, before: float) -> None:
        del self._records[: bisect.bisect_right(self._records, before, key=lambda r: r.stop)]
        self._weight = sum(record.weight for record in self._records[:])

    def cut_down_to(self, excerpt: "Journal") -> int:
        """Forgets what lies before an excerpt and is not in it. Gives the weight that is left."""
        self._entries, self._places = excerpt._entries, excerpt._places
        self._forget(min(excerpt._places, default=float("inf")))
        for key in self.replays.keys() - excerpt.replays.keys():
            del self.replays[key]
        weight = self._weight + 16 * len(self._entries) + sum(map(len, self._places.values()))
        for number in [number for number in list(self._parts) if number <= excerpt.last_begun]:
            if number in excerpt._parts:
                weight += self._parts[number].cut_down_to(excerpt._parts[number])
            else:
                del self._parts[number]
        return weight

    def detached(self) -> Self:
        """An excerpt as a journal of its own, from which a run can go on."""
        self._whole = None
        for part in self._parts.values():
            part.detached()
        return self

    def learn_from(self, other: "Journal") -> None:
        """Of another rank at the same step. Places differ only where they list a rank's parts."""
        self._entries.update(other._entries)
        for start, place in other._places.items():
            if (own := self._places.setdefault(start, place)) != place:
                self._places[start] = sorted({*own, *place})
        for number, part in other._parts.items():
            if (known := self._parts.setdefault(number, part)) is not part:
                known.learn_from(part)

    def as_json(self) -> dict[str, Any]:
        parts = [[number, part.as_json()] for number, part in sorted(self._parts.items())]
        fields = {
            "entries": [[position, *entry] for position, entry in sorted(self._entries.items())],
            "places": [[start, *place] for start, place in self._places.items() if start],
            "length": self._length,
            "parts": [part for part in parts if part[1]],
        }
        return {name: value for name, value in fields.items() if value not in ([], None)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Journal":
        journal = cls()
        journal._entries = {position: entry for position, *entry in fields.get("entries", ())}
        journal._places = {start: place for start, *place in fields.get("places", ())}
        journal._length = fields.get("length")
        journal._parts = {number: cls.from_json(part) for number, part in fields.get("parts", ())}
        return journal


class Replay:
    """Restores a stream that has no places, in one pass over what it had given."""

    def __init__(self) -> None:
        self.wanted: set[int] = set()
        """The elements that later stages held back."""
        self._lock = threading.Lock()
        self._rows: dict[int, Row | Exception] = {}
        self._cursor: Cursor | None = None

    def read(self, stream: Iterator[LazyChunk], positions: np.ndarray) -> Chunk:
        with self._lock:
            if not self._rows.keys() >= set(asked := positions.tolist()):
                self._pick(Cursor(stream), np.array(sorted(self.wanted.union(asked))))
            return Chunk.of_rows([self._rows[position] for position in asked])

    def _pick(self, cursor: Cursor, wanted: np.ndarray) -> None:
        problem = "A stream is shorter than when the state was saved. It must give the same again."
        self._rows = dict.fromkeys(wanted.tolist(), FailedPreconditionError(problem))
        for lazy in cursor.stream(int(wanted[-1]) + 1):
            start = cursor.position - lazy.size
            own = wanted[slice(*wanted.searchsorted([start, cursor.position]))]
            if len(own):
                self._rows.update(zip(own.tolist(), lazy.read(own - start).rows()))
        self._cursor = cursor

    def resume(self, stream: Iterator[LazyChunk], start: int) -> Iterator[LazyChunk]:
        cursor, self._cursor = self._cursor, None
        cursor = cursor if cursor and cursor.position <= start else Cursor(stream)
        yield from cursor.skip_to(start).stream()
