"""The order of data that come in blocks and do not fit the shuffle's budget.

The blocks are permuted, laid end to end and cut into *parts* of equal length, which take turns to
give a row. Each part goes through its blocks a *window* at a time, and permutes the rows in it. All
parts' windows together fill the budget. A rank that takes every nth row needs only its own parts.

Stored states depend on the exact values.
"""

import numpy as np

from ...engine.core.keys import fold_in, make_key
from ..core.node import ENDLESS, Node, Stage
from ..sources.blocks import Blocks, BlockSource
from .batch import Batch
from .concatenate import Concatenate
from .shard import Shard
from .shuffle_order import SlabOrder
from .skip import Skip
from .take import Take
from .zip import Zip

_MOST_PARTS = 64
_ROUNDS = 4
_ROWS_OF_OTHERS = 1024


def blocks_of(node: Node) -> Blocks | None:
    """The runs of an indexed node's elements that come from one block each, if it has any."""
    if isinstance(node, BlockSource):
        return node.blocks
    found = list(map(blocks_of, node.inputs))
    if not any(found) or (length := node.count(ENDLESS)) == ENDLESS:
        return None
    if isinstance(node, Concatenate):
        pairs = [blocks or _free(each.count(ENDLESS)) for blocks, each in zip(found, node.inputs)]
        return Blocks(*map(np.concatenate, zip(*pairs)))
    blocks = next(filter(None, found))
    edges = blocks.edges
    if isinstance(node, Skip):
        edges = edges - node.number
    elif isinstance(node, Shard):
        edges = -((node.index - edges) // node.num_shards)
    elif isinstance(node, Batch):
        edges = -(-edges // node.batch_size)
    elif not (isinstance(node, Take | Zip) or type(node).select is Stage.select):
        return None
    rows = np.diff(edges.clip(0, length))
    # A block that no element starts in is still read, with its neighbour's.
    is_used = (edges[1:] > 0) & (edges[:-1] < length)
    sizes = np.add.reduceat(blocks.bytes * is_used, np.flatnonzero(rows)) if length else rows[:0]
    return Blocks(rows[rows > 0], sizes)


def _free(length: int) -> Blocks:
    rows = np.diff([*range(0, length, _ROWS_OF_OTHERS), length])
    return Blocks(rows, np.zeros_like(rows))


def window_blocks(blocks: Blocks, budget: int) -> int:
    """How many blocks fit the budget. A large one counts for more, since it stays for longer."""
    return max(int(budget // max(np.average(blocks.bytes, weights=blocks.rows), 1)), 1)


class BlockOrder(SlabOrder):
    def __init__(self, blocks: Blocks, at_once: int, key: int) -> None:
        super().__init__()
        used = np.flatnonzero(blocks.rows)
        order = used[np.argsort(fold_in(key, np.arange(len(used))))]
        self._starts = blocks.edges[order]
        self._edges = edges = Blocks(blocks.rows[order], blocks.bytes[order]).edges
        self._length = length = int(edges[-1])
        self._parts = parts = min(1 << at_once.bit_length() - 1, _MOST_PARTS)
        self._part_edges = np.cumsum([0, *(len(range(at, length, parts)) for at in range(parts))])
        windows = [self._part_edges]
        for part, (start, stop) in enumerate(zip(self._part_edges, self._part_edges[1:])):
            each = len(range(part, at_once, parts))
            inside = edges[edges.searchsorted(start, "right") : edges.searchsorted(stop)]
            windows.append(inside[each - 1 :: each])
        self._windows = np.sort(np.concatenate(windows))
        self._key = make_key(key, at_once)

    def positions(self, steps: np.ndarray, length: int) -> np.ndarray:
        return self._by_slab(steps)

    def _compute_slab(self, start: int) -> np.ndarray:
        steps = np.arange(start, min(start + self._slab_steps, self._length))
        rows = self._part_edges[steps % self._parts] + steps // self._parts
        windows = self._windows.searchsorted(rows, "right") - 1
        firsts = self._windows[windows]
        sizes = self._windows[windows + 1] - firsts
        rows = firsts + _permuted(rows - firsts, sizes, fold_in(self._key, windows))
        numbers = self._edges.searchsorted(rows, "right") - 1
        return self._starts[numbers] + rows - self._edges[numbers]


def _permuted(cells: np.ndarray, sizes: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each of `cells` under the permutation of `range(size)` that its key gives."""
    widths = np.ceil(np.sqrt(sizes)).astype(np.int64)
    heights = -(-sizes // widths)
    rows, columns = np.divmod(cells, widths)
    for number in range(_ROUNDS):
        columns = (columns + _hashed(keys, 2 * number, rows)) % widths
        rows = (rows + _hashed(keys, 2 * number + 1, columns)) % heights
    cells = rows * widths + columns
    # The grid has a few cells too many. Going on from those keeps it a permutation.
    if (outside := cells >= sizes).any():
        cells[outside] = _permuted(cells[outside], sizes[outside], keys[outside])
    return cells


def _hashed(keys: np.ndarray, step: int, values: np.ndarray) -> np.ndarray:
    return (fold_in(keys, values * 2 * _ROUNDS + step) >> 2).astype(np.int64)
