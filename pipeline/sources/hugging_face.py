"""A Hugging Face dataset read by columns, with no Python object for each number."""

import itertools
from typing import Any

import numpy as np

from ...engine import dtypes, nest
from ...engine.core.columns import Column
from ...engine.spec import TensorSpec
from ...engine.util.lazy import lazy_import

pa = lazy_import("pyarrow")


def stored_table(rows: Any) -> Any:
    """A view of `rows` that gives Arrow tables. None for another class, or with a transform."""
    if (type(rows).__module__, type(rows).__name__) != ("datasets.arrow_dataset", "Dataset"):
        return None
    form = rows.format
    if form["type"] not in (None, "numpy", "torch") or form["format_kwargs"]:
        return None
    return rows.with_format("arrow", None if form["output_all_columns"] else form["columns"])


def read_columns(table: Any, positions: list[int], spec: Any) -> list[Column] | None:
    """What the rows would give. None if any needs a closer look, as an image or a null does."""
    try:
        (batch,) = table[positions].combine_chunks().to_batches()
        columns = _columns(batch.to_struct_array(), spec)
    except (ValueError, pa.ArrowException):
        return None
    return columns if all(map(_fits, columns, nest.flatten(spec))) else None


def _columns(array: Any, spec: Any) -> list[Column]:
    kind, types = array.type, pa.types
    dtype = spec.dtype if type(spec) is TensorSpec else None
    if dtype and dtype.is_floating and types.is_floating(kind):
        return [array.to_numpy(zero_copy_only=False).astype(dtype.as_numpy_dtype)]
    if dtype is dtypes.string and kind in _texts():
        return [array.cast(pa.large_binary()).fill_null(b"").to_numpy(zero_copy_only=False)]
    if array.null_count:
        raise ValueError("What a null means here is decided row by row.")
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        lengths = array.value_lengths().to_numpy()
        return [_split(column, lengths) for column in _columns(array.flatten(), spec)]
    if types.is_struct(kind) and isinstance(spec, dict) and {f.name for f in kind} == set(spec):
        return [c for key, part in nest.items(spec) for c in _columns(array.field(key), part)]
    if dtype and (types.is_integer(kind) if dtype.is_integer else dtype.is_bool and kind == "bool"):
        exact = array.cast(pa.from_numpy_dtype(dtype.as_numpy_dtype))  # Refuses what does not fit.
        return [exact.to_numpy(zero_copy_only=False, writable=True)]
    raise ValueError(f"{kind} is not stored as {spec}.")


def _texts() -> list[Any]:
    return [pa.string(), pa.large_string(), pa.binary(), pa.large_binary()]


def _split(values: Column, lengths: np.ndarray) -> Column:
    if isinstance(values, list) or not len(lengths) or (values.ndim > 1 and not lengths.all()):
        raise ValueError("The inner lists differ in length.")
    if (lengths == lengths[0]).all():
        return values.reshape(len(lengths), lengths[0], *values.shape[1:])
    return [values[a:b] for a, b in itertools.pairwise([0, *lengths.cumsum().tolist()])]


def _fits(column: Column, spec: TensorSpec) -> bool:
    rows = [min(column, key=len), max(column, key=len)] if isinstance(column, list) else []
    return all(
        map(spec.shape.is_compatible_with, [x.shape for x in rows] or [np.shape(column)[1:]])
    )
