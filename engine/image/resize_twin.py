"""The plain twin of `_resize.c`. Every step is in float32, in TensorFlow's order."""

import enum
from collections.abc import Iterable

import numpy as np


class Rule(enum.IntEnum):
    """How output pixels are laid over the source."""

    HALF_PIXEL = 0  # Pixels are squares, and the outer edges meet. TensorFlow 2.
    LEGACY = 1  # The first pixels meet. TensorFlow 1.
    ALIGN_CORNERS = 2  # The first and the last pixels meet.


def scale(source: int, target: int, rule: Rule) -> np.float32:
    aligned = rule == Rule.ALIGN_CORNERS and target > 1
    return np.float32(source - aligned) / np.float32(target - aligned)


def coordinates(source: int, target: int, rule: Rule, *, nearest: bool = False) -> np.ndarray:
    """Where each output pixel lies in the source, along one axis."""
    shift = np.float32(0.5 if rule == Rule.HALF_PIXEL else 0)
    centers = (np.arange(target, dtype=np.float32) + shift) * scale(source, target, rule)
    if not nearest:
        return centers - shift
    return centers + np.float64(0.5 if rule == Rule.ALIGN_CORNERS else 0)


def _take(image: np.ndarray, at: np.ndarray, axis: int) -> np.ndarray:
    return image.take(at.astype(np.intp), axis, mode="clip")


def sample_nearest(image: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    return _take(_take(image, ys, 0), xs, 1)


def sample_bilinear(image: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    def across(rows: np.ndarray) -> np.ndarray:
        left, right = (_take(rows, at, 1).astype(np.float32) for at in (xs, np.ceil(xs)))
        return left + (right - left) * (xs - np.floor(xs))[:, None]

    top, bottom = across(_take(image, ys, 0)), across(_take(image, np.ceil(ys), 0))
    return top + (bottom - top) * (ys - np.floor(ys))[:, None, None]


def resize(images: Iterable[np.ndarray], out: np.ndarray, nearest: bool, rule: Rule) -> None:
    """Fills `out` from images of any sizes. Bilinear reads uint8 or float32, and writes float32."""
    sample = sample_nearest if nearest else sample_bilinear
    for image, resized in zip(images, out):
        ys, xs = (
            coordinates(image.shape[i], resized.shape[i], rule, nearest=nearest) for i in (0, 1)
        )
        resized[...] = sample(image, ys, xs)
