"""`tfds.core.lazy_imports`: the libraries that a builder needs only while it prepares."""

import importlib
from typing import Any

_MODULES = {
    "PIL_Image": "PIL.Image",
    "PIL_ImageDraw": "PIL.ImageDraw",
    "pycocotools": "pycocotools.mask",
}


class _LazyImports:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return importlib.import_module(_MODULES.get(name, name))


lazy_imports = _LazyImports()
"""Imports a library when it is named, as in `lazy_imports.pandas` or `lazy_imports.PIL_Image`."""
