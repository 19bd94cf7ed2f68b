"""Heavy and optional libraries, imported on first use so that Feedline starts at once."""

import importlib
from typing import Any


class _LazyModule:
    def __init__(self, name: str, extra: str | None) -> None:
        self.__name = name
        self.__extra = extra

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # Probes by pickle or doctest must not cause the import.
            raise AttributeError(attribute)
        try:
            module = importlib.import_module(self.__name)
        except ModuleNotFoundError as error:
            if self.__extra is None:
                raise
            raise ModuleNotFoundError(
                f"This needs {error.name}, which is not installed. "
                f"Install Feedline with its extra: pip install '.[{self.__extra}]'",
                name=error.name,
            ) from error
        value = getattr(module, attribute)
        setattr(self, attribute, value)
        return value


def lazy_import(name: str, *, extra: str | None = None) -> Any:
    """Stands in for the module `name`. `extra` names the extra that installs it."""
    return _LazyModule(name, extra)
