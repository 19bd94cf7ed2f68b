"""The user's function of a stage: traced into a plan, or else called as Python."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.core import structure
from ...engine.core.chunked import Hold, run_chunk
from ...engine.core.columns import Same, Strings
from ...engine.core.context import Context, eager
from ...engine.core.function import Function
from ...engine.core.graph import Operation, building
from ...engine.core.plan import Plan
from ...engine.core.retracing import repeats
from ...engine.core.tensor import NeedsValueError, Tensor
from ...engine.core.tracing import trace
from ...engine.elements import Conformer, as_element, as_numpy_would, map_leaves
from .chunk import Chunk, Row
from .description import Description, frozen
from .node import Node


@frozen
class Traced(Description):
    function: Function
    captured: tuple[Any, ...]
    repeats: bool = True
    """False if the Python drew at random while it was traced, so that it must be called."""
    fused_plan: Plan | None = None
    """What runs in place of the function's own plan, where it shares work with its neighbours."""

    @property
    def plan(self) -> Plan:
        return self.fused_plan or self.function.plan

    @property
    def spec(self) -> Any:
        return self.function.output_spec

    @property
    def stateful(self) -> bool:
        return self.function.stateful

    @property
    def may_draw(self) -> bool:
        return self.stateful or bool(self.function.seeds)

    @property
    def draws(self) -> bool:
        return bool(self.function.seeds)

    @property
    def datasets(self) -> list[Node]:
        """Those that it makes."""
        values = [value for node in self.function.plan.nodes for value in node._attrs.values()]
        values = [x.item() if isinstance(x, np.ndarray) and not x.ndim else x for x in values]
        return [value for value in values if isinstance(value, Node)]

    def caller(self, input_spec: Callable[[], Any]) -> Callable[[Row, Context], Row]:
        run, captured = self.plan.run, self.captured
        return lambda row, context: run([*row, *captured], context)

    def over_chunk(self, chunk: Chunk, context: Context, hold: Hold) -> Chunk | None:
        """The results for all good rows at once; None if they must be computed one by one."""
        is_single = chunk.size == 1 and not any(isinstance(x, Strings) for x in chunk.columns)
        if self.stateful or is_single:
            return None
        feeds = [*chunk.columns, *map(Same, self.captured)]
        try:
            columns = run_chunk(self.plan, feeds, chunk.good_count, context, hold)
        except Exception:
            return None  # Only then is it clear whose error this is.
        return Chunk(columns, chunk.good_count)


class Python:
    """A function that is called on real values. Without a spec, its first result sets one."""

    stateful = may_draw = True

    def __init__(
        self, call: Callable[[Any], Any], *, plain: bool, spec: Any = None, draws: bool = False
    ) -> None:
        self.draws = draws
        """Whether it is known to draw. Any Python function may."""
        self._call = call
        self._plain = plain
        self.conform = None
        if spec is not None:
            advice = "Return that from the function, or change its output_signature."
            self.conform = Conformer(spec, convert=True, advice=advice)

    @property
    def spec(self) -> Any:
        return self.conform and self.conform.spec

    def caller(self, input_spec: Callable[[], Any]) -> Callable[[Row, Context], Row]:
        build = structure.builder(input_spec(), plain=self._plain)

        def call(row: Row, context: Context) -> Row:
            outer, eager.element = eager.element, context
            try:
                with building(None):
                    result = self._call(build(row))
                    self.conform = self.conform or _learn(result)
                    return self.conform(result)
            finally:
                eager.element = outer

        return call

    def over_chunk(self, chunk: Chunk, context: Context, hold: Hold) -> None:
        return None


def _learn(result: Any) -> Conformer:
    spec = structure.spec_of(as_element(map_leaves(as_numpy_would, result)))
    advice = "The first result set this. Return one structure, or pass output_signature."
    if isinstance(result, tuple) and all(map(np.isscalar, result)):  # Perhaps a list of ids.
        advice += " A list is several values: return np.array(...) for one sequence."
    return Conformer(nest.map_structure(lambda x: x._relaxed(), spec), convert=False, advice=advice)


def try_tracing(call: Callable[[Any], Any], spec: Any) -> Traced | None:
    """Traces `call(element)`. None if it needs the element's real values."""

    def as_leaf(value: Any) -> Any:
        return value if isinstance(value, Operation) else as_element(value)

    def traced() -> Function:
        return trace(lambda element: map_leaves(as_leaf, call(element)), [spec])

    try:
        function = traced()
    except Exception as error:
        if _needs_value(error):
            return None
        _advise(error, spec)
        raise
    return Traced(function, function.captured, repeats(function, traced, Description))


def _advise(error: Exception, spec: Any) -> None:
    """Python's own messages for the commonest mistakes do not say what the function was given."""
    if isinstance(error, AttributeError) and isinstance(error.obj, Tensor):
        error.add_note("For the methods of arrays and bytes, call numpy() first, or use numpy_map.")
    elif isinstance(error, TypeError) and "positional argument" in str(error):
        error.add_note(
            f"A tuple arrives as an argument for each part, and a dict as one. Here it is {spec}."
        )


def _needs_value(error: BaseException | None) -> bool:
    """Libraries often raise an error of their own when a conversion fails."""
    while error is not None and not isinstance(error, NeedsValueError):
        error = error.__context__
    return error is not None


def as_element_error(error: Exception) -> Exception:
    """`error` in a form that cannot pass for the end of the data."""
    if not isinstance(error, StopIteration):
        return error
    loud = RuntimeError("The function raised StopIteration, which would end the epoch silently.")
    loud.__cause__ = error
    return loud
