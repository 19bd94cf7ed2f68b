"""`map`, `numpy_map` and `random_map`.

Neighbouring maps fuse: a chunk goes through all of them at once, and is cut into parts where one
of them would make it too large. So a thousand photos are never decoded before one is cropped.
Traced ones are also planned together, so that a crop can shorten the decoding in an earlier map.
"""

import contextlib
import dataclasses
import functools
import inspect
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...engine import dtypes, nest, ops
from ...engine.core import structure
from ...engine.core.columns import compact, with_one_owner
from ...engine.core.context import Context, ElementContext, eager
from ...engine.core.graph import executing_eagerly
from ...engine.elements import as_arguments
from ...engine.image import late_decoding
from ...engine.spec import TensorSpec
from ...engine.util.closures import snapshot
from ..core.chunk import Chunk, Row, join_chunks, zip_chunks
from ..core.description import frozen, whole_number
from ..core.functions import Python, Traced, try_tracing
from ..core.lazy import LazyChunk, ready
from ..core.node import Node
from ..core.policy import Policy
from ..core.processes import Job, Processes, processes_for
from ..core.run import Run
from ..core.seeds import Seed, global_seed
from ..executor import measuring
from .function import FunctionStage, NoElementError
from .prefetch import Prefetch

_probed = weakref.WeakKeyDictionary[Node, dict[tuple[Any, ...], Row | Exception]]()
"""What probes have computed, so that no function is called on it twice."""
_replanned = weakref.WeakKeyDictionary[Node, dict[tuple[Node, ...], dict[int, "Map"]]]()
"""What `_replan` has made of the steps that end in a map, by the stages before it."""


class _TooLarge(BaseException):
    """Stops a plan in the middle of a chunk. Its argument is how many rows had fitted."""


