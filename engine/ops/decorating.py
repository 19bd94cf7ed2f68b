"""`@function`, which here only converts: a pipeline traces its functions anyway."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import nest
from ..core.op import convert_to_tensor
from ..core.tensor import Operand
from ..spec import TensorSpec
from .basics import ensure_shape


def _as_argument(value: Any, spec: Any = None) -> Any:
    if isinstance(spec, TensorSpec):
        tensor = convert_to_tensor(value, dtype_hint=spec.dtype)
        if not spec.is_compatible_with(tensor):
            raise TypeError(f"input_signature asks for {spec}, but got {tensor._type_spec}.")
        return tensor if spec.shape.rank is None else ensure_shape(tensor, spec.shape)
    return convert_to_tensor(value) if isinstance(value, np.ndarray | np.generic) else value


def _as_result(value: Any) -> Any:
    is_data = isinstance(value, Operand | np.ndarray | np.generic | int | float | str | bytes)
    return convert_to_tensor(value) if is_data else value


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    *,
    experimental_relax_shapes: bool | None = None,
) -> Any:
    """A decorator, with or without arguments: arrays go in as tensors, and tensors come out.

    The body runs on each call, eagerly or as part of the function that is being traced.
    """
    if func is None:
        return functools.partial(function, input_signature=input_signature)

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = nest.map_structure(_as_argument, (args, kwargs))
        if input_signature is not None:
            bound = inspect.signature(func).bind(*args, **kwargs)
            first = int(next(iter(bound.arguments), None) == "self")
            values, kwargs = list(bound.args), bound.kwargs
            for place, spec in zip(range(first, len(values)), input_signature):
                parts = zip(nest.flatten_up_to(spec, values[place]), nest.flatten(spec))
                values[place] = nest.pack_sequence_as(spec, [_as_argument(*x) for x in parts])
            args = tuple(values)
        return nest.map_structure(_as_result, func(*args, **kwargs))

    call.python_function = func  # type: ignore[attr-defined]
    return call
