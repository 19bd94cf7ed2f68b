"""Datasets: sources, stages, and the iterators that run them."""

from . import experimental, io
from .core.binding import DatasetSpec
from .core.options import Options
from .dataset import AUTOTUNE, Dataset
from .iterator import Iterator
from .profiling import Profile, StageProfile
from .ptb import Vocabulary, ptb_dataset, ptb_producer
from .stages.reading import INFINITE_CARDINALITY, UNKNOWN_CARDINALITY

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "Iterator",
    "Options",
    "Profile",
    "StageProfile",
    "Vocabulary",
    "experimental",
    "io",
    "ptb_dataset",
    "ptb_producer",
]
