"""TensorFlow Datasets' names: `from feedline.compat import tfds`."""

# Type checkers and editors see the modules for which the namespaces stand.
# mypy: disable-error-code="assignment"

import os as _os
from typing import Any as _Any

from ..datasets import *
from . import namespaces as _namespaces
from .namespaces import Namespace as _Namespace

__version__ = "4.9.10+feedline"  # The release whose behaviour the tests compare with.

core = _Namespace("tfds.core", "datasets.core")
decode = _Namespace("tfds.decode", "datasets.decode")
download = _Namespace("tfds.download", "datasets.download")
features = _Namespace("tfds.features", "datasets.features")
typing = _Namespace(
    "tfds.typing",
    PathLike=str | _os.PathLike,
    **dict.fromkeys(["Dim", "Json", "Shape", "SplitArg", "Tensor"], _Any),
    **dict.fromkeys(["Tree", "TreeDict"], dict),
)

del prepare_from_examples, prepare_from_files, read  # noqa: F821  # TFDS lacks them.

__all__ = _namespaces.public_names(globals())
__getattr__ = _namespaces.module_getattr("tfds", public_api=lambda: _namespaces.resolve("tfds"))
