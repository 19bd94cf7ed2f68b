"""How the functions of dense tensors also take ragged and sparse ones, without importing them."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .op import NotDenseError

F = TypeVar("F", bound=Callable[..., Any])

# `ragged` fills this table. Each entry takes the dense function, and then its arguments.
OVERLOADS: dict[str, Callable[..., Any]] = {}


def overloaded(kind: str) -> Callable[[F], F]:
    """Hands a call with a composite among its tensors to `OVERLOADS[kind]`."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def either(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except NotDenseError:
                pass
            return OVERLOADS[kind](function, *args, **kwargs)

        return cast(F, either)

    return decorate
