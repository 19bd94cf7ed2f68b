"""The seed of a random stage, and the counter of epochs that goes with it."""

import dataclasses
import threading
from collections.abc import Hashable
from typing import Any, Self

from ...engine.core.context import UNSEEDED, eager, entropy, explicit_seeds
from ...engine.core.graph import get_default_graph
from ...engine.core.keys import make_key

_EXACT_IN_JSON = 2**53
LOOK_STEPS, _LOOKS_IN_A_ROW = 4, 2
# In Python 3.14, Ctrl-C at the start of a `with` can leave its lock held.
_counting = threading.RLock()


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
    """Whether a `shard` or `distribute` chose the value."""
    ignores_global: bool = False
    """Whether its stage's draws must be the same on ranks that have set other global seeds."""
    last_loops: dict[Hashable, "Loop"] = dataclasses.field(default_factory=dict)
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

    def without_global(self) -> int | None:
        """The value that `seed=` alone gives."""
        if self.given is None:
            return None
        return make_key(*explicit_seeds(None, self.given)) % _EXACT_IN_JSON


@dataclasses.dataclass(slots=True)
class Loop:
    """One loop over a pipeline.

    Over distributed data, one that is left within its first steps was only a *look*, which a rank
    may take alone. So the next loop has its epoch again, unless looks are all that a program does.
    """

    epoch: int
    position: int = 0
    ended: bool = False
    counts_at: int = 0
    """The position from which it is no look."""
    looks_before: int = 0
    held: int = 0
    """How many of the last elements are on their way to a device."""

    @property
    def taken(self) -> int:
        return self.position - self.held

    @property
    def is_over(self) -> bool:
        return self.ended and not self.held

    @property
    def is_look(self) -> bool:
        return 0 < self.taken < self.counts_at and not self.is_over

    def next(self, root: Any) -> "Loop":
        looks = self.looks_before + 1 if self.is_look else 0
        counts_at = 0
        if is_distributed(root) and looks < _LOOKS_IN_A_ROW:
            counts_at = root.count(LOOK_STEPS + 1) if root.indexed else LOOK_STEPS + 1
        if self.looks_before >= _LOOKS_IN_A_ROW and self.taken <= LOOK_STEPS and not self.is_over:
            looks, counts_at = self.looks_before, 0
        return Loop(self.epoch + (not self.is_look), 0, False, counts_at, looks)


def global_seed() -> int | None:
    seed = get_default_graph().seed
    return eager.context.seed if seed is None else seed


def is_distributed(root: Any) -> bool:
    return any(node.name == "distribute" for node in root.nodes)


def next_loop(root: Any) -> Loop:
    """One of the first epoch that none of a pipeline's stages has run yet."""
    part = _part(root)
    loops = filter(None, (seed.last_loops.get(part) for seed in root.seeds))
    return max(loops, key=lambda loop: loop.epoch, default=Loop(-1)).next(root)


def next_epoch(root: Any) -> int:
    return next_loop(root).epoch


def note_loop(root: Any, loop: Loop) -> Loop:
    part = _part(root)
    for seed in root.seeds:
        seed.last_loops[part] = loop
    return loop


def _part(root: Any) -> Hashable:
    """What else a rank has looped over, such as the input or `take(1)`, counts for nothing here."""
    names = ("shard", "distribute", "take") if is_distributed(root) else ("shard",)
    return tuple(_label(node) for node in root.nodes if node.name in names)


def _label(node: Any) -> Hashable:
    return node.signature() or (node.share.num_replicas, node.share.rank)


def begin_loop(root: Any) -> Loop:
    with _counting:
        return note_loop(root, next_loop(root))


def take_epoch(root: Any) -> int:
    return begin_loop(root).epoch
