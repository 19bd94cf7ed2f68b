"""`tf.contrib.data`: what is now `tf.data` and its `experimental`, and the names that were lost."""

from collections.abc import Callable
from typing import Any

from ...engine import nest
from ...engine.sessions.iterators import Iterator
from ...pipeline import Dataset, FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from .. import data_experimental
from ..namespaces import Namespace

_Transformation = Callable[[Dataset], Dataset]


def batch_and_drop_remainder(batch_size: Any) -> _Transformation:
    """`batch`, without a short last one."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(
    batch_size: Any, padded_shapes: Any, padding_values: Any = None
) -> _Transformation:
    """`padded_batch`, without a short last one."""
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, True)


def sliding_window_batch(
    window_size: Any, stride: Any = None, window_shift: Any = None, window_stride: Any = 1
) -> _Transformation:
    """Each full `window` as a batch. `stride` is the older name of `window_shift`."""
    if stride is not None and window_shift is not None:
        raise ValueError("stride is the older name of window_shift: pass only one.")
    shift = next(value for value in (stride, window_shift, 1) if value is not None)

    def slide(dataset: Dataset) -> Dataset:
        def stacked(*parts: Any) -> Dataset:
            window = nest.pack_sequence_as(dataset.element_spec, nest.flatten(parts))
            return Dataset.zip(window).batch(window_size, drop_remainder=True)

        return dataset.window(window_size, shift, window_stride, True).flat_map(stacked)

    return slide


data = Namespace(
    "tf1.contrib.data",
    data_experimental,
    Dataset=Dataset,
    FixedLengthRecordDataset=FixedLengthRecordDataset,
    Iterator=Iterator,
    TextLineDataset=TextLineDataset,
    TFRecordDataset=TFRecordDataset,
    batch_and_drop_remainder=batch_and_drop_remainder,
    padded_batch_and_drop_remainder=padded_batch_and_drop_remainder,
    sliding_window_batch=sliding_window_batch,
    sloppy_interleave=data_experimental.parallel_interleave,
)
contrib = Namespace("tf1.contrib", data=data)
