"""Digests of values, Python code and traced plans, which are equal in every process.

The user's code counts by its bytecode and by all that it refers to: globals, cells, defaults,
classes and modules. An installed library counts by its name and version. Any other object counts by
what pickling would store of it.
"""

import copyreg
import dataclasses
import functools
import hashlib
import marshal
import sys
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..util import inspection
from .function import Function
from .tensor import is_symbolic

_PLAIN = frozenset({type(None), type(...), bool, int, float, complex, str, bytes})
_UNSHARED = 2  # The last version of `marshal` that ignores which objects are the same.
_BLOCK_BYTES = 1 << 24


class UnhashableError(TypeError):
    """Nothing tells what an object holds. `names` leads from the nearest variable outwards."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.names: list[str] = []


@dataclasses.dataclass
class Named:
    """A value, and what messages call it."""

    name: str
    value: Any


class Digester:
    """With `lenient`, an object that cannot be hashed counts by its type alone.

    A subclass teaches it more types by extending `_parts`.
    """

    def __init__(self, *, lenient: bool = False) -> None:
        self._lenient = lenient
        self._known: dict[int, tuple[Any, bytes]] = {}  # Holding the object keeps its id taken.
        self._numbers: dict[Any, int] = {}

    def __call__(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            return _hash([marshal.dumps(value, _UNSHARED)])
        if type(value) is Named:
            try:
                return self(value.value)
            except UnhashableError as error:
                error.names.append(value.name)
                raise
        if id(value) not in self._known:
            kind = type(value).__name__.encode()
            # What a value that holds itself finds there.
            self._known[id(value)] = value, _hash([kind, self(getattr(value, "__qualname__", ""))])
            try:
                self._known[id(value)] = value, _hash([kind], self._content(value))
            except UnhashableError:
                if not self._lenient:
                    raise
        return self._known[id(value)][1]

    def _content(self, value: Any) -> Iterable[Any]:
        """Buffers to hash."""
        if type(value) in (list, tuple):
            if _PLAIN.issuperset(map(type, value)):
                return [marshal.dumps(value, _UNSHARED)]
            return map(self, value)
        if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            return _array_content(value)
        if isinstance(value, set | frozenset):
            return sorted(map(self, value))
        return map(self, self._parts(value))

    def _parts(self, value: Any) -> Iterable[Any]:
        """The values that decide what `value` does."""
        if type(value) in (dict, types.MappingProxyType):
            return list(value), list(value.values())
        if isinstance(value, Function):
            return _plan_parts(value)
        if is_symbolic(value):
            return self._number(value), value.dtype, value.shape
        if isinstance(value, types.FunctionType):
            return _function_parts(value)
        if isinstance(value, types.CodeType):
            return _code_parts(value)
        if isinstance(value, types.ModuleType):
            return [inspection.library(value.__name__) or _members(value)]
        if isinstance(value, type):
            own = inspection.library(value.__module__) or (value.__bases__, _members(value))
            return value.__qualname__, own
        return _object_parts(value)

    def _number(self, unknown: Any) -> int:
        """Tells two uses of one thing from uses of two."""
        return self._numbers.setdefault(unknown, len(self._numbers))


def _hash(*groups: Iterable[Any]) -> bytes:
    whole = hashlib.sha256()
    for group in groups:
        for buffer in group:
            whole.update(buffer)
    return whole.digest()


def _array_content(array: np.ndarray) -> Iterable[Any]:
    yield repr((array.dtype, array.shape)).encode()
    rows = np.atleast_1d(array)
    step = max(_BLOCK_BYTES // (rows[:1].nbytes or 1), 1)  # A view is never copied whole.
    for start in range(0, len(rows), step):
        yield rows[start : start + step].tobytes()


def _plan_parts(function: Function) -> Iterable[Any]:
    """Names and lines are left out, and so are the nodes that never run."""
    nodes = function.plan.nodes
    tensors = [*function.parameters, *function.graph.captures.values()]
    tensors += [tensor for node in nodes for tensor in node.outputs]
    numbers = {tensor: number for number, tensor in enumerate(tensors)}
    for node in nodes:
        attrs = {key: value for key, value in node._attrs.items() if key != "_origin"}
        yield node.type, [numbers[tensor] for tensor in node.inputs], attrs
    yield [numbers[tensor] for tensor in function.results], function.output_spec


def _function_parts(function: types.FunctionType) -> Iterable[Any]:
    code = function.__code__
    if library := inspection.library(function.__globals__.get("__name__")):
        yield library, code.co_qualname
        if inspection.is_exported(function):
            return
    else:
        yield code, vars(function)
    yield function.__defaults__, function.__kwdefaults__
    for name, value in inspection.outer_values(function, cells_only=bool(library)):
        if value is inspection.UNDEFINED:
            value = _Undefined()
        yield value if library else Named(f"`{name}`", value)


class _Undefined:
    def __reduce__(self) -> Any:
        raise UnhashableError("a variable that has no value yet")


def _code_parts(code: types.CodeType) -> Iterable[Any]:
    """Its file and lines are left out, so that code may move."""
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_names, code.co_varnames, code.co_freevars
    return code.co_code, code.co_exceptiontable, code.co_consts, arguments, names


def _members(holder: type | types.ModuleType) -> list[Any]:
    """What a class or module defines, without Python's own records of it."""
    members = {
        name: value
        for name, value in vars(holder).items()
        if name not in ("_abc_impl", "__annotate_func__")
        and (not name.startswith("__") or callable(value))
    }
    return [(name, Named(f"`{name}`", members[name])) for name in sorted(members)]


def _object_parts(value: Any) -> Iterable[Any]:
    if isinstance(value, types.MethodType):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, functools.cached_property):
        return [value.func]
    torch = sys.modules.get("torch")
    try:
        if torch and isinstance(value, torch.Tensor):  # Its pickle holds an address.
            flat = value.detach().cpu().contiguous().reshape(-1)
            return str(value.dtype), tuple(value.shape), flat.view(torch.uint8).numpy()
        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    except UnhashableError:
        raise
    except Exception as error:  # Each class refuses in its own way.
        raise UnhashableError(f"an object of type {type(value).__name__}") from error
    if isinstance(reduced, str):  # A global's name, which may be that of a decorated function.
        library = inspection.library(getattr(value, "__module__", None))
        inner = getattr(value, "__wrapped__", type(value))
        return reduced, library or inner
    return *reduced[:3], *(list(items or ()) for items in reduced[3:5])
