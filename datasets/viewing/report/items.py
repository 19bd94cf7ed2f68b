"""A feature's columns as its innermost items, and as one string of bytes for each example.

Such a string is equal only for equal values, since each of its parts states its length first. It
does not depend on the form of the column, which varies from chunk to chunk.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....engine.core import structure
from ....engine.core.columns import Column, dense, lengths_of, rows_of
from ....engine.ragged.tensor import RaggedTensorSpec
from ....engine.spec import TensorSpec
from ...features.plain import as_plain
from ..examples import flatten, items_of

_NOTHING = pa.scalar(b"", pa.large_binary())


class Items(NamedTuple):
    """`lengths[0]` has an entry for each example, and each later one for the rows of the last."""

    lengths: list[np.ndarray]
    values: Any
    """An array whose first axis counts the items, or a list where their shapes may differ."""
    shape: tuple[int | None, ...] | None
    """That of one item. None where they are no tensors."""


def items_in(spec: Any, columns: list[Column], depth: int) -> Items:
    """The items of a feature that lies inside `depth` sequences."""
    if isinstance(spec, TensorSpec) and spec.shape.rank is not None:
        items = _stacked(Items([], columns[0], tuple(spec.shape)), spec)
        for _ in range(depth):
            items = opened(items, spec)
        return items
    if isinstance(spec, RaggedTensorSpec) and 0 < spec.ragged_rank == depth - 1:
        values, *splits = columns
        inner = items_in(spec._component_specs()[0], [values], 1)
        outer = [lengths_of(splits[0]) - 1]
        return inner._replace(lengths=outer + list(map(_row_lengths, splits)))
    build = structure.builder(spec, plain=False)
    rows = [as_plain(build(row)) for row in zip(*map(rows_of, columns))]
    lengths = [np.fromiter(map(len, items_of(rows, n + 1)), np.int64) for n in range(depth)]
    return Items(lengths, items_of(rows, depth + 1), None)


def opened(items: Items, spec: TensorSpec) -> Items:
    """One level further in: the rows of each item are the items."""
    assert items.shape
    values, shape = items.values, items.shape[1:]
    if isinstance(values, np.ndarray):
        lengths = np.full(len(values), values.shape[1])
        values = values.reshape(len(values) * values.shape[1], *values.shape[2:])
    else:
        lengths = lengths_of(values)
        filled = [rows for rows in values if len(rows)]
        is_regular = filled and None not in shape
        values = np.concatenate(filled) if is_regular else [x for rows in filled for x in rows]
    return _stacked(Items([*items.lengths, lengths], values, shape), spec)


def _stacked(items: Items, spec: TensorSpec) -> Items:
    values, shape = dense(items.values), items.shape
    if isinstance(values, list) and shape is not None and None not in shape:
        values = np.stack(values) if values else np.empty((0, *shape), spec.dtype.as_numpy_dtype)
    return items._replace(values=values)


def _row_lengths(splits: Column) -> np.ndarray:
    """Each example's splits start again from 0, and that step is no row."""
    ends = lengths_of(splits).cumsum()
    return np.delete(np.diff(np.concatenate(list(splits))), ends[:-1] - 1)


def as_binary(values: Any) -> Any:
    return pa.array(values, pa.large_binary())


def framed(strings: Any) -> Any:
    """Each after its length."""
    return joined([raw(pc.binary_length(strings).to_numpy()), strings])


def joined(parts: list[Any]) -> Any:
    return pc.binary_join_element_wise(*parts, _NOTHING)


def raw(array: np.ndarray, lengths: np.ndarray | None = None) -> Any:
    """The memory of each row, or of each run of so many rows. All NaNs are one."""
    if array.dtype.kind == "f" and (is_nan := np.isnan(array)).any():
        array = np.where(is_nan, array.dtype.type(np.nan), array)
    bounds = np.arange(len(array) + 1) if lengths is None else _bounds(lengths)
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return _binary(bounds * (len(data) // max(len(array), 1)), pa.py_buffer(data))


def grouped(strings: Any, lengths: np.ndarray) -> Any:
    """Each run of so many strings as one, after their number."""
    _, offsets, data = strings.buffers()
    runs = _binary(np.frombuffer(offsets, np.int64)[strings.offset + _bounds(lengths)], data)
    return joined([raw(lengths), runs])


def _bounds(lengths: np.ndarray) -> np.ndarray:
    return np.append(0, lengths.cumsum())


def _binary(offsets: np.ndarray, data: Any) -> Any:
    buffers = [None, pa.py_buffer(offsets), data]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def spelled(values: Any) -> Any:
    """For items of any kind, one at a time."""
    return as_binary([b"".join(_content(value)) for value in values])


def _content(value: Any) -> Iterator[bytes]:
    if isinstance(value, bytes):
        yield b"b%d:%b" % (len(value), value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield b"a%a:%b" % (value.shape, value.tobytes())
    elif isinstance(value, list | np.ndarray | dict):
        parts = list(flatten(value).values()) if isinstance(value, dict) else value
        yield b"l%d:" % len(parts)
        for part in parts:
            yield from _content(part)
    else:
        yield b"s%a:" % (value,)
