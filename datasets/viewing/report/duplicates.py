"""Finds equal digests among any number of examples, in a database on disk."""

import collections
import dataclasses
import heapq
import itertools
import sqlite3
from collections.abc import Iterable

GROUPS_KEPT = 12
PLACES_KEPT = 3

Place = tuple[str, int]  # A split, and a position in its stored order.


@dataclasses.dataclass
class Group:
    """Equal examples: how many, and the first few of each split."""

    size: int
    places: list[Place]


@dataclasses.dataclass
class Duplicates:
    """`counts[a, b]` examples of split a are also in b; `counts[a, a]` repeat an earlier one."""

    counts: collections.Counter[tuple[str, str]]
    groups: list[Group]


class Digests:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # A temporary file, which goes when it is closed.
        self._database.execute("CREATE TABLE seen (subject, digest, split, position)")

    def close(self) -> None:
        self._database.close()

    def add(self, rows: Iterable[tuple[str, bytes, str, int]]) -> None:
        """Each row holds what was compared, its digest, and its split and position."""
        self._database.executemany("INSERT INTO seen VALUES (?, ?, ?, ?)", rows)

    def duplicates(self, subject: str) -> Duplicates:
        """The groups kept are the largest, with those that span splits first."""
        rows = self._database.execute(
            "SELECT digest, split, position FROM seen WHERE subject = :subject AND digest IN ("
            "SELECT digest FROM seen WHERE subject = :subject GROUP BY digest HAVING count(*) > 1"
            ") ORDER BY digest, rowid",
            {"subject": subject},
        )
        counts: collections.Counter[tuple[str, str]] = collections.Counter()

        def groups() -> Iterable[tuple[int, Group]]:
            for _, members in itertools.groupby(rows, key=lambda row: row[0]):
                sizes: collections.Counter[str] = collections.Counter()
                places = []
                for _, split, position in members:
                    sizes[split] += 1
                    if sizes[split] <= PLACES_KEPT:
                        places.append((split, position))
                for split, other in itertools.product(sizes, sizes):
                    counts[split, other] += sizes[split] - (split == other)
                yield len(sizes), Group(sizes.total(), places)

        kept = heapq.nlargest(GROUPS_KEPT, groups(), key=lambda pair: (pair[0], pair[1].size))
        return Duplicates(+counts, [group for _, group in kept])
