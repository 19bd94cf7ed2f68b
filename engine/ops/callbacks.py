"""Calling the user's Python from a graph."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import nest
from ..core import structure
from ..core.context import Context, ElementContext, eager
from ..core.graph import building, current_graph
from ..core.op import Op, as_tensor
from ..core.tensor import EagerTensor
from ..core.values import dtype_of, to_array
from ..dtypes import DType, as_dtype
from ..errors import InvalidArgumentError, OutOfRangeError
from ..spec import TensorSpec, TypeSpec


@contextlib.contextmanager
def _eagerly(context: Context, stream: int) -> Iterator[None]:
    """Ops inside run at once. In a stage, they draw by the element's position, as others do."""
    outer = eager.element
    eager.element = context.iteration(~stream) if type(context) is ElementContext else eager.context
    try:
        with building(None):
            yield
    except StopIteration as error:
        raise OutOfRangeError("The Python function has no more values.") from error
    finally:
        eager.element = outer


def _call(context: Context, *arrays: Any, call: Any, Tout: list[DType], stream: int) -> list[Any]:
    with _eagerly(context, stream):
        return call(arrays)


def _calling(name: str) -> Op:
    return Op(
        name,
        "_*",
        _call,
        lambda *inputs, Tout, **attrs: [TensorSpec(None, dtype) for dtype in Tout],
        stateful=True,
        contextual=True,
    )


PY_FUNC = _calling("PyFunc")
EAGER_PY_FUNC = _calling("EagerPyFunc")


def _listed(func: Any, results: Any, specs: list[TypeSpec], is_single: bool) -> list[Any]:
    """One result for each spec."""
    is_list = isinstance(results, list | tuple)
    if is_single and is_list and len(results) == 1 and hasattr(results[0], "shape"):
        return list(results)
    listed = list(results) if is_list and not is_single else [results] * (results is not None)
    if specs and len(listed) != len(specs):
        raise InvalidArgumentError(
            f"{_name_of(func)} returned {len(listed)} values, but Tout lists {len(specs)}."
        )
    return listed[: len(specs)]


def _name_of(func: Any) -> str:
    return getattr(func, "__name__", repr(func))


def _checked(func: Any, result: Any, dtype: DType) -> np.ndarray:
    """A copy, as the function may use its buffer again."""
    array = to_array(result, None if hasattr(result, "dtype") else dtype, copy=True)
    if array.size and dtype_of(array) is not dtype:
        raise InvalidArgumentError(
            f"{_name_of(func)} returned {dtype_of(array).name}, but Tout says {dtype.name}. "
            "Convert the result, or change Tout."
        )
    return array.astype(dtype.as_numpy_dtype, copy=False)


def _callback(op: Op, func: Any, inp: Any, Tout: Any, name: str | None) -> Any:
    if Tout is None:
        raise TypeError("Pass Tout: the dtype of the result, or a list with one for each result.")
    if func is None:
        return lambda func: functools.wraps(func)(
            lambda *args: _callback(op, func, args, Tout, name)
        )
    if not isinstance(inp, list | tuple):
        raise TypeError(f"inp must be a list of the function's arguments, got {inp!r}.")
    is_plain, is_single = op is PY_FUNC, not isinstance(Tout, list | tuple)
    specs = [t if isinstance(t, TypeSpec) else TensorSpec(None, t) for t in nest.flatten(Tout)]
    inputs = [structure.as_leaf(value) for value in inp]
    input_specs = structure.spec_of(inputs)
    arguments = structure.builder(input_specs, plain=is_plain)

    def call(arrays: Sequence[np.ndarray], is_eager: bool = False) -> list[np.ndarray]:
        # Programs change their arrays in place, which must not reach a source or a cache.
        results = func(*arguments([x.copy() for x in arrays] if is_plain else arrays))
        parts = []
        for spec, result in zip(specs, _listed(func, results, specs, is_single)):
            for part, wanted in zip(spec._to_components(result), spec._component_specs()):
                if not is_plain:
                    part = as_tensor(part, dtype_hint=wanted.dtype)
                # No spec depends on an eager result, and TensorFlow lets it have any dtype.
                is_free = is_eager and is_plain and hasattr(part, "dtype")
                parts.append(
                    _checked(func, part, as_dtype(part.dtype) if is_free else wanted.dtype)
                )
        return parts

    tensors = structure.to_components(input_specs, inputs)
    graph = current_graph(tensors)
    wanted = structure.component_specs(specs)
    if graph is None:
        outputs = [EagerTensor(part) for part in call([np.asarray(x) for x in tensors], True)]
    else:
        dtypes = [spec.dtype for spec in wanted]
        outputs = op(*tensors, call=call, Tout=dtypes, stream=len(graph._nodes), name=name)
    if not specs:
        return None if graph is None else outputs
    for output, spec in zip(outputs, wanted):
        output.set_shape(spec.shape)
    results = structure.from_components(specs, outputs)
    return results[0] if is_single else results


def numpy_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[Any] | None = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Calls `func` on the values of `inp` as NumPy arrays. Without `func`, a decorator.

    `Tout` is the dtype of the result, or a list of dtypes. The results' shapes are unknown.
    """
    return _callback(PY_FUNC, func, inp, Tout, name)


py_func = numpy_function


def py_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[Any] | None = None,
    Tout: Any = None,
    name: str | None = None,
) -> Any:
    """`numpy_function`, where `func` gets eager tensors and may call ops. `Tout` may hold specs."""
    return _callback(EAGER_PY_FUNC, func, inp, Tout, name)
