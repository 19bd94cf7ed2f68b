"""Stores float64 as raw bytes, since the lists of an Example hold only float32.

The declared features stay as they are, for they also describe records that were written as lists.
"""

from typing import Any

from ...engine import dtypes, files
from .. import documents
from .audio import Audio
from .connector import FEATURES_FILENAME, FeatureConnector
from .containers import Dataset, FeaturesDict, Sequence
from .json_format import read_node
from .tensors import Encoding, Scalar, Tensor


def stored_exactly(feature: Any, node: dict[str, Any] | None = None) -> Any:
    """`feature` with its float64 as bytes: all, or what a `node` of features.json has as bytes.

    A subclass is left alone, since its metadata may have no place for an encoding.
    """
    kind, content = type(feature), read_node(node).content if node else {}
    if kind is FeaturesDict:
        parts = {name: stored_exactly(part, content.get(name)) for name, part in feature.items()}
        if any(part is not feature[name] for name, part in parts.items()):
            return FeaturesDict(parts, doc=feature.doc)
    elif kind in (Sequence, Dataset):
        inner = stored_exactly(feature.feature, content.get("feature"))
        if inner is not feature.feature:
            return kind(inner, feature.length, doc=feature.doc)
    elif kind in (Tensor, Scalar, Audio) and _is_rounded(feature):
        is_bytes = node is None or str(content.get("encoding")).lower() == Encoding.BYTES.value
        return _as_bytes(feature) if is_bytes else feature
    return feature


def as_prepared(features: Any, directory: str) -> Any:
    """A builder's features, in the encodings that a prepared version has."""
    if stored_exactly(features) is features:
        return features
    if not files.exists(path := files.join(directory, FEATURES_FILENAME)):
        return features
    document = documents.read_json(path)
    with documents.interpreting(path):
        return stored_exactly(features, document)


def _is_rounded(feature: Tensor) -> bool:
    return getattr(feature.get_serialized_info(), "dtype", None) is dtypes.float64


def _as_bytes(feature: Tensor) -> FeatureConnector:
    kind = Audio if isinstance(feature, Audio) else Tensor  # TFDS's Scalar ignores an encoding.
    exact = kind.from_json_content(feature.to_json_content() | {"encoding": "bytes"})
    exact.doc = feature.doc
    return exact
