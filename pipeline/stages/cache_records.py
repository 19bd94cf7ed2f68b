"""An element as a record of a file cache.

Each component is its dtype's number in a GraphDef, its rank, its shape and its values, padded to a
multiple of 8 bytes. The values of strings are their lengths, and then their bytes.
"""

import itertools
import struct
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core.columns import Column, Strings
from ...engine.core.values import dtype_of
from ...engine.errors import UnimplementedError
from ...engine.ops.vectors import Vectors, runs
from ..core.chunk import Row

_COMPONENT = struct.Struct("<II")
_WORD = 8
_INT64 = np.dtype("<i8")
_SHORT = 64  # Vectors of this length cost less to copy than to view one by one.
_COPIED_BYTES = 1 << 15  # Larger arrays stay views of their records.


def encode(row: Row) -> bytes:
    parts: list[Any] = []
    for array in row:
        dtype = dtype_of(array)
        if dtype in (dtypes.variant, dtypes.resource):
            raise UnimplementedError("A file cannot cache datasets. Cache after flat_map.")
        parts += _COMPONENT.pack(dtype.as_datatype_enum, array.ndim), np.array(array.shape, "<i8")
        if dtype is dtypes.string:
            strings = array.ravel().tolist()
            parts += np.array(list(map(len, strings)), "<i8"), *strings
        else:
            parts.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        parts.append(bytes(-sum(memoryview(part).nbytes for part in parts) % _WORD))
    return b"".join(parts)


def decode(records: Strings) -> list[Column]:
    """The columns of one record or more, a component at a time."""
    data, (starts, stops) = records.data, records.spans.T
    columns, at = [], starts
    while at[0] < stops[0]:
        dtype = dtypes.as_dtype(_COMPONENT.unpack_from(data, at[0])[0])
        ranks = _values(data, at, np.ones_like(at)) >> 32
        # Where the ranks differ, the shorter shapes are filled up with ones.
        shapes = np.ones((len(at), ranks.max()), np.int64)
        is_size = np.arange(shapes.shape[1]) < ranks[:, None]
        shapes[is_size] = _values(data, at + _WORD, ranks)
        at, sizes = at + _WORD * (1 + ranks), shapes.prod(axis=1)
        if dtype is dtypes.string:
            column, at = _strings(data, at, sizes, _listed(shapes, ranks))
        else:
            kind = np.dtype(dtype.as_numpy_dtype)
            if (ranks == 1).all() and sizes.min() < sizes.max() and sizes.mean() <= _SHORT:
                column = Vectors(_values(data, at, sizes, kind), sizes).column()
            else:
                column = _numbers(data, at, kind, _listed(shapes, ranks))
            at = at + sizes * kind.itemsize
        columns.append(column)
        at += (starts - at) % _WORD
    return columns


def _listed(shapes: np.ndarray, ranks: np.ndarray) -> list[list[int]]:
    """The shape of each row, or just one if that is the shape of all."""
    if (ranks == ranks[0]).all() and (shapes == shapes[0]).all():
        return [shapes[0].tolist()]
    return [shape[:rank] for shape, rank in zip(shapes.tolist(), ranks.tolist())]


def _values(data: bytes, at: np.ndarray, counts: np.ndarray, dtype: np.dtype = _INT64) -> Any:
    """So many values from each offset on, end to end."""
    size = dtype.itemsize
    at_each_byte = np.ndarray(max(len(data) - size + 1, 0), dtype, data, strides=(1,))
    return at_each_byte[at.repeat(counts) + size * runs(0, counts)]


def _numbers(data: bytes, at: np.ndarray, dtype: np.dtype, shapes: list[list[int]]) -> Column:
    size = np.ndarray(shapes[0], dtype, data, at[0]).nbytes
    if len(shapes) == 1 and 0 < size <= _COPIED_BYTES:
        rows = np.ndarray((len(data) - size + 1, size), np.uint8, data, strides=(1, 1))[at]
        return rows.view(dtype).reshape(len(at), *shapes[0])
    pairs = zip(itertools.cycle(shapes), at.tolist())
    return [np.ndarray(shape, dtype, data, start) for shape, start in pairs]


def _strings(
    data: bytes, at: np.ndarray, sizes: np.ndarray, shapes: list[list[int]]
) -> tuple[Column, np.ndarray]:
    """The column, and where each row ends."""
    lengths, edges = _values(data, at, sizes), np.append(0, sizes.cumsum())
    before = np.append(0, lengths.cumsum())
    shifts = at + _WORD * sizes - before[edges[:-1]]
    spans = np.column_stack([before[:-1], before[1:]]) + shifts.repeat(sizes)[:, None]
    strings, ends = Strings(data, spans), shifts + before[edges[1:]]
    if len(shapes) == 1:
        return strings.reshape(len(at), *shapes[0]), ends
    rows = np.split(np.asarray(strings), edges[1:-1])
    return [row.reshape(shape) for row, shape in zip(rows, shapes)], ends
