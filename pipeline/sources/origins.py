"""From the elements of an indexed pipeline back to the rows of its sources."""

from collections.abc import Callable, Iterator

import numpy as np

from ..core.node import Node
from ..core.run import Run, Selection
from .source import Source


def origins(
    node: Node, positions: np.ndarray, run: Run, follows: Callable[[Node], bool] = bool
) -> Iterator[tuple[Source, np.ndarray]]:
    pending = [Selection(node, positions, run)]
    while pending:
        node, positions, run, _ = pending.pop()
        if not (len(positions) and follows(node)):
            continue
        if isinstance(node, Source):
            yield node, positions
        pending += reversed(node.select(positions, run))


def describe(node: Node, position: int, run: Run) -> str:
    """Where an element is stored, for messages. A stream does not say."""
    found = origins(node, np.array([position]), run) if node.indexed else ()
    places = ((source.describe(int(rows[0])), len(rows)) for source, rows in found)
    return " with ".join(
        f"the batch that begins with {place}" if count > 1 else place
        for place, count in places
        if place
    )
