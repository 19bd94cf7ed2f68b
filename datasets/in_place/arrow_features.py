"""The features of an Arrow schema, with what Hugging Face declares of its columns."""

import json
from collections.abc import Iterator
from typing import Any

from ...engine import dtypes
from ...engine.spec import TensorSpec
from ...pipeline.sources.arrow_columns import Form
from ..features import Audio, ClassLabel, FeaturesDict, Image, Sequence, Tensor, Text

_LISTS = ("List", "LargeList", "Sequence")
_ARRAYS = ("Array2D", "Array3D", "Array4D", "Array5D")
_CHANNELS = {"L": 1, "LA": 2, "RGBA": 4}


def declared_in(schema: Any) -> dict[str, Any]:
    """Hugging Face's features, as JSON."""
    document = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return document.get("info", {}).get("features") or {}


def interpret(form: Form, declared: Any) -> tuple[Any, Form]:
    """The feature, and the form in which to read it. A declaration that does not fit is stale."""
    kind = declared.get("_type") if isinstance(declared, dict) else None
    if isinstance(form, dict):
        if kind in ("Image", "Audio") and form.keys() == {"bytes", "path"}:
            return _media(declared), form
        parts = {name: interpret(part, _field(declared, name)) for name, part in form.items()}
        features = FeaturesDict({name: feature for name, (feature, _) in parts.items()})
        return features, {name: part for name, (_, part) in parts.items()}
    if isinstance(form, list):
        if kind in _ARRAYS:
            return interpret(_array(form, declared["shape"]), None)
        feature, item = interpret(form[0], _item(declared))
        return Sequence(feature), [item]
    if form.shape.rank:
        feature, _ = interpret(TensorSpec(form.shape[1:], form.dtype), _item(declared))
        if isinstance(feature, ClassLabel):
            return Sequence(feature, form.shape[0]), TensorSpec(form.shape, dtypes.int64)
    elif form.dtype is dtypes.string:
        return Text(), form
    elif kind == "ClassLabel":
        return _classes(declared["names"]), TensorSpec([], dtypes.int64)
    return Tensor(shape=tuple(form.shape), dtype=form.dtype), form


def _field(declared: Any, name: str) -> Any:
    if not isinstance(declared, dict):
        return None
    if declared.get("_type") == "Sequence":  # Of a dict, it was stored as a dict of lists.
        return [_field(declared["feature"], name)]
    return declared.get(name)


def _item(declared: Any) -> Any:
    if isinstance(declared, list):
        return declared[0]
    is_list = isinstance(declared, dict) and declared.get("_type") in _LISTS
    return declared["feature"] if is_list else None


def _array(form: Any, shape: list[int | None]) -> Form:
    """Lists of lists as one array. Only its first size may be unknown."""
    for _ in shape:
        (form,) = form
    return (
        [TensorSpec(shape[1:], form.dtype)] if shape[0] is None else TensorSpec(shape, form.dtype)
    )


def _classes(names: list[str]) -> ClassLabel:
    """Some datasets give two classes one name, as ImageNet does `crane`. The later is numbered."""
    unique: dict[str, None] = {}
    for number, name in enumerate(map(str, names)):
        unique[f"{name} ({number})" if name in unique else name] = None
    return ClassLabel(names=unique)


def _media(declared: dict[str, Any]) -> Any:
    if not declared.get("decode", True):
        return Tensor(shape=(), dtype=dtypes.string)
    if declared["_type"] == "Audio":
        return Audio(lazy_decode=True)  # Its `sampling_rate` is a wish, which files need not meet.
    return Image(shape=(None, None, _CHANNELS.get(declared.get("mode", ""), 3)))


def classes_in(feature: Any, name: str = "") -> Iterator[tuple[str, list[str]]]:
    """The name of each leaf that holds classes, and theirs."""
    if isinstance(feature, FeaturesDict):
        for key, part in feature.items():
            yield from classes_in(part, f"{name}/{key}" if name else key)
    elif isinstance(feature, Sequence):
        yield from classes_in(feature.feature, name)
    elif isinstance(feature, ClassLabel):
        yield name, feature.names
