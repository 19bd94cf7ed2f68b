"""The rows of other libraries' datasets as elements: what they hold, and what gaps mean."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import dtypes, nest, ragged
from .core import structure
from .elements import as_element, as_numpy_would
from .errors import InvalidArgumentError
from .ragged import RaggedTensorSpec
from .spec import NoneTensorSpec, TensorSpec

_SCALARS = frozenset({bool, int, float, str, bytes})


def plain(value: Any) -> Any:
    """`value` with arrays for tensors and images, and a dict of lists for a list of dicts."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, np.ndarray):
        # Libraries give an empty list whatever dtype they default to.
        is_list = value.shape == (0,) or (value.dtype == object and value.size)
        return plain(value.tolist()) if is_list else value
    if isinstance(value, list):
        if _SCALARS.issuperset(map(type, value)):
            return value
        if all(isinstance(item, Mapping) for item in value):
            keys = dict.fromkeys(key for item in value for key in item)
            return {key: plain([item.get(key) for item in value]) for key in keys}
        return list(map(plain, value))
    if nest.is_nested(value):
        return nest.like(value, [plain(child) for _, child in nest.items(value)])
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        if value.dtype is torch.bfloat16:
            return plain(value.float().numpy(force=True).astype(dtypes.bfloat16.as_numpy_dtype))
        return plain(value.numpy(force=True))
    is_array = isinstance(value, np.generic) or not hasattr(value, "__array_interface__")
    return value if is_array else np.asarray(value)


def filled(spec: Any, value: Any, path: str = "") -> Any:
    """A plain value whose gaps are what `spec` makes them: NaN, empty text or an empty list."""
    if value is None and not path:
        raise InvalidArgumentError("The element is None. To drop such ones, use ignore_errors().")
    if isinstance(spec, TensorSpec):
        if _is_empty(value) or (value is None and spec.shape.rank == 1):
            sizes = [size or 0 for size in spec.shape or ()]
            return np.empty([0, *sizes[1:]], spec.dtype.as_numpy_dtype)
        return _without_none(value, spec, path) if _has_none(value) else value
    if isinstance(spec, RaggedTensorSpec) and isinstance(value, list) and spec.ragged_rank:
        return ragged.constant(value, spec.dtype, spec.ragged_rank)
    if isinstance(spec, NoneTensorSpec) and not _is_nothing(value):
        raise InvalidArgumentError(
            f"The element{path} has a value, but was None in the first elements. Pass "
            "output_signature, or leave that field out."
        )
    if isinstance(spec, dict) and (value is None or _is_empty(value)):
        value = dict.fromkeys(spec, value)
    if not _alike(spec, value):
        return value  # A composite, or a misfit that is refused next.
    pairs = nest.items(spec)
    return nest.like(spec, [filled(part, value[key], f"{path}[{key!r}]") for key, part in pairs])


def _is_empty(value: Any) -> bool:
    return type(value) is list and not value


def _is_nothing(value: Any) -> bool:
    return all(map(_is_nothing, value)) if type(value) is list else value is None


def _has_none(value: Any) -> bool:
    if type(value) is list:
        return not _SCALARS.issuperset(map(type, value)) and any(map(_has_none, value))
    return value is None


def _without_none(value: Any, spec: TensorSpec, path: str) -> Any:
    if type(value) is list:
        return [_without_none(item, spec, path) for item in value]
    if value is not None:
        return value
    if spec.dtype.is_floating or spec.dtype is dtypes.string:
        return np.nan if spec.dtype.is_floating else b""
    raise InvalidArgumentError(
        f"The element{path} holds None, for which {spec.dtype.name} has no value. Fill it in, "
        "leave that field out, or drop such elements with ignore_errors()."
    )


def _alike(one: Any, other: Any) -> bool:
    """Whether both are structures with the same keys."""
    if isinstance(one, dict):
        return isinstance(other, dict) and one.keys() == other.keys()
    return isinstance(one, tuple) and isinstance(other, tuple | list) and len(one) == len(other)


def learn_spec(rows: Iterable[Any]) -> Any:
    """The spec of the first plain row. For its gaps, as many more are read as it takes."""
    example = None
    for row in rows:
        if _is_whole(example := _completed(example, row)):
            break
    return _spec_of(example, "")


def _is_whole(value: Any) -> bool:
    if isinstance(value, dict | tuple):
        return all(_is_whole(child) for _, child in nest.items(value))
    return not _is_nothing(value)


def _completed(example: Any, row: Any) -> Any:
    if _alike(example, row):
        return nest.like(example, [_completed(old, row[key]) for key, old in nest.items(example)])
    return row if _is_nothing(example) and row is not None else example


def _without_gaps(value: Any) -> Any:
    if _has_none(value) and value is not None:
        return [_without_gaps(item) for item in value if not _is_nothing(item)] or None
    return value


def _spec_of(value: Any, path: str) -> Any:
    if isinstance(value, dict | tuple):
        children = [_spec_of(child, f"{path}[{key!r}]") for key, child in nest.items(value)]
        return nest.like(value, children)
    if _is_nothing(value) and not _has_none(value):
        raise InvalidArgumentError(
            f"from_source cannot tell the dtype of the element{path}, an empty list in all of the "
            "first elements. Pass output_signature, or leave that field out."
        )
    try:
        return structure.spec_of(as_element(as_numpy_would(_without_gaps(value))))._relaxed()
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(
            f"from_source cannot make a tensor of the first element{path}. {error} Give numbers "
            "or text there, in a tuple or dict if they are several tensors, or leave that field "
            "out. For lists of unequal lists, pass an output_signature with a RaggedTensorSpec."
        ) from None