@frozen
class Map(FunctionStage):
    """With `beside`, an element is the pair of the input and the result, as `filter` needs."""

    name: str = "map"
    parallel_calls: int | None = None
    beside: bool = False
    processes: Processes | None = None

    def __post_init__(self) -> None:
        _ = self.tensors, self._unmapped  # Now, so that a long chain needs no deep recursion later.

    @functools.cached_property
    def _unmapped(self) -> Node:
        return self.source._unmapped if isinstance(self.source, Map) else self.source

    @property
    def spec(self) -> Any:
        return (self.source.spec, self.result_spec()) if self.beside else self.result_spec()

    @functools.cached_property
    def indexed(self) -> bool:
        return self._unmapped.indexed

    @functools.cached_property
    def in_order(self) -> bool:
        return self.function.stateful and self.parallel_calls in (None, 1)

    @functools.cached_property
    def _calls(self) -> int:
        return max(self.parallel_calls or 0, 0) if self.function.stateful else 0

    def policy(self, inherited: Policy) -> Policy:
        calls = self.processes.threads if self.processes else self._calls
        policy = inherited._replace(
            in_order=inherited.in_order or self.in_order, calls=max(inherited.calls, calls)
        )
        if self.parallel_calls is not None:
            policy = policy._replace(on_demand=False)
        elif self.in_order:
            policy = policy._replace(on_demand=True, prefetch=0)
        is_fed_ahead = bool(inherited.prefetch and not inherited.on_demand)
        return policy._replace(overlaps=self.in_order and is_fed_ahead)

    def count(self, limit: int) -> int:
        return self._unmapped.count(limit)

    def losses(self) -> list[Exception]:
        return self._unmapped.losses()

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        """Fuses also across stages that only pick elements, such as a shuffle."""
        steps: list[_Step] = []
        node: Node = self
        while isinstance(node, Map) or (type(node).read is Node.read and not node.replays):
            selection, *others = run.executor.call(node, node.select, positions, run)
            if others:
                break
            steps.insert(0, _Step(node, positions, run))
            in_order = isinstance(node, Map) and node.in_order
            node, positions, run, _ = selection
            if in_order and len(positions) > 1 and not run.policy(node).in_order:
                inputs = run.gather(node, run.indexable(node), positions)  # On all threads.
                return _fused(steps, inputs)
        return _fused(steps, iter([run.read(node, positions)]))

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        stages: list[Node] = [self]
        source = self.source
        overlaps = run.policy(self).overlaps and not run.probing
        while isinstance(source, Map | Prefetch) and not (overlaps or run.policy(source).overlaps):
            stages.insert(0, source)
            source = source.source
        in_order = any(isinstance(stage, Map) and stage.in_order for stage in stages)

        def read(lazy: LazyChunk, first: int, rows: np.ndarray) -> Chunk:
            steps = [_Step(stage, rows + first, run) for stage in stages]
            return _fused(steps, map(lazy.read, [rows]))

        inputs = map(ready, run.chunks(source, start)) if overlaps else run.stream(source, start)
        for lazy in inputs:
            yield LazyChunk(
                lazy.size, functools.partial(read, lazy, start), lazy.in_order or in_order
            )
            start += lazy.size

    def apply(self, chunk: Chunk, positions: np.ndarray, run: Run) -> Chunk:
        """The results for the first rows of `chunk`: all, unless those would be too large."""
        if not chunk.good_count:
            return chunk
        rows = chunk.good_rows() if chunk.errors else slice(None)
        inputs, own = Chunk(chunk.columns, chunk.good_count), positions[rows]
        at_once = self._in_processes if self.processes else self._all_at_once
        results = at_once(inputs, own, run) or self._one_by_one(inputs, own, run)
        if results.size < inputs.size:
            chunk = chunk.between(0, int(chunk.good_rows()[results.size]))
        results.columns = with_one_owner(list(map(compact, results.columns)))
        results = chunk.replacing_good(results)
        return zip_chunks([chunk, results]) if self.beside else results

    def _all_at_once(self, inputs: Chunk, positions: np.ndarray, run: Run) -> Chunk | None:
        def hold(size: int, rows: int) -> None:
            run.executor.hold(size)
            if size > measuring.WORKING_BYTES and rows < inputs.size:
                raise _TooLarge(rows)

        while True:
            try:
                return self.function.over_chunk(inputs, self.context(positions, run), hold)
            except _TooLarge as stop:
                size = max(stop.args[0] // 2, 1)
                inputs, positions = inputs.between(0, size), positions[:size]

    @functools.cached_property
    def _call(self) -> Callable[[Row, ElementContext], Row]:
        return self.function.caller(lambda: self.source.spec)

    def _one_by_one(self, inputs: Chunk, positions: np.ndarray, run: Run) -> Chunk:
        results = _first_rows(self._outcomes(inputs, positions, run))
        run.executor.hold(results.estimate_bytes())
        return results

    def _outcomes(
        self, inputs: Chunk, positions: np.ndarray, run: Run
    ) -> Iterator[Row | Exception]:
        is_limited = self._calls > 1 or self.processes
        limit = run.executor.limit(self, self._calls or 1) if is_limited else _NO_LIMIT
        probed = _probed.setdefault(self, {}) if run.probing else _probed.get(self)
        for row, position in zip(inputs.good(), positions.tolist()):
            run.executor.check_open()
            key = (
                (run.epoch, position, *map(run.seeds.get, self.seeds)) if probed is not None else ()
            )
            try:
                if not probed or (result := probed.pop(key, None)) is None:
                    with limit:
                        result = self._call(row, self.context(position, run))
            except Exception as error:
                result = self.blamed(error, position, run)
            if run.probing and self.function.stateful and probed is not None:
                probed[key] = result if isinstance(result, Exception) else [*map(np.copy, result)]
            yield result

    def _in_processes(self, inputs: Chunk, positions: np.ndarray, run: Run) -> Chunk | None:
        if not (isinstance(self.function, Python) and self.function.conform):
            return None  # Each worker would learn a spec of its own.
        own = positions.tolist()

        def request(start: int, stop: int) -> tuple[Chunk, ElementContext]:
            return inputs.between(start, stop), self.context(own[start:stop], run)

        def blamed(error: Exception, row: int) -> Exception:
            return self.blamed(error, own[row], run)

        prepare = functools.partial(_in_worker, self._input_spec, self.function.conform)
        job = Job(self, inputs.size, prepare, request, blamed)
        if results := run.executor.in_processes(self.processes, job, run):
            results.errors = {row: blamed(error, row) for row, error in results.errors.items()}
            run.executor.hold(results.estimate_bytes())
        return results

    @functools.cached_property
    def _input_spec(self) -> Any:
        return self.source.spec


_NO_LIMIT = contextlib.nullcontext()


def _first_rows(outcomes: Iterable[Row | Exception]) -> Chunk:
    """As many as one step may hold."""
    results: list[Row | Exception] = []
    size = 0
    for result in outcomes:
        results.append(result)
        size += 0 if isinstance(result, Exception) else sum([x.nbytes for x in result])
        if size > measuring.WORKING_BYTES:
            break
    return Chunk.of_rows(results)


def _in_worker(input_spec: Any, conform: Any, function: Python) -> Callable[[Any], Chunk]:
    function.conform = conform  # It may have been learned since the function was pickled.
    call = function.caller(lambda: input_spec)

    def outcome(row: Row, context: Context) -> Row | Exception:
        try:
            return call(row, context)
        except Exception as error:
            return error

    def compute(request: tuple[Chunk, ElementContext]) -> Chunk:
        inputs, context = request
        return _first_rows(map(outcome, inputs.good(), map(context.rows, range(inputs.size))))

    return compute


class _Step(NamedTuple):
    node: Node
    positions: np.ndarray
    run: Run

    def __call__(self, chunk: Chunk, start: int, stand_in: Map | None) -> Chunk:
        node, positions, run = self
        if not isinstance(node, Map):
            return run.executor.call(node, lambda: chunk)
        apply = (stand_in or node).apply
        return run.executor.call(node, apply, chunk, positions[start : start + chunk.size], run)


def _replan(nodes: tuple[Node, ...]) -> dict[int, Map]:
    """Stand-ins, by index, for the maps whose plans change when these stages run as one."""

    def is_pure(stage: Map) -> bool:
        return not (stage.function.stateful or stage.beside)

    replanned = {}
    for are_pure, group in itertools.groupby((x for x in nodes if isinstance(x, Map)), is_pure):
        traced = {x: x.function for x in group if are_pure and isinstance(x.function, Traced)}
        plans = late_decoding.plans([each.function for each in traced.values()])
        for (stage, function), plan in zip(traced.items(), plans):
            if plan is not function.plan:
                fused = dataclasses.replace(function, fused_plan=plan)
                replanned[nodes.index(stage)] = dataclasses.replace(stage, function=fused)
    return replanned


def _fused(steps: list[_Step], inputs: Iterator[Chunk]) -> Chunk:
    """Takes each part of the input through all steps before the next part is begun."""
    nodes = tuple(step.node for step in steps)
    known = _replanned.setdefault(nodes[-1], {})
    if (replanned := known.get(nodes[:-1])) is None:
        replanned = known[nodes[:-1]] = _replan(nodes)
    results: list[Chunk] = []
    done = 0
    while pending := [(0, chunk) for chunk in [next(inputs, None)] if chunk]:
        while pending:
            first, chunk = pending.pop()
            for number, step in enumerate(steps[first:], first):
                whole, chunk = chunk, step(chunk, done, replanned.get(number))
                if chunk.size < whole.size:
                    starts = range(chunk.size, whole.size, chunk.size)
                    rest = (whole.between(at, min(at + chunk.size, whole.size)) for at in starts)
                    pending += [(number, part) for part in rest][::-1]
                del whole
            results.append(chunk)
            done += chunk.size
    return join_chunks(results)


def trace_or_call(
    source: Node,
    function: Callable[..., Any],
    adapt: Callable[[Callable[..., Any], Any], Any],
    spec: Any = None,
) -> Traced | Python:
    """`adapt(function, element)`, traced if it can be. `spec` is what it must give as Python."""
    if not callable(function):
        raise TypeError(f"Expected a function, got {function!r}.")
    traced = None
    with contextlib.suppress(NoElementError):
        traced = try_tracing(functools.partial(adapt, function), source.spec)
    if traced and traced.repeats:
        return traced
    if traced and spec is None:  # Its dtypes hold, but a draw may have decided a size.
        spec = nest.map_structure(lambda leaf: leaf._relaxed(), traced.spec)
    call = functools.partial(adapt, snapshot(function))
    return Python(call, plain=False, spec=spec, draws=bool(traced and traced.draws))


def _map(source: Node, function: Traced | Python, calls: Any, seed: Any = None, **more: Any) -> Map:
    calls = whole_number(calls, "num_parallel_calls", -1)
    if calls == 0:
        raise ValueError("num_parallel_calls must be at least 1, or AUTOTUNE.")
    calls = calls if isinstance(calls, int | None) else -1
    stage_seed = None
    if function.may_draw:
        orders = more.get("beside", False)
        stage_seed = Seed.make(whole_number(seed, "seed"), orders=orders, varies=function.draws)
    return Map(source, function, stage_seed, global_seed(), parallel_calls=calls, **more)


def _checked(result: Any) -> Any:
    if result is None:
        raise TypeError(
            "The function returned None. It must return the new element; to drop some, use filter."
        )
    return tuple(result) if isinstance(result, list) else result


def mapped(
    source: Node,
    function: Callable[..., Any],
    calls: Any,
    spec: Any = None,
    *,
    name: str = "map",
    check: Callable[[Any], Any] = _checked,
) -> Map:
    def adapt(function: Callable[..., Any], element: Any) -> Any:
        result = check(function(*as_arguments(element)))
        return result if spec is None or executing_eagerly() else _declared(spec, result)

    return _map(source, trace_or_call(source, function, adapt, spec), calls, name=name)


def _declared(spec: Any, result: Any) -> Any:
    """A traced result, held to the `output_signature`."""

    def hold(leaf: Any, value: Any) -> Any:
        if not isinstance(leaf, TensorSpec):
            return value
        return ops.ensure_shape(ops.cast(value, leaf.dtype), leaf.shape)

    leaves = map(hold, nest.flatten(spec), nest.flatten_up_to(spec, result))
    return nest.pack_sequence_as(spec, list(leaves))


def numpy_mapped(
    source: Node,
    function: Any,
    calls: Any,
    spec: Any,
    processes: Any,
    *,
    with_rng: bool,
    seed: Any = None,
) -> Map:
    spreads = _required_parameters(function) > 1 + with_rng

    def as_python(function: Any) -> Python:
        def call(element: Any) -> Any:
            arguments = as_arguments(element) if spreads else (element,)
            if with_rng:
                context = eager.context
                arguments += (np.random.default_rng(int(context.key(context.eager_seeds(None)))),)
            return _checked(function(*arguments))

        return Python(call, plain=True, spec=spec, draws=with_rng)

    name = "random_map" if with_rng else "numpy_map"
    # A pickle is a snapshot too, and one in which a function shares its globals with its helpers.
    workers = processes_for(as_python(function), processes, calls, name)
    python = as_python(snapshot(function))
    return _map(source, python, -1 if workers else calls, seed, name=name, processes=workers)


def _required_parameters(function: Callable[..., Any]) -> float:
    """How many positional arguments it must have. With `*args` it takes them all."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions have no signature.
        return 1
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return float("inf")
    return sum(
        each.kind < each.VAR_POSITIONAL and each.default is each.empty for each in parameters
    )


def measured(source: Node, function: Callable[..., Any], dtype: dtypes.DType, name: str) -> Map:
    """Each element beside a scalar that `function` computes of it: a truth, a key or a length."""

    def adapt(function: Callable[..., Any], element: Any) -> Any:
        result = function(*as_arguments(element))
        value = None if nest.is_nested(result) else structure.as_leaf(result)
        spec = structure.spec_of(value)
        is_right = isinstance(spec, TensorSpec) and spec.shape.is_compatible_with(())
        if not (is_right and (spec.dtype is dtype or (spec.dtype.is_integer and dtype.is_integer))):
            raise ValueError(
                f"The function of {name} must return a scalar {dtype.name}, but returned "
                f"{result if value is None else spec}. Reduce it with an op such as reduce_all, "
                "or convert it with cast."
            )
        return ops.cast(value if spec.shape else ops.reshape(value, ()), dtype)

    function_ = trace_or_call(source, function, adapt, TensorSpec((), dtype))
    return _map(source, function_, None, name=name, beside=True)
