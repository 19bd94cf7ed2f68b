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


class OptimizerOptions(Settings):
    """With the levels that programs assign to its fields."""

    L0 = OFF = -1
    L1 = DEFAULT = 0
    ON_1, ON_2 = 1, 2
