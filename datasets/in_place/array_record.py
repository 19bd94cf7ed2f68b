"""ArrayRecord files of Examples, whose features are found as those of TFRecord files are."""

from collections.abc import Iterator, Mapping, Sequence

from ...pipeline import Dataset
from ...pipeline.sources.array_record import ArrayRecords
from .bare_files import BareFiles
from .opened import Opened
from .tfrecord import open_examples


def open_splits(
    files: Mapping[str, Sequence[str]], columns: Sequence[str] | None, root: str
) -> Opened:
    return open_examples({split: _Files(paths) for split, paths in files.items()}, columns)


class _Files(BareFiles):
    def __init__(self, paths: Sequence[str]):
        self.paths, self.compression = list(paths), ""
        self._source = ArrayRecords(paths)

    def records(self) -> Iterator[bytes]:
        return self._source.reader.records()

    def dataset(self) -> Dataset:
        return Dataset(self._source)
