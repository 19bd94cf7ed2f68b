"""Turns a plan that a session runs often into one straight Python function.

Slot 7 becomes the variable `v7`. Arithmetic on indices, which costs many times more as calls on
arrays, works on the NumPy scalar `s7` and goes straight into the brackets of a slice. The source
holds only such names and numbers, never text from the graph.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import dtypes
from ..core.context import Context
from ..core.graph import Operation
from ..core.plan import Plan, Step, context_argument, raise_for
from ..core.tensor import Tensor
from ..core.values import as_result
from ..ops.slicing import numpy_index
from .simplifying import Simplifier, written

Program = Callable[[Sequence[np.ndarray], Context], list[np.ndarray]]

_OPERATORS = {"Add": "+", "AddV2": "+", "Mul": "*", "Sub": "-"}


def compile_plan(plan: Plan, feed_count: int, context: Context) -> Program:
    """A function that does what `plan.run` does, in this one context."""
    simplifier = Simplifier(plan, feed_count, context)
    steps = [kept for step in plan.steps if (kept := simplifier.simplified(step))]
    writer = _Writer(simplifier.known)
    for step in steps:
        writer.add(step)
    straight, nodes = writer.function(feed_count, map(simplifier.source, plan.results))

    @np.errstate(all="ignore")
    def run(feeds: Sequence[np.ndarray], context: Context) -> list[np.ndarray]:
        try:
            return straight(feeds, context)
        except Exception as error:
            raise_for(nodes[error.__traceback__.tb_next.tb_lineno], error)  # type: ignore[union-attr]

    return run


class _Statement(NamedTuple):
    node: Operation
    text: str
    reads: Sequence[str]
    only_for: str | None = None  # It is left out if nothing reads this variable.


def _listed(names: Iterable[str]) -> str:
    return "".join(f"{name}, " for name in names)


def _arrays(slots: Iterable[int]) -> list[str]:
    return [f"v{slot}" for slot in slots]


def _is_index(tensor: Tensor) -> bool:
    return tensor.dtype in dtypes.INDICES and tensor.shape.rank == 0


def _subscript(item: Any) -> str:
    return f"{item.start}:{item.stop}:{item.step}" if isinstance(item, slice) else str(item)


class _Writer:
    def __init__(self, known: dict[int, np.ndarray]) -> None:
        self._known = known
        self._constants: dict[str, Any] = {f"v{slot}": value for slot, value in known.items()}
        self._kernels: dict[str, Any] = {}
        self._statements: list[_Statement] = []
        self._scalars: set[int] = set()
        self._packed: dict[int, list[str]] = {}  # The scalars of which a vector consists.

    def add(self, step: Step) -> None:
        node, result = step.node, f"v{step.writes}"
        on_indices = all(map(_is_index, node.inputs))
        if node.type in _OPERATORS and on_indices:
            x, y = (self._scalar(node, slot) for slot in step.reads)
            scalar = f"s{step.writes}"
            self._scalars.update(written(step))
            self._emit(node, f"{scalar} = {x} {_OPERATORS[node.type]} {y}", [x, y])
            self._emit(node, f"{result} = array({scalar})", [scalar], result)
        elif node.type == "Pack" and on_indices:
            self._packed[written(step)[0]] = [self._scalar(node, slot) for slot in step.reads]
            self._emit(node, self._call(step), _arrays(step.reads), result)
        elif node.type == "StridedSlice" and all(bounds := list(map(self._items, step.reads[1:]))):
            index = _listed(map(_subscript, numpy_index(*bounds, **node._attrs)))
            reads = [f"v{step.reads[0]}", *(name for items in bounds for name in items)]
            self._emit(node, f"{result} = {reads[0]}[{index}]", reads)
        else:
            self._emit(node, self._call(step), _arrays(step.reads))

    def function(self, feed_count: int, results: Iterable[int]) -> tuple[Program, list[Any]]:
        """The function, and the node behind each of its line numbers."""
        wanted = set(returned := _arrays(results))
        lines: list[tuple[Any, str]] = [(None, f"return [{_listed(returned)}]")]
        for node, text, reads, only_for in reversed(self._statements):
            if only_for is None or only_for in wanted:
                frees = {
                    name for name in reads if name not in wanted and name not in self._constants
                }
                wanted.update(reads)
                lines.append((node, f"{text}; del {_listed(frees)}" if frees else text))
        lines.append(
            (None, f"def run(feeds, context):\n [{_listed(_arrays(range(feed_count)))}] = feeds")
        )
        nodes, texts = zip(*reversed(lines))
        names = {name: value for name, value in self._constants.items() if name in wanted}
        names |= self._kernels | {
            "array": np.asarray,
            "result": as_result,
            "given": context_argument,
        }
        exec(compile("\n ".join(texts), "<compiled plan>", "exec"), names)
        return names.pop("run"), [None, None, *nodes]

    def _emit(self, *fields: Any) -> None:
        self._statements.append(_Statement(*fields))

    def _call(self, step: Step) -> str:
        number = len(self._statements)
        self._kernels |= {f"kernel{number}": step.kernel, f"node{number}": step.node}
        first = f"given(node{number}, context), " if step.takes_context else ""
        call = f"kernel{number}({first}{_listed(_arrays(step.reads))})"
        if isinstance(step.writes, int):
            is_boxed = step.node.outputs[0].dtype.as_numpy_dtype is np.object_
            return f"v{step.writes} = {'result' if is_boxed else 'array'}({call})"
        return f"{_listed(_arrays(step.writes))} = map(result, {call})" if step.writes else call

    def _scalar(self, node: Operation, slot: int) -> str:
        if slot in self._known:
            self._constants[f"s{slot}"] = self._known[slot][()]
        elif slot not in self._scalars:
            self._scalars.add(slot)
            self._emit(node, f"s{slot} = v{slot}[()]", [f"v{slot}"], f"s{slot}")
        return f"s{slot}"

    def _items(self, slot: int) -> list[str]:
        """The variables that hold the items of a vector; none if only a run tells their count."""
        if slot not in self._known or self._known[slot].ndim != 1:
            return self._packed.get(slot, [])
        items = {f"s{slot}_{place}": item for place, item in enumerate(self._known[slot].tolist())}
        self._constants |= items
        return list(items)
