"""Seeds on which all ranks agree, whatever global seed each has set."""

import itertools

from ...engine.core.keys import make_key
from ..core.node import Node
from ..core.seeds import Seed
from .ignore_errors import IgnoreErrors
from .interleave import Interleave
from .randomness import require_same_order
from .sequential import Sequential


def deciding_seeds(root: Node) -> list[Seed]:
    """Those of orders, and those of draws that a later stage may look at, as `filter` does."""
    looked_at = {
        seed
        for node in root.nodes
        if isinstance(node, Sequential | Interleave) and not isinstance(node, IgnoreErrors)
        for seed in node.seeds
    }
    return [seed for seed in root.seeds if seed.orders or seed in looked_at]


def agree_on_seeds(root: Node, *, refuse_unseeded: bool = True) -> None:
    """Makes each deciding seed follow from its stage's `seed=` alone, or else from its place."""
    if refuse_unseeded:
        require_same_order(root)
    seeds = deciding_seeds(root)
    taken = {seed.value for seed in seeds if seed.agreed}
    fresh = (x for number in itertools.count() if (x := make_key(number) >> 11) not in taken)
    for seed in seeds:
        if not seed.agreed:
            seed.value = seed.without_global() or next(fresh)
        seed.agreed = seed.reproducible = seed.ignores_global = True
