"""Prepared datasets in TFDS's format: finding, building and loading them."""

import importlib
from typing import TYPE_CHECKING

from . import core, decode, download, features
from .download import GenerateMode
from .loading import (
    builder,
    builder_cls,
    builder_from_directories,
    builder_from_directory,
    data_source,
    load,
)
from .metadata import Split
from .metadata.slicing import even_splits, split_for_jax_process
from .progress import disable_progress_bar, enable_progress_bar
from .reading.benchmark import benchmark
from .reading.config import ReadConfig
from .reading.numpy_view import as_numpy
from .registry import list_builders

if TYPE_CHECKING:
    from .importing import prepare_from_examples, prepare_from_files
    from .in_place import ImageFolder, read
    from .in_place.tokens import read_tokens
    from .viewing.frames import as_dataframe
    from .viewing.grid import show_examples
else:  # Loading a prepared dataset needs none of these.
    _HOMES = {
        "ImageFolder": "in_place",
        "as_dataframe": "viewing.frames",
        "prepare_from_examples": "importing",
        "prepare_from_files": "importing",
        "read": "in_place",
        "read_tokens": "in_place.tokens",
        "show_examples": "viewing.grid",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "GenerateMode",
    "ImageFolder",
    "ReadConfig",
    "Split",
    "as_dataframe",
    "as_numpy",
    "benchmark",
    "builder",
    "builder_cls",
    "builder_from_directories",
    "builder_from_directory",
    "core",
    "data_source",
    "decode",
    "disable_progress_bar",
    "download",
    "enable_progress_bar",
    "even_splits",
    "features",
    "list_builders",
    "load",
    "prepare_from_examples",
    "prepare_from_files",
    "read",
    "read_tokens",
    "show_examples",
    "split_for_jax_process",
]
