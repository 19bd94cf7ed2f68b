"""Arrow's arrays as Feedline's columns, with no Python object for each number or text.

A *leaf* is a value that is no list, struct or map. Its name is that of its column and of the
fields on the way, as in `meta/id`. A map is a list of `key` and `value`.
"""

import functools
import itertools
import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...engine import dtypes, nest
from ...engine.core.columns import Column, Strings
from ...engine.ragged import RaggedTensorSpec
from ...engine.spec import TensorSpec
from ...engine.util.lazy import lazy_import
from ...engine.util.limits import NESTING_DEPTH
from ..core.chunk import Chunk

pa = lazy_import("pyarrow")
pc = lazy_import("pyarrow.compute")

EXACT_IN_FLOAT64 = 2**53

Form: TypeAlias = "dict[str, Form] | list[Form] | TensorSpec"
"""How values nest. A list has one item, the form of all its items."""

_TEXT_BYTES = 48  # What Python spends on a text of its own, as each is in a shuffle.
_ARRAY_BYTES = 120  # What NumPy spends on a row's own array.
_TEXTS = "string large_string string_view binary large_binary binary_view fixed_size_binary"
_LISTS = "list large_list fixed_size_list list_view large_list_view map"
_TIMES = "timestamp date time duration"


# Types.


def is_any(kind: Any, names: str) -> bool:
    """Whether a type is of one of these families, named as in `pyarrow.types`."""
    return any(test(kind) for test in _tests(names))


@functools.cache
def _tests(names: str) -> list[Any]:
    return [getattr(pa.types, f"is_{name}") for name in names.split()]


def stored_type(kind: Any) -> Any:
    """The type of the values behind an extension or a dictionary."""
    if isinstance(kind, pa.BaseExtensionType):
        return stored_type(kind.storage_type)
    return stored_type(kind.value_type) if pa.types.is_dictionary(kind) else kind


def is_text(kind: Any) -> bool:
    return is_any(kind, _TEXTS)


def is_list(kind: Any) -> bool:
    return is_any(kind, _LISTS)


def is_whole(kind: Any) -> bool:
    """Whether it has no value of its own to put in a gap."""
    return is_any(kind, f"integer boolean {_TIMES}")


def overhead_of(kind: Any) -> int:
    """The bytes that a column spends on each such value, beside what Arrow does."""
    if is_list(kind) and not pa.types.is_fixed_size_list(kind):
        return _ARRAY_BYTES
    return _TEXT_BYTES * is_text(stored_type(kind))


def item_of(kind: Any) -> Any:
    """The field of a list's items."""
    if not pa.types.is_map(kind):
        return kind.value_field
    pair = [kind.key_field.with_name("key"), kind.item_field.with_name("value")]
    return pa.field("item", pa.struct(pair))


def logical_shape(tensor: Any) -> list[int]:
    """A tensor's type states its shape as it is stored, and maybe another order of the axes."""
    return [tensor.shape[axis] for axis in tensor.permutation or range(len(tensor.shape))]


def form_of(schema: Any, with_gaps: Collection[str] = (), large: Collection[str] = ()) -> Form:
    """What holds every value unchanged. `gaps_in` and `large_in` tell the names to pass.

    Whole numbers with gaps become float64, or text if they are also too large for that.
    """

    def of_fields(fields: Any, prefix: str, depth: int) -> Form:
        names = [field.name for field in fields]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"two columns are named {prefix + twice!r}")
        return {field.name: of_field(field, prefix + field.name, depth + 1) for field in fields}

    def of_field(field: Any, name: str, depth: int) -> Form:
        NESTING_DEPTH.check(f"The column {name!r}", depth)
        if (field.metadata or {}).get(b"ARROW:extension:name") == b"arrow.py_extension_type":
            raise ValueError(f"the type of {name!r} is a pickle, and Feedline never unpickles")
        kind = stored_type(field.type)
        if pa.types.is_struct(kind):
            return of_fields(kind, f"{name}/", depth)
        if not is_list(kind):
            return TensorSpec([], _dtype(kind, name, name in with_gaps, name in large))
        item = of_field(item_of(kind), name, depth + 1)
        if not (pa.types.is_fixed_size_list(kind) and isinstance(item, TensorSpec)):
            return [item]
        is_tensor = isinstance(field.type, pa.FixedShapeTensorType)
        if is_tensor and (axes := field.type.permutation) and axes != np.argsort(axes).tolist():
            raise ValueError(
                f"the axes of {name!r} are stored in the order {axes}, which pyarrow and Arrow's "
                "specification take in opposite ways (write it from np.ascontiguousarray)"
            )
        shape = [*(logical_shape(field.type) if is_tensor else [kind.list_size]), *item.shape]
        if f"{name}[]" in with_gaps:
            return [TensorSpec(shape[1:], item.dtype)]
        return TensorSpec(shape, item.dtype)

    return of_fields(schema, "", 0)


