"""Arrow files and streams, such as Hugging Face's `save_to_disk` writes."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from ...engine.files import dirname, exists, join
from ...pipeline.sources.arrow import ArrowRows
from .. import documents
from .arrow_splits import open_tables
from .opened import Opened


def open_splits(
    files: Mapping[str, Sequence[str]], columns: Sequence[str] | None, root: str
) -> Opened:
    saved = functools.cache(_saved_features)
    return open_tables(ArrowRows, files, columns, root, lambda file: saved(dirname(file.path)))


def _saved_features(folder: str) -> Any:
    if not exists(path := join(folder, "dataset_info.json")):
        return None
    with documents.interpreting(path):
        return documents.read_json(path).get("features")
