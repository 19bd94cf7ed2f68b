"""A tree of features as a flat table, with names such as `objects/label`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...engine import dtypes
from .connector import FeatureConnector
from .containers import Container, FeaturesDict, Sequence
from .images import Image, LabeledImage
from .labels import ClassLabel


class FlatFeature(NamedTuple):
    """A feature that holds no others, and the names of the sequences around it, outermost first."""

    feature: Any
    sequences: tuple[str, ...] = ()

    @property
    def is_image(self) -> bool:
        return isinstance(self.feature, Image)

    @property
    def is_label(self) -> bool:
        return isinstance(self.feature, ClassLabel)

    @property
    def class_names(self) -> list[str]:
        """The names of the classes, where they have any."""
        feature = self.feature._classes if isinstance(self.feature, LabeledImage) else self.feature
        return feature._names if isinstance(feature, ClassLabel) else []

    def class_name(self, number: int) -> str | None:
        names = self.class_names
        return names[number] if 0 <= number < len(names) else None

    @property
    def kind(self) -> str:
        """Such as `Sequence of ClassLabel`."""
        return "Sequence of " * len(self.sequences) + type(self.feature).__name__

    @property
    def form(self) -> str:
        """Such as `uint8 (None, None, 3)`."""
        dtype = self.feature.dtype
        if not isinstance(dtype, dtypes.DType):
            return "dict"
        return f"{dtype.name} {self.feature.shape or ''}".strip()

    def rebuilt(self) -> FeatureConnector:
        """A feature that reads this one alone, under its flat name."""
        feature = self.feature
        for _ in self.sequences:
            feature = Sequence(feature)
        return feature


def flatten_features(features: FeatureConnector | None) -> dict[str, FlatFeature]:
    return dict(_walk(features, (), ())) if features is not None else {}


def _walk(
    feature: Any, path: tuple[str, ...], sequences: tuple[str, ...]
) -> Iterator[tuple[str, FlatFeature]]:
    is_transparent = not path or type(feature).decode_example is Container.decode_example
    if is_transparent and isinstance(feature, FeaturesDict):
        for name in sorted(feature):
            yield from _walk(feature[name], (*path, name), sequences)
    elif is_transparent and isinstance(feature, Sequence):
        yield from _walk(feature.feature, path, (*sequences, "/".join(path)))
    else:
        yield "/".join(path), FlatFeature(feature, sequences)
