"""Reads a split, and reduces each example to the few numbers that the report counts."""

import collections
import copy
import dataclasses
import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ....engine import nest
from ....engine.errors import annotate
from ....engine.image import codecs
from ...features import BBoxFeature, FeaturesDict, Image
from ...features.decoders import SkipDecoding
from ...features.flat import FlatFeature, flatten_features
from ...metadata import DatasetInfo
from ...reading.data_source import DataSource, DeserializeMethod
from ...reading.examples import chosen_features
from ..examples import Example, flatten, items_of

WHOLE = ""  # As the subject of a digest: all features together.
CLASS, TEXT, TEXT_LENGTH = "class", "text", "length in bytes"

_CATEGORY_BYTES = 60


@dataclasses.dataclass
class Measures:
    """Of one example. `numbers` goes by feature and quantity; a gap is a feature and a cause."""

    numbers: dict[tuple[str, str], list[Any]]
    gaps: set[tuple[str, str]]
    digests: dict[str, bytes]


class Gauge:
    """Measures the examples of one dataset. Images are decoded one at a time, and let go."""

    def __init__(self, info: DatasetInfo):
        self.features = flatten_features(chosen_features(info, None)[0])
        self._info = copy.copy(info)
        self._info.features = FeaturesDict({k: flat.rebuilt() for k, flat in self.features.items()})
        self._files = {k for k, flat in self.features.items() if _is_plain_image(flat.feature)}
        self.subjects = [*self._inputs(info), WHOLE]

    def _inputs(self, info: DatasetInfo) -> list[str]:
        """The feature that is worth comparing alone: copies of a photo differ in their names."""
        named = nest.flatten(info.supervised_keys[0]) if info.supervised_keys else []
        photos = [k for k in sorted(self._files) if not self.features[k].feature.use_colormap]
        inputs = [key for key in named if key in self.features] if len(named) == 1 else []
        return (inputs or photos)[:1] if len(self.features) > 1 else []

    def source(self, split: str) -> DataSource:
        decoders = {key: SkipDecoding() for key in self._files}
        return DataSource(self._info, split, decoders, DeserializeMethod.DESERIALIZE_AND_DECODE)

    def example(self, split: str, position: int) -> Example:
        """With its images decoded."""
        stored = self.source(split)[position]
        return flatten(
            stored | {key: _pixels(self.features[key], stored[key]) for key in self._files}
        )

    def measure_range(self, source: DataSource, positions: range) -> list[Measures | Exception]:
        try:
            examples = source.__getitems__(positions)
        except Exception as error:
            if len(positions) == 1:
                return [error.with_traceback(None)]
            singles = (range(position, position + 1) for position in positions)
            return [result for single in singles for result in self.measure_range(source, single)]
        return list(map(self._measure, examples))

    def _measure(self, example: Example) -> Measures | Exception:
        measures = Measures(collections.defaultdict(list), set(), {})
        whole, counted = hashlib.sha256(), set()
        for name, flat in self.features.items():
            value = example[name]
            if value is None:
                measures.gaps.add((name, "absent"))
                whole.update(b"absent")
                continue
            for depth, sequence in enumerate(flat.sequences):
                if (sequence, depth) not in counted:
                    counted.add((sequence, depth))
                    lengths = map(len, items_of(value, depth))
                    measures.numbers[sequence, "inner " * depth + "length"] += lengths
            try:
                if name in self._files:
                    value = _measure_images(name, flat, value, measures)
                else:
                    _measure_values(name, flat, items_of(value, len(flat.sequences)), measures)
            except Exception as error:
                annotate(error, f"In the feature {name!r}.")
                return error.with_traceback(None)
            content = b"".join(_content(value))
            whole.update(content)
            if name in self.subjects:
                measures.digests[name] = hashlib.sha256(content).digest()[:16]
        measures.digests[WHOLE] = whole.digest()[:16]
        return measures


def _is_plain_image(feature: Any) -> bool:
    return type(feature).decode_example is Image.decode_example


def _pixels(flat: FlatFeature, value: Any) -> Any:
    if not isinstance(value, bytes):
        return [_pixels(flat, item) for item in value]
    info = flat.feature.get_tensor_info()
    pixels = codecs.decode_declared(value, info.shape, info.np_dtype, flat.feature.holds_classes)
    return np.ascontiguousarray(pixels)


def _measure_images(name: str, flat: FlatFeature, value: Any, measures: Measures) -> Any:
    """Gives digests of the pixels, so that one picture in two encodings is a duplicate."""
    if not isinstance(value, bytes):
        return [_measure_images(name, flat, item, measures) for item in value]
    pixels = _pixels(flat, value)
    measures.numbers[name, "height"].append(pixels.shape[0])
    measures.numbers[name, "width"].append(pixels.shape[1])
    return b"%a%b" % (pixels.shape, hashlib.sha256(pixels.data).digest())


def _measure_values(name: str, flat: FlatFeature, items: Any, measures: Measures) -> None:
    if not len(items) or isinstance(items[0], dict):
        return
    numbers, gaps, first = measures.numbers, measures.gaps, items[0]
    if isinstance(first, bytes):
        numbers[name, TEXT_LENGTH] += map(len, items)
        numbers[name, TEXT] += (item if len(item) <= _CATEGORY_BYTES else None for item in items)
        if not all(items):
            gaps.add((name, "empty text"))
    elif isinstance(first, np.ndarray):
        if first.ndim and flat.feature.shape[0] is None:
            numbers[name, "item length" if flat.sequences else "length"] += map(len, items)
        if first.dtype.kind == "f" and any(np.isnan(item).any() for item in items):
            gaps.add((name, "NaN"))
        if isinstance(flat.feature, BBoxFeature) and not all(item.any() for item in items):
            gaps.add((name, "empty box"))
    elif flat.is_label or isinstance(first, bool | np.bool_):
        numbers[name, CLASS].extend(items)
        if -1 in items:
            gaps.add((name, "no label"))
    elif isinstance(first, int | float | np.integer | np.floating):
        numbers[name, "value"].extend(items)
        if any(item != item for item in items):
            gaps.add((name, "NaN"))


def _content(value: Any) -> Iterator[bytes]:
    """Bytes that are equal only for equal values: each part states its length first."""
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
