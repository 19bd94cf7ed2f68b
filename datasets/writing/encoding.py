"""Serializes examples on all cores, with the result of doing so one by one as they are yielded."""

import functools
import os
import pickle
import queue
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np

from ...pipeline.core.pickling import pickled
from ...pipeline.executor.worker import Worker, may_have_workers
from .ordering import Key, Placed
from .sorting import Entry

PATIENCE = 0.05  # Seconds of encoding that could be shared, before more workers are worth it.
_BATCH_SECONDS = 0.02
_BATCH_BYTES = 1 << 20
_BYTES_IN_FLIGHT = 48 << 20  # On their way out and back, they are copied up to four times.
_FIRST_WORKERS = 4
_CALLS_PER_WORKER = 2

Serialize = Callable[[Any], bytes]
Batch = list[Entry]  # Until it is encoded, an entry holds the pickled example.


class Encoder:
    """Hands batches to the workers that have room, and encodes the other examples itself.

    So nothing waits for a worker to start, and small datasets never start one. The workers double
    for as long as they fall behind, because one generator can seldom keep a large machine busy.
    """

    def __init__(self, serialize: Serialize, *, workers: int) -> None:
        self._serialize = serialize
        self._unstarted = workers
        self._workers: list[Worker] = []
        self._threads: list[threading.Thread] = []
        self._jobs: queue.SimpleQueue[Batch | None] = queue.SimpleQueue()
        self._done: queue.SimpleQueue[tuple[Batch, Any]] = queue.SimpleQueue()
        self._room = 0  # How many more batches may be sent. Each worker's greeting adds to it.
        self._batches_in_flight = self._bytes_in_flight = 0
        self._shareable_seconds, self._shareable_examples = 0.0, 0
        self._awaited_greetings = 0
        self._seconds_behind = 0.0
        self._failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers:
            worker.close()
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def encode(self, split: str, examples: Iterable[Placed]) -> Iterator[Entry]:
        """Yields an entry for each example, in no fixed order."""
        batch: Batch = []
        size = 0
        for number, (place, key, example) in enumerate(examples):
            while not self._done.empty():
                yield from self._collect(split)
            if not _is_self_contained(example):
                yield place, number, key, self._encode_here(split, key, example)
            elif self._room and self._bytes_in_flight < _BYTES_IN_FLIGHT and not self._failed:
                # Pickled at once, because the generator may refill its arrays.
                batch.append((place, number, key, pickle.dumps(example, pickle.HIGHEST_PROTOCOL)))
                size += len(batch[-1][-1])
                seconds = len(batch) * self._shareable_seconds / self._shareable_examples
                if size >= _BATCH_BYTES or seconds >= _BATCH_SECONDS:
                    self._send(batch, size)
                    batch, size = [], 0
            else:
                yield place, number, key, self._encode_timed(split, key, example)
        yield from self._encode_batch_here(split, batch)
        while self._batches_in_flight:
            yield from self._collect(split)

    def _encode_here(self, split: str, key: Key, example: Any) -> bytes:
        try:
            return self._serialize(example)
        except Exception as error:
            _blame(error, f"Could not encode the example with key {key!r} of split {split!r}")
            raise

    def _encode_batch_here(self, split: str, batch: Batch) -> Batch:
        return [
            (place, number, key, self._encode_here(split, key, pickle.loads(example)))
            for place, number, key, example in batch
        ]

    def _encode_timed(self, split: str, key: Key, example: Any) -> bytes:
        start = time.perf_counter()
        payload = self._encode_here(split, key, example)
        seconds = time.perf_counter() - start if self._shareable_examples else 0  # First: imports.
        self._shareable_seconds += seconds
        self._shareable_examples += 1
        if self._unstarted and not (self._room or self._awaited_greetings or self._failed):
            self._seconds_behind += seconds
            if self._seconds_behind > PATIENCE:
                self._start_workers()
        return payload

    def _start_workers(self) -> None:
        if not may_have_workers():
            self._unstarted = 0
            return
        count = min(max(_FIRST_WORKERS, len(self._workers)), self._unstarted)
        self._unstarted -= count
        self._awaited_greetings, self._seconds_behind = count * _CALLS_PER_WORKER, 0.0
        try:
            function = pickled(functools.partial(_serialize_all, self._serialize))
            for _ in range(count):
                self._workers.append(Worker())
        except Exception as error:
            self._give_up(error)
            return
        for worker in self._workers[-count:]:
            started = threading.Event()
            for call in range(_CALLS_PER_WORKER):
                arguments = worker, started, None if call else function
                thread = threading.Thread(target=self._drive, args=arguments, daemon=True)
                thread.start()
                self._threads.append(thread)

    def _drive(self, worker: Worker, started: threading.Event, function: bytes | None) -> None:
        self._done.put(([], _outcome(worker.install, function) if function else started.wait()))
        started.set()
        while (batch := self._jobs.get()) is not None:
            self._done.put((batch, _outcome(worker.call, [entry[-1] for entry in batch])))

    def _send(self, batch: Batch, size: int) -> None:
        self._room -= 1
        self._batches_in_flight += 1
        self._bytes_in_flight += size
        self._jobs.put(batch)

    def _collect(self, split: str) -> Batch:
        batch, outcome = self._done.get()
        self._room += 1
        self._awaited_greetings -= not batch
        self._batches_in_flight -= bool(batch)
        self._bytes_in_flight -= sum(len(entry[-1]) for entry in batch)
        if isinstance(outcome, Exception):
            # If an example is at fault, this raises its error with the real type and traceback.
            entries = self._encode_batch_here(split, batch)
            self._give_up(outcome)
            return entries
        return [(*entry[:3], outcome[index]) for index, entry in enumerate(batch)]

    def _give_up(self, reason: Exception) -> None:
        if not self._failed:
            self._failed = True
            warnings.warn(f"Encoding goes on without worker processes: {reason}", stacklevel=2)


def _serialize_all(serialize: Serialize, examples: list[bytes]) -> list[bytes]:
    return [serialize(pickle.loads(example)) for example in examples]


def _outcome(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        return error


_SCALARS = (int, float, bytes, np.generic, type(None))


def _is_self_contained(value: Any) -> bool:
    """False for paths, files and iterators, which may not outlive the generator's next step."""
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    if isinstance(value, str):
        return len(value) > 4096 or not os.path.isfile(value)
    if isinstance(value, dict):
        return type(value) is dict and all(map(_is_self_contained, value.values()))
    if isinstance(value, list | tuple):
        return {int, float}.issuperset(map(type, value)) or all(map(_is_self_contained, value))
    return isinstance(value, _SCALARS)


def _blame(error: Exception, context: str) -> None:
    """Puts `context` in the error's message where that is plain text, else in a note."""
    if len(error.args) == 1 and str(error) == error.args[0]:
        error.args = (f"{context}: {error}",)
    else:
        error.add_note(f"{context}.")
