"""What the hand-offs share: an iterator whose arrays go through one conversion."""

import collections
import functools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.core import structure
from ...engine.elements import dense_spec
from ...engine.spec import NoneTensorSpec, TensorSpec
from ..core.chunk import Row
from ..core.node import Node
from ..core.seeds import Loop
from ..iterator import RowIterator
from ..state import State

BATCHES_AHEAD = 2
"""How many wait on a device."""


class ConvertingIterator(RowIterator):
    """A training loop, which is refused if another rank has the same rows and `shared` is not set.

    A thread of its own calls `convert` so many elements `ahead`. Then `ready` gets each converted
    array on the consumer's thread. `site` tells the ranks which of their loops belong together.
    """

    def __init__(
        self,
        node: Node,
        convert: Callable[[np.ndarray], Any],
        epoch: int | Loop | None = None,
        start: int = 0,
        *,
        ahead: int = 0,
        ready: Callable[[Any], Any] | None = None,
        shared: bool = False,
        site: str = "",
    ) -> None:
        super().__init__(node, epoch=epoch)
        self._loop.position += start
        self._convert, self._ahead, self._ready = convert, ahead, ready
        self._pending: collections.deque[Future[Any] | Exception] = collections.deque()
        if not shared:
            self._agreement.require_divided(node, site or node.origin, self._progress.run)

    def __next__(self) -> Any:
        try:
            if self._ahead:
                return self._next_ahead()
            row = super().__next__()
        except Exception:
            del self  # A chunk holds the error, whose traceback must not keep this alive.
            raise
        return self._converter(row)

    def _next_ahead(self) -> Any:
        pending, loop = self._pending, self._loop
        while len(pending) <= self._ahead and not loop.ended:
            position = loop.position
            try:
                row = super().__next__()
                pending.append(self._thread.submit(self._converter, row))
            except StopIteration:
                break
            except Exception as error:
                if loop.position == position:  # It is no element's, so it has no place to wait in.
                    raise
                pending.append(error.with_traceback(error.__traceback__.tb_next))  # type: ignore[union-attr]
            finally:
                loop.held += loop.position - position
        if not pending:
            raise StopIteration
        outcome = pending[0] if isinstance(pending[0], Exception) else pending[0].exception()
        first, loop.held = pending.popleft(), loop.held - 1
        if outcome:
            raise outcome
        element = first.result()  # type: ignore[union-attr]
        return nest.map_structure(self._ready, element) if self._ready else element

    def load_state_dict(self, state_dict: State) -> None:
        super().load_state_dict(state_dict)
        self._pending.clear()

    @functools.cached_property
    def _thread(self) -> ThreadPoolExecutor:
        """It ends when the iterator is dropped."""
        return ThreadPoolExecutor(1, "feedline-transfer")

    @functools.cached_property
    def _converter(self) -> Callable[[Row], Any]:
        spec = self._node.spec
        for leaf, path in zip(nest.flatten(spec), nest.paths(spec)):
            if not isinstance(dense_spec(leaf), TensorSpec | NoneTensorSpec):
                raise TypeError(
                    f"Only dense tensors can be handed over, and the element{path} is {leaf}. "
                    "Use padded_batch, or to_tensor() or sparse.to_dense in a map."
                )
        slices = iter(structure.component_slices(spec))
        convert = self._convert

        def leaf_builder(_: Any) -> Callable[[Row], Any]:
            _, where = next(slices)
            return lambda row: convert(row[where.start]) if row[where] else None

        return nest.packer(spec, leaf_builder)
