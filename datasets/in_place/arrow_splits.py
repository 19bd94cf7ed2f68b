"""Splits of Parquet or Arrow files, by Hugging Face's conventions."""

import contextlib
import functools
import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes, files
from ...engine.core.columns import Strings
from ...engine.core.op import Op
from ...engine.errors import InvalidArgumentError, OpError
from ...engine.image import codecs
from ...engine.ragged import RaggedTensor
from ...engine.spec import TensorSpec
from ...pipeline import Dataset
from ...pipeline.sources.arrow_tables import Survey, TableFile, TableRows
from .. import documents, features
from ..tabular import photos
from . import arrow_features
from .opened import Opened


def open_tables(
    rows: type[TableRows],
    splits: Mapping[str, Sequence[str]],
    columns: Sequence[str] | None,
    root: str,
    declared_for: Callable[[TableFile], Any] = lambda file: None,
) -> Opened:
    """`declared_for` gives Hugging Face's features of a file, where its schema's do not count."""
    survey = Survey(rows.file_kind, [path for paths in splits.values() for path in paths], columns)

    def interpreted(file: TableFile) -> tuple[Any, Any]:
        with documents.interpreting(file.path):
            declared = declared_for(file) or arrow_features.declared_in(file.schema)
            return arrow_features.interpret(survey.form, declared)

    def declaration(file: TableFile) -> tuple[int, Any]:
        return id(declared_for(file)), (file.schema.metadata or {}).get(b"huggingface")

    first = next(iter(survey.files.values()))
    feature, form = interpreted(first)
    classes = dict(arrow_features.classes_in(feature))
    for other in {declaration(file): file for file in survey.files.values()}.values():
        if dict(arrow_features.classes_in(interpreted(other)[0])) != classes:
            raise InvalidArgumentError(
                f"{first.name} and {other.name} name their classes differently. Read these files "
                "apart, or pass the other columns as columns."
            )

    def rows_of(split: str) -> Dataset:
        source = rows(splits[split], columns, survey=survey, form=form, classes=frozenset(classes))
        stored = Dataset(source)
        if not _holds_files(feature, source.spec):
            return stored
        return stored.map(functools.partial(_with_contents, feature, root=root))

    return Opened(_with_deep_images(feature, rows_of(next(iter(splits)))), rows_of)


def _with_deep_images(declared: features.FeaturesDict, rows: Dataset) -> features.FeaturesDict:
    """Hugging Face does not say which columns hold images of 16 bits, so the first row tells."""
    columns = dict(declared.items())
    names = [name for name, x in columns.items() if isinstance(x, features.Image)]
    with contextlib.suppress(OpError):  # A loop will meet it.
        first = rows[0] if names and len(rows) else {}
        for name in first.keys() & names:
            if codecs.stored_dtype(first[name].numpy()).itemsize > 1:
                columns[name] = features.Image(shape=(None, None, None), dtype=dtypes.uint16)
    return features.FeaturesDict(columns)


def _item(feature: Any) -> Any:
    return _item(feature.feature) if isinstance(feature, features.Sequence) else feature


def _holds_files(feature: Any, spec: Any) -> bool:
    if isinstance(item := _item(feature), features.FeaturesDict):
        return any(_holds_files(item[name], part) for name, part in spec.items())
    return isinstance(spec, dict)


def _with_contents(feature: Any, value: Any, root: str) -> Any:
    """The value with each image's or sound's bytes in place of its `bytes` and `path`."""
    if isinstance(item := _item(feature), features.FeaturesDict):
        return {name: _with_contents(item[name], part, root) for name, part in value.items()}
    if not isinstance(value, dict):
        return value
    content, path = value["bytes"], value["path"]
    contents = functools.partial(_CONTENTS, root=root, upright=isinstance(item, features.Image))
    if isinstance(content, RaggedTensor):
        return content.with_flat_values(contents(content.flat_values, path.flat_values))
    return contents(content, path)


def _contents(stored: np.ndarray, paths: np.ndarray, *, root: str, upright: bool) -> np.ndarray:
    found = [
        content or (path and _read_inside(root, os.fsdecode(path)))
        for content, path in zip(stored.flat, paths.flat)
    ]
    if upright:  # Hugging Face turns a photo as its EXIF data says.
        found = [photos.upright(each) if photos.may_be_turned(each) else each for each in found]
    return np.array(found, object).reshape(stored.shape)


def _embedded(stored: Any, paths: Any, *, root: str, upright: bool) -> Any:
    if not (isinstance(stored, Strings) and stored.lengths.all()):
        return NotImplemented
    view = memoryview(stored.buffer)
    images = (view[start:stop] for start, stop in stored.spans.reshape(-1, 2).tolist())
    return NotImplemented if upright and any(map(photos.may_be_turned, images)) else stored


@files.op_errors()
def _read_inside(root: str, path: str) -> bytes:
    if files.is_url(root):
        name = posixpath.normpath(path.removeprefix(root.rstrip("/") + "/"))
        is_inside = name.split("/")[0] not in ("", "..") and not {*name} & {*":%?#\\"}
        place = files.join(root, name)
    else:
        place = os.path.realpath(os.path.join(root, path))
        folder = os.path.join(os.path.realpath(root), "")
        is_inside = place.startswith(folder) and not files.is_url(path)
    if not is_inside:
        raise InvalidArgumentError(
            f"A row holds no bytes, and its path {files.redact(path)!r} leads outside "
            f"{files.redact(root)}. Read a folder that holds both, or embed the files in the rows."
        )
    files.seekable_status(place)  # A pipe would never end.
    return files.read_bytes(place)


_CONTENTS = Op(
    "FileContents",
    "string string",
    _contents,
    lambda stored, paths, *, root, upright: TensorSpec(stored.shape, dtypes.string),
    attrs={"root": None, "upright": False},
    chunk=_embedded,
    takes_strings=True,
)
