"""The `filenames` of every source that reads files: a path, or a list, tensor or dataset of them."""

from collections.abc import Callable
from typing import Any

from ...engine import dtypes, ops
from ...engine.core.folding import constant_value
from ...engine.core.op import as_tensor
from ...engine.spec import TensorSpec
from ..core.node import Node
from ..dataset import Dataset


def read_files(filenames: Any, make: Callable[[Any], Node], num_parallel_reads: Any) -> Node:
    """The records of the files, of which `num_parallel_reads` take turns.

    `make` gives the node that reads an array or a graph's tensor of names, one after another.
    """
    width = num_parallel_reads or 1
    if not isinstance(filenames, Dataset):
        names = as_tensor(filenames, dtypes.string)
        known = constant_value(names)
        if width == 1:
            return make(names if known is None else known)
        filenames = Dataset.from_tensor_slices(ops.reshape(names, [-1]))
    spec = filenames.element_spec
    if not (
        isinstance(spec, TensorSpec) and spec.is_compatible_with(TensorSpec([], dtypes.string))
    ):
        raise TypeError(f"A dataset of file names must hold scalar strings, but holds {spec}.")
    return filenames.interleave(lambda name: Dataset(make(name)), width)._node
