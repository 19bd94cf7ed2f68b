"""TensorFlow 1's producers: queues that cycle through values, epoch after epoch."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import dtypes, ops, random
from ..core.context import Context
from ..core.graph import in_graph_of, name_scope
from ..core.op import Op, as_tensor, convert_to_tensor
from ..core.tensor import Tensor
from ..core.values import Resource
from ..errors import InvalidArgumentError, OutOfRangeError
from ..files import gfile
from ..ops.rules import like_first
from ..sessions.queues import FIFOQueue
from .runners import QueueRunner


class _Epochs(Resource):
    def __init__(self) -> None:
        self.counter = itertools.count()


def _one_epoch(context: Context, rows: np.ndarray, *, limit: int | None, counter: str) -> Any:
    if rows.ndim and not len(rows):
        raise InvalidArgumentError("A producer needs at least one value, but got none.")
    if limit and next(context.resources.get((_Epochs, counter), _Epochs).counter) >= limit:
        raise OutOfRangeError(f"Reached the limit of {limit} epochs.")
    return rows


_EPOCH = Op("FeedlineEpoch", "T", _one_epoch, like_first, stateful=True, contextual=True)


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Tensor:
    """`tensor`, for `num_epochs` runs of a session. Later runs raise OutOfRangeError."""
    if num_epochs is not None and num_epochs <= 0:
        raise ValueError(f"num_epochs must be positive or None, got {num_epochs}.")
    with in_graph_of([tensor]), name_scope(name, "limit_epochs") as scope:
        return _EPOCH(tensor, limit=num_epochs, counter=scope, name=scope)


def match_filenames_once(pattern: Any, name: str | None = None) -> Tensor:
    """The names of the files that match a pattern, or one of several, as they are now."""
    with in_graph_of():
        return convert_to_tensor(gfile.glob(pattern), dtypes.string, name=name or "matching_files")


def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    *,
    name: str | None = None,
) -> FIFOQueue:
    """A queue that gives the rows of `input_tensor`, epoch after epoch.

    It needs no thread: the run that finds it empty puts the next epoch in.
    """
    with in_graph_of([input_tensor]), name_scope(name, "input_producer") as scope:
        rows = convert_to_tensor(input_tensor)
        shape = rows.shape.with_rank_at_least(1)[1:].merge_with(element_shape)
        queue = FIFOQueue(capacity, [rows.dtype], [shape], name=scope[:-1].split("/")[-1])
        epoch = limit_epochs(random.shuffle(rows, seed) if shuffle else rows, num_epochs)
        QueueRunner(queue, [queue.enqueue_many([epoch])])
        return queue


def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    *,
    name: str | None = None,
) -> FIFOQueue:
    """A queue that gives the integers from 0 to `limit - 1` in each epoch."""
    with in_graph_of([limit]):
        numbers = ops.range(ops.maximum(limit, 0))  # So that the user's own checks speak first.
    return input_producer(numbers, [], num_epochs, shuffle, seed, capacity, name=name)


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    *,
    name: str | None = None,
) -> FIFOQueue:
    """A queue that gives each string once an epoch, typically file names for a reader."""
    strings = as_tensor(string_tensor, dtypes.string)
    if strings.shape[0] == 0:
        raise ValueError("There are no strings. For file names, check the pattern that found them.")
    return input_producer(strings, [], num_epochs, shuffle, seed, capacity, name=name)


def slice_input_producer(
    tensor_list: Sequence[Any],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    *,
    name: str | None = None,
) -> list[Tensor]:
    """One row of each tensor, the same row of all, and another in each run."""
    if not len(tensor_list):
        raise ValueError("slice_input_producer needs a list of at least one tensor.")
    with in_graph_of(tensor_list), name_scope(name, "input_producer"):
        tensors = [convert_to_tensor(tensor) for tensor in tensor_list]
        if len({tensor.shape[0] for tensor in tensors} - {None}) > 1:
            shapes = ", ".join(str(tensor.shape) for tensor in tensors)
            raise ValueError(f"All tensors must have as many rows, got the shapes {shapes}.")
        count = ops.shape(tensors[0])[0]
        row = range_input_producer(count, num_epochs, shuffle, seed, capacity).dequeue()
        return [ops.gather(tensor, row) for tensor in tensors]
