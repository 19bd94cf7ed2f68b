"""`ConfigProto` and its kin. They take any setting, and none has an effect."""

from typing import Any


class Settings:
    """Accepts any field, also a nested one such as `config.gpu_options.allow_growth`."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __getattr__(self, name: str) -> "Settings":
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(self).setdefault(name, Settings())
