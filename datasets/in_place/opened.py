"""What each format gives to `read`.

A format's module has `open_splits(files, columns, root) -> Opened`. `files` are absolute paths or
URLs by split, `columns` the names to read or None for all, and `root` the dataset's folder, outside
which no path from the data may lead.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypedDict

from ...engine import files
from ...pipeline import Dataset
from ..features import FeaturesDict


class TableOptions(TypedDict, total=False):
    """What settles how a table is read. Each is as in `prepare_from_files`."""

    delimiter: str
    decimal: str
    header_line: int
    quotes: bool
    notes: str
    missing: Collection[str]
    encoding: str


class Opened(NamedTuple):
    features: FeaturesDict
    """Of all splits."""
    rows: Callable[[str], Dataset]
    """A split's elements as `features.decode_example` takes them, with images and sounds still
    encoded. Indexed wherever the format allows."""
    supervised_keys: Any = None


def only(columns: Sequence[str] | None, features: FeaturesDict, path: str) -> FeaturesDict:
    """The features that `columns` names, out of those that `path` has."""
    for name in columns or ():
        if name not in features:
            raise ValueError(f"Bad columns= for {files.redact(path)}. {features.unknown(name)}")
    return features if columns is None else FeaturesDict({n: features[n] for n in columns})
