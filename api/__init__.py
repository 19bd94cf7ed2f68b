"""What a training script needs: `import feedline as fl`. Each name is imported on first use."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from . import datasets as datasets
    from . import engine as engine
    from . import pipeline as pipeline
    from .datasets import ImageFolder as ImageFolder
    from .datasets import ReadConfig as ReadConfig
    from .datasets import builder as builder
    from .datasets import builder_from_directory as builder_from_directory
    from .datasets import data_source as data_source
    from .datasets import decode as decode
    from .datasets import load as load
    from .datasets import read as read
    from .datasets import read_tokens as read_tokens
    from .engine import Tensor as Tensor
    from .engine import TensorSpec as TensorSpec
    from .engine import errors as errors
    from .engine import image as image
    from .engine import ops as ops
    from .engine import ragged as ragged
    from .engine import random as random
    from .engine import strings as strings
    from .pipeline import AUTOTUNE as AUTOTUNE
    from .pipeline import Dataset as Dataset
    from .pipeline import Iterator as Iterator
    from .pipeline import Options as Options
    from .pipeline import TextLineDataset as TextLineDataset
    from .pipeline import TFRecordDataset as TFRecordDataset
    from .pipeline import Vocabulary as Vocabulary
    from .pipeline import causal_lm as causal_lm
    from .pipeline import io as io
    from .pipeline import tokenize as tokenize
else:  # A type checker that saw `__getattr__` would accept any name.
    _NAMES = {
        "datasets": "ImageFolder ReadConfig builder builder_from_directory data_source decode load "
        "read read_tokens",
        "engine": "Tensor TensorSpec errors image ops ragged random strings",
        "pipeline": "AUTOTUNE Dataset Iterator Options TextLineDataset TFRecordDataset "
        "Vocabulary causal_lm io tokenize",
    }
    _HOMES = {name: home for home, names in _NAMES.items() for name in (home, *names.split())}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = importlib.import_module(f".{_HOMES[name]}", __name__)
        globals()[name] = value = home if name in _NAMES else getattr(home, name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
