"""One value of an example, as a short line of text or as JSON."""

import base64
import math
from typing import Any

import numpy as np

from ...engine.util.markup import visible
from ..features.flat import FlatFeature

_ITEMS_SHOWN = 8
_JSON_VALUES = 10_000


def as_text(value: Any, flat: FlatFeature | None = None, limit: int = 200) -> str:
    """At most `limit` characters. Classes go by name, and images by their shape."""
    return visible(_text(value, flat, limit), limit)


def _text(value: Any, flat: FlatFeature | None, limit: int) -> str:
    if shape := _block_shape(value):
        row = value[0]
        start = f", first {_text(row, flat, limit)}" if row.ndim == 1 else ""
        return f"{' × '.join(map(str, shape))} {_dtype_name(row)}{start}"
    if isinstance(value, np.ndarray | list):
        items = [_item(item, flat, limit) for item in value[:_ITEMS_SHOWN]]
        if len(value) > _ITEMS_SHOWN or len(", ".join(items)) > limit - 2:
            return f"{len(value):,} × [{', '.join(items)}{', …' * (len(value) > len(items))}]"
        return f"[{', '.join(items)}]"
    if isinstance(value, bytes):
        return visible(value, limit) or '""' if _is_text(value) else f"{len(value):,} bytes"
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    if flat and flat.is_label and isinstance(value, int | np.integer):
        name = "no label" if value == -1 else flat.class_name(int(value))
        return str(value) if name in (None, str(value)) else f"{name} ({value})"
    return str(value)


def _block_shape(value: Any) -> tuple[int, ...] | None:
    """The shape of an array, or of a list of equal ones, that is too much to write out."""
    if not isinstance(value, np.ndarray | list) or not len(value):
        return None
    row = value[0]
    if not isinstance(row, np.ndarray) or (row.ndim < 2 and len(value) * row.size <= 16):
        return None
    alike = not isinstance(value, list) or all(getattr(x, "shape", 0) == row.shape for x in value)
    return (len(value), *row.shape) if alike else None


def _item(item: Any, flat: FlatFeature | None, limit: int) -> str:
    text = _text(item, flat, limit)
    return f'"{text}"' if isinstance(item, bytes) and item and _is_text(item) else text


def _dtype_name(array: np.ndarray) -> str:
    return "string" if array.dtype.hasobject else array.dtype.name


def _is_text(value: bytes) -> bool:
    """Text with a few stray bytes still counts."""
    start = value[:1024].decode(errors="replace")
    return start.count("\ufffd") + start.count("\0") <= 1 + len(start) // 20


def as_json(value: Any, flat: FlatFeature | None = None) -> Any:
    """Images and large arrays give only their shape, and bytes that are not UTF-8 their base64."""
    if isinstance(value, np.ndarray):
        is_pixels = flat.is_image and not value.dtype.hasobject if flat else value.ndim == 3
        if is_pixels or value.size > _JSON_VALUES:
            return {"shape": list(value.shape), "dtype": _dtype_name(value)}
        value = value.tolist()
    if isinstance(value, list):
        return [as_json(item, flat) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)  # JSON has no such numbers.
    return value
