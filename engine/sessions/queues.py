"""Queues, which carry tuples of tensors from one run to another."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.context import eager
from ..core.graph import current_graph
from ..core.op import Op, as_tensor
from ..core.tensor import Tensor
from ..shapes import UNKNOWN, TensorShape
from ..spec import TensorSpec
from . import queue_ops
from .queue_ops import QueueLayout
from .variables import init_scope


class QueueBase:
    """What all queues can do. An element is one tensor, a list, or with `names` a dict."""

    _pads = False

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Sequence[str] | None,
        name: str,
        **shuffling: Any,
    ) -> None:
        dtypes = list(dtypes) if isinstance(dtypes, list | tuple) else [dtypes]
        shapes = [UNKNOWN] * len(dtypes) if shapes is None else _shape_list(shapes)
        self.names = [names] if isinstance(names, str) else names and list(names)
        if not dtypes or len(dtypes) != len(shapes) or len(dtypes) != len(self.names or dtypes):
            raise ValueError(
                f"A queue needs as many shapes and names as dtypes, and at least one. Got the "
                f"dtypes {dtypes}, the shapes {shapes} and the names {names}."
            )
        if 0 <= capacity <= shuffling.get("min_after_dequeue", 0):
            raise ValueError(f"A capacity of {capacity} leaves no room for an element to dequeue.")
        specs = [TensorSpec(shape, dtype) for shape, dtype in zip(shapes, dtypes)]
        self.dtypes = [spec.dtype for spec in specs]
        self.shapes = [spec.shape for spec in specs]
        with init_scope(current_graph()) as graph:
            self.name = graph.unique_name(name) if graph else name
            self._layout = QueueLayout(self.name, specs, int(capacity), **shuffling)
            self.queue_ref = queue_ops.QUEUE(layout=self._layout, name=f"{self.name}/")

    def enqueue(self, vals: Any, name: str | None = None) -> Any:
        """Adds one element, and waits while the queue is full."""
        parts = self._parts(vals)
        for part, shape in zip(parts, self.shapes):
            part.shape.assert_is_compatible_with(shape)
        return self._call(queue_ops.ENQUEUE, parts, name)

    def enqueue_many(self, vals: Any, name: str | None = None) -> Any:
        """Adds each row of `vals` as an element."""
        parts = self._parts(vals)
        for part, shape in zip(parts, self.shapes):
            part.shape.with_rank_at_least(1)[1:].assert_is_compatible_with(shape)
        return self._call(queue_ops.ENQUEUE_MANY, parts, name)

    def dequeue(self, name: str | None = None) -> Any:
        """Takes one element, and waits for it. A closed, empty queue raises OutOfRangeError."""
        return self._element(self._call(queue_ops.DEQUEUE, [], name))

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        """Takes `n` elements as one batch."""
        return self._batch(queue_ops.DEQUEUE_MANY, n, name)

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        """Takes `n` elements as one batch, or the rest of a closed queue."""
        return self._batch(queue_ops.DEQUEUE_UP_TO, n, name)

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Any:
        """Admits no more elements. Those inside can still be taken."""
        cancel = bool(cancel_pending_enqueues)
        return queue_ops.CLOSE(self.queue_ref, cancel_pending_enqueues=cancel, name=name)

    def is_closed(self, name: str | None = None) -> Tensor:
        return queue_ops.IS_CLOSED(self.queue_ref, name=name)

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements inside."""
        return queue_ops.SIZE(self.queue_ref, name=name)

    def _call(self, op: Op, inputs: list[Any], name: str | None) -> Any:
        name = name or f"{self.name.split('/')[-1]}_{op.name.removeprefix('Feedline')}"
        return op(self.queue_ref, *inputs, layout=self._layout, name=name)

    def _batch(self, op: Op, count: Any, name: str | None) -> Any:
        if not self._pads and not all(shape.is_fully_defined() for shape in self.shapes):
            raise ValueError(
                f"All shapes must be fully defined to make a batch, but the queue {self.name!r} "
                f"has {self.shapes}. State them with shapes= or set_shape, or pad the batch."
            )
        return self._element(self._call(op, [count], name))

    def _parts(self, values: Any) -> list[Tensor]:
        if self.names or isinstance(values, Mapping):
            if not isinstance(values, Mapping) or set(values) != set(self.names or ()):
                raise ValueError(f"This queue has the names {self.names}, but got {values!r}.")
            values = [values[name] for name in self.names or ()]
        elif not isinstance(values, list | tuple):
            values = [values]
        if len(values) != len(self.dtypes):
            raise ValueError(
                f"An element of this queue is a list of {len(self.dtypes)}, got {len(values)} "
                "values. Put a vector in a list of its own: [[1, 2, 3]]."
            )
        return [as_tensor(value, dtype) for value, dtype in zip(values, self.dtypes)]

    def _element(self, parts: list[Tensor]) -> Any:
        if self.names:
            return dict(zip(self.names, parts))
        return parts[0] if len(parts) == 1 else parts


def _shape_list(shapes: Any) -> list[TensorShape]:
    """One shape stands for a list of one."""
    is_single = isinstance(shapes, TensorShape) or all(
        size is None or isinstance(size, int) for size in shapes
    )
    return [TensorShape(shape) for shape in ([shapes] if is_single else shapes)]


class FIFOQueue(QueueBase):
    """Gives elements in the order in which they came. A capacity of -1 has no bound."""

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Sequence[str] | None = None,
        *,
        name: str | None = None,
    ) -> None:
        default = "padding_fifo_queue" if self._pads else "fifo_queue"
        super().__init__(capacity, dtypes, shapes, names, name or default)
        if self._pads and not all(self.shapes):
            raise ValueError(f"To pad, a queue must know each rank, but has {self.shapes}.")


class PaddingFIFOQueue(FIFOQueue):
    """A FIFOQueue whose batches are padded along the dimensions that `shapes` gives as None."""

    _pads = True


class RandomShuffleQueue(QueueBase):
    """Gives elements at random. Until it closes, `min_after_dequeue` of them stay inside."""

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Sequence[str] | None = None,
        seed: int | None = None,
        *,
        name: str | None = None,
    ) -> None:
        graph = current_graph()
        super().__init__(
            capacity,
            dtypes,
            shapes,
            names,
            name or "random_shuffle_queue",
            min_after_dequeue=int(min_after_dequeue),
            seeds=graph._seeds(seed) if graph else eager.context.eager_seeds(seed),
        )
