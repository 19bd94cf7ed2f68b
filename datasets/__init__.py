"""Prepared datasets in TFDS's format: finding, building and loading them."""

from . import core, decode, download, features
from .download import GenerateMode
from .importing import prepare_from_examples, prepare_from_files
from .in_place import ImageFolder, read
from .loading import builder, builder_from_directories, builder_from_directory, data_source, load
from .metadata import Split
from .metadata.slicing import even_splits, split_for_jax_process
from .progress import disable_progress_bar, enable_progress_bar
from .reading.benchmark import benchmark
from .reading.config import ReadConfig
from .reading.numpy_view import as_numpy
from .registry import builder_cls, list_builders
from .viewing.frames import as_dataframe
from .viewing.grid import show_examples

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
    "show_examples",
    "split_for_jax_process",
]
