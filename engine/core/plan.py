"""The nodes that some fetches need, laid out once and then run many times."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..errors import InvalidArgumentError, OpError, annotate
from .context import Context
from .graph import Operation
from .op import ARGUMENT_ERRORS, Op, kernel_attrs
from .tensor import Tensor
from .values import as_result


class Step(NamedTuple):
    """One node. Values live in a list, and a step names its slots there."""

    node: Operation
    kernel: Callable[..., Any]
    reads: tuple[int, ...]
    writes: int | tuple[int, ...]  # A tuple where the kernel gives a list.
    frees: tuple[int, ...]
    takes_context: bool


class Plan:
    """Computes `fetches` from `feeds`, and runs `targets`. Each needed node runs once."""

    def __init__(
        self, feeds: Sequence[Tensor], fetches: Sequence[Tensor], targets: Iterable[Operation] = ()
    ) -> None:
        self.nodes = _needed(set(feeds), fetches, targets)
        slots = {tensor: slot for slot, tensor in enumerate(feeds)}
        self.initial: list[Any] = []  # The slots after the feeds.
        computed = []
        for node in self.nodes:
            first = len(feeds) + len(self.initial)
            writes = tuple(range(first, first + len(node.outputs)))
            for tensor, slot in zip(node.outputs, writes):
                slots.setdefault(tensor, slot)  # A feed wins over what its node computes.
            if node.type == "Const":
                self.initial.append(node._attrs["value"])
            else:
                self.initial += [None] * len(writes)
                computed.append((node, writes if node._gives_list else first))

        self.results = [slots[tensor] for tensor in fetches]
        self.steps: list[Step] = []
        wanted_later = set(self.results)
        for node, written in reversed(computed):
            op = node._definition
            attrs = kernel_attrs(node)
            kernel = functools.partial(op.kernel, **attrs) if attrs else op.kernel
            reads = tuple(slots[tensor] for tensor in node.inputs)
            frees = tuple(set(reads) - wanted_later)
            wanted_later.update(reads)
            self.steps.append(Step(node, kernel, reads, written, frees, op.random or op.contextual))
        self.steps.reverse()

    def replacing(self, changes: Mapping[Operation, tuple[Op, dict[str, Any]]]) -> "Plan":
        """This plan, with other ops and attributes for some nodes. None of them takes a context."""
        if not changes:
            return self
        plan = copy.copy(self)
        plan.steps = list(self.steps)
        for number, step in enumerate(self.steps):
            if step.node in changes:
                node = copy.copy(step.node)
                node._definition, node._attrs = op, attrs = changes[step.node]
                kernel = functools.partial(op.kernel, **attrs)
                plan.steps[number] = step._replace(node=node, kernel=kernel)
        return plan

    @np.errstate(all="ignore")
    def run(self, feeds: Sequence[np.ndarray], context: Context) -> list[np.ndarray]:
        values = [*feeds, *self.initial]
        try:
            for node, kernel, reads, writes, frees, takes_context in self.steps:
                arguments = [values[slot] for slot in reads]
                if takes_context:
                    arguments.insert(0, context_argument(node, context))
                result = kernel(*arguments)
                if isinstance(writes, int):
                    values[writes] = result if type(result) is np.ndarray else as_result(result)
                else:
                    for slot, part in zip(writes, result or ()):
                        values[slot] = as_result(part)
                for slot in frees:
                    values[slot] = None
        except Exception as error:
            raise_for(node, error)
        return [values[slot] for slot in self.results]


def context_argument(node: Operation, context: Context) -> Any:
    """What the kernel of a random or contextual op takes before its inputs."""
    return context.key(node._attrs["seed"], node) if node._definition.random else context


def raise_for(node: Operation, error: Exception) -> NoReturn:
    """Raises what the kernel of `node` raised, naming the node and the line that made it."""
    op = node._definition
    if isinstance(error, ARGUMENT_ERRORS) and not (op.stateful or op.contextual):
        raise InvalidArgumentError(None, node, f"{error}\n  in {node._describe()}") from error
    if isinstance(error, OpError):
        error.op = error.op or node
    annotate(error, f"in {node._describe()}")
    raise error


def _needed(
    fed: set[Tensor], fetches: Sequence[Tensor], targets: Iterable[Operation]
) -> list[Operation]:
    pending = [tensor.op for tensor in fetches if tensor not in fed] + list(targets)
    found = set()
    while pending:
        node = pending.pop()
        if node in found or (node.outputs and fed.issuperset(node.outputs)):
            continue
        found.add(node)
        pending += [tensor.op for tensor in node.inputs if tensor not in fed]
        pending += node.control_inputs
    return sorted(found, key=lambda node: node._index)
