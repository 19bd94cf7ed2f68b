"""The map stage, and the base of all stages that call a function of the user's."""

import contextlib
import functools
import inspect
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine import dtypes, nest, ops
from ...engine.core import structure
from ...engine.core.columns import Strings, with_one_owner
from ...engine.core.context import ElementContext, eager
from ...engine.core.graph import executing_eagerly
from ...engine.errors import annotate
from ...engine.spec import TensorSpec
from ..core import reads
from ..core.binding import require_bound
from ..core.chunk import Chunk, Row, zip_chunks
from ..core.closures import snapshot
from ..core.elements import as_arguments
from ..core.executor import Pace
from ..core.functions import Python, Traced, as_element_error, try_tracing
from ..core.node import Node, Stage, frozen, whole_number
from ..core.pieces import Piece, ready
from ..core.run import Run, inline_run
from ..core.seeds import Seed, global_seed

_MOST_FAILED_PROBES = 100


class NoElementError(ValueError):
    """A Python function's spec was wanted, and there is no element to call it on."""


@frozen
class Calling(Stage):
    function: Traced | Python
    seed: Seed | None
    global_seed: int | None

    @property
    def spec_is_known(self) -> bool:
        return self.function.spec is not None

    def result_spec(self) -> Any:
        """What the function returns. A Python function is called on its first element to tell."""
        if self.function.spec is None:
            require_bound(self, "find the spec of")
            learn_specs(self.source)
            run = inline_run(self, probing=True)
            # Every process must come to the same first element, whatever seeds it has drawn.
            drawn = [s for s in self.seeds if (s.varies or s.orders) and not s.reproducible]
            run = run._replace(seeds={**run.seeds, **dict.fromkeys(drawn, 0)})
            errors: list[Exception] = []
            with reads.noting_probe(self):
                for chunk in itertools.islice(run.chunks(self), _MOST_FAILED_PROBES):
                    if self.function.spec is not None:
                        return self.function.spec
                    errors += chunk.errors.values()
            advice = "Pass output_signature to say what its function returns."
            raise errors[0] if errors else NoElementError(f"{self} has no elements. {advice}")
        return self.function.spec

    def context(self, positions: Any, run: Run) -> ElementContext:
        seed = 0 if self.seed is None else run.seeds[self.seed]
        return ElementContext(self.global_seed, seed, run.epoch, positions)

    def blamed(self, error: Exception, position: int, run: Run) -> Exception:
        error = as_element_error(error)
        place = self.source.describe(position, run)
        annotate(error, f"in {self}, on element {position}" + (f": {place}" if place else ""))
        return error


def learn_specs(root: Node) -> None:
    """Before a run, so that no spec depends on where it starts. The run meets any error again."""
    for node in (*root.upstream, root):
        if isinstance(node, Calling) and node.function.spec is None:
            with contextlib.suppress(Exception):
                node.result_spec()


@frozen
class Map(Calling):
    """With `beside`, an element is the pair of the input and the result, as `filter` needs."""

    name: str = "map"
    parallel_calls: int | None = None
    beside: bool = False

    @property
    def spec(self) -> Any:
        return (self.source.spec, self.result_spec()) if self.beside else self.result_spec()

    @property
    def spec_is_known(self) -> bool:
        return super().spec_is_known and (not self.beside or self.source.spec_is_known)

    @property
    def in_order(self) -> bool:
        return self.function.stateful and self.parallel_calls in (None, 1)

    @property
    def serial(self) -> bool:
        return self.in_order or self.source.serial

    @property
    def python_calls(self) -> int:
        """How many calls at once the user asked for. They may be waiting on a network."""
        return max(self.parallel_calls or 0, 0) if self.function.stateful else 0

    @property
    def pace(self) -> Pace:
        if self.parallel_calls is not None:
            return Pace(prefetch=self.source.pace.prefetch)
        return Pace(on_demand=True) if self.in_order else self.source.pace

    def signature(self) -> None:
        return None

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        if self.in_order and len(positions) > 1:  # The input at least can use all threads.
            chunk = run.gather(self.source, self.source.piece(run), positions)
        else:
            chunk = self.source.read(positions, run)
        return self._apply(chunk, positions, run)

    def stream(self, run: Run, start: int) -> Iterator[Piece]:
        """A function that waits to be asked does not keep its input from prefetching."""
        ahead = self.source.pace
        if self.in_order and ahead.prefetch and not (ahead.on_demand or run.probing):
            return self._mapped(map(ready, run.chunks(self.source, start)), start, run)
        return super().stream(run, start)

    def flow(self, run: Run, start: int) -> Iterator[Piece]:
        return self._mapped(self.source.stream(run, start), start, run)

    def _mapped(self, pieces: Iterator[Piece], position: int, run: Run) -> Iterator[Piece]:
        def read(piece: Piece, first: int, rows: np.ndarray) -> Chunk:
            return self._apply(piece.read(rows), rows + first, run)

        for piece in pieces:
            serial = piece.serial or self.in_order
            yield piece._replace(read=functools.partial(read, piece, position), serial=serial)
            position += piece.size

    def _apply(self, chunk: Chunk, positions: np.ndarray, run: Run) -> Chunk:
        if not chunk.good_count:
            return chunk
        if chunk.errors:
            positions = positions[chunk.good_rows()]
        inputs = Chunk(chunk.columns, len(positions))
        together = inputs.size > 1 or any(isinstance(x, Strings) for x in inputs.columns)
        results = together and self.function.over_chunk(inputs, self.context(positions, run))
        results = results or Chunk.of_rows(list(self._one_by_one(inputs, positions, run)))
        results.columns = with_one_owner(results.columns)
        results = chunk.replacing_good(results)
        return zip_chunks([chunk, results]) if self.beside else results

    @functools.cached_property
    def _call(self) -> Callable[[Row, ElementContext], Row]:
        return self.function.caller(lambda: self.source.spec)

    @functools.cached_property
    def _probed(self) -> dict[tuple[int, ...], Row | Exception]:
        """What probes have computed, so that the function is not called on it twice."""
        return {}

    def _one_by_one(
        self, inputs: Chunk, positions: np.ndarray, run: Run
    ) -> Iterator[Row | Exception]:
        limit: Any = contextlib.nullcontext()
        if self.python_calls > 1:
            limit = run.executor.shared.setdefault(self, threading.Semaphore(self.python_calls))
        for row, position in zip(inputs.good(), positions.tolist()):
            run.executor.check_open()
            key = run.epoch, position, *map(run.seeds.__getitem__, self.seeds)
            try:
                if (result := self._probed.pop(key, None)) is None:
                    with limit:
                        result = self._call(row, self.context(position, run))
            except Exception as error:
                result = self.blamed(error, position, run)
            if run.probing and self.function.stateful:
                kept = result if isinstance(result, Exception) else list(map(np.copy, result))
                self._probed[key] = kept
            yield result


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
    source: Node, function: Any, calls: Any, spec: Any, *, with_rng: bool, seed: Any = None
) -> Map:
    spreads = _required_parameters(function) > 1 + with_rng
    function = snapshot(function)

    def call(element: Any) -> Any:
        arguments = as_arguments(element) if spreads else (element,)
        if with_rng:
            context = eager.context
            arguments += (np.random.default_rng(int(context.key(context.eager_seeds(None)))),)
        return _checked(function(*arguments))

    name = "random_map" if with_rng else "numpy_map"
    return _map(source, Python(call, plain=True, spec=spec, draws=with_rng), calls, seed, name=name)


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
