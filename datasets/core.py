"""The classes that builders are made of: TFDS's `tfds.core`."""

from pathlib import Path

from .builders import BuilderConfig, DatasetBuilder, GeneratorBasedBuilder, SplitGenerator
from .builders.libraries import lazy_imports
from .metadata import (
    DatasetIdentity,
    DatasetInfo,
    FileFormat,
    Metadata,
    MetadataDict,
    ReadInstruction,
    ShardedFileTemplate,
    Split,
    SplitDict,
    SplitInfo,
    Version,
)
from .registry import DatasetNotFoundError
from .tfds_files import tfds_path

__all__ = [
    "BuilderConfig",
    "DatasetBuilder",
    "DatasetIdentity",
    "DatasetInfo",
    "DatasetNotFoundError",
    "FileFormat",
    "GeneratorBasedBuilder",
    "Metadata",
    "MetadataDict",
    "Path",
    "ReadInstruction",
    "ShardedFileTemplate",
    "Split",
    "SplitDict",
    "SplitGenerator",
    "SplitInfo",
    "Version",
    "as_path",
    "lazy_imports",
    "tfds_path",
]

as_path = Path
