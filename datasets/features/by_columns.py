"""Records from columns of values that are encoded already, as `decode_example` takes them."""

from typing import Any

import numpy as np

from ...engine import dtypes, nest
from ...engine.core import structure
from ...engine.core.columns import Column, Strings, lengths_of
from ...pipeline.example.by_columns import Lists, encode_examples
from .containers import FeaturesDict
from .exact import stored_exactly
from .layout import Leaf
from .tensors import Encoding, Tensor


def storable(features: FeaturesDict) -> FeaturesDict:
    """With raw bytes for the tensors that a list would round, or whose shape it would lose."""
    parts = {name: _with_shape(feature) for name, feature in features.items()}
    if any(part is not features[name] for name, part in parts.items()):
        features = FeaturesDict(parts, doc=features.doc)
    return stored_exactly(features)


def _with_shape(feature: Any) -> Any:
    if type(feature) is not Tensor or feature.shape.count(None) < 2:
        return feature
    if feature.dtype is dtypes.string or isinstance(feature.get_serialized_info(), dict):
        return feature
    return Tensor(
        shape=feature.shape, dtype=feature.dtype, encoding=Encoding.BYTES, doc=feature.doc
    )


def serialize_columns(features: FeaturesDict, spec: Any, columns: list[Column]) -> Any:
    """An Arrow array with the record of each element of `spec`, for `storable` features."""
    spans = [span for _, span in structure.component_slices(spec)]
    tree = nest.pack_sequence_as(spec, spans)
    entries: dict[str, Lists] = {}
    for leaf in features._layout.leaves:
        span, path = tree, list(leaf.path)
        while isinstance(span, dict):
            span = span[path.pop(0)]
        values, *splits = columns[span]
        lists = [_shapes(values, leaf) if path == ["shape"] else _values(values, leaf)]
        lists += map(_row_lengths, splits)
        entries |= {field.key: each for field, each in zip(leaf.fields, lists, strict=True)}
    return encode_examples(entries)


def _values(column: Column, leaf: Leaf) -> Lists:
    kind = leaf.fields[0].kind
    values, counts = _flat(column)
    if kind != "bytes" or values.dtype == object:
        return Lists(kind, values, counts)
    items = _item_counts(column, leaf)
    sizes = (counts * values.itemsize // np.maximum(items, 1)).repeat(items)
    ends = sizes.cumsum()
    return Lists(kind, Strings(values.tobytes(), np.stack([ends - sizes, ends], 1)), items)


def _shapes(column: Column, leaf: Leaf) -> Lists:
    """Of tensors that are stored as bytes, and have several unknown sizes."""
    items, rank = _item_counts(column, leaf), leaf.info.sizes(unknown=0)[-1]
    shapes = np.array([row.shape for row in column])[:, -rank:]
    return Lists("int64", shapes.repeat(items, axis=0).ravel(), items * rank)


def _item_counts(column: Column, leaf: Leaf) -> np.ndarray:
    """How many tensors each element has."""
    if leaf.info.sequence_rank:
        return lengths_of(column)
    return np.ones(len(column), np.int64)


def _row_lengths(splits: Column) -> Lists:
    edges, counts = _flat(splits)
    return Lists("int64", np.delete(np.diff(edges), counts.cumsum()[:-1] - 1), counts - 1)


def _flat(column: Column) -> tuple[Any, np.ndarray]:
    """All values, and how many each element has."""
    if isinstance(column, list):
        counts = np.array([row.size for row in column], np.int64)
        return np.concatenate(column, axis=None), counts
    size = int(np.prod(column.shape[1:]))
    return column.reshape(len(column) * size), np.full(len(column), size)
