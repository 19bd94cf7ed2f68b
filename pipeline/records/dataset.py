"""`TFRecordDataset`, and the ways to name files that all such classes share."""

from collections.abc import Callable
from typing import Any

from ...engine import dtypes, ops
from ...engine.core.op import as_tensor
from ...engine.core.tensor import is_symbolic
from ..core.node import Node, whole_number
from ..dataset import AUTOTUNE, Dataset
from ..stages.nesting import CYCLE_LENGTH
from .nodes import CompressedRecords, Records, RecordsInTurn
from .writer import compression_name


def _names(filenames: Any) -> Any:
    try:
        names = as_tensor(filenames, dtypes.string)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"filenames must be a path, or a list, tensor or dataset of paths: got {filenames!r:.80}"
        ) from error
    return names if is_symbolic(names) else names.numpy()


def read_files(filenames: Any, make: Callable[[Any], Node], num_parallel_reads: Any) -> Node:
    """The records of the files. `make(names)` is the node that reads some, one after another."""
    cycle = whole_number(num_parallel_reads, "num_parallel_reads")
    if not is_symbolic(cycle):
        cycle = {None: 1, AUTOTUNE: CYCLE_LENGTH}.get(cycle, cycle)
        whole_number(cycle, "num_parallel_reads", least=1)
    if not isinstance(filenames, Dataset):
        node = make(names := _names(filenames))
        if not is_symbolic(cycle) and cycle == 1:
            return node
        if isinstance(node, Records):
            return RecordsInTurn(node, cycle)
        filenames = Dataset.from_tensor_slices(ops.reshape(names, [-1]))
    return filenames.interleave(lambda name: Dataset(make(_names(name))), cycle)._node


class TFRecordDataset(Dataset):
    """The records of TFRecord files, each checked against its checksum.

    Uncompressed files that are named outright are indexed, and so have `len`, `ds[i]` and a
    global shuffle.

    Args:
        filenames: A path or URL, or a list, tensor or dataset of them.
        compression_type: `"GZIP"` or `"ZLIB"`, if the files are compressed.
        buffer_size: Has no effect.
        num_parallel_reads: How many files take turns to give a record each. AUTOTUNE means 16.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        compression = compression_name(compression_type)

        def make(names: Any) -> Node:
            return CompressedRecords(names, compression) if compression else Records(names)

        super().__init__(read_files(filenames, make, num_parallel_reads))
