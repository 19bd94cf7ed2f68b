"""Nodes: the frozen descriptions of sources and stages.

An *indexed* node implements `reach` and `read`. Any other implements `flow`, and `reach` if its
length is known. A failure of an element is never raised here: it is an error in a chunk.

Subclasses are declared with `@frozen`. A field may hold a graph tensor, alone or in a tuple; before
the node runs, `binding` replaces it by its array.
"""

import dataclasses
import functools
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from types import NoneType
from typing import Any, ClassVar, TypeVar, dataclass_transform, get_args

import numpy as np

from ...engine import files
from ...engine.core.origin import user_line
from ...engine.core.tensor import Operand, Tensor, is_symbolic
from ...engine.errors import InvalidArgumentError
from .chunk import Chunk
from .executor import Pace
from .pieces import Piece, failed
from .run import Run
from .seeds import Seed

T = TypeVar("T")

ENDLESS = 2**62
"""The length of a node that never ends."""

_LONGEST_PIECE = 2**30


class UnknownLengthError(TypeError):
    """Only running the stream would tell how long it is."""


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
def frozen(cls: type[T]) -> type[T]:
    return dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)


@frozen
class Description:
    """A node, or a part of one that may hold graph tensors."""

    def arguments(self) -> Iterator[Any]:
        """The values of its fields, with plain tuples taken apart."""
        for field in self.__dataclass_fields__:
            if field in self.__dict__:
                value = self.__dict__[field]
                yield from value if type(value) is tuple else (value,)

    @functools.cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        """The graph tensors, here and upstream, that must be bound before it can run."""
        found: list[Tensor] = []
        for value in self.arguments():
            if isinstance(value, Description):
                found += value.tensors
            elif is_symbolic(value):
                found.append(value)
        return tuple({id(tensor): tensor for tensor in found}.values())

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key in self.__dataclass_fields__}


@frozen
class Node(Description):
    """A dataset. The defaults of its properties pass on what holds for its inputs."""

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

    # What it is.

    @property
    def spec(self) -> Any:
        """The structure of its elements' specs. Asking may run a Python map on one element."""
        raise NotImplementedError

    @property
    def spec_is_known(self) -> bool:
        """Whether asking for `spec` runs nothing."""
        return all(node.spec_is_known for node in self.inputs)

    @functools.cached_property
    def inputs(self) -> tuple["Node", ...]:
        return tuple(value for value in self.arguments() if isinstance(value, Node))

    @functools.cached_property
    def indexed(self) -> bool:
        return all(node.indexed for node in self.inputs)

    @property
    def filling(self) -> bool:
        """Whether a file cache waits for one pass in order, for which indexed nodes flow too."""
        return any(node.filling for node in self.inputs)

    @property
    def serial(self) -> bool:
        """Whether `read` calls a function that must see elements one at a time and in order."""
        return any(node.serial for node in self.inputs)

    @property
    def pace(self) -> Pace:
        paces = [Pace(), *(node.pace for node in self.inputs)]
        return Pace(any(p.on_demand for p in paces), max(p.prefetch for p in paces))

    @functools.cached_property
    def counts_slowly(self) -> bool:
        """Whether `reach` may open files, and so should be asked no further than is needed."""
        return any(node.counts_slowly for node in self.inputs)

    @property
    def paths(self) -> Sequence[str]:
        """The files that this node itself reads."""
        return ()

    def signature(self) -> str | None:
        """What decides the order of its elements, for fingerprints; None if nothing does."""
        values = [f"{field}={getattr(self, field)}" for field in self.minimums]
        values += [f"seed={seed.given}" for seed in self.own_seeds if seed.given is not None]
        if self.paths:
            values.append(summarize_files(self.paths))
        return f"{self.name}({', '.join(values)})"

    def contents(self) -> object:
        """What changes when its data does, so that a file cache notices."""
        return [files.status(path) for path in self.paths]

    # What it does.

    def reach(self, limit: int) -> int:
        """Its length, or `limit` if that is less. It is the same in every epoch."""
        raise UnknownLengthError(f"The dataset's length is unknown after {self}. Count by a loop.")

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        """The elements at some int64 positions: at least one, in any order, all within reach.

        Many threads call this at once. An array that the node keeps must be read-only.
        """
        raise NotImplementedError

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        """The elements from `start` on, for a node that is not indexed.

        It must do no work until it is iterated. A stage opens its input's stream *before* it
        returns, because saving a state calls this to learn which marks a restore would use.
        """
        raise NotImplementedError

    def stream(self, run: Run, start: int) -> Iterator[Piece]:
        return (self.spans if self.indexed and not self.filling else self.flow)(run, start)

    @property
    def lookahead(self) -> int:
        """How many elements ahead it is worth calling `expect`; 0 while storage keeps up."""
        return max([node.lookahead for node in self.inputs], default=0)

    def expect(self, positions: np.ndarray, run: Run) -> None:
        """Says that these positions will soon be read."""

    def adopt_seeds(self) -> None:
        """Called before each run but a restored one, for a node with an earlier run's data."""

    def describe(self, position: int, run: Run) -> str | None:
        """Where an element is stored, for messages."""
        return None

    def fault(self) -> Exception | None:
        """An error that `reach` has met and that hides an unknown number of elements."""
        return next(filter(None, (node.fault() for node in self.inputs)), None)

    @property
    def drops(self) -> bool:
        """Whether it may pass over the position of a fault, which is then raised at the end."""
        return False

    # The same for all nodes.

    @functools.cached_property
    def upstream(self) -> tuple["Node", ...]:
        """All nodes before this one, each once, and each after its own inputs."""
        return tuple(dict.fromkeys(n for node in self.inputs for n in (*node.upstream, node)))

    @functools.cached_property
    def seeds(self) -> tuple[Seed, ...]:
        """Those of this node and of all before it."""
        earlier = [seed for node in self.inputs for seed in node.seeds]
        return tuple(dict.fromkeys(earlier + self.own_seeds))

    @functools.cached_property
    def shards(self) -> tuple[str | None, ...]:
        """Which part of the data it is."""
        return tuple(node.signature() for node in (*self.upstream, self) if node.name == "shard")

    @property
    def own_seeds(self) -> list[Seed]:
        return [value for value in self.arguments() if isinstance(value, Seed)]

    @functools.cached_property
    def label(self) -> tuple[str, str, int]:
        """Equal for the nodes that one line makes again and again, as inside `flat_map`."""
        return self.name, self.origin, len(self.upstream)

    def length(self) -> int | None:
        """ENDLESS if it never ends, and None if only running it would tell."""
        try:
            return self.reach(ENDLESS)
        except UnknownLengthError:
            return None

    def finite_length(self) -> int:
        """What `len` gives."""
        if (length := self.reach(ENDLESS)) == ENDLESS:
            raise TypeError("The dataset is infinite. Count it before repeat(), or take() a part.")
        return length

    def piece(self, run: Run) -> Piece:
        """All of an indexed node, to be read in any order."""
        return Piece(ENDLESS, lambda positions: self.read(positions, run), self.serial)

    def spans(self, run: Run, start: int) -> Iterator[Piece]:
        """The stream of an indexed node."""
        size = 1 if self.counts_slowly else _LONGEST_PIECE
        announce = _announcer(self, run, start)

        def span(start: int, stop: int) -> Piece:
            def read(rows: np.ndarray) -> Chunk:
                positions = rows + start
                if lookahead := self.lookahead:
                    announce(int(positions[0]), int(positions[-1]) + 1 + lookahead, lookahead)
                return self.read(positions, run)

            return Piece(stop - start, read, self.serial)

        while start < (stop := self.reach(start + size)):
            yield span(start, stop)
            start, size = stop, min(size * 8, _LONGEST_PIECE)
        may_have_dropped = start == stop and any(node.drops for node in (*self.upstream, self))
        if may_have_dropped and (fault := self.fault()):
            yield failed(fault)

    def __str__(self) -> str:
        return f"{self.name} ({self.origin})"


