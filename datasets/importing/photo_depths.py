"""Columns of photos, which keep their 8 or 16 bits."""

import contextlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...engine.image import codecs
from .. import features
from . import photos
from .columns import Photos, Rule
from .rows import Place, feature_flag


class PhotosOfOneDepth(Photos):
    """Photos of the dtype that all of them have, or scaled to the `dtype` that the user chose."""

    def __init__(self, name: str, dtype: DTypeLike | None = None) -> None:
        super().__init__(name)
        self._chosen = dtype
        self._first_of: dict[np.dtype, Place] = {}

    def _observe(self, value: Any, place: Place) -> None:
        if isinstance(value, str) and place.unit == "line":
            value = Path(place.source).parent / value.strip()
        # What is no photo is refused in the second pass, where it may be skipped.
        with contextlib.suppress(OSError, ValueError):
            if self._chosen is None and (dtype := _dtype_of(value)) is not None:
                self._first_of.setdefault(dtype, place)

    def rule(self) -> Rule:
        if len(self._first_of) > 1:
            first, second = (f"{dtype} at {place}" for dtype, place in self._first_of.items())
            raise ValueError(
                f"The photos of {self.name!r} hold {first}, but {second}. To scale all to one "
                f"range, pass {feature_flag(self.name, 'image16')} or "
                f"{feature_flag(self.name, 'image8')} (features=)."
            )
        dtype = np.dtype(self._chosen or next(iter(self._first_of), np.uint8))
        plain = super().rule()

        def convert(value: Any, place: Place) -> Any:
            photo = plain.convert(value, place)
            if isinstance(photo, bytes) and codecs.stored_dtype(photo).itemsize > dtype.itemsize:
                return codecs.encode_png(codecs.decode(photo, 0, dtype))
            return photo

        return plain._replace(feature=features.Image(dtype=dtype), convert=convert)


def _dtype_of(value: Any) -> np.dtype | None:
    if isinstance(value, str | os.PathLike):
        return photos.stored_dtype(Path(value))
    if isinstance(value, bytes):
        return codecs.stored_dtype(value)
    if hasattr(value, "getbands"):
        return np.dtype(np.uint16 if value.getbands() == ("I",) else np.uint8)
    is_pixels = isinstance(value, np.ndarray) and value.dtype in (np.uint8, np.uint16)
    return value.dtype if is_pixels else None
