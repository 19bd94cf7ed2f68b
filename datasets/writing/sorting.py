"""Sorts encoded examples in bounded memory: sorted runs go to one scratch file, and are merged."""

import heapq
import os
import pickle
from collections.abc import Iterable, Iterator
from typing import Any, Self

from ...engine.util.lazy import lazy_import
from .ordering import Key, Place

tempfile = lazy_import("tempfile")

MEMORY_BYTES = 256 << 20
_ENTRY_BYTES = 300  # What Python spends on an entry besides its payload and its key's text.
_SMALL_PAYLOAD = 2048
_FIRST_BLOCK_ENTRIES = 2048

# An example's place, its number in the order of generation, its key and its encoding.
Entry = tuple[Place, int, Key, bytes]
# The same, where a large example on disk has its offset and length, so that merging holds none.
_Reference = tuple[Place, int, Key, bytes | tuple[int, int]]


class DuplicatedKeysError(ValueError):
    """Two examples of a split have the same key."""


class Sorter:
    """Takes entries in any order, and gives their payloads by place."""

    def __init__(self, split: str, scratch_folder: str | None, *, ignore_duplicates: bool) -> None:
        self._split = split
        self._scratch_folder = scratch_folder
        self._ignore_duplicates = ignore_duplicates
        self._held: list[Entry] = []
        self._held_bytes = 0
        self._runs: list[tuple[int, int]] = []
        self._scratch: Any = None
        self._examples = self._payload_bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._held = []
        if self._scratch is not None:
            self._scratch.close()

    def extend(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            _, _, key, payload = entry
            self._held.append(entry)
            self._examples += 1
            self._payload_bytes += len(payload)
            self._held_bytes += (
                _ENTRY_BYTES + len(payload) + (0 if isinstance(key, int) else len(key))
            )
            if self._held_bytes > MEMORY_BYTES:
                self._spill()

    def totals(self) -> tuple[int, int]:
        """How many payloads there will be, and their bytes."""
        if not self._ignore_duplicates:
            return self._examples, self._payload_bytes
        examples = size = 0
        for payload in self._distinct():
            examples += 1
            size += payload[1] if isinstance(payload, tuple) else len(payload)
        return examples, size

    def payloads(self) -> Iterator[bytes]:
        for payload in self._distinct():
            yield self._read(*payload) if isinstance(payload, tuple) else payload

    def _distinct(self) -> Iterator[bytes | tuple[int, int]]:
        self._held.sort()
        runs: list[Iterable[_Reference]] = [self._held, *(self._run(*run) for run in self._runs)]
        last_place = last_key = None
        for place, _, key, payload in heapq.merge(*runs):
            if place != last_place:
                last_place, last_key = place, key
                yield payload
            elif not self._ignore_duplicates:
                keys = repr(key) if key == last_key else f"{last_key!r}, also written {key!r}"
                raise DuplicatedKeysError(
                    f"Two examples of split {self._split!r} have the key {keys}. Give each its "
                    "own, or keep only the first with DownloadConfig(ignore_duplicates=True)."
                )

    def _spill(self) -> None:
        if self._scratch is None:  # It has no name, so it vanishes however the process ends.
            self._scratch = tempfile.TemporaryFile(dir=self._scratch_folder)
        self._scratch.seek(0, os.SEEK_END)
        self._held.sort()
        run = [e if len(e[-1]) <= _SMALL_PAYLOAD else self._set_aside(e) for e in self._held]
        # Merging holds a block of each run, so blocks shrink as runs grow many.
        step = 1 + _FIRST_BLOCK_ENTRIES // (1 + len(self._runs))
        start = self._scratch.tell()
        for first in range(0, len(run), step):
            pickle.dump(run[first : first + step], self._scratch)
        self._runs.append((start, self._scratch.tell()))
        self._held, self._held_bytes = [], 0

    def _set_aside(self, entry: Entry) -> _Reference:
        return *entry[:3], (self._scratch.tell(), self._scratch.write(entry[-1]))

    def _run(self, offset: int, end: int) -> Iterator[_Reference]:
        while offset < end:
            self._scratch.seek(offset)
            block = pickle.load(self._scratch)
            offset = self._scratch.tell()
            yield from block

    def _read(self, offset: int, size: int) -> bytes:
        self._scratch.seek(offset)
        return self._scratch.read(size)
