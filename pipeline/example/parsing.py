"""`parse_example` and its relatives."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes, ops
from ...engine.core.columns import Strings, column_of
from ...engine.core.folding import constant_value
from ...engine.core.op import PureOp, as_tensor
from ...engine.ops.rules import like_first
from ...engine.ragged import RaggedTensor
from ...engine.ragged.stored_partitions import PARTITION, UNIFORM_PARTITION
from ...engine.shapes import as_shape
from ...engine.sparse import SparseTensor, reorder
from ...engine.spec import TensorSpec
from .examples import ExampleParser, Parsed
from .features import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    StoredPartition,
    VarLenFeature,
)
from .layouts import KIND_NAMES, Dense, Layout, Padded, Ragged, Sparse

Features = Mapping[str, Any]


class _Request:
    """All that one call parses: features, or feature lists."""

    def __init__(self, layouts: Sequence[Layout]) -> None:
        self.layouts = layouts
        self.parser = ExampleParser(
            [each.wanted() for each in layouts], sequences=layouts[0].is_list
        )
        self.is_dense = all(isinstance(each, Dense) for each in layouts)

    def parse(self, serialized: np.ndarray | Strings) -> Iterable[tuple[Layout, Parsed]]:
        return zip(self.layouts, self.parser(serialized))


def _check_rank(rank: int | None, single: bool) -> None:
    if rank not in (None, 0) and single:
        raise ValueError(
            f"Expected one serialized Example, got a tensor of rank {rank}. After batch, use "
            "parse_example or parse_sequence_example."
        )
    if rank not in (None, 0, 1):
        raise ValueError(f"Expected a scalar or a vector of serialized Examples, got rank {rank}.")


def _parse(
    serialized: np.ndarray | Strings, *, request: _Request, single: bool
) -> list[np.ndarray]:
    _check_rank(serialized.ndim, single)
    if serialized.ndim == 0:
        return [x for layout, parsed in request.parse(serialized) for x in layout.single(parsed)]
    count = len(serialized)
    return [
        x for layout, parsed in request.parse(serialized) for x in layout.batched(parsed, count)
    ]


def _parse_chunk(serialized: Any, *, request: _Request, single: bool) -> Any:
    if isinstance(serialized, list):
        if any(row.ndim for row in serialized):
            return NotImplemented
        serialized = np.stack(serialized)
    if serialized.ndim == 1:
        count = len(serialized)
        return [
            x for layout, part in request.parse(serialized) for x in layout.singles(part, count)
        ]
    if serialized.ndim > 2 or single:
        return NotImplemented
    batches = Strings.of(serialized)
    if request.is_dense:
        tensors = _parse(batches.reshape(-1), request=request, single=False)
        return [tensor.reshape(batches.shape + tensor.shape[1:]) for tensor in tensors]
    rows = [_parse(Strings(batches.data, x), request=request, single=False) for x in batches.spans]
    return [column_of(list(tensors)) for tensors in zip(*rows)]


def _infer(serialized: Any, *, request: _Request, single: bool) -> list[TensorSpec]:
    _check_rank(serialized.shape.rank, single)
    if serialized.shape.rank is None and not single:
        specs = [spec for layout in request.layouts for spec in layout.specs((None,))]
        return [TensorSpec(None, spec.dtype) for spec in specs]
    batch = () if single else tuple(serialized.shape)
    return [spec for layout in request.layouts for spec in layout.specs(batch)]


_PARSE = PureOp(
    "ParseExampleColumns",
    "string",
    _parse,
    _infer,
    attrs={"request": None, "single": False},
    chunk=_parse_chunk,
    takes_strings=True,
)


def _default(key: str, value: Any, dtype: dtypes.DType, shape: tuple[int, ...]) -> np.ndarray:
    array = constant_value(as_tensor(value, dtype))
    if array is None or array.size != np.prod(shape):
        raise ValueError(
            f"The default_value of the feature {key!r} must be a constant of shape {shape}: "
            f"got {value!r}"
        )
    return array.reshape(shape)


def _layouts(key: str, feature: Any, is_list: bool) -> list[Layout]:
    """The stored features that a described one is made of."""
    kinds = (FixedLenSequenceFeature, VarLenFeature, RaggedFeature)
    if not isinstance(feature, kinds if is_list else (FixedLenFeature, SparseFeature, *kinds)):
        raise ValueError(
            f"The feature {key!r} must be a {'' if is_list else 'FixedLenFeature, SparseFeature, '}"
            f"FixedLenSequenceFeature, VarLenFeature or RaggedFeature: got {feature!r}"
        )
    dtype = dtypes.as_dtype(feature.dtype)
    if dtype not in KIND_NAMES:
        raise ValueError(
            f"The feature {key!r} has dtype {dtype.name}, but Examples store only string, float32 "
            "and int64. Parse it as one of those, then cast it."
        )
    if isinstance(feature, VarLenFeature):
        return [Sparse(key, dtype, is_list)]
    if isinstance(feature, SparseFeature):
        if not feature.index_key or len(feature._index_keys) != np.size(feature.size):
            raise ValueError(
                f"The SparseFeature {key!r} needs an index_key and a size for each axis: "
                f"got {feature!r}"
            )
        indices = [Sparse(name, dtypes.int64, is_list) for name in feature._index_keys]
        return [Sparse(feature.value_key, dtype, is_list), *indices]
    if isinstance(feature, RaggedFeature):
        splits_dtype = dtypes.as_dtype(feature.row_splits_dtype)
        stored = [each.key for each in feature.partitions if isinstance(each, StoredPartition)]
        parts = [(feature.value_key or key, dtype), *zip(stored, itertools.repeat(dtypes.int64))]
        return [Ragged(name, kind, is_list, splits_dtype) for name, kind in parts]

    if not as_shape(feature.shape).is_fully_defined():
        raise ValueError(
            f"The shape of the feature {key!r} must be fully known: got {feature.shape}. For any "
            "number of rows, use FixedLenSequenceFeature with the shape of one row."
        )
    shape, given = tuple(as_shape(feature.shape)), feature.default_value
    if isinstance(feature, FixedLenFeature):
        default = None if given is None else _default(key, given, dtype, shape)
        return [Dense(key, dtype, is_list, shape, default)]
    if 0 in shape or not (is_list or feature.allow_missing):
        raise ValueError(
            f"The FixedLenSequenceFeature {key!r} needs a shape with no zero in it and, outside "
            f"feature lists, allow_missing=True: got {feature!r}"
        )
    zero = b"" if dtype is dtypes.string else 0
    padding = _default(key, zero if given is None else given, dtype, ())[()]
    return [Padded(key, dtype, is_list, shape, padding, required=not feature.allow_missing)]


def _ragged(key: str, feature: RaggedFeature, tensors: dict[str, list[Any]], scalar: bool) -> Any:
    values, *nested_splits, splits = tensors[feature.value_key or key]
    for partition in reversed(feature.partitions):
        if isinstance(partition, RaggedFeature.UniformRowLength):
            splits = UNIFORM_PARTITION(splits, length=partition.length, key=key)
            if isinstance(values, RaggedTensor):
                values = RaggedTensor.from_uniform_row_length(values, partition.length)
            else:
                values = ops.reshape(values, [-1, partition.length, *values.shape[1:]])
        elif isinstance(partition, StoredPartition):
            stored, *_, stored_splits = tensors[partition.key]
            scheme = type(partition).__name__
            inner, splits = PARTITION(
                stored, stored_splits, splits, scheme=scheme, key=partition.key
            )
            values = RaggedTensor.from_row_splits(values, inner, validate=False)
        else:
            raise TypeError(
                f"Expected a partition such as RaggedFeature.RowLengths: got {partition!r}"
            )
    for level in reversed([*nested_splits, splits][scalar:]):
        values = RaggedTensor.from_row_splits(values, level, validate=False)
    return values


def _paired(indices: np.ndarray, places: np.ndarray, value_places: np.ndarray, *, key: str) -> Any:
    if not np.array_equal(places, value_places):
        raise ValueError(
            f"An Example's feature {key!r} does not hold one index for each value. Check the "
            "SparseFeature's index_key and value_key."
        )
    return indices


_PAIRED = PureOp("IndexForEachValue", "int64 int64 int64", _paired, like_first, attrs={"key": ""})


def _sparse(feature: SparseFeature, tensors: dict[str, list[Any]]) -> SparseTensor:
    places, values, shape = tensors[feature.value_key]
    axes = [_PAIRED(tensors[k][1], tensors[k][0], places, key=k) for k in feature._index_keys]
    size = ops.cast(ops.reshape(feature.size, [-1]), dtypes.int64)
    # The last axis is a value's place in its feature, which the stored indices replace.
    indices = ops.concat([places[:, :-1], ops.stack(axes, 1)], 1)
    sparse = SparseTensor(indices, values, ops.concat([shape[:-1], size], 0))
    return sparse if feature.already_sorted else reorder(sparse)


def _parse_features(
    serialized: Any, features: Features | None, name: str | None, *, single: bool, is_list: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tensors by key, and the lengths of those that were padded."""
    if not features:
        return {}, {}
    described = sorted(features.items())
    layouts: dict[str, Layout] = {}
    for layout in (each for key, feature in described for each in _layouts(key, feature, is_list)):
        other = layouts.setdefault(layout.key, layout)
        is_shared = type(other) is type(layout) and isinstance(layout, Ragged | Sparse)
        if other is not layout and not (is_shared and vars(other) == vars(layout)):
            raise ValueError(
                f"The stored feature {layout.key!r} is asked for in two different ways."
            )
    serialized = as_tensor(serialized, dtypes.string)
    request = _Request(list(layouts.values()))
    outputs = iter(_PARSE(serialized, request=request, single=single, name=name))
    tensors = {key: [next(outputs) for _ in layout.specs(())] for key, layout in layouts.items()}

    parsed, lengths = {}, {}
    for key, feature in described:
        if isinstance(feature, RaggedFeature):
            parsed[key] = _ragged(key, feature, tensors, single or serialized.shape.rank == 0)
        elif isinstance(feature, SparseFeature):
            parsed[key] = _sparse(feature, tensors)
        elif isinstance(feature, VarLenFeature):
            parsed[key] = SparseTensor(*tensors[key])
        elif isinstance(feature, FixedLenSequenceFeature):
            parsed[key], lengths[key] = tensors[key]
        else:
            (parsed[key],) = tensors[key]
    return parsed, lengths


