"""Nodes: the descriptions of sources and stages. They hold nothing of a run.

An *indexed* node has a length and is read by position. Any other is a *stream*. The failure of an
element is never raised here: it is an error in a chunk.
"""

import dataclasses
import functools
from collections.abc import Iterator
from types import NoneType
from typing import Any, ClassVar, get_args

import numpy as np

from ...engine.core.origin import user_line
from .chunk import Chunk
from .description import Description, frozen, whole_number
from .lazy import LazyChunk, put_in_order
from .policy import Policy
from .run import Place, Run, Selection
from .seeds import Seed

ENDLESS = 2**62
"""The length of a node that never ends."""


class UnknownLengthError(TypeError):
    """Only running the stream would tell how long it is."""


@frozen
class Node(Description):
    origin: str = dataclasses.field(default_factory=user_line, kw_only=True)

    name = "dataset"
    """The method or class that makes it, as users write it."""
    minimums: ClassVar[dict[str, int | None]] = {}
    """The fields that are whole numbers, each with the least value that it may have."""

    def __post_init__(self) -> None:
        for field, least in self.minimums.items():
            value = whole_number(getattr(self, field), f"{field} of {self.name}", least)
            if value is None and NoneType not in get_args(self.__dataclass_fields__[field].type):
                raise TypeError(f"The {field} of {self.name} must be a whole number, but is None.")
            object.__setattr__(self, field, value)

    # What a subclass states.

    @property
    def spec(self) -> Any:
        """The structure of its elements' specs. Asking may run a Python map on one element."""
        raise NotImplementedError

    @functools.cached_property
    def indexed(self) -> bool:
        return all(node.indexed for node in self.inputs)

    @property
    def drops(self) -> bool:
        """Whether it passes over elements unread. It then ends with any loss of its input."""
        return False

    def signature(self) -> str | None:
        """What decides the order of its elements, for saved states; None if nothing does."""
        return self._as_call()

    def _as_call(self, *more: str) -> str:
        values = [f"{field}={getattr(self, field)}" for field in self.minimums]
        values += [f"seed={seed.given}" for seed in self.own_seeds if seed.given is not None]
        return f"{self.name}({', '.join([*values, *more])})"

    def policy(self, inherited: Policy) -> Policy:
        return inherited

    def count(self, limit: int) -> int:
        """Its length, or `limit` if that is less. It is the same in every epoch."""
        raise UnknownLengthError(f"The dataset's length is unknown after {self}. Count by a loop.")

    def losses(self) -> list[Exception]:
        """The errors that `count` has met, each of which hides any number of elements."""
        return [error for node in self.inputs for error in node.losses()]

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        """The elements of its inputs that make up these of its own.

        Reading, reading ahead, naming an element and saving all follow from this. A stream is
        asked only about elements that it has given and that a later stage holds back.
        """
        return []

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        """The elements at some int64 positions: at least one, in any order, and all there.

        Many threads call this at once. An array that the node keeps must be read-only.
        """
        selections = self.select(positions, run)
        return put_in_order([x.read() for x in selections], [x.rows for x in selections])

    def places(self, start: int, run: Run) -> list[Place]:
        """Where its inputs stand once a stream has given `start` elements.

        A stream that does not say is restored by running it again from its first element.
        """
        return []

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        """The elements of a stream from `start` on, which is 0 unless it has `places`."""
        raise NotImplementedError

    # What follows from that.

    @functools.cached_property
    def inputs(self) -> tuple["Node", ...]:
        return tuple(value for value in self.arguments() if isinstance(value, Node))

    @functools.cached_property
    def upstream(self) -> tuple["Node", ...]:
        """All nodes before this one, each once, and each after its own inputs."""
        done: dict[Node, None] = {}
        pending = [(node, False) for node in reversed(self.inputs)]
        while pending:  # A chain may be longer than recursion allows.
            node, has_inputs = pending.pop()
            if has_inputs:
                done[node] = None
            elif node not in done:
                pending += [(node, True), *((each, False) for each in reversed(node.inputs))]
        return tuple(done)

    @property
    def nodes(self) -> tuple["Node", ...]:
        return (*self.upstream, self)

    @property
    def own_seeds(self) -> list[Seed]:
        return [value for value in self.arguments() if isinstance(value, Seed)]

    @functools.cached_property
    def seeds(self) -> tuple[Seed, ...]:
        """Those of this node and of all before it."""
        return tuple(dict.fromkeys(seed for node in self.nodes for seed in node.own_seeds))

    @property
    def replays(self) -> bool:
        return not self.indexed and type(self).places is Node.places

    def length(self) -> int | None:
        """ENDLESS if it never ends, and None if only running it would tell."""
        try:
            return self.count(ENDLESS)
        except UnknownLengthError:
            return None

    def finite_length(self) -> int:
        """What `len` gives."""
        if (length := self.count(ENDLESS)) == ENDLESS:
            raise TypeError("The dataset is infinite. Count it before repeat(), or take() a part.")
        for error in self.losses():
            raise error
        return length

    def __str__(self) -> str:
        return f"{self.name} ({self.origin})"


@frozen
class Stage(Node):
    """A node with one input. As it stands, it passes every element on."""

    source: Node

    @property
    def spec(self) -> Any:
        return self.source.spec

    def count(self, limit: int) -> int:
        return self.source.count(limit)

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        return [Selection(self.source, positions, run)]

    def places(self, start: int, run: Run) -> list[Place]:
        return [Place(self.source, start, run)]

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        return self.places(start, run)[0].stream()
