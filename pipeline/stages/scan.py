"""`scan` and `reduce`, which carry a state from element to element."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from ...engine import nest
from ...engine.core import structure
from ...engine.core.columns import share
from ...engine.elements import as_element, node_arguments
from ...engine.util.closures import snapshot
from ..core.chunk import Chunk, Row
from ..core.description import frozen
from ..core.functions import Python, Traced, try_tracing
from ..core.lazy import LazyChunk, ready
from ..core.node import Node
from ..core.policy import Policy
from ..core.run import Run
from ..core.seeds import Seed, global_seed
from .function import FunctionStage


@frozen
class Scan(FunctionStage):
    """Its function turns `(state, element)` into `(state, output)`.

    That state is data, which no saved state holds, so it is replayed.
    """

    name = "scan"
    indexed, places = False, Node.places
    initial: tuple[Any, ...]
    state_spec: Any

    @property
    def spec(self) -> Any:
        return self.result_spec()[1]

    def policy(self, inherited: Policy) -> Policy:
        waits = self.function.stateful
        return inherited._replace(on_demand=True, prefetch=0) if waits else inherited

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        return (ready(chunk) for chunk, _ in self._steps(run))

    def _steps(self, run: Run) -> Iterator[tuple[Chunk, Row]]:
        """The outputs of each chunk, and the state after it."""
        call = self.function.caller(lambda: (self.state_spec, self.source.spec))
        state: Row = self.initial
        position = 0
        for chunk in run.chunks(self.source):
            outputs: list[Row | Exception] = []
            for row in chunk.rows():
                try:
                    if not isinstance(row, Exception):
                        results = share(list(call([*state, *row], self.context(position, run))))
                        state, row = list(results[: len(state)]), list(results[len(state) :])
                except Exception as error:
                    row = self.blamed(error, position, run)
                outputs.append(row)
                position += 1
            yield Chunk.of_rows(outputs), state


@frozen
class Reduce(Scan):
    """Its one element is the last state, or the first error."""

    name = "reduce"

    @property
    def spec(self) -> Any:
        return self.state_spec

    def count(self, limit: int) -> int:
        return min(limit, 1)

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        last: Row | Exception = self.initial
        for chunk, state in self._steps(run):
            last = chunk.errors[min(chunk.errors)] if chunk.errors else state
            if chunk.errors:
                break
        yield ready(Chunk.of_rows([last]))


def scanned(kind: type[Scan], source: Node, initial: Any, function: Callable[..., Any]) -> Scan:
    state = as_element(initial)
    spec = structure.spec_of(state)

    def step(function: Callable[..., Any], pair: tuple[Any, Any]) -> Any:
        result = function(*pair)
        result = (result, ()) if kind is Reduce else result
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError("The function of scan must return the pair (new_state, output).")
        new_state = as_element(result[0])
        try:
            structure.common_spec(spec, structure.spec_of(new_state))
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"The function of {kind.name} must return a state like the initial one. {error} "
                "Give the initial state that structure and dtype."
            ) from None
        return new_state, result[1]

    # A state whose shape changes is traced again, with less known of it each time.
    stage_function: Traced | Python | None
    call = functools.partial(step, function)
    while (stage_function := try_tracing(call, (spec, source.spec))) and stage_function.repeats:
        previous, spec = spec, structure.common_spec(spec, stage_function.spec[0])
        if spec == previous:
            break
    else:
        spec = nest.map_structure(lambda leaf: leaf._relaxed(), spec)
        stage_function = Python(functools.partial(step, snapshot(function)), plain=False)
    seed = Seed.make(orders=False, varies=stage_function.draws) if stage_function.may_draw else None
    return kind(source, stage_function, seed, global_seed(), node_arguments(spec, state), spec)