def _require_some(*descriptions: Features | None) -> None:
    if not any(descriptions):
        raise ValueError("Describe at least one feature, as in {'x': FixedLenFeature([], int64)}.")


def parse_example(
    serialized: Any, features: Features, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """Parses a vector of serialized Examples, or one, into a tensor for each described feature."""
    _require_some(features)
    return _parse_features(serialized, features, name, single=False, is_list=False)[0]


def parse_single_example(
    serialized: Any, features: Features, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """Parses one serialized Example into a tensor for each described feature."""
    _require_some(features)
    return _parse_features(serialized, features, name, single=True, is_list=False)[0]


def parse_sequence_example(
    serialized: Any,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_names: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Parses SequenceExamples into their context, feature lists, and the padded lists' lengths."""
    _require_some(context_features, sequence_features)
    context, _ = _parse_features(serialized, context_features, name, single=False, is_list=False)
    return context, *_parse_features(
        serialized, sequence_features, name, single=False, is_list=True
    )


def parse_single_sequence_example(
    serialized: Any,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Parses one SequenceExample into its context and its feature lists."""
    _require_some(context_features, sequence_features)
    context, _ = _parse_features(serialized, context_features, name, single=True, is_list=False)
    lists, _ = _parse_features(serialized, sequence_features, name, single=True, is_list=True)
    return context, lists
