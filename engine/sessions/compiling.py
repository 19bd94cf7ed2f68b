"""Turns a plan that a session runs often into one straight Python function.

What is the same in every run is computed once, equal steps are merged, and values live in local
variables. The source holds only numbered names, never text from the graph.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.context import Context
from ..core.plan import Plan, Step, context_argument, raise_for
from ..core.values import as_result, frozen

Program = Callable[[Sequence[np.ndarray], Context], list[np.ndarray]]

_OPAQUE = (dtypes.resource, dtypes.variant)


def compile_plan(plan: Plan, feed_count: int, context: Context) -> Program:
    """A function that does what `plan.run` does, in this one context."""
    simplifier = _Simplifier(plan, feed_count, context)
    steps = [kept for step in plan.steps if (kept := simplifier.simplified(step))]
    results = [simplifier.source(slot) for slot in plan.results]

    names: dict[str, Any] = {"array": np.asarray, "result": as_result, "given": context_argument}
    used = {slot for step in steps for slot in step.reads}.union(results)
    names |= {f"v{slot}": value for slot, value in simplifier.known.items() if slot in used}
    lines, wanted_later = [], {*results, *simplifier.known}
    for number, step in reversed(list(enumerate(steps))):
        names[f"kernel{number}"], names[f"node{number}"] = step.kernel, step.node
        frees = set(step.reads) - wanted_later
        wanted_later |= frees
        lines.append(_statement(number, step) + (f"; del {_listed(frees)}" if frees else ""))
    header = ["def run(feeds, context):", f"[{_listed(range(feed_count))}] = feeds"]
    source = "\n ".join([*header, *reversed(lines), f"return [{_listed(results)}]"])
    exec(compile(source, "<compiled plan>", "exec"), names)
    straight = names.pop("run")

    @np.errstate(all="ignore")
    def run(feeds: Sequence[np.ndarray], context: Context) -> list[np.ndarray]:
        try:
            return straight(feeds, context)
        except Exception as error:
            line = error.__traceback__.tb_next.tb_lineno  # type: ignore[union-attr]
            raise_for(steps[line - len(header) - 1].node, error)

    return run


def _listed(slots: Any) -> str:
    return "".join(f"v{slot}, " for slot in slots)


def _written(step: Step) -> tuple[int, ...]:
    return (step.writes,) if isinstance(step.writes, int) else step.writes


def _statement(number: int, step: Step) -> str:
    first = f"given(node{number}, context), " if step.takes_context else ""
    call = f"kernel{number}({first}{_listed(step.reads)})"
    if isinstance(step.writes, int):
        is_boxed = step.node.outputs[0].dtype.as_numpy_dtype is np.object_
        return f"v{step.writes} = {'result' if is_boxed else 'array'}({call})"
    return f"{_listed(step.writes)} = map(result, {call})" if step.writes else call


class _Simplifier:
    def __init__(self, plan: Plan, feed_count: int, context: Context) -> None:
        self.known: dict[int, np.ndarray] = {}
        self._context = context
        self._sources: dict[int, int] = {}  # From a slot to an earlier one with the same value.
        self._seen: dict[Hashable, tuple[int, ...]] = {}
        for slot, value in enumerate(plan.initial, feed_count):
            if value is not None:
                self._know(slot, value)

    def source(self, slot: int) -> int:
        return self._sources.get(slot, slot)

    def simplified(self, step: Step) -> Step | None:
        """The step on merged inputs, or None if no run needs it."""
        step = step._replace(reads=tuple(map(self.source, step.reads)))
        node, op = step.node, step.node._definition
        if op.stateful or op.random:
            return step
        if op.contextual:
            is_handle = not node.inputs and [x.dtype for x in node.outputs] == [dtypes.resource]
            return None if is_handle and self._precomputed(step, self._context) else step
        if any(tensor.dtype in _OPAQUE for tensor in (*node.inputs, *node.outputs)):
            return step
        if all(slot in self.known for slot in step.reads) and self._precomputed(step):
            return None
        plain = all(isinstance(x, int | str | dtypes.DType) for x in node._attrs.values())
        if plain and self._merged((op, step.reads, repr(node._attrs)), _written(step)):
            return None
        return step

    def _precomputed(self, step: Step, *context: Context) -> bool:
        try:
            with np.errstate(all="ignore"):
                result = step.kernel(*context, *[self.known[slot] for slot in step.reads])
        except Exception:
            return False  # Each run will raise it, in its turn.
        parts = [result] if isinstance(step.writes, int) else result or ()
        for slot, part in zip(_written(step), parts):
            self._know(slot, frozen(as_result(part)))
        return True

    def _know(self, slot: int, value: np.ndarray) -> None:
        is_small = value.size <= 8 and value.dtype.kind != "O"
        if not (is_small and self._merged((value.dtype, value.shape, value.tobytes()), (slot,))):
            self.known[slot] = value

    def _merged(self, key: Hashable, slots: tuple[int, ...]) -> bool:
        earlier = self._seen.setdefault(key, slots)
        self._sources.update(zip(slots, earlier))
        return earlier != slots
