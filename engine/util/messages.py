"""Protobuf messages, declared in the syntax of a .proto file and built on first use.

They live in a descriptor pool of Feedline's own, so they import beside TensorFlow's messages of
the same names. No code is generated, so no protobuf release is pinned.

    _schema = Schema(__name__, "message Point { repeated float coordinates = 1; }")
    Point = _schema.message("Point")
"""

import copyreg
import functools
import importlib
import re
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from .lazy import lazy_import

descriptor_pb2 = lazy_import("google.protobuf.descriptor_pb2")
descriptor_pool = lazy_import("google.protobuf.descriptor_pool")
message_factory = lazy_import("google.protobuf.message_factory")

_PACKAGE = "tensorflow"
_lock = threading.RLock()


@functools.cache
def _pool() -> Any:
    return descriptor_pool.DescriptorPool()


class Schema:
    """The proto3 messages and enums that one module declares.

    `text` may hold `message` and `enum` (nested too), `oneof`, `repeated`, `map<,>` and `//`
    comments. `imports` are the schemas whose types it names.
    """

    def __init__(self, module: str, text: str, imports: Sequence["Schema"] = ()) -> None:
        self._module = module
        self._text = text
        self._imports = imports
        self._file: Any = None

    def message(self, name: str) -> Any:
        """A stand-in for a message's class: call it, read its attributes, use `isinstance`."""
        load = functools.cache(lambda: self._build_class(name))
        return _StandIn(name, (), {"__module__": self._module, "_load": staticmethod(load)})

    def _build_class(self, name: str) -> Any:
        with _lock:
            self._register()
            return _message_class(f"{_PACKAGE}.{name}")

    def _register(self) -> None:
        if self._file is not None:
            return
        file = descriptor_pb2.FileDescriptorProto(
            name=self._module, package=_PACKAGE, syntax="proto3"
        )
        for other in self._imports:
            other._register()
            file.dependency.append(other._module)
        words = iter(re.findall(r"[-\w.]+|[{}]", re.sub(r"//.*", "", self._text)))
        _declare(words, file, file.message_type)
        self._file = _pool().AddSerializedFile(file.SerializeToString())
        for descriptor in self._file.message_types_by_name.values():
            copyreg.pickle(_message_class(descriptor.full_name), self._reduce)

    def _reduce(self, message: Any) -> tuple[Any, ...]:
        return _unpickle, (self._module, message.DESCRIPTOR.name, message.SerializeToString())


class _StandIn(type):
    _load: Any

    def __call__(cls, *args: Any, **fields: Any) -> Any:
        return cls._load()(*args, **fields)

    def __instancecheck__(cls, instance: object) -> bool:
        # A value that is no message is told apart without loading protobuf.
        return hasattr(type(instance), "DESCRIPTOR") and isinstance(instance, cls._load())

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(cls._load(), name)


@functools.cache
def _message_class(full_name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(full_name))


def _unpickle(module: str, name: str, serialized: bytes) -> Any:
    return getattr(importlib.import_module(module), name).FromString(serialized)


def _declare(words: Iterator[str], scope: Any, messages: Any, **in_oneof: int) -> None:
    """Adds the declarations up to the closing brace to `scope`, a file or a message."""
    for word in words:
        if word == "}":
            return
        if word not in ("message", "enum", "oneof"):
            _add_field(word, words, scope, **in_oneof)
            continue
        name, _brace = next(words), next(words)
        if word == "message":
            message = messages.add(name=name)
            _declare(words, message, message.nested_type)
        elif word == "oneof":
            scope.oneof_decl.add(name=name)
            _declare(words, scope, messages, oneof_index=len(scope.oneof_decl) - 1)
        else:
            values = scope.enum_type.add(name=name).value
            for label in iter(words.__next__, "}"):
                values.add(name=label, number=int(next(words)))


def _add_field(kind: str, words: Iterator[str], message: Any, **in_oneof: int) -> None:
    repeated = kind in ("repeated", "map")
    if kind == "map":
        key, value, name = next(words), next(words), next(words)
        kind = name.title().replace("_", "") + "Entry"
        entry = message.nested_type.add(name=kind, options={"map_entry": True})
        _add_field(key, iter(("key", "1")), entry)
        _add_field(value, iter(("value", "2")), entry)
    else:
        kind, name = next(words) if repeated else kind, next(words)
    label = "LABEL_REPEATED" if repeated else "LABEL_OPTIONAL"
    typed = {"type": f"TYPE_{kind.upper()}"} if kind.islower() else {"type_name": kind}
    message.field.add(name=name, number=int(next(words)), label=label, **typed, **in_oneof)
