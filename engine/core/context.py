"""What a run gives to its ops beside their inputs: random keys and resources."""

import collections
import itertools
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..errors import CancelledError
from .keys import fold_in, make_key
from .values import Resource

R = TypeVar("R", bound=Resource)


class Seeds(NamedTuple):
    """The `seed` and `seed2` of a random node, as in a GraphDef."""

    outer: int
    own: int


UNSEEDED = Seeds(0, 0)
OF_STAGE = -1  # As `outer`: the seed of the stage that runs the op.
_NO_GLOBAL_SEED = 87654321
IGNORED_SEED = _NO_GLOBAL_SEED + 2**63
"""As a global seed: there is none, whichever was set when a function was traced."""


def explicit_seeds(global_seed: int | None, op_seed: int) -> Seeds:
    outer = _NO_GLOBAL_SEED if global_seed is None else global_seed % 2**63
    seeds = Seeds(outer, int(op_seed))
    return Seeds(0, 2**31 - 1) if seeds == UNSEEDED else seeds


def entropy() -> int:
    return int.from_bytes(os.urandom(8))


class Resources:
    """The state that one session owns, by name."""

    def __init__(self) -> None:
        self._by_name: dict[Hashable, Any] = {}
        self._lock = threading.RLock()
        self._closed = False

    def get(self, name: Hashable, make: Callable[[], R]) -> R:
        with self._lock:
            if name not in self._by_name:
                if self._closed:  # Nothing would close a new one, so a wait on it would never end.
                    raise CancelledError("The session was closed during this run.")
                self._by_name[name] = make()
            return self._by_name[name]

    def close(self) -> None:
        with self._lock:
            resources, self._by_name, self._closed = self._by_name, {}, True
        for resource in resources.values():
            resource.close()


class Context:
    """The context of a session, or of eager code: each random op counts its own draws."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed
        self.resources = Resources()
        self._draws: dict[Hashable, Iterator[int]] = collections.defaultdict(itertools.count)

    def key(self, seeds: Seeds, node: Hashable = None) -> np.ndarray:
        """The key for one draw of `node`; over a chunk, a column of keys."""
        if seeds == UNSEEDED:
            return np.array(entropy(), np.uint64)
        return np.array(make_key(*seeds, next(self._draws[node, seeds])), np.uint64)

    def eager_seeds(self, op_seed: int | None) -> Seeds:
        if op_seed is not None:
            return explicit_seeds(self.seed, op_seed)
        return UNSEEDED if self.seed is None else explicit_seeds(self.seed, -1)

    def rows(self, rows: Any) -> "Context":
        """The context of some rows of a chunk, or of one."""
        return self

    def iteration(self, number: int) -> "Context":
        """The context of one turn of a loop, which must draw anew."""
        return self


class ElementContext(Context):
    """The context of a stage's function: a draw depends on the element's epoch and position."""

    def __init__(self, seed: int | None, stage_seed: int, epoch: int, positions: Any) -> None:
        self.seed = seed
        self._stage_seed = stage_seed
        self._epoch = epoch
        self._positions = positions
        self._unseeded_ops = 0

    @property
    def resources(self) -> Resources:  # type: ignore[override]
        return eager.shared.resources

    def key(self, seeds: Seeds, node: Hashable = None) -> np.ndarray:
        if seeds.outer != OF_STAGE and self.seed == IGNORED_SEED:
            seeds = explicit_seeds(None, seeds.own)
        outer = self._stage_seed if seeds.outer == OF_STAGE else seeds.outer
        return fold_in(make_key(outer, seeds.own, self._epoch), self._positions)

    def eager_seeds(self, op_seed: int | None) -> Seeds:
        if op_seed is not None:
            return explicit_seeds(self.seed, op_seed)
        self._unseeded_ops += 1
        return Seeds(OF_STAGE, self._unseeded_ops)

    def rows(self, rows: Any) -> Context:
        return ElementContext(self.seed, self._stage_seed, self._epoch, self._positions[rows])

    def iteration(self, number: int) -> Context:
        epoch = make_key(self._epoch, number)
        return ElementContext(self.seed, self._stage_seed, epoch, self._positions)


class _Eager(threading.local):
    """The context in which eager ops run on this thread."""

    shared = Context()
    element: Context | None = None  # Set while a stage calls a Python function.

    @property
    def context(self) -> Context:
        return self.element or self.shared

    def __reduce__(self) -> str:
        return "eager"


eager = _Eager()


def set_global_seed(seed: int | None) -> None:
    """Starts every eager sequence of draws again, from `seed`."""
    context = Context(None if seed is None else int(seed))
    context.resources = _Eager.shared.resources
    _Eager.shared = context
