"""Descriptions: the frozen records of which pipelines are made.

A field may hold a graph tensor, alone or in a tuple. Before the pipeline runs, `binding` replaces
it by its array.
"""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, TypeVar, dataclass_transform

import numpy as np

from ...engine.core.tensor import Operand, Tensor, is_symbolic
from ...engine.errors import InvalidArgumentError

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
def frozen(cls: type[T]) -> type[T]:
    """A frozen dataclass without generated methods, compiling which would slow every start."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # So would deriving one.
    record: Any = dataclasses.dataclass(init=False, eq=False, repr=False)(cls)
    fields = dataclasses.fields(record)
    positional = [field.name for field in fields if not field.kw_only]
    defaults = {x.name: x.default for x in fields if x.default is not dataclasses.MISSING}
    factories = {x.name: x.default_factory for x in fields if callable(x.default_factory)}

    def initialize(self: Any, *values: Any, **named: Any) -> None:
        own = vars(self)
        own.update(defaults)
        own.update(zip(positional, values), **named)
        own.update({name: make() for name, make in factories.items() if name not in own})
        if len(own) != len(fields) or len(values) > len(positional):
            raise TypeError(f"{cls.__name__} has the fields {[field.name for field in fields]}.")
        self.__post_init__()

    record.__init__ = initialize
    return record


@frozen
class Description:
    """A node, or a part of one."""

    def __post_init__(self) -> None:
        pass

    def __setattr__(self, name: str, value: Any) -> None:
        raise dataclasses.FrozenInstanceError(f"The {name} of a description cannot change.")

    def arguments(self) -> Iterator[Any]:
        """The values of its fields, with plain tuples taken apart."""
        for field in self.__dataclass_fields__:
            if field in self.__dict__:
                value = self.__dict__[field]
                yield from value if type(value) is tuple else (value,)

    @functools.cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        """The graph tensors, here and upstream, that must be bound before it can run."""
        found: list[Tensor] = []
        for value in self.arguments():
            if isinstance(value, Description):
                found += value.tensors
            elif is_symbolic(value):
                found.append(value)
        return tuple({id(tensor): tensor for tensor in found}.values())

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key in self.__dataclass_fields__}


def whole_number(value: Any, what: str, least: int | None = None) -> Any:
    """`value` as an int. None and a graph's tensor stay as they are."""
    if type(value) is int and (least is None or value >= least):
        return value
    if isinstance(value, Operand):
        value = value._as_tensor()
    if value is None or is_symbolic(value):
        return value
    number = np.asarray(value).item() if np.shape(value) == () else value
    if not isinstance(number, int | float) or number % 1:
        raise TypeError(f"The {what} must be a whole number, but is {value!r}.")
    if least is not None and number < least:
        raise InvalidArgumentError(f"The {what} must be at least {least}, but is {number}.")
    return int(number)
