"""tf.data's class for TFRecord files."""

import functools
from typing import Any

from ..dataset import Dataset
from ..sources.tfrecord import Records
from ..tfrecord.compression import compression_name
from .filenames import read_files


class TFRecordDataset(Dataset):
    """The records of TFRecord files, each checked against its checksum.

    Uncompressed files that are named outright are indexed, and so have `len`, `ds[i]` and a
    global shuffle.

    Args:
        filenames: A path or URL, or a list, tensor or dataset of them.
        compression_type: `"GZIP"` or `"ZLIB"`, if the files are compressed.
        buffer_size: Has no effect.
        num_parallel_reads: How many files take turns to give a record each. AUTOTUNE means 16.
        name: Has no effect.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        make = functools.partial(Records, compression_type=compression_name(compression_type))
        super().__init__(read_files(filenames, make, num_parallel_reads))
