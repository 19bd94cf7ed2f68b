"""What a stretch of a pipeline allows the executor to do."""

from collections.abc import Sequence
from typing import NamedTuple


class Policy(NamedTuple):
    """By default, any thread may compute any element at any time."""

    in_order: bool = False
    """It calls a function that must see the elements one at a time and in order."""
    on_demand: bool = False
    """Nothing may be computed before it is asked for: the user's Python would notice."""
    prefetch: int = 0
    """The user asked for this many elements ahead."""
    calls: int = 0
    """The user asked for this many calls at once, which may only be waiting."""
    from_files: bool = False
    """It is counted no further than is needed, and read ahead where storage is slow."""
    filling: bool = False
    """A file cache waits for one pass in order, so even indexed stages stream."""
    overlaps: bool = False
    """This one stage streams, so that its input can work ahead of it."""

    @classmethod
    def of(cls, inputs: Sequence["Policy"]) -> "Policy":
        """What a stage inherits."""
        if len(inputs) == 1 and not inputs[0].overlaps:
            return inputs[0]
        return cls(*map(max, zip(*inputs)))._replace(overlaps=False) if inputs else _FREE


_FREE = Policy()
