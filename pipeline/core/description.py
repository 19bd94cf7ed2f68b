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
    cls.__doc__ = cls.__doc__ or cls.__name__  # Deriving one would slow every start.
    return dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)


@frozen
class Description:
    """A node, or a part of one."""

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
