"""Finds equal digests among any number of examples, a range of digests at a time, from a file."""

import collections
import dataclasses
import itertools
import tempfile
from collections.abc import Iterator, Sequence

import numpy as np

GROUPS_KEPT = 12
PLACES_KEPT = 3

_ENTRY = np.dtype([("high", "u8"), ("low", "u8"), ("split", "u4"), ("position", "i8")])
_RUN_ENTRIES = 2**18  # As many are held before they are written, and about as many compared.
_BUCKET_BITS = 12

Place = tuple[str, int]  # A split, and a position in its stored order.


@dataclasses.dataclass
class Group:
    """Equal examples: how many, and the first few of each split."""

    size: int
    places: list[Place]

    def rank(self) -> tuple[int, int, Place]:
        return -len({split for split, _ in self.places}), -self.size, self.places[0]


@dataclasses.dataclass
class Duplicates:
    """`counts[a, b]` examples of split a are also in b; `counts[a, a]` repeat an earlier one."""

    counts: collections.Counter[tuple[str, str]]
    groups: list[Group]


class Digests:
    """They are written in runs, each sorted into buckets by the digests' first bits."""

    def __init__(self, splits: Sequence[str]):
        self._splits = list(splits)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  `close` does that.
        self._held: list[np.ndarray] = []
        # Where each bucket starts in the file, and the last ends.
        self._runs: list[np.ndarray] = []
        self._added = self._written = 0

    def close(self) -> None:
        self._file.close()

    def add(self, digests: np.ndarray, split: str, positions: np.ndarray) -> None:
        """Each digest is two uint64."""
        entries = np.empty(len(positions), _ENTRY)
        entries["high"], entries["low"] = digests.T
        entries["split"], entries["position"] = self._splits.index(split), positions
        self._held.append(entries)
        self._added += len(entries)
        if self._added - self._written >= _RUN_ENTRIES:
            self._write()

    def _write(self) -> None:
        entries, self._held = np.concatenate([np.empty(0, _ENTRY), *self._held]), []
        buckets = (entries["high"] >> (64 - _BUCKET_BITS)).astype(np.uint16)
        self._file.write(entries[buckets.argsort(kind="stable")].tobytes())
        sizes = np.bincount(buckets, minlength=2**_BUCKET_BITS)
        self._runs.append((self._written + np.append(0, sizes.cumsum())) * _ENTRY.itemsize)
        self._written = self._added

    def _ranges(self) -> Iterator[np.ndarray]:
        self._write()
        cuts = np.linspace(0, 2**_BUCKET_BITS, len(self._runs) + 1).astype(int)
        for first, last in itertools.pairwise(np.unique(cuts)):
            parts = []
            for run in self._runs:
                self._file.seek(run[first])
                parts.append(self._file.read(run[last] - run[first]))
            yield np.frombuffer(b"".join(parts), _ENTRY)

    def duplicates(self) -> Duplicates:
        """The groups kept are the largest, with those that span splits first."""
        counts: collections.Counter[tuple[str, str]] = collections.Counter()
        kept: list[Group] = []
        for entries in map(_repeated, self._ranges()):
            is_first = np.ones(len(entries), bool)
            is_first[1:] = entries[["high", "low"]][1:] != entries[["high", "low"]][:-1]
            starts, groups = np.flatnonzero(is_first), is_first.cumsum() - 1
            sizes, spans = np.bincount(groups), np.zeros(len(starts), int)
            for number, other in enumerate(self._splits):
                is_there = np.zeros(len(starts), bool)
                is_there[groups[entries["split"] == number]] = True
                spans += is_there
                shared = np.bincount(entries["split"][is_there[groups]], minlength=number + 1)
                shared[number] -= is_there.sum()
                counts.update({(a, other): n for a, n in zip(self._splits, shared.tolist())})
            firsts = entries[starts]
            best = np.lexsort([firsts["position"], firsts["split"], -sizes, -spans])[:GROUPS_KEPT]
            kept += [self._group(entries[starts[n] :][: sizes[n]]) for n in best if sizes[n] > 1]
            kept = sorted(kept, key=Group.rank)[:GROUPS_KEPT]
        return Duplicates(+counts, kept)

    def _group(self, members: np.ndarray) -> Group:
        places = [
            (split, position)
            for number, split in enumerate(self._splits)
            for position in members["position"][members["split"] == number][:PLACES_KEPT].tolist()
        ]
        return Group(len(members), places)


def _repeated(entries: np.ndarray) -> np.ndarray:
    """Those whose first word recurs, by digest. Equal ones stay in the order in which they came."""
    highs = np.sort(entries["high"])
    entries = entries[np.isin(entries["high"], highs[1:][highs[1:] == highs[:-1]])]
    return entries[np.lexsort([entries["low"], entries["high"]])]
