"""A Hugging Face dataset read by columns, with no Python object for each number."""

from typing import Any

from ...engine import dtypes
from ...engine.core.columns import Column
from ...engine.spec import TensorSpec
from ...engine.util.lazy import lazy_import
from . import arrow_columns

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
        is_plain = _is_plain(batch.to_struct_array(), spec)
        return arrow_columns.chunk_of(batch, spec).columns if is_plain else None
    except (ValueError, pa.ArrowException):
        return None


def _is_plain(array: Any, spec: Any) -> bool:
    """Whether it is stored as the kind of value that `spec` has, and its nulls have one meaning."""
    kind = array.type
    dtype = spec.dtype if type(spec) is TensorSpec else None
    if pa.types.is_floating(kind):
        return dtype is not None and dtype.is_floating
    if arrow_columns.is_text(kind):
        return dtype is dtypes.string
    if array.null_count:
        return False
    if arrow_columns.is_any(kind, "list large_list fixed_size_list"):
        is_shaped = array.value_lengths().to_numpy().all() or not _holds_lists(kind.value_type)
        return is_shaped and _is_plain(array.flatten(), spec)
    if pa.types.is_struct(kind) and isinstance(spec, dict) and set(kind.names) == set(spec):
        return all(_is_plain(array.field(key), part) for key, part in spec.items())
    if pa.types.is_integer(kind):
        return dtype is not None and dtype.is_integer
    return pa.types.is_boolean(kind) and dtype is dtypes.bool


def _holds_lists(kind: Any) -> bool:
    """If so, an empty list of these has a shape that only the row tells."""
    if pa.types.is_struct(kind):
        return any(_holds_lists(field.type) for field in kind)
    return arrow_columns.is_list(kind)
