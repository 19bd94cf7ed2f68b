"""Reading only some of the features."""

from collections.abc import Mapping
from typing import Any

from ...engine.shapes import TensorShape
from .connector import FeatureConnector
from .containers import Dataset, FeaturesDict, Sequence, to_feature
from .tensors import Scalar, Tensor


class PartialDecoding:
    """Reads only `features`; the others are neither parsed nor decoded.

    `features` is a set or list of names, or a dict from each name to True, to a selection inside
    that feature, or to the feature that is expected there. `decoders` apply to what is kept.
    """

    def __init__(self, features: Any, decoders: Any = None):
        self.features = features
        self.decoders = decoders

    def extract_features(self, features: FeatureConnector) -> Any:
        """The part of `features` that is selected."""
        return _select(features, self.features)


def _select(feature: Any, wanted: Any) -> Any:
    if wanted is True:
        return feature
    if isinstance(wanted, set | frozenset | list | tuple):
        wanted = dict.fromkeys(wanted, True)
    by_name = isinstance(wanted, Mapping | FeaturesDict)
    if type(feature) in (Sequence, Dataset) and (by_name or isinstance(wanted, Sequence)):
        inner = _select(feature.feature, wanted if by_name else wanted.feature)
        return type(feature)(inner, feature.length)
    if isinstance(feature, FeaturesDict) and by_name:
        for name in wanted.keys() - set(feature):
            raise ValueError(f"Bad PartialDecoding. {feature.unknown(name)}")
        parts = {name: part for name, part in wanted.items() if part is not False}
        return FeaturesDict({name: _select(feature[name], part) for name, part in parts.items()})
    if by_name or not _fits(feature, to_feature(wanted)):
        raise ValueError(f"PartialDecoding expects {wanted!r} where the dataset has {feature!r}.")
    return feature


def _fits(feature: FeatureConnector, expected: FeatureConnector) -> bool:
    kind = Tensor if type(expected) is Scalar else type(expected)
    if not isinstance(feature, kind) or feature.dtype != expected.dtype:
        return False
    is_leaf = isinstance(feature.shape, tuple)
    return not is_leaf or TensorShape(feature.shape).is_compatible_with(expected.shape)
