"""Datasets: sources, stages, and the iterators that run them."""

from . import experimental, io
from .core.binding import DatasetSpec
from .dataset import AUTOTUNE, Dataset
from .iterator import Iterator
from .language import causal_lm, tokenize
from .profiling import Profile, StageProfile
from .ptb import Vocabulary, ptb_dataset, ptb_producer
from .readers.text import FixedLengthRecordDataset, TextLineDataset
from .readers.tfrecord import TFRecordDataset
from .stages.whole_dataset import INFINITE_CARDINALITY, UNKNOWN_CARDINALITY
from .stages.with_options import Options

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "FixedLengthRecordDataset",
    "Iterator",
    "Options",
    "Profile",
    "StageProfile",
    "TFRecordDataset",
    "TextLineDataset",
    "Vocabulary",
    "causal_lm",
    "experimental",
    "io",
    "ptb_dataset",
    "ptb_producer",
    "tokenize",
]
