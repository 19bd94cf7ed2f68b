"""What `tf.data.experimental` has that is no method of `Dataset`."""

from collections.abc import Callable
from typing import Any

from .dataset import Dataset
from .readers.csv_batches import make_csv_dataset
from .readers.text import CsvDataset
from .stages.assert_cardinality import AssertCardinality

__all__ = ["CsvDataset", "assert_cardinality", "make_csv_dataset"]


def assert_cardinality(expected_cardinality: Any) -> Callable[[Dataset], Dataset]:
    """Gives a stream a length. If it turns out to have another, that is an error."""
    return lambda dataset: Dataset(AssertCardinality(dataset._node, expected_cardinality))
