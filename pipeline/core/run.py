"""One pass over a pipeline: all that a stage needs beside its own arguments."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...engine.core.keys import make_key
from .chunk import Chunk
from .executor import Executor
from .marks import Marks
from .pieces import Piece
from .seeds import Seed


class Run(NamedTuple):
    epoch: int
    seeds: Mapping[Seed, int]
    """Their values when the run began, since loading a state elsewhere may change them."""
    executor: Executor
    marks: Marks
    inline: bool = False
    """No lanes are opened, as for a dataset inside another."""
    probing: bool = False
    """The run only learns a spec, so what it takes from the user's code is kept for the next."""
    distributed: bool = False
    """Other processes must come to the same order."""

    def at_epoch(self, epoch: int) -> "Run":
        return self if epoch == self.epoch else self._replace(epoch=epoch)

    def key(self, seed: Seed) -> int:
        """The key of a stage's draws in this epoch."""
        return make_key(self.seeds[seed], self.epoch)

    def chunks(self, node: Any, start: int = 0) -> Iterator[Chunk]:
        """The elements of `node` from `start` on. No chunk crosses a multiple of `SPACING`."""
        pieces = node.stream(self, start)
        return self.executor.chunks(pieces, start, node.label, node.pace, inline=self.inline)

    def gather(self, node: Any, piece: Piece, rows: np.ndarray) -> Chunk:
        """Some rows of a piece of `node`, computed side by side where that pays."""
        return self.executor.gather(piece, rows, (node.label, "gather"), inline=self.inline)

    def nested(self, node: Any, outer_seed: int, position: int) -> "Run":
        """The run of a dataset that is an element. No state holds its seeds, so it derives them."""
        seeds = {
            seed: seed.value if seed.fixed else make_key(outer_seed, number)
            for number, seed in enumerate(node.seeds)
        }
        return self._replace(epoch=make_key(self.epoch, position), seeds=seeds, inline=True)


def adopt_seeds(root: Any) -> None:
    for node in (*root.upstream, root) if root.seeds else ():
        node.adopt_seeds()


def inline_run(node: Any, epoch: int = 0, *, probing: bool = False) -> Run:
    """A run on the caller's thread, which needs no closing."""
    adopt_seeds(node)
    seeds = {seed: seed.value for seed in node.seeds}
    return Run(epoch, seeds, Executor(0), Marks(), inline=True, probing=probing)
