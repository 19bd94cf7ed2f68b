"""TensorFlow Datasets' names: `from feedline.compat import tfds`."""

# Type checkers and editors see the modules for which the namespaces stand.
# mypy: disable-error-code="assignment"
# ruff: noqa: F401

import os as _os
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from ..datasets import (
    GenerateMode,
    ReadConfig,
    Split,
    as_numpy,
    benchmark,
    builder,
    builder_cls,
    builder_from_directories,
    builder_from_directory,
    data_source,
    disable_progress_bar,
    enable_progress_bar,
    even_splits,
    list_builders,
    load,
    split_for_jax_process,
)
from ..datasets.metadata import FileFormat as _FileFormat
from ..datasets.naming import parse_name as _parse_name
from ..engine.util.lazy import lazy_import as _lazy_import
from . import namespaces as _namespaces
from .namespaces import Namespace as _Namespace

if _TYPE_CHECKING:
    from ..datasets import (
        ImageFolder,
        as_dataframe,
        core,
        decode,
        download,
        features,
        show_examples,
    )

__version__ = "4.9.10+feedline"  # The release whose behaviour the tests compare with.

_LIBRARIES = "apache_beam datasets huggingface_hub mlcroissant pandas psutil pyarrow requests tree"

core = _Namespace(
    "tfds.core",
    "datasets.core",
    dataset_builder=_Namespace(
        "tfds.core.dataset_builder",
        **{
            name: _namespaces.Later("datasets.core", name)
            for name in ("BuilderConfig", "DatasetBuilder", "GeneratorBasedBuilder")
        },
    ),
    file_adapters=_Namespace(
        "tfds.core.file_adapters", FileFormat=_FileFormat, DEFAULT_FILE_FORMAT=_FileFormat.TFRECORD
    ),
    naming=_Namespace(
        "tfds.core.naming", parse_builder_name_kwargs=lambda name, **given: _parse_name(name, given)
    ),
    utils=_Namespace(
        "tfds.core.utils",
        Version=_namespaces.Later("datasets.core", "Version"),
        tfds_path=_namespaces.Later("datasets.core", "tfds_path"),
        lazy_imports_utils=_Namespace(
            "tfds.core.utils.lazy_imports_utils",
            tensorflow=_namespaces.Later("compat.tf"),
            parquet=_lazy_import("pyarrow.parquet"),
            **{name: _lazy_import(name) for name in _LIBRARIES.split()},
        ),
    ),
)
decode = _Namespace("tfds.decode", "datasets.decode")
download = _Namespace("tfds.download", "datasets.download")
features = _Namespace("tfds.features", "datasets.features")
typing = _Namespace(
    "tfds.typing",
    PathLike=str | _os.PathLike,
    **dict.fromkeys(["Dim", "FeatureConnectorArg", "Json", "Shape", "SplitArg", "Tensor"], _Any),
    **dict.fromkeys(["Tree", "TreeDict"], dict),
)
version = _Namespace("tfds.version", __version__=__version__)

_ON_FIRST_USE = {
    name: _namespaces.Later("datasets", name).load
    for name in ("ImageFolder", "as_dataframe", "show_examples")
}

__all__ = _namespaces.public_names(globals() | _ON_FIRST_USE)
__getattr__ = _namespaces.module_getattr(
    "tfds", public_api=lambda: _namespaces.resolve("tfds"), **_ON_FIRST_USE
)


def __dir__() -> list[str]:
    return __all__
