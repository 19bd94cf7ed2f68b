"""`from_generator`."""

import dataclasses
import os
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any

from ...engine.core import structure
from ...engine.elements import Conformer, as_element, node_arguments
from ...engine.errors import InvalidArgumentError, annotate
from ..core.chunk import Chunk
from ..core.description import frozen
from ..core.functions import as_element_error
from ..core.lazy import LazyChunk, ready
from ..core.node import Node
from ..core.policy import Policy
from ..core.run import Run
from ..core.world import call_site
from .checksums import column_checksum
from .source import Source

_Item = Chunk | Exception
_probed = weakref.WeakKeyDictionary[Node, tuple[int, list[_Item], Iterator[_Item]]]()
"""For a generator that runs only once: a process, what its probes have taken, and the rest."""


@frozen
class Generated(Source):
    name = "from_generator"
    indexed = False
    generator: Callable[..., Iterable[Any]]
    args: tuple[Any, ...]
    element_spec: Any
    site: str = dataclasses.field(default_factory=call_site, repr=False)

    @property
    def spec(self) -> Any:
        return self.element_spec

    def signature(self) -> str:
        return f"{self.name}({column_checksum(list(self.args)):08x})"

    def policy(self, inherited: Policy) -> Policy:
        return Policy(on_demand=True)

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        items = self._items(run)
        for item in run.witness(self, items) if run.witness else items:
            yield run.failed(item) if isinstance(item, Exception) else ready(item)

    def afresh(self) -> Generator[_Item]:
        return _generate(self.generator, self.args, self.spec, str(self))

    def _items(self, run: Run) -> Iterator[_Item]:
        probed = _probed.pop(self, None)
        if not probed or probed[0] != os.getpid():  # A forked child would share its files' offsets.
            probed = os.getpid(), [], self.afresh()
        if run.probing:
            _probed[self] = probed
        _, taken, rest = probed
        for is_new, items in (False, list(taken)), (True, rest):
            for item in items:
                if is_new and run.probing:
                    taken.append(item)
                yield item


def _generate(generator: Any, args: Sequence[Any], spec: Any, name: str) -> Generator[_Item]:
    """Each element, and then any error that ended the generator."""
    advice = "Yield that from the generator, or change output_signature."
    conform, position = Conformer(spec, convert=True, advice=advice), 0

    def blamed(error: Exception) -> Exception:
        annotate(error, f"in {name}, at element {position}")
        return error

    try:
        for item in generator(*(array.copy()[()] for array in args)):
            try:
                chunk = Chunk([array[None] for array in conform(item)], 1)
            except InvalidArgumentError as error:
                chunk = Chunk.of_rows([blamed(error)])
            yield chunk
            position += 1
    except Exception as error:
        yield blamed(as_element_error(error))


def from_generator(generator: Callable[..., Iterable[Any]], args: Sequence[Any], spec: Any) -> Node:
    if not callable(generator):
        raise TypeError(
            f"from_generator needs a function to call in each epoch, not a "
            f"{type(generator).__name__}. Pass the generator function without calling it."
        )
    values = as_element(tuple(args))
    return Generated(generator, node_arguments(structure.spec_of(values), values), spec)
