"""The seed of a random stage, and the counter of epochs that goes with it."""

import dataclasses
import threading
from collections.abc import Collection
from typing import Self

from ...engine.core.context import UNSEEDED, eager, entropy, explicit_seeds
from ...engine.core.graph import get_default_graph
from ...engine.core.keys import make_key

_EXACT_IN_JSON = 2**53
_counting = threading.Lock()


@dataclasses.dataclass(eq=False)
class Seed:
    """The only part of a pipeline that changes. Datasets derived from one stage share its seed."""

    value: int
    given: int | None
    """What the user passed as `seed=`."""
    reproducible: bool
    """Whether another process that runs the same program gets the same value."""
    fixed: bool
    """Whether it keeps its value inside another dataset, as a split by shuffling must."""
    next_epoch: int = 0

    @classmethod
    def make(cls, given: int | None = None, *, once: bool = False) -> Self:
        """`once` says that the stage gives the same in every epoch."""
        graph = get_default_graph()
        outer = global_seed()
        if given is not None:
            key = make_key(*explicit_seeds(outer, given))
        elif graph.seed is not None and eager.element is None:
            key = make_key(*graph._seeds(None))
        elif (seeds := eager.context.eager_seeds(None)) != UNSEEDED:
            key = int(eager.context.key(seeds, "stage"))
        else:
            key = entropy()
        given = None if given is None else int(given)
        in_function = graph.building_function or eager.element is not None
        fixed = given is not None or (once and not in_function)
        return cls(key % _EXACT_IN_JSON, given, given is not None or outer is not None, fixed)


def global_seed() -> int | None:
    seed = get_default_graph().seed
    return eager.context.seed if seed is None else seed


def next_epoch(seeds: Collection[Seed]) -> int:
    """The first epoch that none of these stages has run yet."""
    return max((seed.next_epoch for seed in seeds), default=0)


def take_epoch(seeds: Collection[Seed]) -> int:
    with _counting:
        epoch = next_epoch(seeds)
        for seed in seeds:
            seed.next_epoch = epoch + 1
    return epoch
