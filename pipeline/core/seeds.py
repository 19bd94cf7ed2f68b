"""The seed of a random stage, and the counter of epochs that goes with it."""

import dataclasses
import threading
from collections.abc import Hashable
from typing import Any, Self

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
    orders: bool
    """Whether it may decide which elements come, and in what order."""
    varies: bool
    """Whether the stage is known to draw anew in each epoch."""
    agreed: bool = False
    """Whether a `shard` chose the value."""
    next_epochs: dict[Hashable, int] = dataclasses.field(default_factory=dict)
    """Each shard counts its own, so that shards read by one process still make up whole epochs."""
    cuts: set[Hashable] = dataclasses.field(default_factory=set)
    """Where loops have cut its order with `take` or `skip`."""

    @classmethod
    def make(
        cls,
        given: int | None = None,
        *,
        once: bool = False,
        orders: bool = True,
        varies: bool = True,
    ) -> Self:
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
        reproducible = given is not None or outer is not None
        return cls(key % _EXACT_IN_JSON, given, reproducible, fixed, orders, varies and not once)


def global_seed() -> int | None:
    seed = get_default_graph().seed
    return eager.context.seed if seed is None else seed


def next_epoch(root: Any) -> int:
    """The first epoch that none of a pipeline's stages has run yet."""
    part = _part(root)
    return max((seed.next_epochs.get(part, 0) for seed in root.seeds), default=0)


def set_next_epoch(root: Any, epoch: int) -> None:
    part = _part(root)
    for seed in root.seeds:
        seed.next_epochs[part] = epoch


def _part(root: Any) -> Hashable:
    return tuple(node.signature() for node in root.nodes if node.name == "shard")


def take_epoch(root: Any) -> int:
    with _counting:
        set_next_epoch(root, (epoch := next_epoch(root)) + 1)
    return epoch
