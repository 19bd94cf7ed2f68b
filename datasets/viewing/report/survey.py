"""One pass over every split, and the totals that it leaves."""

import collections
import contextlib
import functools
from collections.abc import Iterator
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np

from ....pipeline.executor.cores import usable_cores
from ...metadata import DatasetInfo
from ...progress import progress
from .distribution import Distribution
from .duplicates import Digests, Duplicates, Place
from .measuring import CLASS, TEXT, TEXT_LENGTH, Gauge, Measures

_CHUNK_BYTES, _CHUNK_EXAMPLES = 2**21, 256
_THREADED_BYTES = 2**13  # Smaller examples cost more in Python than in their codecs.
_FAILURES_KEPT = 20
_SAMPLES_KEPT = 12
_MOST_CATEGORIES = 30

BySplit = collections.Counter[str]


class Survey:
    """What a dataset holds. Its size depends on the features and classes, not on the examples."""

    def __init__(self, info: DatasetInfo):
        self.info, self.gauge = info, Gauge(info)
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
        total = info.splits.total_num_examples
        with (
            contextlib.closing(Digests()) as digests,
            progress(info.name, total=total, unit="examples") as bar,
        ):
            for split in info.splits:
                for positions, results in self._chunks(split):
                    self._count(split, positions, results, digests)
                    bar.update(len(positions))
            self.duplicates: dict[str, Duplicates] = {
                subject: digests.duplicates(subject) for subject in self.gauge.subjects
            }
        self._keep_categories()

    def _chunks(self, split: str) -> Iterator[tuple[range, list[Any]]]:
        count = self.info.splits[split].num_examples
        if not count:
            return
        size = self.info.splits[split].num_bytes // count or _CHUNK_BYTES // 16
        step = max(min(_CHUNK_BYTES // size, _CHUNK_EXAMPLES), 1)
        measure = functools.partial(self.gauge.measure_range, self.gauge.source(split))
        threads = usable_cores() if size > _THREADED_BYTES else 1
        with ThreadPool(threads) as pool:
            for start in range(0, count, window := 4 * threads * step):
                positions = range(start, min(start + window, count))
                ranges = [positions[at : at + step] for at in range(0, len(positions), step)]
                yield from zip(ranges, (pool.map if threads > 1 else map)(measure, ranges))

    def _count(
        self, split: str, positions: range, results: list[Measures | Exception], digests: Digests
    ) -> None:
        numbers: dict[tuple[str, str], list[Any]] = collections.defaultdict(list)
        rows = []
        for position, result in zip(positions, results):
            if isinstance(result, Exception):
                self.failed[split] += 1
                if self.failed[split] <= _FAILURES_KEPT:
                    notes = getattr(result, "__notes__", [])
                    self.failures[split, position] = " ".join([str(result), *notes])
                continue
            if len(self.samples[split]) < _SAMPLES_KEPT:
                self.samples[split].append(position)
            for key, values in result.numbers.items():
                numbers[key] += values
            for gap in result.gaps:
                self.gaps[gap][split] += 1
            rows += [(*digest, split, position) for digest in result.digests.items()]
        digests.add(rows)
        for (name, quantity), values in numbers.items():
            if quantity == CLASS:
                self.classes[name].update((value, split) for value in np.array(values).tolist())
            elif quantity == TEXT:
                self._count_texts(name, split, values)
            else:
                self.distributions[name, quantity].add(np.array(values, np.float64))

    def _count_texts(self, name: str, split: str, texts: list[bytes | None]) -> None:
        """Text counts as classes for as long as it has only a few short values."""
        if name not in self._free_texts:
            self.classes[name].update((text, split) for text in texts)
            seen = {text for text, _ in self.classes[name]}
            if None in seen or len(seen) > _MOST_CATEGORIES:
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
