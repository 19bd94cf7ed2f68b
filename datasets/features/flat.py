"""A tree of features as a flat table, with names such as `objects/label`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...engine import dtypes
from .connector import FeatureConnector
from .containers import Container, Dataset, FeaturesDict, Sequence
from .images import Image, LabeledImage
from .labels import ClassLabel


class FlatFeature(NamedTuple):
    """A feature that holds no others, and the names of the sequences around it, outermost first."""

    feature: Any
    sequences: tuple[str, ...] = ()
    in_dataset: bool = False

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
        # A sequence reads faster, but its decoded items must have one shape.
        may_vary = not isinstance(self.feature.shape, tuple) or None in self.feature.shape
        return Dataset(feature.feature) if self.in_dataset and may_vary else feature


def flatten_features(features: FeatureConnector | None) -> dict[str, FlatFeature]:
    return dict(_walk(FlatFeature(features), ())) if features is not None else {}


def _walk(flat: FlatFeature, path: tuple[str, ...]) -> Iterator[tuple[str, FlatFeature]]:
    feature, name = flat.feature, "/".join(path)
    is_transparent = not path or type(feature).decode_example is Container.decode_example
    if is_transparent and isinstance(feature, FeaturesDict):
        for key in sorted(feature):
            yield from _walk(flat._replace(feature=feature[key]), (*path, key))
    elif is_transparent and isinstance(feature, Sequence):
        in_dataset = flat.in_dataset or isinstance(feature, Dataset)
        yield from _walk(FlatFeature(feature.feature, (*flat.sequences, name), in_dataset), path)
    else:
        yield name, flat
