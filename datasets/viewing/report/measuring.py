"""Reduces a chunk of examples, column by column, to the few numbers that the report counts."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....engine import dtypes, nest
from ....engine.core.columns import take_rows
from ....engine.errors import annotate
from ....engine.image import codecs
from ....pipeline.core.chunk import Chunk
from ...features import BBoxFeature
from ...features.flat import FlatFeature, flatten_features
from ...reading.examples import chosen_features
from ..examples import Example, flatten
from .items import Items, as_binary, framed, grouped, items_in, joined, opened, raw, spelled
from .scanning import Scan, is_plain_image

WHOLE = ""  # As the subject of a digest: all features together.
CLASS, TEXT, TEXT_LENGTH = "class", "text", "length in bytes"

Key = tuple[str, str]  # A feature, and a quantity or the cause of a gap.


class Measures:
    """Of one chunk. Numbers are noted with their rows, since a row may yet fail and not count."""

    def __init__(self, chunk: Chunk):
        self.size = chunk.size
        self.example_bytes = chunk.estimate_bytes() // max(chunk.good_count, 1)
        self.errors = dict(chunk.errors)
        self.digests: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        """By subject: two uint64 for each sound row that has it, and those rows."""
        self._numbers: dict[Key, tuple[np.ndarray, np.ndarray]] = {}
        self._gaps: dict[Key, np.ndarray] = {}

    def note(self, key: Key, values: np.ndarray, rows: np.ndarray) -> None:
        """The features of one sequence all tell its length, and the first to do so is kept."""
        if len(values):
            self._numbers.setdefault(key, (values, rows))

    def note_gap(self, key: Key, rows: np.ndarray) -> None:
        self._gaps[key] = rows

    def compare(self, subject: str, content: Any, rows: np.ndarray) -> None:
        kept = self.is_sound(rows) & content.is_valid().to_numpy(zero_copy_only=False)
        strings = content.filter(kept).to_numpy(zero_copy_only=False)
        digests = b"".join([hashlib.sha256(string).digest() for string in strings])
        self.digests[subject] = np.frombuffer(digests, np.uint64).reshape(-1, 4)[:, :2], rows[kept]

    def is_sound(self, rows: np.ndarray) -> np.ndarray:
        return ~np.isin(rows, list(self.errors))

    def sound_rows(self) -> np.ndarray:
        return np.flatnonzero(self.is_sound(np.arange(self.size)))

    def numbers(self) -> Iterator[tuple[Key, np.ndarray]]:
        for key, (values, rows) in self._numbers.items():
            if len(values := values[self.is_sound(rows)] if self.errors else values):
                yield key, values

    def gaps(self) -> Iterator[tuple[Key, int]]:
        """How many examples have each."""
        for key, rows in self._gaps.items():
            if count := np.count_nonzero(np.bincount(rows[self.is_sound(rows)])):
                yield key, int(count)


class _Cells(NamedTuple):
    """The items of one feature, and the row of the chunk that each belongs to."""

    name: str
    flat: FlatFeature
    spec: Any
    items: Items
    rows: np.ndarray


class Gauge:
    """Measures the examples of one dataset. Images are decoded one at a time, and let go."""

    def __init__(self, builder: Any):
        self.features = flatten_features(chosen_features(builder.info, None)[0])
        self._builder = builder
        self._scans: dict[str, Scan] = {}
        self._files = {k for k, flat in self.features.items() if is_plain_image(flat.feature)}
        self.subjects = [*self._inputs(builder.info.supervised_keys), WHOLE]

    def _inputs(self, supervised_keys: Any) -> list[str]:
        """The feature that is worth comparing alone: copies of a photo differ in their names."""
        named = nest.flatten(supervised_keys[0]) if supervised_keys else []
        photos = [k for k in sorted(self._files) if not self.features[k].feature.use_colormap]
        inputs = [key for key in named if key in self.features] if len(named) == 1 else []
        return (inputs or photos)[:1] if len(self.features) > 1 else []

    def scan(self, split: str) -> Scan:
        if split not in self._scans:
            self._scans[split] = Scan(self._builder, self.features, split)
        return self._scans[split]

    def example(self, split: str, position: int) -> Example:
        """With its images decoded."""
        stored = self.scan(split).example(position)
        images = {
            k: _pixels(self.features[k], stored[k]) for k in self._files if stored[k] is not None
        }
        return flatten(stored | images)

    def measure(self, scan: Scan, chunk: Chunk) -> Measures:
        measures, good = Measures(chunk), chunk.good_rows()
        if not len(good):
            return measures
        present, contents = scan.present(chunk), {}
        for name, flat in self.features.items():
            spec, span = scan.parts[name]
            columns, rows = chunk.columns[span], good
            if (has := present.get(name)) is not None:
                measures.note_gap((name, "absent"), good[~has])
                columns, rows = [take_rows(c, np.flatnonzero(has)) for c in columns], good[has]
            items = items_in(spec, columns, len(flat.sequences))
            content = _measure_feature(_Cells(name, flat, spec, items, rows), measures)
            if has is not None:
                content = content.take(pa.array(has.cumsum() - 1, mask=~has))
            contents[name] = content
        for subject in self.subjects:
            if subject == WHOLE:
                parts = [
                    framed(c.fill_null(b"")) if k in present else c for k, c in contents.items()
                ]
                content = joined(parts)
            else:
                content = contents[subject]
            measures.compare(subject, content, good)
        return measures


def _pixels(flat: FlatFeature, value: Any) -> Any:
    if not isinstance(value, bytes):
        return [_pixels(flat, item) for item in value]
    info = flat.feature.get_tensor_info()
    pixels = codecs.decode_declared(value, info.shape, info.np_dtype, flat.feature.holds_classes)
    return np.ascontiguousarray(pixels)


def _measure_feature(cells: _Cells, measures: Measures) -> Any:
    """Gives the content of each example."""
    items, rows = cells.items, cells.rows
    for depth, (sequence, lengths) in enumerate(zip(cells.flat.sequences, items.lengths)):
        measures.note((sequence, "inner " * depth + "length"), lengths, rows)
        rows = rows.repeat(lengths)
    cells = cells._replace(rows=rows)
    if is_plain_image(cells.flat.feature):
        content = _measure_images(cells, measures)
    elif items.shape != ():
        content = _measure_arrays(cells, measures)
    elif items.values.dtype.hasobject:
        content = _measure_texts(cells, measures)
    else:
        content = _measure_scalars(cells, measures)
    for lengths in reversed(items.lengths):
        content = grouped(content, lengths)
    return content


def _measure_images(cells: _Cells, measures: Measures) -> Any:
    """Gives digests of the pixels, so that one picture in two encodings is a duplicate."""
    shapes, digests = np.zeros((len(cells.rows), 3), np.int64), []
    for at, (file, row) in enumerate(zip(cells.items.values, cells.rows.tolist())):
        try:
            pixels = _pixels(cells.flat, file)
        except Exception as error:
            annotate(error, f"In the feature {cells.name!r}.")
            measures.errors.setdefault(row, error.with_traceback(None))
            pixels = np.zeros(1, np.uint8)
        shapes[at, : pixels.ndim] = pixels.shape
        digests.append(hashlib.sha256(pixels.data).digest())
    measures.note((cells.name, "height"), shapes[:, 0], cells.rows)
    measures.note((cells.name, "width"), shapes[:, 1], cells.rows)
    return joined([raw(shapes), as_binary(digests)])


def _measure_texts(cells: _Cells, measures: Measures) -> Any:
    texts = as_binary(cells.items.values)
    lengths = pc.binary_length(texts).to_numpy()
    measures.note((cells.name, TEXT_LENGTH), lengths, cells.rows)
    measures.note((cells.name, TEXT), cells.items.values, cells.rows)
    measures.note_gap((cells.name, "empty text"), cells.rows[lengths == 0])
    return framed(texts)


def _measure_scalars(cells: _Cells, measures: Measures) -> Any:
    name, values, rows = cells.name, cells.items.values, cells.rows
    if cells.flat.is_label or values.dtype == bool:
        measures.note((name, CLASS), values, rows)
        measures.note_gap((name, "no label"), rows[values == -1])
    elif values.dtype.kind != "c":
        measures.note((name, "value"), values, rows)
        measures.note_gap((name, "NaN"), rows[values != values])
    return raw(values)


def _measure_arrays(cells: _Cells, measures: Measures) -> Any:
    name, flat, spec, items, rows = cells
    values, shape = items.values, items.shape
    is_regular = shape is not None and None not in shape[1:] and spec.dtype is not dtypes.string
    if is_regular:
        inner = opened(items, spec)
        lengths, content = inner.lengths[-1], framed(raw(inner.values, inner.lengths[-1]))
        has_nan = _any_of(inner.values != inner.values, lengths)
    elif len(values) and isinstance(values[0], np.ndarray) and not values[0].dtype.hasobject:
        lengths, content = np.array([len(np.atleast_1d(x)) for x in values]), spelled(values)
        has_nan = np.array([x.dtype.kind == "f" and np.isnan(x).any() for x in values])
    else:
        return spelled(values)
    if flat.feature.shape[:1] == (None,):
        measures.note((name, "item length" if flat.sequences else "length"), lengths, rows)
    measures.note_gap((name, "NaN"), rows[has_nan])
    if isinstance(flat.feature, BBoxFeature):
        measures.note_gap((name, "empty box"), rows[~np.any(values, axis=1)])
    return content


def _any_of(flags: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Whether any flag is set, in each run of so many rows."""
    found = np.zeros(len(lengths), bool)
    found[lengths.cumsum().searchsorted(flags.nonzero()[0], side="right")] = True
    return found
