"""Tells whether a traced function stands for all calls of the Python that it came from.

A draw from a generator outside Feedline is a constant in a trace. Two traces then differ, or if
the draw has few outcomes and they happen to agree, the generator has still been used.
"""

import contextlib
import functools
import random
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from .context import ElementContext, eager
from .function import Function
from .tensor import Tensor

# A new generator, Python's or NumPy's, gets its entropy through these.
_SEEDING = {random.SystemRandom.getrandbits.__code__, random.SystemRandom.random.__code__}


class _Record(Protocol):
    def arguments(self) -> Iterator[Any]: ...


def repeats(first: Function, trace_again: Callable[[], Function], record: type[_Record]) -> bool:
    """Whether another trace draws nothing and gives the same.

    Instances of `record` among the nodes' attributes are compared by their arguments.
    """
    watch = _Watch()
    # Stages that the second trace makes must not use up the program's sequence of seeds.
    outer, eager.element = eager.element, ElementContext(eager.context.seed, 0, 0, 0)
    try:
        with watch.calls():
            second = trace_again()
    except Exception:
        return False
    finally:
        eager.element = outer
    return not watch.saw_a_draw() and _same(record, first, second)


class _Watch:
    """The generators that the user's functions can see, each with its state when first seen."""

    def __init__(self) -> None:
        self._new_generator = False
        self._states: dict[int, tuple[Any, Any]] = {}
        self._note(random)
        if numpy_random := sys.modules.get("numpy.random"):
            self._note(numpy_random.get_bit_generator())
        self._note(getattr(sys.modules.get("torch"), "default_generator", None))

    @contextlib.contextmanager
    def calls(self) -> Iterator[None]:
        if sys.getprofile() is not None:  # A profiler could not be put back.
            yield
            return
        sys.setprofile(self._on_event)
        try:
            yield
        finally:
            sys.setprofile(None)

    def _on_event(self, frame: types.FrameType, event: str, _: Any) -> None:
        if event != "call" or frame.f_globals.get("__name__", "").startswith("feedline."):
            return
        code, variables = frame.f_code, frame.f_locals
        is_unseeded = code is random.Random.seed.__code__ and variables["a"] is None
        self._new_generator |= is_unseeded or code in _SEEDING
        for value in (*variables.values(), *map(frame.f_globals.get, code.co_names)):
            self._note(value)
            if type(attributes := getattr(value, "__dict__", None)) is dict:
                for name in code.co_names:
                    self._note(attributes.get(name))

    def _note(self, value: Any) -> None:
        if id(value) not in self._states and (state := _state_of(value)) is not None:
            self._states[id(value)] = value, state

    def saw_a_draw(self) -> bool:
        changes = (_state_of(value) != state for value, state in self._states.values())
        return self._new_generator or any(changes)


def _state_of(value: Any) -> Any:
    """What changes with any draw from a generator; None for other values."""
    kind = type(value)
    if value is random or kind is random.Random:
        return value.getstate()
    if kind.__module__.startswith("numpy.random"):
        if isinstance(value, np.random.RandomState):
            return _plain(value.get_state(legacy=False))
        bits = value.bit_generator if isinstance(value, np.random.Generator) else value
        return _plain(bits.state) if isinstance(bits, np.random.BitGenerator) else None
    if kind is getattr(sys.modules.get("torch"), "Generator", None):
        return value.get_state().numpy().tobytes()
    return None


def _plain(state: Any) -> Any:
    if isinstance(state, dict):
        return [*map(_plain, state.values())]
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _same(record: type[_Record], first: Any, second: Any) -> bool:
    """Compares what a draw could have changed. Other objects, such as seeds, count as equal."""
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    same = functools.partial(_same, record)
    if isinstance(first, Function):
        return first.output_spec == second.output_spec and same(_steps(first), _steps(second))
    if isinstance(first, record):
        return same([*first.arguments()], [*second.arguments()])
    if isinstance(first, np.ndarray | np.generic):
        if (first.shape, first.dtype) != (second.shape, second.dtype):
            return False
        if first.dtype == object:
            return same(first.tolist(), second.tolist())
        return first.tobytes() == second.tobytes()
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(same, first, second))
    return not isinstance(first, int | float | str | bytes) or repr(first) == repr(second)


def _steps(function: Function) -> list[Any]:
    def place(tensor: Tensor) -> tuple[int, int]:
        return tensor.op._index, tensor.value_index

    def settings(attrs: dict[str, Any]) -> list[Any]:
        return [value for name, value in attrs.items() if name != "shared_name"]

    nodes = [(n.type, [*map(place, n.inputs)], settings(n._attrs)) for n in function.plan.nodes]
    return [nodes, [*map(place, function.results)]]
