"""`concatenate`."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine.core import structure
from ...engine.core.tensor import NeedsValueError
from ..core.chain import Chain
from ..core.description import frozen
from ..core.node import Node, UnknownLengthError
from ..core.run import Run
from .function import NoElementError
from .randomness import agree_on_orders, apart, repeated_parts


@frozen
class Concatenate(Chain):
    """A chain of calls is one node, however long it is."""

    name = "concatenate"
    sources: tuple[Node, ...]
    checked_spec: Any = None

    @property
    def spec(self) -> Any:
        return shared_spec(self, self.sources) if self.checked_spec is None else self.checked_spec

    def count(self, limit: int) -> int:
        length, unknown = 0, None
        for node in self.sources:
            try:
                length += node.count(limit - length) if length < limit else 0
            except UnknownLengthError as error:
                unknown = error
        if unknown and length < limit:
            raise unknown
        return length

    @property
    def part_count(self) -> int:
        return len(self.sources)

    @functools.cached_property
    def _repeated(self) -> frozenset[int]:
        return repeated_parts(self.sources)

    def part(self, number: int, run: Run) -> tuple[Node, Run]:
        return self.sources[number], apart(run, number, self._repeated)

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        starts, limit = [0], int(positions.max()) + 1
        for node in self.sources:
            if starts[-1] < limit:
                starts.append(starts[-1] + node.count(limit - starts[-1]))
        parts = np.searchsorted(starts, positions, side="right") - 1
        return parts, positions - np.array(starts)[parts]


def shared_spec(stage: Node, sources: Sequence[Node]) -> Any:
    """The spec that covers the elements of all `sources`."""
    try:
        return functools.reduce(structure.common_spec, [node.spec for node in sources])
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{stage} needs elements of one structure and dtype. {error} "
            "Make them agree with a map."
        ) from None


def concatenated(first: Node, second: Node) -> Node:
    pair = Concatenate((first, second))
    if second.seeds and first.seeds:
        agree_on_orders(pair)
    sources = first.sources if isinstance(first, Concatenate) else (first,)
    with contextlib.suppress(NeedsValueError, NoElementError):
        return Concatenate((*sources, second), pair.spec)
    return pair
