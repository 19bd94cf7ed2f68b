"""The `filenames` and `num_parallel_reads` of every source that reads files."""

from collections.abc import Callable
from typing import Any

from ...engine import dtypes, ops
from ...engine.core.op import as_tensor
from ...engine.core.tensor import is_symbolic
from ..core.description import whole_number
from ..core.node import Node
from ..dataset import AUTOTUNE, Dataset
from ..sources.file_source import FileByFile, FileSource
from ..sources.order import RecordsInTurn
from ..sources.tfrecord import Records
from ..stages.interleave import CYCLE_LENGTH


def _names(filenames: Any) -> Any:
    try:
        names = as_tensor(filenames, dtypes.string)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"filenames must be a path, or a list, tensor or dataset of paths: "
            f"got {filenames!r:.80}"
        ) from error
    return names if is_symbolic(names) else names.numpy()


def read_files(filenames: Any, make: Callable[[Any], FileSource], num_parallel_reads: Any) -> Node:
    """The records of the files. `make(names)` is the node that reads some, one after another."""
    cycle = whole_number(num_parallel_reads, "num_parallel_reads")
    if not is_symbolic(cycle):
        cycle = {None: 1, AUTOTUNE: CYCLE_LENGTH}.get(cycle, cycle)
        whole_number(cycle, "num_parallel_reads", least=1)
    if not isinstance(filenames, Dataset):
        node = make(names := _names(filenames))
        if not is_symbolic(cycle) and cycle == 1:
            return node if node.indexed or len(node.paths) < 2 else FileByFile(node)
        if isinstance(node, Records) and node.indexed:
            return RecordsInTurn(node, cycle)
        filenames = Dataset.from_tensor_slices(ops.reshape(names, [-1]))
    return filenames.interleave(lambda name: Dataset(make(_names(name))), cycle)._node
