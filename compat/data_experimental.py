"""The older spellings under `tf.data.experimental`, most of them for `Dataset.apply`."""

import enum
import os
from collections.abc import Callable
from typing import Any

from ..engine import dtypes
from ..engine.core.op import Op
from ..engine.spec import TensorSpec
from ..pipeline import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY, Dataset, io
from ..pipeline.experimental import CsvDataset, assert_cardinality, make_csv_dataset

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "AutoShardPolicy",
    "Counter",
    "CsvDataset",
    "TFRecordWriter",
    "assert_cardinality",
    "bucket_by_sequence_length",
    "cardinality",
    "choose_from_datasets",
    "dense_to_ragged_batch",
    "enumerate_dataset",
    "get_single_element",
    "get_structure",
    "group_by_window",
    "ignore_errors",
    "load",
    "make_csv_dataset",
    "map_and_batch",
    "parallel_interleave",
    "prefetch_to_device",
    "rejection_resample",
    "sample_from_datasets",
    "save",
    "scan",
    "shuffle_and_repeat",
    "take_while",
    "unbatch",
    "unique",
]

_Transformation = Callable[[Dataset], Dataset]
_RECORD = TensorSpec([], dtypes.string)


class AutoShardPolicy(enum.IntEnum):
    """For `Options`, where it has no effect. `Dataset.distribute` shares out the data."""

    OFF = -1
    AUTO = 0
    FILE = 1
    DATA = 2
    HINT = 3


def _for_apply(method: Callable[..., Dataset]) -> Callable[..., _Transformation]:
    def transformation(*args: Any, **kwargs: Any) -> _Transformation:
        return lambda dataset: method(dataset, *args, **kwargs)

    transformation.__doc__ = f"`Dataset.{method.__name__}`, for `apply`."
    return transformation


bucket_by_sequence_length = _for_apply(Dataset.bucket_by_sequence_length)
dense_to_ragged_batch = _for_apply(Dataset.ragged_batch)
enumerate_dataset = _for_apply(Dataset.enumerate)
group_by_window = _for_apply(Dataset.group_by_window)
ignore_errors = _for_apply(Dataset.ignore_errors)
rejection_resample = _for_apply(Dataset.rejection_resample)
scan = _for_apply(Dataset.scan)
take_while = _for_apply(Dataset.take_while)
unbatch = _for_apply(Dataset.unbatch)
unique = _for_apply(Dataset.unique)

load = Dataset.load
sample_from_datasets = Dataset.sample_from_datasets
save = Dataset.save


def _write_records(variant: Any, filename: Any, *, compression: Any) -> list[Any]:
    with io.TFRecordWriter(filename.item(), compression) as writer:
        for record in Dataset(variant.item()).as_numpy_iterator():
            writer.write(record)
    return []


_WRITE_RECORDS = Op(
    "DatasetToTFRecord", "variant string", _write_records, lambda *_, **__: [], stateful=True
)


class TFRecordWriter:
    """Writes a dataset of strings to a file, with a record for each."""

    def __init__(self, filename: Any, compression_type: Any = None) -> None:
        self._filename = os.fspath(filename) if isinstance(filename, os.PathLike) else filename
        self._compression = compression_type

    def write(self, dataset: Dataset) -> Any:
        """Writes now, or in a graph gives the node that does."""
        spec = getattr(dataset, "element_spec", type(dataset))
        if not (isinstance(spec, TensorSpec) and _RECORD.is_compatible_with(spec)):
            raise TypeError(
                f"TFRecordWriter writes a dataset of scalar strings, but got {spec}. Serialize "
                "the elements in a map, as with tf.io.serialize_tensor."
            )
        return _WRITE_RECORDS(dataset._as_variant(), self._filename, compression=self._compression)


def Counter(start: Any = 0, step: Any = 1, dtype: Any = dtypes.int64) -> Dataset:
    """`Dataset.counter`."""
    return Dataset.counter(start, step, dtype)


def cardinality(dataset: Dataset) -> Any:
    """`Dataset.cardinality`."""
    return dataset.cardinality()


def get_single_element(dataset: Dataset) -> Any:
    """`Dataset.get_single_element`."""
    return dataset.get_single_element()


def get_structure(dataset_or_iterator: Any) -> Any:
    """Its `element_spec`."""
    return dataset_or_iterator.element_spec


def choose_from_datasets(
    datasets: Any, choice_dataset: Dataset, stop_on_empty_dataset: bool = False
) -> Dataset:
    """`Dataset.choose_from_datasets`, which by default goes on past a dataset's end."""
    return Dataset.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> _Transformation:
    """`map`, then `batch`."""
    calls = AUTOTUNE if num_parallel_calls is None else num_parallel_calls
    return lambda dataset: dataset.map(map_func, calls).batch(batch_size, drop_remainder)


def parallel_interleave(
    map_func: Callable[..., Any],
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: bool = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> _Transformation:
    """`interleave`. The order is fixed, even with `sloppy`."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length, AUTOTUNE)


def prefetch_to_device(device: Any, buffer_size: Any = None) -> _Transformation:
    """`prefetch`. Elements stay in the host's memory."""
    return lambda dataset: dataset.prefetch(buffer_size)


def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: Any = None) -> _Transformation:
    """`shuffle`, then `repeat`."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)
