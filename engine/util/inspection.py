"""What a Python function uses outside itself, and where the user's code ends."""

import builtins
import contextlib
import dis
import functools
import importlib.util
import os
import pathlib
import sys
import types
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

UNDEFINED = object()

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_CELL_LOADS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")


def library(module_name: str | None) -> tuple[Any, ...] | None:
    """What identifies a module that is installed. None for one of the user's."""
    if not module_name or module_name == "__main__":
        return None
    package = module_name.partition(".")[0]
    paths = (_attribute(name, "__file__") for name in (module_name, package))
    path = next(filter(None, paths), None)
    if not _is_installed(package, path):
        return None
    return module_name, str(_attribute(package, "__version__")), _source_checksum(path)


def _attribute(module_name: str, name: str) -> Any:
    """Never through the module's `__getattr__`, which may import or warn."""
    return getattr(sys.modules.get(module_name), "__dict__", {}).get(name)


def _is_installed(package: str, path: str | None) -> bool:
    if package == "feedline":
        return True
    if path is None:
        return package in sys.stdlib_module_names
    folders = path.split(os.sep)
    return path.startswith(_STANDARD_LIBRARY) or bool(
        {"site-packages", "dist-packages"} & {*folders}
    )


@functools.cache
def _source_checksum(path: str | None) -> int | None:
    """A package may be installed again with other code and the same version."""
    is_source = path and path.endswith(".py") and os.path.isfile(path)
    return zlib.crc32(pathlib.Path(path).read_bytes()) if path and is_source else None


def is_exported(function: types.FunctionType) -> bool:
    """Whether a library has it under its name, and so did not make it from the user's values."""
    return bool(library(function.__module__)) and (
        _attribute(function.__module__, function.__name__) is function
    )


def outer_values(function: types.FunctionType, *, cells_only: bool) -> Iterator[tuple[str, Any]]:
    """The cells, globals and imports that it uses. Of `module.name`, only that member counts."""
    cells = dict(zip(function.__code__.co_freevars, map(_content, function.__closure__ or ())))
    if cells_only:
        yield from ((name, value) for name, value in cells.items() if value is not UNDEFINED)
        return
    steps = list(instructions(function.__code__))
    assigned = {step.argval for step in steps if step.opname.startswith("STORE_")}
    for at, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level, names = steps[at - 2].argval, steps[at - 1].argval
            yield step.argval, _imported(step.argval, function.__globals__, names, level)
            continue
        if step.opname in _GLOBAL_LOADS:
            value = _global(function, step.argval)
        elif step.opname in _CELL_LOADS and step.argval in cells:
            value = cells[step.argval]
        else:
            continue
        if value is not UNDEFINED or step.argval not in assigned:
            yield step.argval, _member(value, steps, at + 1)


def instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from instructions(constant)


def _content(cell: types.CellType) -> Any:
    return UNDEFINED if cell == types.CellType() else cell.cell_contents


def _global(function: types.FunctionType, name: str) -> Any:
    try:
        return function.__globals__[name]
    except KeyError:
        return getattr(builtins, name, UNDEFINED)


def _member(value: Any, steps: Sequence[dis.Instruction], at: int) -> Any:
    """Follows the attributes that are taken of the user's modules from step `at` on."""
    while (
        isinstance(value, types.ModuleType)
        and not library(value.__name__)
        and steps[at].opname in ("LOAD_ATTR", "LOAD_METHOD")
    ):
        value, at = getattr(value, steps[at].argval, UNDEFINED), at + 1
    return value


def _imported(name: str, scope: dict[str, Any], names: Any, level: int) -> Any:
    """The user's module that an `import` in a function gives. A library is left unimported."""
    package = name.partition(".")[0]
    if not level:
        if package == "__main__" or (spec := importlib.util.find_spec(package)) is None:
            return None
        if _is_installed(package, spec.origin if spec.has_location else None):
            return None
    with contextlib.suppress(ImportError):  # The function may expect that.
        return __import__(name, scope, None, names, level)
    return None
