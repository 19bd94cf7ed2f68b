"""Rules for datasets that share a random stage, so that no row leaks, is lost or meets itself."""

import itertools
from collections.abc import Iterator, Sequence

from ...engine.core.context import OF_STAGE
from ...engine.core.keys import make_key
from ..core.functions import Traced
from ..core.node import Node
from ..core.run import Run
from ..core.seeds import Seed
from .cache import Pinned
from .filter import Filter
from .function import FunctionStage
from .map import Map
from .prefetch import Prefetch
from .shard import Shard
from .skip import Skip
from .take import Take

_FLATTENING = "interleave", "flat_map", "group_by_window"


def _each_epoch(root: Node) -> list[Node]:
    """The nodes that run anew in each epoch. Those behind a cache stay at the first."""
    wanted = {root}
    for node in (root, *reversed(root.upstream)):
        if node in wanted and not isinstance(node, Pinned):
            wanted.update(node.inputs)
    return [node for node in root.nodes if node in wanted]


def _varying(root: Node) -> Iterator[tuple[Node, Seed]]:
    return ((node, seed) for node in _each_epoch(root) for seed in node.own_seeds if seed.varies)


def refuse_leaking_split(root: Node) -> None:
    """Notes the `take` and `skip` of a loop. The loop over their other halves is refused."""
    if not any(seed.orders and seed.varies for seed in root.seeds):
        return
    unpinned = set(_each_epoch(root))
    cuts = {
        (stage, seed, _place(cut), cut.name, cut in unpinned)
        for cut in root.nodes
        if isinstance(cut, Take | Skip) and cut.number > 0
        for stage, seed in _varying(cut.source)
        if seed.orders
    }
    # A pipeline that holds both halves reads them in one epoch.
    halves = {(seed, place, side) for _, seed, place, side, _ in cuts}
    for stage, seed, place, side, moves in cuts:
        other = "skip" if side == "take" else "take"
        if (seed, place, other) in halves:
            continue
        if (place, other, True) in seed.cuts or (moves and (place, other, False) in seed.cuts):
            raise ValueError(
                f"take() and skip() split the elements of {stage} at {place[0]}, but it gives a "
                "new order in each epoch, so each part would see the other's elements. Split "
                "before it, as with split='train[:80%]', or fix its order, as with "
                "reshuffle_each_iteration=False, and shuffle the training part afterwards."
            )
        seed.cuts.add((place, side, moves))


def _place(cut: Take | Skip) -> tuple[int, tuple[str, ...]]:
    """The position of a cut, and the stages whose elements it counts."""
    position, node = cut.number, cut.source
    while isinstance(node, Take | Skip | Map | Prefetch):
        position += node.number if isinstance(node, Skip) else 0
        node = node.source
    stages = node.nodes
    return position, tuple(each.name for each in stages if not isinstance(each, Map | Prefetch))


def agree_on_orders(root: Node) -> Node:
    """Gives each unseeded order before a `shard` a seed that every process comes to."""
    shards = [node for node in root.nodes if isinstance(node, Shard) and node.seeds]
    seeds = list(dict.fromkeys(seed for node in shards for seed in node.seeds if seed.orders))
    taken: set[int] = set()
    for seed in seeds:
        # Two shuffles that meet in one pipeline must still differ.
        if not seed.reproducible or (seed.agreed and seed.value in taken):
            values = (make_key(number) >> 11 for number in itertools.count())
            seed.value = next(value for value in values if value not in taken)
            seed.reproducible = seed.fixed = seed.agreed = True
        taken.add(seed.value)
    return root


def refuse_zipped_twice(sources: Sequence[Node]) -> None:
    twice = (node for at, node in enumerate(sources) if node in sources[:at])
    for stage, _ in itertools.chain.from_iterable(map(_varying, twice)):
        raise ValueError(
            f"zip got one dataset twice, and {stage} in it is random, so the two sides may be "
            "meant to be equal or to differ. For equal ones, write ds.map(lambda x: (x, x)). For "
            "different ones, apply that stage once for each side, with no seed or with two."
        )


def repeated_parts(parts: Sequence[Node]) -> frozenset[int]:
    """The numbers of the parts that would give all the draws of an earlier part again."""
    seen: set[Node] = set()
    repeated = set()
    for number, part in enumerate(parts):
        whole = set(_given_whole(part))
        if not seen.isdisjoint(whole):
            repeated.add(number)
        seen |= whole
    return frozenset(repeated)


def _given_whole(node: Node) -> Iterator[Node]:
    """Parts that each select from one dataset must see it in one order, so they do not count."""
    if node.seeds:
        yield node
        if not isinstance(node, Take | Skip | Shard | Filter):
            for source in node.inputs:
                yield from _given_whole(source)


def apart(run: Run, number: int, repeated: frozenset[int]) -> Run:
    """The run of a part. One that repeats another gets an epoch of its own."""
    return run.at_epoch(make_key(run.epoch, number)) if number in repeated else run


def unseeded_stage(root: Node) -> Node | None:
    """A stage by which another process that runs the same program would come to another order."""
    stages = filter(_draws_order, root.nodes)
    return next((node for node in stages if any(not s.reproducible for s in node.own_seeds)), None)


def _draws_order(node: Node) -> bool:
    if isinstance(node, Map) and node.beside and isinstance(node.function, Traced):
        return any(seeds.outer == OF_STAGE for seeds in node.function.function.seeds)
    # The inner datasets of a stage that flattens derive their seeds from its own.
    return not isinstance(node, FunctionStage) and node.name not in _FLATTENING


def require_same_order(root: Node) -> None:
    if stage := unseeded_stage(root):
        raise ValueError(
            f"distribute() needs the same order on every rank, but {stage} has no seed. "
            "Give it one, the same on all ranks."
        )