def _dtype(kind: Any, name: str, has_gaps: bool, is_large: bool) -> dtypes.DType:
    if is_text(kind) or is_any(kind, "decimal null"):
        return dtypes.string
    if is_whole(kind) and has_gaps:
        return dtypes.string if is_large else dtypes.float64
    if is_any(kind, _TIMES):
        return dtypes.int64
    if is_whole(kind) or pa.types.is_floating(kind):
        return dtypes.as_dtype(pa.nulls(0, kind).to_numpy(zero_copy_only=False).dtype)
    raise ValueError(f"{name!r} has the type {kind}, which no tensor holds")


def spec_of_form(form: Form, lists: int = 0) -> Any:
    """A list of structs is a dict of lists, and lists of lists are ragged."""
    if isinstance(form, dict):
        return {name: spec_of_form(part, lists) for name, part in form.items()}
    if isinstance(form, list):
        return spec_of_form(form[0], lists + 1)
    shape = [None] * lists + form.shape.as_list()
    if lists > 1:
        return RaggedTensorSpec(shape, form.dtype, lists - 1)
    return TensorSpec(shape, form.dtype)


# Values.


class _Leaf(NamedTuple):
    name: str
    values: Any
    """Those of all rows, in one Arrow array."""
    lists: tuple[Any, ...]
    """The arrays of lists around them, from the outermost in."""


def _leaves(array: Any, name: str, lists: tuple[Any, ...] = ()) -> Iterator[_Leaf]:
    """In the order of a spec's. A missing struct leaves a gap in each of its fields."""
    kind = array.type
    if isinstance(kind, pa.FixedShapeTensorType):
        yield from _leaves(_as_lists(array.storage, kind), name, lists)
    elif isinstance(kind, pa.BaseExtensionType):
        yield from _leaves(array.storage, name, lists)
    elif pa.types.is_dictionary(kind):
        yield from _leaves(_widened(array.dictionary).take(array.indices), name, lists)
    elif pa.types.is_struct(kind):
        for key, part in nest.items(dict(zip(kind.names, array.flatten()))):
            yield from _leaves(part, f"{name}/{key}", lists)
    elif pa.types.is_map(kind):
        yield from _leaves(array.view(pa.list_(item_of(kind))), name, lists)
    elif is_list(kind):
        yield from _leaves(array.flatten(), name, (*lists, array))
    elif is_any(kind, _TIMES):
        yield _Leaf(name, array.view(f"int{kind.bit_width}"), lists)
    else:
        yield _Leaf(name, array, lists)


def _as_lists(tensors: Any, kind: Any) -> Any:
    """Flat tensors with a level of lists for each dimension."""
    items, missing, shape = tensors.flatten(), tensors.is_null(), logical_shape(kind)
    if len(items) and (axes := kind.permutation) and axes != sorted(axes):
        stored = np.arange(len(items)).reshape(-1, *kind.shape)
        items = items.take(stored.transpose(0, *(axis + 1 for axis in axes)).ravel())
    for size in reversed(shape[1:]):
        items = pa.FixedSizeListArray.from_arrays(items, size)
    edges = np.append(0, np.cumsum(~missing.to_numpy(zero_copy_only=False))) * math.prod(shape[:1])
    return pa.LargeListArray.from_arrays(edges, items, mask=missing)


def _widened(array: Any) -> Any:
    """Text with offsets that reach past 2 GiB."""
    return array.cast(pa.large_binary()) if is_text(array.type) else array


def _all_leaves(batch: Any) -> Iterator[_Leaf]:
    for name, column in zip(batch.column_names, batch.columns):
        yield from _leaves(column, name)


