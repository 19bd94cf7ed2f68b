"""What JAX asks of the ranks' shares of a batch, before it can join them into one array."""

from ...engine import nest
from ..core.node import ENDLESS, Node
from ..stages.batch import Batch
from ..stages.distribute import Distribute

_KEEP_THE_ROWS = {
    *("map", "numpy_map", "random_map"),
    *("assert_cardinality", "cache", "options", "prefetch"),
    *("filter", "ignore_errors", "shard", "skip", "take", "take_while"),
    *("concatenate", "repeat", "sample_from_datasets", "shuffle"),
}


def division_of(root: Node) -> Distribute | None:
    return next((node for node in root.nodes if isinstance(node, Distribute)), None)


def require_equal_shares(division: Distribute, parts: int) -> None:
    """Ranks that came to a step with different shapes would hang or crash there."""
    sizes = _batch_sizes(division.source)
    uneven = [size for size in sizes or () if size % parts]
    if parts > 1 and (uneven or sizes is None):
        found = f"one has {uneven[0]} rows" if uneven else "their sizes are not known in advance"
        raise ValueError(
            f"JAX needs batches that divide into {parts} equal parts, but {found}. With n a "
            f"multiple of {parts}, write batch(n, drop_remainder=True) to train, and "
            "batch(n, pad_remainder=True) to evaluate, which also gives a mask of the real rows."
        )


def _batch_sizes(node: Node) -> list[int] | None:
    """The numbers of rows that global batches may have, if that is known without a loop."""
    if isinstance(node, Batch):
        if node.drop_remainder or node.pad_remainder:
            return [node.batch_size]
        if (rows := node.source.length()) is None:
            return None
        last = 0 if rows == ENDLESS else rows % node.batch_size
        return [last] if 0 < rows < node.batch_size else [node.batch_size, last]
    shapes = [leaf.shape for leaf in nest.flatten(node.spec) if hasattr(leaf, "shape")]
    if sizes := [shape[0] for shape in shapes if shape.rank and shape[0]]:
        return sizes
    if node.name not in _KEEP_THE_ROWS:
        return None
    known = [each for source in node.inputs if (each := _batch_sizes(source))]
    return [size for each in known for size in each] if len(known) == len(node.inputs) else None
