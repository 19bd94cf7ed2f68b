"""Resizing of plain arrays, by each of TensorFlow's methods."""

import enum
import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import InvalidArgumentError
from ..util.limits import IMAGE_PIXELS
from . import _resize

Images = np.ndarray | Sequence[np.ndarray]
Taps = tuple[np.ndarray, np.ndarray]  # Source indices and their weights, each [target, taps].


class Rule(enum.IntEnum):
    """How output pixels are laid over the source."""

    HALF_PIXEL = 0  # Pixels are squares, and the outer edges meet. TensorFlow 2.
    LEGACY = 1  # The first pixels meet. TensorFlow 1.
    ALIGN_CORNERS = 2  # The first and the last pixels meet.


def _scale(source: int, target: int, rule: Rule) -> np.float32:
    aligned = rule == Rule.ALIGN_CORNERS and target > 1
    return np.float32(source - aligned) / np.float32(target - aligned)


@functools.lru_cache(maxsize=1024)
def _coordinates(source: int, target: int, rule: Rule, nearest: bool = False) -> np.ndarray:
    """Where each output pixel lies along one axis of the source, by TensorFlow's float32 steps.

    With `nearest`, its whole part is the pixel to take.
    """
    shift = np.float32(0.5 if rule == Rule.HALF_PIXEL else 0)
    centers = (np.arange(target, dtype=np.float32) + shift) * _scale(source, target, rule)
    if nearest:
        return centers.astype(np.float64) + (0.5 if rule == Rule.ALIGN_CORNERS else 0)
    return (centers - shift).astype(np.float64)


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
    at = _coordinates(source, target, rule)[:, None]
    fractions = np.rint((at - np.floor(at)) * 1024) / 1024  # TensorFlow looks its weights up.
    neighbors = np.arange(-1, 3)
    indices, distances = np.floor(at).astype(np.intp) + neighbors, np.abs(fractions - neighbors)
    if rule == Rule.HALF_PIXEL:
        return _normalized(indices, _cubic(distances), source)
    return indices, _cubic(distances, slope=-0.75)


def _area_taps(source: int, target: int, rule: Rule) -> Taps:
    step = _scale(source, target, rule)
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
    return indices, weights.astype(np.float32)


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


def _blendable(image: np.ndarray) -> np.ndarray:
    return image if image.dtype in (np.uint8, np.float32) else image.astype(np.float32)


def _sample(images: Images, out: np.ndarray, rule: Rule, nearest: bool) -> None:
    height, width = out.shape[1:3]
    shapes = [image.shape for image in images]
    ys = np.array([_coordinates(shape[0], height, rule, nearest) for shape in shapes])
    xs = np.array([_coordinates(shape[1], width, rule, nearest) for shape in shapes])
    (_resize.nearest if nearest else _resize.bilinear)(images, ys, xs, out)


def _weigh(images: Images, out: np.ndarray, method: str, rule: Rule, antialias: bool) -> None:
    height, width = out.shape[1:3]
    for shape, group in itertools.groupby(images, np.shape):
        alike = list(group)
        down = _taps(shape[0], height, method, rule, antialias)
        across = _taps(shape[1], width, method, rule, antialias)
        _resize.weigh(alike, down, across, out[: len(alike)])
        out = out[len(alike) :]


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
    if not out.size:
        return out
    if not nearest:
        images = list(map(_blendable, images))
    if nearest or method == "bilinear":
        _sample(images, out, rule, nearest)
    else:
        _weigh(images, out, method, rule, antialias)
    return out


def _box_coordinates(starts: np.ndarray, stops: np.ndarray, source: int, target: int) -> np.ndarray:
    """[boxes, target], from columns of fractions."""
    last = np.float32(source - 1)
    if target == 1:
        at = (starts + stops) / 2 * last
    else:
        steps = (stops - starts) * last / np.float32(target - 1)
        at = starts * last + np.arange(target, dtype=np.float32) * steps
    return at.astype(np.float64)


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
    shape = (len(boxes), *size, channels)
    if not len(boxes):
        return np.empty(shape, np.float32)
    tops, lefts, bottoms, rights = boxes.T[..., None]
    ys = _box_coordinates(tops, bottoms, height, size[0])
    xs = _box_coordinates(lefts, rights, width, size[1])
    used = {owner: _blendable(images[owner]) for owner in set(owners.tolist())}
    sources = [used[owner] for owner in owners.tolist()]
    if method == "nearest":
        out = np.empty(shape, sources[0].dtype)
        _resize.nearest(sources, ys + 0.5, xs + 0.5, out)
        out = out.astype(np.float32, copy=False)
    else:
        out = np.empty(shape, np.float32)
        _resize.bilinear(sources, ys, xs, out)
    out[(ys < 0) | (ys > height - 1)] = extrapolation_value
    out.swapaxes(1, 2)[(xs < 0) | (xs > width - 1)] = extrapolation_value
    return out
