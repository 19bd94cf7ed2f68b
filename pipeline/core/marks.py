"""Marks: the safe points of streams, from which a restored iterator replays."""

import collections
import functools
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

SPACING = 1024
"""Marks lie about this many elements apart, at places that are the same in every run."""

_KEPT = 4096


class Mark(NamedTuple):
    """A stage has `made` elements and holds none back. It goes on in its input number `part`."""

    made: int = 0
    part: int = 0
    taken: int = 0


class Marks:
    """The recent marks of a pipeline's stages. Other stages, as of nested datasets, keep none."""

    def __init__(self, stages: Sequence[Hashable] = (), saved: Iterable[Sequence[int]] = ()):
        self._numbers = {stage: number for number, stage in enumerate(stages)}
        self._recent: dict[int, collections.deque[tuple[int, Mark]]] = collections.defaultdict(
            functools.partial(collections.deque, maxlen=_KEPT)
        )
        for number, epoch, *mark in saved:
            self._recent[number].append((epoch, Mark(*mark)))
        self._used: list[list[int]] | None = None

    def add(self, stage: Hashable, epoch: int, mark: Mark) -> None:
        if mark.made and (number := self._numbers.get(stage)) is not None:
            self._recent[number].append((epoch, mark))

    def before(self, stage: Hashable, epoch: int, start: int) -> Mark:
        """The last safe point from which to reach the element `start`."""
        if not start or (number := self._numbers.get(stage)) is None:
            return Mark()
        # Whether there is a mark at `start` itself would depend on how far threads have run ahead.
        recent = self._recent[number].copy()
        mark = max((m for e, m in recent if e == epoch and m.made < start), default=Mark())
        if mark.made and self._used is not None:
            self._used.append([number, epoch, *mark])
        return mark

    def noting(self, used: list[list[int]]) -> "Marks":
        """The same marks, which add each one that is looked up to `used`, in the saved form."""
        twin = Marks()
        twin._numbers, twin._recent, twin._used = self._numbers, self._recent, used
        return twin
