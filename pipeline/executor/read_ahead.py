"""Tells slow storage which rows an indexed pipeline will soon read."""

import threading
from collections.abc import Callable

import numpy as np

from ..core.chunk import Chunk
from ..core.node import Node
from ..core.run import Run
from ..sources.origins import origins
from ..sources.source import Source

Read = Callable[[np.ndarray], Chunk]


def reading_ahead(node: Node, read: Read, announced: int, run: Run) -> Read:
    """`read` for rising positions, which announces each later one once."""
    sources = [each for each in node.nodes if isinstance(each, Source)]
    lock = threading.Lock()
    rows_each = 0

    def rows_behind(positions: np.ndarray) -> list[tuple[Source, np.ndarray]]:
        return list(origins(node, positions, run, lambda each: run.policy(each).from_files))

    def announcing(positions: np.ndarray) -> Chunk:
        nonlocal announced, rows_each
        if lookahead := max(source.lookahead for source in sources):
            rows_each = rows_each or sum(len(rows) for _, rows in rows_behind(positions[:1])) or 1
            ahead = -(-lookahead // rows_each)
            with lock:
                start, stop = max(int(positions[0]), announced), int(positions[-1]) + 1 + ahead
                if is_worthwhile := 2 * (stop - start) >= ahead:
                    announced = stop
            if is_worthwhile and start < (stop := node.count(stop)):
                for source, rows in rows_behind(np.arange(start, stop)):
                    source.expect(rows)
        return read(positions)

    return announcing