@frozen
class Stage(Node):
    """A node with one input. As it stands it passes on the elements that `locate` picks."""

    source: Node

    @property
    def spec(self) -> Any:
        return self.source.spec

    def locate(self, positions: np.ndarray, run: Run) -> np.ndarray:
        """The input's positions for these of its own."""
        return positions

    def reach(self, limit: int) -> int:
        return self.source.reach(limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        return self.source.read(self.locate(positions, run), run)

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        return self.source.stream(run, start)

    def expect(self, positions: np.ndarray, run: Run) -> None:
        self.source.expect(self.locate(positions, run), run)

    def describe(self, position: int, run: Run) -> str | None:
        if not self.indexed:
            return None
        return self.source.describe(int(self.locate(np.array([position]), run)[0]), run)


def _announcer(node: Node, run: Run, announced: int) -> Callable[[int, int, int], None]:
    """Calls `expect` once for each position, in steps of at least half the lookahead."""
    lock = threading.Lock()

    def announce(start: int, stop: int, lookahead: int) -> None:
        nonlocal announced
        with lock:
            start = max(start, announced)
            if 2 * (stop - start) < lookahead:
                return
            announced = stop
        if start < (stop := node.reach(stop)):
            node.expect(np.arange(start, stop), run)

    return announce


def whole_number(value: Any, what: str, least: int | None = None) -> Any:
    """`value` as an int. None and a graph's tensor stay as they are."""
    if isinstance(value, Operand):
        value = value._as_tensor()
    if value is None or is_symbolic(value):
        return value
    number = np.asarray(value).item() if np.shape(value) == () else value
    if not isinstance(number, int | float) or number % 1:
        raise TypeError(f"The {what} must be a whole number, but is {value!r}.")
    if least is not None and number < least:
        raise InvalidArgumentError(f"The {what} must be at least {least}, but is {number}.")
    return int(number)


def summarize_files(paths: Sequence[str]) -> str:
    """Base names and sizes in a few words, which stay the same when the folder moves."""
    names = [path.replace("\\", "/").rpartition("/")[2].partition("?")[0] for path in paths]
    sizes = [_size(path) for path in paths]
    more = f" and {len(names) - 1} more" if len(names) > 1 else ""
    return f"{names[0]}{more}, {sum(sizes)} bytes, {zlib.crc32(ascii((names, sizes)).encode()):08x}"


def _size(path: str) -> int:
    try:
        return files.status(path).size
    except OSError:
        return 0  # Reading it will say what is wrong.
