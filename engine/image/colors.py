"""Colour spaces, adjustments of colour, and standardization."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import dtypes, ops
from ..core.op import Op, PureOp, as_tensor
from ..core.tensor import Tensor
from ..ops.rules import dense_columns
from ..spec import TensorSpec
from . import _colors
from .depth import convert_image_dtype


def _changed(change: Callable[..., None], images: np.ndarray, *amounts: np.ndarray) -> np.ndarray:
    """The images after a function of `_colors`, with one amount for all or one for each."""
    if images.shape[-1:] != (3,):
        raise ValueError(
            f"Expected 3 channels in the last dimension, got the shape {images.shape}."
        )
    pixels = images.astype(np.promote_types(images.dtype, np.float32), order="C")
    if amounts and amounts[0].ndim:
        for image, amount in zip(pixels, amounts[0].tolist()):
            change(image.ravel(), amount)
    else:
        change(pixels.ravel(), *map(float, amounts))
    return pixels.astype(images.dtype, copy=False)


def _adjust_contrast(images: np.ndarray, factor: np.ndarray) -> np.ndarray:
    *batch, height, width, channels = images.shape
    # NumPy is slow along a short last axis, so the channels stay interleaved in whole lines.
    lines = np.ascontiguousarray(images, np.float32).reshape(*batch, height, width * channels)
    sums = lines.sum(axis=-2).reshape(*batch, 1, width, channels).sum(axis=-2, dtype=np.float64)
    means = np.tile((sums / (height * width)).astype(np.float32), width)
    adjusted = lines - means
    adjusted *= np.expand_dims(factor, tuple(range(factor.ndim, lines.ndim)))
    adjusted += means
    return adjusted.reshape(images.shape).astype(images.dtype, copy=False)


def _color_op(name: str, signature: str, kernel: Callable[..., Any], channels: int | None) -> Op:
    def infer(images: Tensor, *amounts: Tensor) -> TensorSpec:
        for amount in amounts:
            amount.shape.assert_has_rank(0)
        shape = images.shape.with_rank_at_least(3 if amounts else 1)
        return TensorSpec(shape.merge_with(shape[:-1] + [channels]), images.dtype)

    def single(images: np.ndarray, *amounts: np.ndarray) -> np.ndarray:
        return kernel(images, *[amount.reshape(()) for amount in amounts])

    def chunk(*columns: Any) -> Any:
        arrays = dense_columns(columns)
        if arrays is None or any(amounts.ndim != 1 for amounts in arrays[1:]):
            return NotImplemented
        return kernel(*arrays)

    return PureOp(name, signature, single, infer, allowed={"T": dtypes.FLOATS}, chunk=chunk)


RGB_TO_HSV = _color_op("RGBToHSV", "T", partial(_changed, _colors.rgb_to_hsv), 3)
HSV_TO_RGB = _color_op("HSVToRGB", "T", partial(_changed, _colors.hsv_to_rgb), 3)
ADJUST_HUE = _color_op("AdjustHue", "T float32", partial(_changed, _colors.adjust_hue), 3)
ADJUST_SATURATION = _color_op(
    "AdjustSaturation", "T float32", partial(_changed, _colors.adjust_saturation), 3
)
ADJUST_CONTRAST = _color_op("AdjustContrastv2", "T float32", _adjust_contrast, None)


def _in_floats(image: Any, adjust: Callable[[Tensor], Tensor]) -> Tensor:
    image = as_tensor(image)
    working = dtypes.float16 if image.dtype is dtypes.float16 else dtypes.float32
    adjusted = adjust(convert_image_dtype(image, working))
    return convert_image_dtype(adjusted, image.dtype, saturate=True)


def _with_channels(images: Any, channels: int) -> Tensor:
    images = as_tensor(images)
    if images.shape.rank == 0 or images.shape[-1] not in (None, channels):
        raise ValueError(
            f"Expected {channels} in the last dimension, got the shape {images.shape}."
        )
    return images


def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    """Hue, saturation and value of float pixels in [0, 1]."""
    return RGB_TO_HSV(images, name=name)


def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """The inverse of `rgb_to_hsv`."""
    return HSV_TO_RGB(images, name=name)


def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    """One channel of luminance, in the same dtype."""

    def weigh(rgb: Tensor) -> Tensor:
        red, green, blue = ops.split(rgb, 3, axis=-1)
        return ops.add(red * 0.2989 + green * 0.5870, blue * 0.1140, name=name)

    return _in_floats(_with_channels(images, 3), weigh)


def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """Repeats the one channel three times."""
    images = _with_channels(images, 1)
    rgb = ops.concat([images] * 3, -1, name=name)
    rgb.set_shape(images.shape[:-1] + [3])
    return rgb


def adjust_brightness(image: Any, delta: Any) -> Tensor:
    """Adds `delta`, on the scale where integer pixels span [0, 1]. Floats are not clipped."""
    return _in_floats(image, lambda floats: floats + ops.cast(delta, floats.dtype))


def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    """Scales each channel's distances from its mean over the image."""
    return _in_floats(images, lambda floats: ADJUST_CONTRAST(floats, contrast_factor))


def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    """`gain * image ** gamma`, on the scale where integer pixels span [0, 1]."""
    if not isinstance(gamma, Tensor) and np.min(gamma) < 0:
        raise ValueError(f"gamma must not be negative: got {gamma}.")
    return _in_floats(image, lambda floats: gain * floats**gamma)


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    """Turns the hue of RGB pixels by `delta` of a full circle, from -1 to 1."""
    if not isinstance(delta, Tensor) and abs(delta) > 1:
        raise ValueError(f"delta must be from -1 to 1: got {delta}.")
    return _in_floats(image, lambda floats: ADJUST_HUE(floats, delta, name=name))


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    """Multiplies the saturation of RGB pixels."""
    return _in_floats(image, lambda floats: ADJUST_SATURATION(floats, saturation_factor, name=name))


def per_image_standardization(image: Any) -> Tensor:
    """Gives each image the mean 0 and the variance 1, in float32. A flat image becomes zeros."""
    pixels = ops.cast(image, dtypes.float32)
    pixels.shape.with_rank_at_least(3)
    count = pixels.shape[-3:].num_elements() or ops.reduce_prod(ops.shape(pixels)[-3:])
    centered = pixels - ops.reduce_mean(pixels, (-3, -2, -1), keepdims=True)
    variance = ops.reduce_mean(centered * centered, (-3, -2, -1), keepdims=True)
    return centered / ops.sqrt(ops.maximum(variance, 1 / ops.cast(count, dtypes.float32)))
