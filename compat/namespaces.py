"""Dotted names such as `tf.image`, and what they say of a name that Feedline lacks."""

import functools
import importlib
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..engine.util.lazy import lazy_import
from .advice import ADVICE
from .version1 import in_graph

difflib = lazy_import("difflib")


class MissingNameError(AttributeError):
    """A program used a name that Feedline lacks. The arguments are the namespace and the name."""

    def __str__(self) -> str:  # The search waits until now, so that `hasattr` stays cheap.
        path, name = self.args
        text = f"Feedline lacks {path}.{name}. {_advice(path, name)}"
        return re.sub(r"(?<![\w.])tf1\b", "tf.compat.v1", text)


class Later(NamedTuple):
    """A module of Feedline, or one name in it, that is imported when it is first used."""

    module: str
    name: str | None = None

    def load(self) -> Any:
        module = importlib.import_module(f"..{self.module}", __package__)
        return getattr(module, self.name) if self.name else module


class Namespace:
    """The public names of `sources` but for the words of `without`, and `names`. The later wins.

    A source is another namespace, a module, or a module's path below `feedline`, which is imported
    on first use. So a program pays only for the parts that it calls.
    """

    def __init__(self, path: str, /, *sources: Any, without: Any = "", **names: Any) -> None:
        self.__name__ = path
        self._sources = sources
        self._without = without.split()
        self._own = names

    @functools.cached_property
    def _names(self) -> dict[str, Any]:
        names: dict[str, Any] = {}
        for source in self._sources:
            names |= _public(Later(source).load() if isinstance(source, str) else source)
        return {name: x for name, x in names.items() if name not in self._without} | self._own

    @property
    def __all__(self) -> list[str]:
        return sorted(self._names)

    def __dir__(self) -> list[str]:
        return self.__all__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__version__":
            raise AttributeError(f"{self.__name__} has no attribute {name!r}")
        names = self._own if name in self._own else self._names
        if name not in names:
            raise MissingNameError(self.__name__, name)
        value = names[name].load() if isinstance(names[name], Later) else names[name]
        setattr(self, name, value)
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve, (self.__name__,)

    def __repr__(self) -> str:
        return f"<Feedline's {self.__name__}>"


class GraphNamespace(Namespace):
    """A namespace of TensorFlow 1's, whose functions build in the default graph."""

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := in_graph(super().__getattr__(name)))
        return value


def _public(source: Any) -> dict[str, Any]:
    if isinstance(source, Namespace):
        return source._names
    return {name: getattr(source, name) for name in source.__all__}


def resolve(path: str) -> Any:
    """What a dotted name stands for. It starts with `tf`, `tf1` or `tfds`."""
    root, *names = path.split(".")
    return functools.reduce(getattr, names, Later(f"compat.{root}").load())


def walk(path: str) -> Iterator[tuple[str, list[str]]]:
    """The namespace at `path` and each one below it, with the other names that it holds."""
    space = resolve(path)
    inner = [name for name in space.__all__ if isinstance(getattr(space, name), Namespace)]
    yield path, sorted(set(space.__all__) - set(inner))
    for name in sorted(inner):
        yield from walk(f"{path}.{name}")


def _nearest(path: str, name: str) -> str | None:
    """The same name in another place, or else a like name in this one."""
    roots = {"tf": ["tf", "tf1"], "tf1": ["tf1", "tf"], "tfds": ["tfds"]}[path.partition(".")[0]]
    for root in roots:
        for place, names in walk(root):
            if name in names:
                return f"{place}.{name}"
    like = difflib.get_close_matches(name, resolve(path).__all__, n=1)
    return f"{path}.{like[0]}" if like else None


def _advice(path: str, name: str) -> str:
    dotted = f"{path}.{name}".replace("tf1.", "tf.")
    package = ".".join(dotted.split(".")[:2])
    if advice := ADVICE.get(dotted) or ADVICE.get(f"{package}.*"):
        return advice
    nearest = _nearest(path, name)
    return f"The nearest name is {nearest}." if nearest else f"See dir({path}) for its names."


def module_getattr(path: str, **on_demand: Callable[[], Any]) -> Callable[[str], Any]:
    """The `__getattr__` of the module `tf`, `tf1` or `tfds`. `on_demand` loads optional names."""

    def __getattr__(name: str) -> Any:
        if name in on_demand:
            return on_demand[name]()
        if name.startswith("_"):
            raise AttributeError(f"{path} has no attribute {name!r}")
        raise MissingNameError(path, name)

    return __getattr__


def public_names(module_globals: dict[str, Any]) -> list[str]:
    """The `__all__` of a module whose every name is meant, unless it starts with `_`."""
    return sorted(name for name in module_globals if not name.startswith("_"))
