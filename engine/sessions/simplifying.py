"""Finds the steps of a plan that give the same in every run, or the same as an earlier step."""

from collections.abc import Hashable

import numpy as np

from .. import dtypes
from ..core.context import Context
from ..core.plan import Plan, Step
from ..core.values import as_result, read_only

_OPAQUE = (dtypes.resource, dtypes.variant)  # What they hold may change.


def written(step: Step) -> tuple[int, ...]:
    return (step.writes,) if isinstance(step.writes, int) else step.writes


class Simplifier:
    """Takes the steps of a plan in order. `known` gathers the values that never change."""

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
        if not op.pure:
            return step
        if op.contextual:
            is_handle = not node.inputs and [x.dtype for x in node.outputs] == [dtypes.resource]
            return None if is_handle and self._precomputed(step, self._context) else step
        if any(tensor.dtype in _OPAQUE for tensor in (*node.inputs, *node.outputs)):
            return step
        if all(slot in self.known for slot in step.reads) and self._precomputed(step):
            return None
        plain = all(isinstance(x, int | str | dtypes.DType) for x in node._attrs.values())
        if plain and self._merged((op, step.reads, repr(node._attrs)), written(step)):
            return None
        return step

    def _precomputed(self, step: Step, *context: Context) -> bool:
        try:
            with np.errstate(all="ignore"):
                result = step.kernel(*context, *[self.known[slot] for slot in step.reads])
        except Exception:
            return False  # Each run will raise it, in its turn.
        parts = [result] if isinstance(step.writes, int) else result or ()
        for slot, part in zip(written(step), parts):
            self._know(slot, read_only(as_result(part)))
        return True

    def _know(self, slot: int, value: np.ndarray) -> None:
        is_small = value.size <= 8 and value.dtype.kind != "O"
        if not (is_small and self._merged((value.dtype, value.shape, value.tobytes()), (slot,))):
            self.known[slot] = value

    def _merged(self, key: Hashable, slots: tuple[int, ...]) -> bool:
        earlier = self._seen.setdefault(key, slots)
        self._sources.update(zip(slots, earlier))
        return earlier != slots
