"""A Python map keeps the values that its function could see when the stage was made.

Tracing has that effect by nature. Without it, maps made in a loop would all see its last value.
"""

import dis
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any


class _Globals(dict[str, Any]):
    """Falls back on the module, for names that it defines later."""

    def __init__(self, kept: dict[str, Any], module: dict[str, Any]) -> None:
        super().__init__(kept)
        self._module = module

    def __missing__(self, name: str) -> Any:
        return self._module[name]


def snapshot(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy with its own outer variables, but for those to which it assigns."""
    if not isinstance(function, types.FunctionType):
        return function
    code, module = function.__code__, function.__globals__
    read_globals, assigned_globals, assigned_cells = _uses(code)
    scope = module
    if not assigned_globals:
        names = ["__builtins__", "__name__", "__package__", "__spec__", *read_globals]
        scope = _Globals({name: module[name] for name in names if name in module}, module)
    cells = [
        cell if name in assigned_cells or cell == types.CellType() else _copy(cell)
        for name, cell in zip(code.co_freevars, function.__closure__ or ())
    ]
    copy = types.FunctionType(code, scope, None, function.__defaults__, tuple(cells))
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _copy(cell: types.CellType) -> types.CellType:
    return types.CellType(cell.cell_contents)


@functools.lru_cache(maxsize=256)
def _uses(code: types.CodeType) -> list[set[str]]:
    steps = list(_instructions(code))
    kinds = ("LOAD_GLOBAL", "STORE_GLOBAL", "STORE_DEREF")
    return [{step.argval for step in steps if step.opname == kind} for kind in kinds]


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)
