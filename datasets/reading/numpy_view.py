"""Datasets and tensors as NumPy values."""

from collections.abc import Iterator
from typing import Any

from ...engine import nest
from ...engine.core.tensor import Tensor
from ...engine.spec import TensorSpec
from ...pipeline import Dataset


class NumpyIterable:
    """A dataset whose elements come as NumPy values. Each loop over it is a new epoch."""

    def __init__(self, dataset: Dataset):
        self._dataset = dataset

    @property
    def element_spec(self) -> Any:
        return self._dataset.element_spec

    def __len__(self) -> int:
        return len(self._dataset)

    def __iter__(self) -> Iterator[Any]:
        if all(isinstance(spec, TensorSpec) for spec in nest.flatten(self.element_spec)):
            return self._dataset.as_numpy_iterator()
        return map(as_numpy, self._dataset)


def as_numpy(dataset: Any) -> Any:
    """Turns tensors into arrays, and datasets into iterables of them, in any structure.

    Ragged tensors have no NumPy form, and stay as they are.
    """

    def convert(leaf: Any) -> Any:
        if isinstance(leaf, Tensor):
            return leaf.numpy()
        return NumpyIterable(leaf) if isinstance(leaf, Dataset) else leaf

    return nest.map_structure(convert, dataset)
