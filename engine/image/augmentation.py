"""Random changes. Each is written once over a source of uniform numbers, seeded or stateless."""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import Any

from .. import dtypes, ops, random
from ..core.folding import constant_shape
from ..core.op import as_tensor
from ..core.tensor import Tensor
from .arguments import as_images
from .boxes import DRAWS_PER_ATTEMPT, PICK_CROP
from .colors import adjust_brightness, adjust_contrast, adjust_hue, adjust_saturation
from .encoding import adjust_jpeg_quality
from .flips import HEIGHT, WIDTH, flip_where

Uniform = Callable[..., Tensor]

SampleDistortedBoundingBox = collections.namedtuple(
    "SampleDistortedBoundingBox", ["begin", "size", "bboxes"]
)


def _seeded(seed: int | None) -> Uniform:
    return functools.partial(random.uniform, seed=seed)


def _stateless(seed: Any) -> Uniform:
    return functools.partial(random.stateless_uniform, seed=seed)


def _flip(image: Any, axis: int, uniform: Uniform) -> Tensor:
    image = as_images(image)
    if image.shape.rank == 3:
        return flip_where(image, uniform([]) < 0.5, axis)
    return flip_where(image, uniform(ops.shape(image)[:-3]) > 0.5, axis)


def _crop(value: Any, size: Any, uniform: Uniform, name: str | None) -> Tensor:
    value, size = as_tensor(value), as_tensor(size, dtypes.int32)
    wanted = constant_shape(size)
    if value.shape and wanted:
        too_large = any(have and want and want > have for have, want in zip(value.shape, wanted))
        if too_large or len(wanted) != len(value.shape):
            raise ValueError(
                f"Cannot crop {wanted} from the shape {value.shape}: "
                "size needs an entry for each dimension, channels too, and none may be larger."
            )
    choices = ops.maximum(ops.shape(value) - size, 0) + 1
    draws = uniform(
        [len(wanted)] if wanted else ops.shape(size), maxval=2**31 - 1, dtype=size.dtype
    )
    cropped = ops.slice(value, draws % choices, size, name=name)
    cropped.set_shape(wanted)
    return cropped


def _delta(max_delta: Any, uniform: Uniform, most: float = float("inf")) -> Tensor:
    if not isinstance(max_delta, Tensor) and not 0 <= max_delta <= most:
        raise ValueError(f"max_delta must be from 0 to {most}: got {max_delta}.")
    return uniform([], minval=-max_delta, maxval=max_delta)


def _between(lower: Any, upper: Any, uniform: Uniform, dtype: Any = dtypes.float32) -> Tensor:
    if not (isinstance(lower, Tensor) or isinstance(upper, Tensor) or 0 <= lower < upper):
        raise ValueError(f"Expected 0 <= lower bound < upper bound: got {lower} and {upper}.")
    return uniform([], minval=lower, maxval=upper, dtype=dtype)


def _quality(image: Any, lower: Any, upper: Any, uniform: Uniform) -> Tensor:
    if not isinstance(upper, Tensor) and upper > 100:
        raise ValueError(f"max_jpeg_quality must be at most 100: got {upper}.")
    return adjust_jpeg_quality(image, _between(lower, upper, uniform, dtypes.int32))


def _sample_box(
    inputs: Sequence[Any],
    aspects: Sequence[float] | None,
    areas: Sequence[float] | None,
    max_attempts: int | None,
    use_image: bool | None,
    uniform: Uniform,
    name: str | None,
) -> SampleDistortedBoundingBox:
    attrs: dict[str, Any] = {"use_image_if_no_bounding_boxes": bool(use_image)}
    for key, bounds in (("aspect_ratio_range", aspects), ("area_range", areas)):
        low, high = attrs[key] = tuple(
            map(float, PICK_CROP.attrs[key] if bounds is None else bounds)
        )
        if not 0 < low <= high or (key == "area_range" and high > 1):
            raise ValueError(
                f"{key} must be positive and rising, and areas at most 1: got {bounds}."
            )
    draws = uniform([100 if max_attempts is None else max_attempts, DRAWS_PER_ATTEMPT])
    return SampleDistortedBoundingBox(*PICK_CROP(*inputs, draws, name=name, **attrs))


def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    """Mirrors each image along the width, half of the time. Equal seeds flip together."""
    return _flip(image, WIDTH, _seeded(seed))


