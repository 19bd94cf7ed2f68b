"""Finds a C kernel, or its plain twin where no compiler was present at installation."""

import functools
import importlib
import warnings
from typing import Any


@functools.cache
def _warn_once() -> None:
    warnings.warn(
        "Feedline's C kernels were not built, so slower plain versions run. The results are the "
        "same. Install a C compiler and reinstall Feedline to get its full speed.",
        RuntimeWarning,
        stacklevel=3,
    )


def load_kernels(name: str, package: str | None, twin: Any) -> Any:
    """The compiled module `name` of `package`, else `twin`, which has the same functions."""
    try:
        return importlib.import_module(f".{name}", package)
    except ImportError:
        _warn_once()
        return twin
