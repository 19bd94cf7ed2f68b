"""One pass over every split, and the totals that it leaves."""

import collections
import contextlib
from collections.abc import Iterator
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ....pipeline.core.cores import usable_cores
from ....pipeline.core.lazy import LazyChunk
from ...progress import progress
from ..examples import is_in_place
from .distribution import Distribution
from .duplicates import Digests, Duplicates, Place
from .items import as_binary
from .measuring import CLASS, TEXT, TEXT_LENGTH, Gauge, Measures

_CHUNK_BYTES, _CHUNK_EXAMPLES = 2**21, 2**14
_GROWTH = 8  # Chunks start small, since only reading tells how large a decoded example is.
_THREADED_BYTES = 2**13  # Smaller examples cost more in Python than in their codecs.
_STEP_OVER_FAILURES = 64
_FAILURES_KEPT = 20
_SAMPLES_KEPT = 12
_MOST_CATEGORIES, _CATEGORY_BYTES = 30, 60

BySplit = collections.Counter[str]


class Survey:
    """What a dataset holds. Its size depends on the features and classes, not on the examples."""

    def __init__(self, builder: Any):
        self.info, self.gauge = builder.info, Gauge(builder)
        self.sizes: BySplit = collections.Counter()
        self.distributions: dict[tuple[str, str], Distribution] = collections.defaultdict(
            Distribution
        )
        self.classes: dict[str, collections.Counter[tuple[Any, str]]] = collections.defaultdict(
            collections.Counter
        )
        self.gaps: dict[tuple[str, str], BySplit] = collections.defaultdict(collections.Counter)
        self.failed: BySplit = collections.Counter()
        self.failures: dict[Place, str] = {}
        self.samples: dict[str, list[int]] = collections.defaultdict(list)
        self._free_texts: set[str] = set()
        total = None if is_in_place(self.info) else self.info.splits.total_num_examples
        with contextlib.ExitStack() as stack:
            digests = {
                subject: stack.enter_context(contextlib.closing(Digests(list(self.info.splits))))
                for subject in self.gauge.subjects
            }
            bar = stack.enter_context(progress(self.info.name, total=total, unit="examples"))
            for split in self.info.splits:
                for measures in self._chunks(split):
                    self._count(split, measures, digests)
                    bar.update(measures.size)
            self.duplicates: dict[str, Duplicates] = {
                subject: each.duplicates() for subject, each in digests.items()
            }
        self._keep_categories()

    def _chunks(self, split: str) -> Iterator[Measures]:
        scan = self.gauge.scan(split)

        def measure(lazy: LazyChunk) -> Measures:
            return self.gauge.measure(scan, lazy.read(np.arange(lazy.size)))

        cursor, step, threads, size = scan.start(), 1, 1, 1
        with ThreadPool(usable_cores()) as pool:
            while cursor.available():
                window = range(4 * threads if threads > 1 else 1)
                chunks = [cursor.take(step) for _ in window if cursor.available()]
                measured = list((pool.map if threads > 1 else map)(measure, chunks))
                if seen := max(each.example_bytes for each in measured):
                    size = max(seen, size // 2)
                    step = max(min(_CHUNK_BYTES // size, _CHUNK_EXAMPLES, step * _GROWTH), 1)
                    threads = usable_cores() if size > _THREADED_BYTES else 1
                else:  # As in a shard that is lost.
                    step = max(step, _STEP_OVER_FAILURES)
                while measured:
                    yield measured.pop(0)

    def _count(self, split: str, measures: Measures, digests: dict[str, Digests]) -> None:
        start = self.sizes[split]
        self.sizes[split] += measures.size
        for row, error in sorted(measures.errors.items()):
            self.failed[split] += 1
            if self.failed[split] <= _FAILURES_KEPT:
                notes = getattr(error, "__notes__", [])
                self.failures[split, start + row] = " ".join([str(error), *notes])
        if len(rows := measures.sound_rows()):
            samples = self.samples[split]
            samples += (start + rows[: _SAMPLES_KEPT - len(samples)]).tolist()
        for gap, count in measures.gaps():
            self.gaps[gap][split] += count
        for subject, (words, rows) in measures.digests.items():
            digests[subject].add(words, split, start + rows)
        for (name, quantity), values in measures.numbers():
            if quantity == CLASS:
                self._tally(name, split, *(x.tolist() for x in np.unique_counts(values)))
            elif quantity == TEXT:
                self._count_texts(name, split, values)
            else:
                self.distributions[name, quantity].add(values.astype(np.float64))

    def _tally(self, name: str, split: str, values: list[Any], counts: list[int]) -> None:
        self.classes[name].update({(value, split): n for value, n in zip(values, counts)})

    def _count_texts(self, name: str, split: str, texts: np.ndarray) -> None:
        """Text counts as classes for as long as it has only a few short values."""
        if name not in self._free_texts:
            found = pc.value_counts(as_binary(texts))[: _MOST_CATEGORIES + 1]
            self._tally(name, split, *(column.to_pylist() for column in found.flatten()))
            seen = {text for text, _ in self.classes[name]}
            if len(seen) > _MOST_CATEGORIES or max(map(len, seen)) > _CATEGORY_BYTES:
                self._free_texts.add(name)
                del self.classes[name]

    def _keep_categories(self) -> None:
        """A text whose values seldom repeat is told by its length, and any other by its values."""
        for name, tally in list(self.classes.items()):
            if (name, TEXT_LENGTH) in self.distributions:
                if tally.total() < 2 * len({text for text, _ in tally}):
                    del self.classes[name]
                else:
                    del self.distributions[name, TEXT_LENGTH]