def stateless_random_flip_left_right(image: Any, seed: Any) -> Tensor:
    """`random_flip_left_right`, decided by a seed of two integers."""
    return _flip(image, WIDTH, _stateless(seed))


def random_flip_up_down(image: Any, seed: int | None = None) -> Tensor:
    """Mirrors each image along the height, half of the time. Equal seeds flip together."""
    return _flip(image, HEIGHT, _seeded(seed))


def stateless_random_flip_up_down(image: Any, seed: Any) -> Tensor:
    """`random_flip_up_down`, decided by a seed of two integers."""
    return _flip(image, HEIGHT, _stateless(seed))


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """A slice of shape `size`, at a uniform offset in each dimension."""
    return _crop(value, size, _seeded(seed), name)


def stateless_random_crop(value: Any, size: Any, seed: Any, name: str | None = None) -> Tensor:
    """`random_crop`, decided by a seed of two integers."""
    return _crop(value, size, _stateless(seed), name)


def random_brightness(image: Any, max_delta: Any, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by a delta in [-max_delta, max_delta)."""
    return adjust_brightness(image, _delta(max_delta, _seeded(seed)))


def stateless_random_brightness(image: Any, max_delta: Any, seed: Any) -> Tensor:
    """`random_brightness`, decided by a seed of two integers."""
    return adjust_brightness(image, _delta(max_delta, _stateless(seed)))


def random_contrast(image: Any, lower: Any, upper: Any, seed: int | None = None) -> Tensor:
    """`adjust_contrast` by a factor in [lower, upper)."""
    return adjust_contrast(image, _between(lower, upper, _seeded(seed)))


def stateless_random_contrast(image: Any, lower: Any, upper: Any, seed: Any) -> Tensor:
    """`random_contrast`, decided by a seed of two integers."""
    return adjust_contrast(image, _between(lower, upper, _stateless(seed)))


def random_hue(image: Any, max_delta: Any, seed: int | None = None) -> Tensor:
    """`adjust_hue` by a delta in [-max_delta, max_delta), which is at most 0.5."""
    return adjust_hue(image, _delta(max_delta, _seeded(seed), most=0.5))


def stateless_random_hue(image: Any, max_delta: Any, seed: Any) -> Tensor:
    """`random_hue`, decided by a seed of two integers."""
    return adjust_hue(image, _delta(max_delta, _stateless(seed), most=0.5))


def random_saturation(image: Any, lower: Any, upper: Any, seed: int | None = None) -> Tensor:
    """`adjust_saturation` by a factor in [lower, upper)."""
    return adjust_saturation(image, _between(lower, upper, _seeded(seed)))


def stateless_random_saturation(image: Any, lower: Any, upper: Any, seed: Any) -> Tensor:
    """`random_saturation`, decided by a seed of two integers."""
    return adjust_saturation(image, _between(lower, upper, _stateless(seed)))


def random_jpeg_quality(
    image: Any, min_jpeg_quality: Any, max_jpeg_quality: Any, seed: int | None = None
) -> Tensor:
    """`adjust_jpeg_quality` to a quality in [min_jpeg_quality, max_jpeg_quality)."""
    return _quality(image, min_jpeg_quality, max_jpeg_quality, _seeded(seed))


def stateless_random_jpeg_quality(
    image: Any, min_jpeg_quality: Any, max_jpeg_quality: Any, seed: Any
) -> Tensor:
    """`random_jpeg_quality`, decided by a seed of two integers."""
    return _quality(image, min_jpeg_quality, max_jpeg_quality, _stateless(seed))


def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: int | None = 0,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> SampleDistortedBoundingBox:
    """A random crop that covers enough of one box, or else the whole image. Seed 0 is no seed.

    Gives `begin` and `size` for `slice`, and the crop as a box of shape [1, 1, 4].
    """
    limits = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    inputs = image_size, bounding_boxes, min_object_covered
    return _sample_box(inputs, *limits, _seeded(seed or None), name)


def stateless_sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: Any,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> SampleDistortedBoundingBox:
    """`sample_distorted_bounding_box`, decided by a seed of two integers."""
    limits = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    inputs = image_size, bounding_boxes, min_object_covered
    return _sample_box(inputs, *limits, _stateless(seed), name)
