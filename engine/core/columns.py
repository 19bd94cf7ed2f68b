"""A column: the values of one tensor for many elements.

It is *dense*, an array whose first axis counts the elements; or a list of arrays, where their
shapes differ or they are too large to be worth copying together; or `Strings`, which any code may
take for such a list.
"""

import contextlib
import itertools
import math
import mmap
import operator
from collections.abc import Iterator, Sequence, Sized
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _cutting
from .values import box, read_only

_STACK_BYTES = 1 << 15
_SLACK_BYTES = 1 << 16  # Keeping this much alive in vain is cheaper than a copy.
_OBJECT_BYTES = 48
_SAMPLE_SIZE = 64
_WIDE_ROW = 64


def lengths_of(rows: "Sequence[Sized] | Column") -> np.ndarray:
    return np.fromiter(map(len, rows), np.int64, len(rows))


class Strings:
    """Strings in one buffer. The last axis of `spans`, of int64, is where each starts and stops.

    Making and freeing a `bytes` for each small record would hold the GIL longer than all else does.
    Neither part ever changes. The buffer may be a view of another library's memory, as Arrow's is.
    A row is a new object array; several rows are `Strings` again.
    """

    __slots__ = ("buffer", "spans")
    dtype = np.dtype(object)

    def __init__(self, buffer: bytes | memoryview, spans: np.ndarray) -> None:
        self.buffer = buffer
        self.spans = spans

    @property
    def data(self) -> bytes:
        """The buffer, for code that takes only `bytes`. A view is copied, once."""
        self.buffer = data = bytes(self.buffer)
        return data

    def __reduce__(self) -> tuple[Any, ...]:
        return Strings, (bytes(self.buffer), self.spans)

    @classmethod
    def of(cls, values: "Sequence[bytes] | np.ndarray | Strings") -> "Strings":
        """From an object array of any rank, or a flat list."""
        if isinstance(values, Strings):
            return values
        if isinstance(values, np.ndarray):
            return cls.of(values.ravel().tolist()).reshape(values.shape)
        return cls.end_to_end(b"".join(values), lengths_of(values))

    @classmethod
    def end_to_end(cls, buffer: bytes | memoryview, lengths: np.ndarray) -> "Strings":
        spans = lengths.cumsum().repeat(2).reshape(-1, 2)
        spans[:, 0] -= lengths
        return cls(buffer, spans)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.spans.shape[:-1]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def lengths(self) -> np.ndarray:
        return self.spans[..., 1] - self.spans[..., 0]

    def reshape(self, *shape: Any) -> "Strings":
        """Takes sizes or a tuple of them, as an array's method does. The buffer is not copied."""
        sizes = shape[0] if shape and isinstance(shape[0], tuple) else shape
        return Strings(self.buffer, self.spans.reshape(*sizes, 2))

    @property
    def pieces(self) -> _cutting.Pieces:
        return _cutting.spanned(self.buffer, self.spans.reshape(-1, 2))

    def flat(self) -> list[bytes]:
        return self.pieces.cut()

    def values(self) -> Iterator[Any]:
        """Each row as `bytes` or an array of them, made as it is asked for where that pays."""
        count, *shape = self.shape
        if shape and (width := math.prod(shape)) < _WIDE_ROW:
            return iter(np.asarray(self))
        cuts = _cutting.Cuts(self.pieces)
        if not shape:
            return cuts
        return (np.fromiter(cuts, object, width).reshape(shape) for _ in range(count))

    def decoded(self) -> list[str]:
        return _cutting.decode(self.buffer, self.spans.reshape(-1, 2))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = self.flat()
        return np.fromiter(values, object, len(values)).reshape(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(rows_of(np.asarray(self)))

    def __getitem__(self, rows: int | slice | np.ndarray) -> Any:
        if isinstance(rows, slice):
            return Strings(self.buffer, self.spans[rows])._trimmed()
        if isinstance(rows, np.ndarray):
            return Strings(self.buffer, self.spans.take(rows, axis=0))._trimmed()
        if (spans := self.spans[rows]).ndim > 1:
            return np.asarray(Strings(self.buffer, spans))
        start, stop = spans.tolist()
        return box(bytes(self.buffer[start:stop]))

    def _trimmed(self) -> "Strings":
        """With a buffer of its own, if it uses little of the one that it has."""
        used = int(self.lengths.sum())
        if not _is_wasteful(len(self.buffer), used):
            return self
        if not used:
            return Strings(b"", np.zeros_like(self.spans))
        start, stop = self.spans.min(), self.spans.max()
        if stop - start <= 2 * used:
            return Strings(bytes(self.buffer[start:stop]), self.spans - start)
        return Strings.of(self.flat()).reshape(self.shape)


class Borrowed(Strings):
    """Strings that still lie in other columns. They are copied once `buffer` or `spans` is needed.

    Whoever lends them settles their `pieces` before it counts those columns as freed.
    """

    __slots__ = ("_pieces", "_shape")

    def __init__(self, pieces: _cutting.Pieces, shape: tuple[int, ...]) -> None:
        self._pieces, self._shape = pieces, shape

    def __getattr__(self, name: str) -> Any:
        if name in Strings.__slots__:  # Python asks only while the slot is empty.
            own = self.settled()
            self.buffer, self.spans = own.buffer, own.spans
        return object.__getattribute__(self, name)

    def settled(self) -> Strings:
        return Strings.end_to_end(self.pieces.settle(), self.pieces.lengths).reshape(self.shape)

    @property
    def pieces(self) -> _cutting.Pieces:
        return self._pieces

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def lengths(self) -> np.ndarray:
        return self.pieces.lengths.reshape(self.shape)

    def reshape(self, *shape: Any) -> Strings:
        return Borrowed(self.pieces, self.lengths.reshape(*shape).shape)


Column: TypeAlias = np.ndarray | list[np.ndarray] | Strings


class Same(NamedTuple):
    """Stands for a column while a plan runs, where every element has this one value."""

    value: np.ndarray


def dense(column: Any) -> Any:
    """`Strings` as an object array, and any other column as it is."""
    return np.asarray(column) if isinstance(column, Strings) else column


def rows_of(column: Column | Same) -> Any:
    """An iterable of each element's array. It is endless for `Same`."""
    if isinstance(column, Same):
        return itertools.repeat(column.value)
    column = dense(column)
    if isinstance(column, np.ndarray) and column.ndim == 1:
        return [column[row, ...] for row in range(len(column))]
    return column


def count_of(columns: Sequence[Column | Same]) -> int:
    """How many rows they have; 0 if none of them can tell."""
    return next((len(column) for column in columns if not isinstance(column, Same)), 0)


def row_of(column: Column, row: int) -> np.ndarray:
    return column[row, ...] if isinstance(column, np.ndarray) else column[row]


def stack_rows(rows: Sequence[np.ndarray] | Strings) -> np.ndarray:
    """A dense column of arrays with one shape."""
    if isinstance(rows, Strings):
        return np.asarray(rows)
    return np.stack(rows) if rows[0].dtype == object else np.array(rows)


def concatenated(arrays: Any) -> np.ndarray:
    """Of many short arrays with one dtype and rank.

    NumPy hands the GIL over for each, which among threads costs more than the copy.
    """
    if arrays[0].ndim == 1 and not arrays[0].dtype.hasobject:
        with contextlib.suppress(TypeError):  # One is not contiguous.
            return np.frombuffer(bytearray().join(arrays), arrays[0].dtype)
    return np.concatenate(arrays)


def column_of(rows: list[np.ndarray]) -> Column:
    """Dense where that is possible and cheap."""
    if len(rows) == 1:
        return rows[0][None]
    if rows and rows[0].nbytes <= _STACK_BYTES:
        shape, dtype = rows[0].shape, rows[0].dtype
        if all(row.shape == shape and row.dtype == dtype for row in rows):
            return stack_rows(rows)
    return rows


def spread(column: Column | Same, count: int) -> Column:
    if isinstance(column, Same):
        return np.broadcast_to(column.value, (count, *column.value.shape))
    return column


def repeated(value: np.ndarray, count: int) -> Column:
    """A column whose rows all equal `value`. A large one is shared, not copied."""
    return [value] * count if value.nbytes > _STACK_BYTES else value[None].repeat(count, axis=0)


def as_same(column: Column | Same) -> Column | Same:
    """`Same` where several rows are one array, as `spread` and `repeated` make them."""
    if isinstance(column, Same | Strings) or len(column) < 2:
        return column
    if isinstance(column, np.ndarray):
        return column if column.strides[0] else Same(column[0, ...])
    first = column[0]
    return Same(first) if all(row is first for row in column) else column


def take_rows(column: Any, rows: np.ndarray | slice) -> Any:
    if isinstance(column, Same):
        return column
    if isinstance(rows, slice) or isinstance(column, Strings):
        return column[rows]
    if isinstance(column, list):
        return [column[row] for row in rows.tolist()]
    # `take` is the faster, but first copies the whole of an array that is not contiguous.
    return column.take(rows, axis=0) if column.flags.c_contiguous else column[rows]


def join_columns(parts: Sequence[Column]) -> Column:
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    kinds = {None if isinstance(p, list) else (p.shape[1:], p.dtype) for p in parts}
    if len(kinds) != 1 or None in kinds:
        return [row for part in parts for row in rows_of(part)]
    strings = [part for part in parts if type(part) is Strings]  # Not what is borrowed.
    if len(strings) == len(parts):
        return _join_strings(strings)
    return np.concatenate(list(map(dense, parts)))


def merge_columns(parts: Sequence[Column], rows: Sequence[np.ndarray]) -> Column:
    """One column, in which each of `parts` has its `rows`. Those rise within a part."""
    if len(parts) == 1:
        return parts[0]
    return take_rows(join_columns(parts), np.argsort(np.concatenate(rows)))


def _join_strings(parts: Sequence[Strings]) -> Strings:
    own = [part.buffer for part in parts]
    buffers = dict(zip(map(id, own), own))
    offsets = dict(zip(buffers, itertools.accumulate(map(len, buffers.values()), initial=0)))
    spans = np.concatenate([part.spans + offsets[id(x)] for part, x in zip(parts, own)])
    return Strings(b"".join(buffers.values()), spans)


def bytes_in(value: Any) -> int:
    """The size of a column or of what a kernel gave. Many objects are judged by a sample."""
    if isinstance(value, np.ndarray | np.generic):
        return _bytes_by_sample(value.flat, value.size) if value.dtype.hasobject else value.nbytes
    if isinstance(value, Borrowed):
        return value.pieces.total + math.prod(value.shape) * _OBJECT_BYTES
    if isinstance(value, Strings):
        return int((value.lengths + _OBJECT_BYTES).sum())
    if isinstance(value, Same):
        return 0
    if isinstance(value, list) and isinstance(same := as_same(value), Same):
        return bytes_in(same.value)
    if isinstance(value, list) and value and _holds_numbers(value[0]):
        sample = _sample(value)
        return sum(map(_NBYTES, sample)) * len(value) // len(sample)
    if isinstance(value, list):
        return _bytes_by_sample(value, len(value))
    return _OBJECT_BYTES + len(value) if isinstance(value, bytes) else _OBJECT_BYTES


_NBYTES, _BASE = operator.attrgetter("nbytes"), operator.attrgetter("base")


def _holds_numbers(row: Any) -> bool:
    return isinstance(row, np.ndarray) and not row.dtype.hasobject


def _sample(values: Any) -> Any:
    return values[:: len(values) // _SAMPLE_SIZE + 1]


def _bytes_by_sample(values: Any, count: int) -> int:
    sample = _sample(values)
    if count and type(sample[0]) is bytes:
        return sum(map(len, sample)) * count // len(sample) + count * _OBJECT_BYTES
    return count and sum(map(bytes_in, sample)) * count // len(sample)


def compact(column: Column) -> Column:
    """A copy, where the rows are views that keep far more alive, as crops of photos do."""
    if isinstance(column, Strings):
        return column
    rows = column if isinstance(column, list) else [column]
    bases = list(map(_BASE, _sample(rows)))
    kept = sum(map(_bytes_kept_by, dict(zip(map(id, bases), bases)).values()))
    if kept <= _SLACK_BYTES or not _is_wasteful(kept, bytes_in(rows)):
        return column
    rows = [row.copy() if _is_small_part(row) else row for row in rows]
    return rows if isinstance(column, list) else rows[0]


def _is_wasteful(kept: int, used: int) -> bool:
    return kept > 2 * used + _SLACK_BYTES


def _is_small_part(view: np.ndarray) -> bool:
    is_broadcast = any(size > 1 and not step for size, step in zip(view.shape, view.strides))
    return not is_broadcast and _bytes_kept_by(view.base) > 2 * view.nbytes


def _bytes_kept_by(base: Any) -> int:
    """The memory behind a view. The pages of a mapped file are not ours to keep."""
    size = 0
    while isinstance(base, np.ndarray | memoryview):
        size, base = base.nbytes, base.base if isinstance(base, np.ndarray) else base.obj
    if isinstance(base, bytes | bytearray):
        return len(base)
    return 0 if isinstance(base, mmap.mmap) else size


def share(column: Any) -> Any:
    """The column read-only, as it must be once it has two holders."""
    if isinstance(column, Strings):
        return column
    return list(map(read_only, column)) if isinstance(column, list) else read_only(column)


def _owner(memory: Any) -> Any:
    while isinstance(memory, np.ndarray) and memory.base is not None:
        memory = memory.base
    return memory


def with_one_owner(columns: list[Column]) -> list[Column]:
    """Makes columns read-only that share memory, as `x[:-1]` and `x[1:]` do."""
    if len(columns) < 2:
        return columns
    firsts = [column[0] if isinstance(column, list) else column for column in columns]
    owners = [id(_owner(x)) for x in firsts]
    if len(set(owners)) == len(owners):
        return columns
    return [x if owners.count(owner) == 1 else share(x) for x, owner in zip(columns, owners)]
