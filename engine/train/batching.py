"""TensorFlow 1's batching: queues that gather the values of successive runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.graph import in_graph_of, name_scope
from ..core.op import convert_to_tensor
from ..sessions.queues import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from .runners import QueueRunner, add_queue_runner


def _batches(
    make_queue: Any,
    sources: Sequence[Any],
    threads: int,
    batch_size: Any,
    enqueue_many: bool,
    shapes: Any,
    allow_smaller_final_batch: bool,
    name: str,
) -> Any:
    """Puts `sources`, lists or dicts of tensors, into one queue, and takes batches from it."""
    names = sorted(sources[0]) if isinstance(sources[0], Mapping) else None
    rows = [[source[key] for key in names] if names else list(source) for source in sources]
    with in_graph_of([value for row in rows for value in row]), name_scope(name) as scope:
        rows = [[convert_to_tensor(value) for value in row] for row in rows]
        if shapes is None:
            shapes = [
                x.shape.with_rank_at_least(1)[1:] if enqueue_many else x.shape for x in rows[0]
            ]
        queue: QueueBase = make_queue([x.dtype for x in rows[0]], shapes)
        dequeue = queue.dequeue_up_to if allow_smaller_final_batch else queue.dequeue_many
        enqueue = queue.enqueue_many if enqueue_many else queue.enqueue
        enqueue_ops = [enqueue(row) for row in rows]
        result = dequeue(batch_size, name=scope)
        add_queue_runner(QueueRunner(queue, enqueue_ops * threads))
    return dict(zip(names, result if len(names) > 1 else [result])) if names else result


def batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    *,
    name: str | None = None,
    num_threads: int = 1,
) -> Any:
    """`batch` over several sources, each with a thread of its own."""
    kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
    return _batches(
        lambda dtypes, shapes: kind(capacity, dtypes, shapes),
        tensors_list,
        num_threads,
        batch_size,
        enqueue_many,
        shapes,
        allow_smaller_final_batch,
        name or "batch_join",
    )


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    *,
    name: str | None = None,
) -> Any:
    """Batches of the values that `tensors`, a list or a dict, take in successive runs."""
    options = capacity, enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch
    return batch_join(
        [tensors], batch_size, *options, name=name or "batch", num_threads=num_threads
    )


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    *,
    name: str | None = None,
    num_threads: int = 1,
) -> Any:
    """`shuffle_batch` over several sources, each with a thread of its own."""
    return _batches(
        lambda dtypes, shapes: RandomShuffleQueue(
            capacity, min_after_dequeue, dtypes, shapes, seed=seed
        ),
        tensors_list,
        num_threads,
        batch_size,
        enqueue_many,
        shapes,
        allow_smaller_final_batch,
        name or "shuffle_batch_join",
    )


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    *,
    name: str | None = None,
) -> Any:
    """`batch`, drawing each element at random from more than `min_after_dequeue` that wait."""
    options = capacity, min_after_dequeue, seed, enqueue_many, shapes, allow_smaller_final_batch
    return shuffle_batch_join(
        [tensors], batch_size, *options, name=name or "shuffle_batch", num_threads=num_threads
    )