def gaps_in(batch: Any) -> set[str]:
    """The names of the leaves with gaps; and with `[]` added, of those in a missing list."""
    found = set()
    for name, values, lists in _all_leaves(batch):
        if values.null_count:
            found.add(name)
        if any(level.null_count for level in lists):
            found.add(f"{name}[]")
    return found


def large_in(batch: Any) -> set[str]:
    """The names of the leaves with integers that float64 may not hold."""
    return {
        name
        for name, values, _ in _all_leaves(batch)
        if pa.types.is_integer(values.type)
        if any(abs(end or 0) > EXACT_IN_FLOAT64 for end in pc.min_max(values).as_py().values())
    }


def chunk_of(batch: Any, spec: Any, classes: Collection[str] = ()) -> Chunk:
    """The rows of a record batch. Raises ValueError where a value would change.

    A gap is NaN, empty text or an empty list, and -1 in the leaves named in `classes`.
    """
    columns: list[Column] = []
    for key, part in nest.items(spec):
        leaves = _leaves(batch.column(key), key)
        for leaf, leaf_spec in zip(leaves, nest.flatten(part), strict=True):
            try:
                values = leaf.values.fill_null(-1) if leaf.name in classes else leaf.values
                columns += _nested(_flat(values, leaf_spec.dtype), leaf.lists, leaf_spec)
            except ValueError as error:
                raise ValueError(f"{leaf.name!r} does not fit {leaf_spec}: {error}") from None
    return Chunk(columns, batch.num_rows)


def _flat(values: Any, dtype: dtypes.DType) -> np.ndarray | Strings:
    if dtype is dtypes.string:
        return _strings(values if is_text(values.type) else values.cast(pa.large_string()))
    if values.null_count and not dtype.is_floating:
        raise ValueError("it has a gap")
    wanted = pa.from_numpy_dtype(dtype.as_numpy_dtype)
    exact = values if values.type == wanted else values.cast(wanted)  # Refuses what does not fit.
    return exact.to_numpy(zero_copy_only=False)


def _strings(texts: Any) -> Strings:
    if not len(texts):
        return Strings.of([])
    if not (is_narrow := is_any(texts.type, "string binary")):
        texts = _widened(texts)
    _, offsets, data = texts.buffers()
    width = 4 if is_narrow else 8
    edges = np.frombuffer(offsets, f"i{width}", len(texts) + 1, width * texts.offset)
    spans = np.subtract(edges.repeat(2)[1:-1], edges[0], dtype=np.int64).reshape(-1, 2)
    if texts.null_count:
        spans[texts.is_null().to_numpy(zero_copy_only=False)] = 0
    return Strings(memoryview(data or b"").cast("B")[edges[0] : edges[-1]].toreadonly(), spans)


def _nested(values: Any, lists: tuple[Any, ...], spec: Any) -> list[Column]:
    """The components of `spec`, from a leaf's values."""
    if len(lists) != spec.shape.rank:
        raise ValueError(f"it has {len(lists)} dimensions")
    levels = [level.value_lengths().fill_null(0).to_numpy() for level in lists]
    ragged_rank = getattr(spec, "ragged_rank", 0)
    for axis in reversed(range(len(levels))):
        lengths, size = levels[axis], spec.shape[axis]
        if size is not None and (lengths != size).any():
            raise ValueError(f"a list has {lengths[lengths != size][0]} items")
        if size is None and axis <= ragged_rank:
            return _rows(values, levels[: axis + 1])
        if size is None and (len(set(lengths.tolist())) != 1 or not values.shape[0]):
            raise ValueError("the inner lists differ in length")
        values = values.reshape(
            len(lengths), lengths[0] if size is None else size, *values.shape[1:]
        )
    return [values]


def _rows(values: Any, levels: list[np.ndarray]) -> list[Column]:
    """Each row's values, and then its splits for each inner level of lists."""
    lengths = levels[0]
    if len(levels) == 1 and len(lengths) and (lengths == lengths[0]).all():
        return [values.reshape(len(lengths), lengths[0], *values.shape[1:])]
    edges, *inner = (np.append(0, level.cumsum(dtype=np.int64)) for level in levels)
    splits: list[Column] = []
    for level in inner:
        splits.append([level[a : b + 1] - level[a] for a, b in itertools.pairwise(edges.tolist())])
        edges = level[edges]
    values = np.asarray(values)
    return [[values[a:b] for a, b in itertools.pairwise(edges.tolist())], *splits]
