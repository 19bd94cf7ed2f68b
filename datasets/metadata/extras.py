"""Whatever else a builder wants to keep with its dataset."""

import abc
from typing import Any

from ...engine import files
from ..documents import read_json, write_json

FILENAME = "metadata.json"


class Metadata(dict[str, Any], metaclass=abc.ABCMeta):
    """The base of `info.metadata`. A subclass says how it is saved."""

    @abc.abstractmethod
    def save_metadata(self, data_dir: str) -> None: ...

    @abc.abstractmethod
    def load_metadata(self, data_dir: str) -> None: ...


class MetadataDict(Metadata):
    """A dict of JSON values that is saved with the dataset."""

    def save_metadata(self, data_dir: str) -> None:
        write_json(files.join(data_dir, FILENAME), self)

    def load_metadata(self, data_dir: str) -> None:
        if files.exists(path := files.join(data_dir, FILENAME)):
            self.update(read_json(path))
