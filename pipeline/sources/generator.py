"""What a Python generator yields: `from_generator`."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ...engine.core import structure
from ...engine.errors import InvalidArgumentError, annotate
from ..core.chunk import Chunk
from ..core.elements import Conformer, as_element, node_arguments
from ..core.executor import Pace
from ..core.functions import as_element_error
from ..core.node import Node, frozen
from ..core.pieces import Piece, failed, ready, skipping
from ..core.run import Run
from .checksums import column_checksum


@frozen
class Generated(Node):
    name = "from_generator"
    indexed = False
    pace = Pace(on_demand=True)
    generator: Callable[..., Iterable[Any]]
    args: tuple[Any, ...]
    element_spec: Any

    @property
    def spec(self) -> Any:
        return self.element_spec

    def signature(self) -> str:
        return f"{self.name}({column_checksum(list(self.args)):08x})"

    @functools.cached_property
    def _probed(self) -> dict[int, tuple[list[Piece], Iterator[Piece]]]:
        """What a probe has taken, and the rest, for a generator that runs only once.

        It goes by process, since a forked child would share the offsets of the generator's files.
        """
        return {}

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        return skipping(self._pieces(run), start)

    def _pieces(self, run: Run) -> Iterator[Piece]:
        taken, rest = self._probed.pop(os.getpid(), ([], self._generate()))
        if run.probing:
            self._probed[os.getpid()] = taken, rest
        yield from list(taken)
        for piece in rest:
            if run.probing:
                taken.append(piece)
            yield piece

    def _generate(self) -> Iterator[Piece]:
        advice = "Yield that from the generator, or change output_signature."
        conform = Conformer(self.element_spec, convert=True, advice=advice)
        position = 0
        try:
            for item in self.generator(*(array.copy()[()] for array in self.args)):
                try:
                    piece = ready(Chunk([array[None] for array in conform(item)], 1))
                except InvalidArgumentError as error:
                    piece = ready(Chunk.of_rows([self._blamed(error, position)]))
                yield piece
                position += 1
        except Exception as error:
            yield failed(self._blamed(as_element_error(error), position))

    def _blamed(self, error: Exception, position: int) -> Exception:
        annotate(error, f"in {self}, at element {position}")
        return error


def from_generator(generator: Callable[..., Iterable[Any]], args: Sequence[Any], spec: Any) -> Node:
    if not callable(generator):
        raise TypeError(
            f"from_generator needs a function to call in each epoch, not a "
            f"{type(generator).__name__}. Pass the generator function without calling it."
        )
    values = as_element(tuple(args))
    return Generated(generator, node_arguments(structure.spec_of(values), values), spec)
