"""Builders by name. They register themselves, and the catalogue's are imported when named."""

import importlib
import os
import sys
from typing import Any

from . import tfds_files
from .naming import snake_case

_CATALOG = f"{__package__}.catalog"
_CATALOG_FOLDER = os.path.join(os.path.dirname(__file__), "catalog")

_builders: dict[str, Any] = {}


class DatasetNotFoundError(ValueError):
    """No builder and no prepared folder has this name."""


def source_file(builder_class: type) -> str | None:
    """The file that defines a builder; None in a notebook."""
    return getattr(sys.modules.get(builder_class.__module__), "__file__", None)


def default_name(builder_class: type) -> str:
    """A builder is named for its class; one that is just `Builder`, for its file or folder."""
    if builder_class.__name__ != "Builder":
        return snake_case(builder_class.__name__)
    path = source_file(builder_class) or builder_class.__module__.rpartition(".")[2]
    folder, filename = os.path.split(os.path.abspath(path))
    stem = filename.removesuffix(".py")
    if stem in ("__init__", "builder", "dataset_builder"):
        return os.path.basename(folder)
    return stem.removesuffix("_dataset_builder")


def is_in_catalog(builder_class: type) -> bool:
    return builder_class.__module__.startswith(f"{_CATALOG}.")


def register(builder_class: Any) -> None:
    """The latest class of a name wins, but the catalogue never displaces a user's own."""
    if is_in_catalog(builder_class):
        _builders.setdefault(builder_class.name, builder_class)
    else:
        _builders[builder_class.name] = builder_class


def catalog_names() -> list[str]:
    names = os.listdir(_CATALOG_FOLDER)
    return sorted(name for name in names if name.isidentifier() and not name.startswith("_"))


def list_builders(*, with_community_datasets: bool = True) -> list[str]:
    """The names of the catalogue's builders, of those defined so far, and of the extra's."""
    return sorted({*catalog_names(), *_builders, *tfds_files.entries()})


def find(name: str) -> Any:
    """The builder class of this name, or None. Those of TFDS are not here."""
    if name not in _builders and name in catalog_names():
        importlib.import_module(f"{_CATALOG}.{name}")
    return _builders.get(name)
