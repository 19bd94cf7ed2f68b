"""How a tree of stored values lies in an Example: one key for each leaf, its path joined by `/`."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...engine import dtypes
from ...engine.core.columns import Column, row_of
from ...engine.core.op import PureOp
from ...engine.errors import InvalidArgumentError
from ...engine.ragged import RaggedTensor
from ...engine.spec import TensorSpec
from ...engine.util.limits import RECORD_BYTES
from ...pipeline.example import examples
from .casting import fitted
from .tensor_info import TensorInfo, check_shape, map_leaves


class Field:
    """One key of an Example, which holds a flattened array."""

    def __init__(self, key: str, info: TensorInfo):
        self.key, self.info = key, info
        dtype = info.dtype
        self._dtype = np.dtype(info.np_dtype)
        if dtype is dtypes.string:
            self.kind = "bytes"
        elif dtype.is_floating:
            self.kind = "float"
        elif dtype.is_integer or dtype.is_bool:
            self.kind = "int64"
        else:
            raise ValueError(f"{key!r} has the dtype {dtype.name}, which needs encoding='bytes'.")

    @property
    def least_bytes(self) -> int:
        """A stand-in is made whatever the record holds, at up to eight bytes a value."""
        info = self.info
        return info.least_bytes if info.stand_in is None else 8 * math.prod(info.sizes(unknown=1))

    def entry(self, value: Any) -> tuple[str, Any]:
        """The value as `encode_example` takes it."""
        if type(value) is bytes and self.kind == "bytes" and not self.info.shape:
            return "bytes", (value,)
        array = fitted(value, self._dtype)
        if array.shape != (0,) or self.info.shape[:1] not in ((None,), (0,)):
            check_shape(array.shape, self.info.shape)
        if self.kind == "bytes":
            return "bytes", [_as_bytes(item) for item in array.ravel().tolist()]
        if self.info.dtype is dtypes.float64:
            _check_fits_float32(array)
        return self.kind, array

    def wanted(self) -> examples.Wanted:
        if None in self.info.shape:
            return examples.Wanted(self.key, self.kind)
        shape, default = self.info.sizes(unknown=0), self.info.stand_in
        if default is not None:
            with np.errstate(over="ignore"):
                default = np.asarray(default, self._dtype)
                default = default.astype(np.float32) if self.kind == "float" else default
            default = np.broadcast_to(default, shape)
        return examples.Wanted(self.key, self.kind, math.prod(shape), default)

    def column(self, parsed: examples.Parsed, count: int) -> Column:
        values = parsed.values.astype(self._dtype, copy=False)
        if None not in self.info.shape:
            return values.reshape(count, *self.info.shape)
        sizes, counts = self.info.sizes(unknown=-1), parsed.counts
        try:
            if (counts == counts[0]).all():
                return values.reshape(count, *values[: counts[0]].reshape(sizes).shape)
            bounds = itertools.pairwise([0, *np.cumsum(counts).tolist()])
            return [values[start:stop].reshape(sizes) for start, stop in bounds]
        except ValueError as error:
            raise InvalidArgumentError(
                f"The feature {self.key!r} does not fit its shape {self.info.shape}: {error}."
            ) from None


class Leaf(NamedTuple):
    """A stored value. Nested sequences take several fields: the values, then the row lengths."""

    path: tuple[str, ...]
    info: TensorInfo
    fields: list[Field]

    @property
    def key(self) -> str:
        return "/".join(self.path)


class Layout:
    """Writes and parses the records of one tree of `TensorInfo`s."""

    def __init__(self, stored: Any):
        if not isinstance(stored, dict):
            raise TypeError(f"A dataset's features are a FeaturesDict: got one of {stored}.")
        self._stored = stored
        self.leaves = [Leaf(path, info, _fields(path, info)) for path, info in _walk(stored)]
        self.fields = [field for leaf in self.leaves for field in leaf.fields]

    def check_readable(self) -> None:
        keys = [field.key for field in self.fields]
        if len(set(keys)) < len(keys):
            twice = next(key for key in keys if keys.count(key) > 1)
            raise ValueError(f"Two features would be stored under the key {twice!r}. Rename one.")
        total = 0
        for field in self.fields:
            total += field.least_bytes
            RECORD_BYTES.check(f"With the feature {field.key!r}, an example", total)
            if field.info.shape.count(None) > 1:
                raise ValueError(
                    f"The feature {field.key!r} has the shape {field.info.shape}, and its record "
                    "can tell only one unknown size. Declare its Tensor with encoding='bytes', or "
                    "as a Sequence. In prepared data, leave it out with PartialDecoding."
                )

    def serialize(self, encoded: Any) -> bytes:
        entries = {}
        for path, info, fields in self.leaves:
            value = encoded
            for name in path:
                value = value[name]
            try:
                if len(fields) > 1:
                    parts = _flatten_ragged(value, info.sequence_rank)
                    entries.update({f.key: f.entry(part) for f, part in zip(fields, parts)})
                elif value is not None or not info.optional:
                    entries[fields[0].key] = fields[0].entry(value)
            except (ValueError, TypeError, OverflowError) as error:
                error.add_note(f"In the feature {'/'.join(path)!r}.")
                raise
        return examples.encode_example(entries)

    def parse(self, record: Any) -> Any:
        """The tree of stored values in a record, as tensors."""
        self.check_readable()
        tensors = iter(_PARSE(record, layout=self))
        leaves = iter(self.leaves)

        def rebuild(info: TensorInfo) -> Any:
            values, *lengths = itertools.islice(tensors, len(next(leaves).fields))
            return RaggedTensor.from_nested_row_lengths(values, lengths) if lengths else values

        return map_leaves(rebuild, self._stored)

    def absent(self, record: bytes) -> list[tuple[str, ...]]:
        """The paths of the optional values that a record lacks."""
        optional = [leaf for leaf in self.leaves if leaf.info.optional and len(leaf.fields) == 1]
        if not optional:
            return []
        wanted = [examples.Wanted(leaf.key, leaf.fields[0].kind) for leaf in optional]
        found = examples.ExampleParser(wanted)(np.array([record], object))
        return [leaf.path for leaf, parsed in zip(optional, found) if not parsed.present[0]]

    @functools.cached_property
    def _parser(self) -> examples.ExampleParser:
        return examples.ExampleParser([field.wanted() for field in self.fields])

    def columns(self, records: Column) -> list[Column]:
        """Each field of many records."""
        records = np.stack(records) if isinstance(records, list) else records
        pairs = zip(self.fields, self._parser(records))
        return [field.column(parsed, len(records)) for field, parsed in pairs]


_PARSE = PureOp(
    "ParseFeatures",
    "string",
    lambda record, *, layout: [row_of(column, 0) for column in layout.columns(record.reshape(1))],
    lambda record, *, layout: [TensorSpec(f.info.shape, f.info.dtype) for f in layout.fields],
    attrs={"layout": None},
    chunk=lambda records, *, layout: layout.columns(records),
    takes_strings=True,
)


def _walk(tree: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], TensorInfo]]:
    if isinstance(tree, dict):
        for name, child in tree.items():
            yield from _walk(child, (*path, name))
    else:
        yield path, tree


def _fields(path: tuple[str, ...], info: TensorInfo) -> list[Field]:
    key, rank = "/".join(path), info.sequence_rank
    if rank < 2:
        return [Field(key, info)]
    values = TensorInfo((None, *info.shape[rank:]), info.dtype)
    lengths = TensorInfo((None,), dtypes.int64)
    return [
        Field(f"{key}/ragged_flat_values", values),
        *(Field(f"{key}/ragged_row_lengths_{level}", lengths) for level in range(rank - 1)),
    ]


def _flatten_ragged(rows: Any, rank: int) -> list[Any]:
    """The innermost items, then the lengths of each level's rows from the outside in."""
    lengths = []
    for _ in range(rank - 1):
        lengths.append([len(row) for row in rows])
        rows = [item for row in rows for item in row]
    return [rows, *lengths]


def _check_fits_float32(array: np.ndarray) -> None:
    with np.errstate(over="ignore"):
        rounded = (array.astype(np.float32) != array) & ~np.isnan(array)
    if rounded.any():
        raise ValueError(
            f"A record's list of floats would round {array[rounded][0]} to float32. Store it as "
            "Tensor(shape=..., dtype=np.float64, encoding='bytes'), or declare float32."
        )


def _as_bytes(item: Any) -> bytes:
    if isinstance(item, np.ndarray) and not item.ndim:
        item = item.item()
    if isinstance(item, str):
        return item.encode()
    if not isinstance(item, bytes | bytearray):
        raise TypeError(f"Expected text or bytes, and got {item!r:.80}.")
    return bytes(item)
