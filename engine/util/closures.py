"""A Python map keeps the values that its function could see when the stage was made.

Tracing has that effect by nature. Without it, maps made in a loop would all see its last value.
"""

import functools
import gc
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from .inspection import instructions

_Module = dict[str, Any]


class _Uses(NamedTuple):
    read_globals: set[str]
    assigned_globals: set[str]
    assigned_cells: set[str]


class _Globals(dict[str, Any]):
    """Falls back on the module, for names that it defines later or that a helper assigns."""

    def __init__(self, kept: dict[str, Any], module: _Module) -> None:
        super().__init__(kept)
        self._module = module
        self._followed: set[str] = set()

    def __missing__(self, name: str) -> Any:
        value = self._module[name]
        if name not in self._followed:  # It may be a helper that was defined after the stage.
            self.share(_functions_behind(value, self._module))
            self._followed.add(name)
        return value

    def share(self, helpers: Iterable[types.FunctionType]) -> None:
        """Leaves to the module the names that `helpers` assign."""
        for helper in helpers:
            for name in _uses(helper.__code__).assigned_globals:
                self.pop(name, None)


def snapshot(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy with its own outer variables, but for those that it or its helpers assign."""
    if not isinstance(function, types.FunctionType):
        return function
    code, module = function.__code__, function.__globals__
    helpers = list(_functions_behind(function, module))
    scope = module
    if not _uses(code).assigned_globals:
        names = ["__builtins__", "__name__", "__package__", "__spec__", *_uses(code).read_globals]
        scope = _Globals({name: module[name] for name in names if name in module}, module)
        scope.share(helpers)
    shared = {
        id(cell)
        for helper in helpers
        for name, cell in zip(helper.__code__.co_freevars, helper.__closure__ or ())
        if name in _uses(helper.__code__).assigned_cells
    }
    cells = [
        cell if id(cell) in shared or cell == types.CellType() else _copy(cell)
        for cell in function.__closure__ or ()
    ]
    copy = types.FunctionType(code, scope, None, function.__defaults__, tuple(cells))
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _copy(cell: types.CellType) -> types.CellType:
    return types.CellType(cell.cell_contents)


def _functions_behind(start: Any, module: _Module) -> Iterator[types.FunctionType]:
    """The functions of `module` that `start` is or may call. No others can assign its variables."""
    waiting, seen = [start], {id(module): module}  # Holding an object keeps its id taken.
    while waiting:
        if id(value := waiting.pop()) in seen:
            continue
        seen[id(value)] = value
        waiting += filter(gc.is_tracked, _held_by(value))  # Numbers and strings hold nothing.
        if type(value) is types.FunctionType and value.__globals__ is module:
            waiting += map(module.get, _uses(value.__code__).read_globals)
            yield value


def _held_by(value: Any) -> Iterable[Any]:
    """Of a collection, which may be all of someone's data, only the members that can be called."""
    kind = type(value)
    if kind is types.FunctionType:
        return *(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__
    if issubclass(kind, types.ModuleType):
        return ()
    if issubclass(kind, dict | list | tuple | set | frozenset):
        return kind, *filter(callable, gc.get_referents(value))
    # An object with slots may answer in its own way when asked for what it lacks.
    return *gc.get_referents(value), *(vars(value).values() if kind.__dictoffset__ else ())


@functools.lru_cache(maxsize=256)
def _uses(code: types.CodeType) -> _Uses:
    steps = list(instructions(code))
    kinds = ("LOAD_GLOBAL", "STORE_GLOBAL", "STORE_DEREF")
    return _Uses(*({step.argval for step in steps if step.opname == kind} for kind in kinds))
