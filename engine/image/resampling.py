"""Resizing of plain arrays, by each of TensorFlow's methods."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import InvalidArgumentError
from ..util.limits import IMAGE_PIXELS
from ..util.native import load_kernels
from . import resize_twin
from .resize_twin import Rule, coordinates, sample_bilinear, sample_nearest, scale

kernels = load_kernels("_resize", __package__, resize_twin)

Images = np.ndarray | Sequence[np.ndarray]
Taps = tuple[np.ndarray, np.ndarray]  # Source indices and their weights, each [target, taps].


def _cubic(x: np.ndarray, slope: float = -0.5) -> np.ndarray:
    inner = ((slope + 2) * x - (slope + 3)) * x * x + 1
    return np.where(x < 1, inner, slope * (((x - 5) * x + 8) * x - 4))


def _mitchell(x: np.ndarray) -> np.ndarray:
    return np.where(x < 1, (21 * x - 36) * x * x + 16, ((-7 * x + 36) * x - 60) * x + 32) / 18


# By name: the radius, and the weight at a distance within it.
FILTERS: dict[str, tuple[float, Callable[[np.ndarray], np.ndarray]]] = {
    "triangle": (1, lambda x: 1 - x),
    "keyscubic": (2, _cubic),
    "mitchellcubic": (2, _mitchell),
    "gaussian": (1.5, lambda x: np.exp(-2 * x * x)),
    "lanczos3": (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
    "lanczos5": (5, lambda x: np.sinc(x) * np.sinc(x / 5)),
}


def _normalized(indices: np.ndarray, weights: np.ndarray, source: int) -> Taps:
    """Drops the taps that lie outside the image, and gives their share to the others."""
    weights = np.where((indices >= 0) & (indices < source), weights, 0)
    return indices, weights / weights.sum(axis=1, keepdims=True)


def _filter_taps(source: int, target: int, name: str, antialias: bool) -> Taps:
    radius, weigh = FILTERS[name]
    step = 1 / (np.float32(target) / np.float32(source))
    spread = max(step, np.float32(1)) if antialias else np.float32(1)
    centers = (np.arange(target, dtype=np.float32)[:, None] + 0.5) * step
    indices = np.ceil(centers - radius * spread - 0.5).astype(np.intp)
    indices = indices + np.arange(int(2 * radius * spread) + 1)
    distances = np.abs((indices.astype(np.float32) + 0.5 - centers) * (1 / spread))
    return _normalized(indices, np.where(distances < radius, weigh(distances), 0), source)


def _bicubic_taps(source: int, target: int, rule: Rule) -> Taps:
    at = coordinates(source, target, rule)[:, None]
    fractions = np.rint((at - np.floor(at)) * 1024) / 1024  # TensorFlow looks its weights up.
    neighbors = np.arange(-1, 3)
    indices, distances = np.floor(at).astype(np.intp) + neighbors, np.abs(fractions - neighbors)
    if rule == Rule.HALF_PIXEL:
        return _normalized(indices, _cubic(distances), source)
    return indices, _cubic(distances, slope=-0.75)


def _area_taps(source: int, target: int, rule: Rule) -> Taps:
    step = scale(source, target, rule)
    edges = np.arange(target + 1, dtype=np.float32)[:, None] * step
    indices = edges[:-1].astype(np.intp) + np.arange(int(step) + 2)
    covered = np.minimum(edges[1:], indices + 1) - np.maximum(edges[:-1], indices)
    return indices, np.maximum(covered, 0) / step


@functools.lru_cache(maxsize=256)
def _taps(source: int, target: int, method: str, rule: Rule, antialias: bool) -> Taps:
    if method in FILTERS:
        indices, weights = _filter_taps(source, target, method, antialias)
    else:
        indices, weights = (_area_taps if method == "area" else _bicubic_taps)(source, target, rule)
    return indices.clip(0, source - 1), weights.astype(np.float32)


def _weigh_rows(image: np.ndarray, taps: Taps) -> np.ndarray:
    indices, weights = taps
    total = np.zeros((len(indices), *image.shape[1:]), np.float32)
    for rows, weight in zip(indices.T, weights.T):
        total += image[rows] * weight[:, None, None]
    return total


def _check(images: Images, height: int, width: int) -> None:
    if height <= 0 or width <= 0:
        raise InvalidArgumentError(f"Cannot resize to {height} × {width}: sizes must be positive.")
    if height * width > IMAGE_PIXELS.value:
        raise IMAGE_PIXELS.error(f"An image resized to {height} × {width}", height * width)
    for image in images[:1] if isinstance(images, np.ndarray) else images:
        if image.ndim != 3 or not image.size:
            raise InvalidArgumentError(
                f"Cannot resize an image of shape {image.shape}: "
                "expected a non-empty [height, width, channels]."
            )


def resize(
    images: Images,
    size: Sequence[int] | np.ndarray,
    method: str = "bilinear",
    rule: Rule = Rule.HALF_PIXEL,
    antialias: bool = False,
) -> np.ndarray:
    """One [images, *size, channels] array from images of one dtype and any sizes.

    `method` is "nearest", which keeps the dtype, "bilinear", "bicubic", "area" or one of FILTERS.
    """
    height, width = map(int, size)
    _check(images, height, width)
    like = images if isinstance(images, np.ndarray) else images[0]
    nearest = method == "nearest"
    out = np.empty((len(images), height, width, like.shape[-1]), like.dtype if nearest else "f4")
    if not nearest and like.dtype not in (np.uint8, np.float32):
        images = [image.astype(np.float32) for image in images]
    if nearest or method == "bilinear":
        kernels.resize(images, out, nearest, rule)
        return out
    for image, resized in zip(images, out):
        rows = _weigh_rows(image, _taps(image.shape[0], height, method, rule, antialias))
        columns = np.ascontiguousarray(rows.swapaxes(0, 1))
        taps = _taps(image.shape[1], width, method, rule, antialias)
        resized[...] = _weigh_rows(columns, taps).swapaxes(0, 1)
    return out


def _box_coordinates(start: np.float32, stop: np.float32, source: int, target: int) -> np.ndarray:
    last = np.float32(source - 1)
    if target == 1:
        return np.array([(start + stop) / 2 * last])
    step = (stop - start) * last / np.float32(target - 1)
    return start * last + np.arange(target, dtype=np.float32) * step


def sample_boxes(
    images: np.ndarray,
    boxes: np.ndarray,
    owners: np.ndarray,
    size: Sequence[int],
    method: str,
    extrapolation_value: float,
) -> np.ndarray:
    """[boxes, *size, channels], sampled on a grid from corner to corner of each box."""
    _check(images, *size)
    height, width, channels = images.shape[1:]
    out = np.empty((len(boxes), *size, channels), np.float32)
    for crop, (top, left, bottom, right), owner in zip(out, boxes, owners):
        ys = _box_coordinates(top, bottom, height, size[0])
        xs = _box_coordinates(left, right, width, size[1])
        if method == "nearest":
            crop[...] = sample_nearest(images[owner], ys + np.float64(0.5), xs + np.float64(0.5))
        else:
            crop[...] = sample_bilinear(images[owner], ys, xs)
        crop[(ys < 0) | (ys > height - 1)] = extrapolation_value
        crop[:, (xs < 0) | (xs > width - 1)] = extrapolation_value
    return out
