"""Builders: the classes that describe, prepare and open datasets."""

from .base import DatasetBuilder as DatasetBuilder
from .config import BuilderConfig as BuilderConfig
from .generating import GeneratorBasedBuilder as GeneratorBasedBuilder
from .generating import SplitGenerator as SplitGenerator
from .prepared import ReadOnlyBuilder as ReadOnlyBuilder
