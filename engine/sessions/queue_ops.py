"""The ops that make, fill and drain a queue."""

import dataclasses
import functools
import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.context import Context, Seeds
from ..core.folding import constant_value
from ..core.graph import Operation
from ..core.op import Op, PureOp
from ..core.plan import Plan
from ..core.tensor import Tensor
from ..core.values import box
from ..errors import InvalidArgumentError
from ..ops.rules import zero_of
from ..shapes import SCALAR
from ..spec import HANDLE_SPEC, TensorSpec
from .queue_state import Element, QueueState


@dataclasses.dataclass(eq=False)
class QueueLayout:
    """What a queue is like in every session."""

    name: str
    specs: list[TensorSpec]
    capacity: int
    min_after_dequeue: int = 0
    seeds: Seeds | None = None  # Only if it shuffles.
    enqueue_ops: list[Operation] = dataclasses.field(default_factory=list)  # Of its runners.

    def open(self, context: Context) -> QueueState:
        chance = None if self.seeds is None else random.Random(int(context.key(self.seeds, self)))
        return QueueState(
            self.name,
            math.inf if self.capacity < 0 else self.capacity,
            self.min_after_dequeue,
            chance,
            lambda: [
                functools.partial(Plan([], [], [node]).run, [], context)
                for node in self.enqueue_ops
            ],
        )

    def check(self, shapes: Sequence[Any]) -> None:
        for index, (spec, shape) in enumerate(zip(self.specs, shapes)):
            if shape != spec.shape._dims and not spec.shape.is_compatible_with(shape):
                raise InvalidArgumentError(
                    f"Component {index} of the queue {self.name!r} has the shape {spec.shape}, "
                    f"but got a value of shape {shape}."
                )


def _enqueue(handle: np.ndarray, *parts: np.ndarray, layout: QueueLayout) -> list[Any]:
    layout.check([part.shape for part in parts])
    handle.item().put([[part.copy() for part in parts]])  # The user may change a fed array.
    return []


def _enqueue_many(handle: np.ndarray, *columns: np.ndarray, layout: QueueLayout) -> list[Any]:
    if len({column.shape[:1] for column in columns}) > 1 or not columns[0].ndim:
        shapes = [column.shape for column in columns]
        raise InvalidArgumentError(f"Expected one first dimension, got the shapes {shapes}.")
    layout.check([column.shape[1:] for column in columns])
    rows = [[column[row, ...] for row in range(len(column))] for column in map(np.copy, columns)]
    handle.item().put(list(zip(*rows)))
    return []


def _stacked(elements: Sequence[Element], index: int, spec: TensorSpec) -> np.ndarray:
    """One component of a batch. Unequal rows, which only some queues admit, are padded."""
    rows = [element[index] for element in elements]
    shapes = {row.shape for row in rows} or {tuple(size or 0 for size in spec.shape)}
    if len(shapes) == 1 and rows:
        return np.stack(rows)
    batch = np.full((len(rows), *map(max, zip(*shapes))), zero_of(spec.dtype.as_numpy_dtype))
    for place, row in enumerate(rows):
        batch[place][tuple(map(slice, row.shape))] = row
    return batch


def _batch_op(name: str, *, or_fewer: bool) -> Op:
    def kernel(handle: np.ndarray, count: np.ndarray, *, layout: QueueLayout) -> list[Any]:
        if count < 0:
            raise InvalidArgumentError(f"Cannot dequeue {count} elements.")
        elements = handle.item().take_many(int(count), or_fewer=or_fewer)
        return [_stacked(elements, index, spec) for index, spec in enumerate(layout.specs)]

    def infer(handle: Tensor, count: Tensor, *, layout: QueueLayout) -> list[TensorSpec]:
        return [spec._batch(None if or_fewer else constant_value(count)) for spec in layout.specs]

    return Op(name, "resource int32", kernel, infer, stateful=True)


def _close(handle: np.ndarray, *, cancel_pending_enqueues: bool) -> list[Any]:
    handle.item().shut(cancel_pending_enqueues)
    return []


def _nothing(*inputs: Tensor, **attrs: Any) -> list[TensorSpec]:
    return []


QUEUE = PureOp(
    "FeedlineQueue",
    "",
    lambda context, *, layout: box(context.resources.get(layout, lambda: layout.open(context))),
    lambda *, layout: HANDLE_SPEC,
    contextual=True,
)
ENQUEUE = Op("FeedlineEnqueue", "resource _*", _enqueue, _nothing, stateful=True)
ENQUEUE_MANY = Op("FeedlineEnqueueMany", "resource _*", _enqueue_many, _nothing, stateful=True)
DEQUEUE = Op(
    "FeedlineDequeue",
    "resource",
    lambda handle, *, layout: list(handle.item().take()),
    lambda handle, *, layout: layout.specs,
    stateful=True,
)
DEQUEUE_MANY = _batch_op("FeedlineDequeueMany", or_fewer=False)
DEQUEUE_UP_TO = _batch_op("FeedlineDequeueUpTo", or_fewer=True)
CLOSE = Op("FeedlineQueueClose", "resource", _close, _nothing, stateful=True)
SIZE = Op(
    "FeedlineQueueSize",
    "resource",
    lambda handle: np.int32(len(handle.item().elements)),
    lambda handle: TensorSpec(SCALAR, dtypes.int32),
    stateful=True,
)
IS_CLOSED = Op(
    "FeedlineQueueIsClosed",
    "resource",
    lambda handle: np.bool_(handle.item().is_closed),
    lambda handle: TensorSpec(SCALAR, dtypes.bool),
    stateful=True,
)
