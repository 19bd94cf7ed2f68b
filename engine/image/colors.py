"""Colour spaces, adjustments of colour, and standardization."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes, ops
from ..core.chunked import elementwise
from ..core.op import Op, PureOp, as_tensor
from ..core.tensor import Tensor
from ..spec import TensorSpec
from .depth import convert_image_dtype


def _planes(image: np.ndarray) -> list[np.ndarray]:
    """The three channels, each dense and with its axis. NumPy is slow along a short last axis."""
    if image.shape[-1:] != (3,):
        raise ValueError(f"Expected 3 channels in the last dimension, got the shape {image.shape}.")
    return [np.ascontiguousarray(image[..., channel : channel + 1]) for channel in range(3)]


def _split(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's hue from 0 to 1, its strongest channel, and that less its weakest."""
    red, green, blue = _planes(rgb)
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue)
    unless_red = np.where(green == value, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = np.where(red == value, green - blue, unless_red)
    hue = np.where(chroma > 0, sixths / (6 * chroma), 0)
    return hue - np.floor(hue), value, chroma


def _join(hue: np.ndarray, value: np.ndarray, chroma: np.ndarray) -> np.ndarray:
    sixths = 6 * hue
    shortfalls = (2 - abs(sixths - 3), abs(sixths - 2) - 1, abs(sixths - 4) - 1)
    return np.concatenate([value - chroma * part.clip(0, 1) for part in shortfalls], axis=-1)


def _saturation(value: np.ndarray, chroma: np.ndarray) -> np.ndarray:
    return np.where(value > 0, chroma / value, 0)


def _rgb_to_hsv(rgb: np.ndarray) -> np.ndarray:
    hue, value, chroma = _split(rgb)
    return np.concatenate([hue, _saturation(value, chroma), value], axis=-1)


def _hsv_to_rgb(hsv: np.ndarray) -> np.ndarray:
    hue, saturation, value = _planes(hsv)
    return _join(hue, value, saturation * value)


def _adjust_hue(rgb: np.ndarray, delta: np.ndarray) -> np.ndarray:
    hue, value, chroma = _split(rgb)
    hue = hue + delta
    return _join(hue - np.floor(hue), value, chroma).astype(rgb.dtype, copy=False)


def _adjust_saturation(rgb: np.ndarray, factor: np.ndarray) -> np.ndarray:
    hue, value, chroma = _split(rgb)
    saturation = (_saturation(value, chroma) * factor).clip(0, 1)
    return _join(hue, value, saturation * value).astype(rgb.dtype, copy=False)


def _adjust_contrast(images: np.ndarray, factor: np.ndarray) -> np.ndarray:
    # Dense planes are summed in one order, whatever the strides and the number of images.
    planes = np.ascontiguousarray(np.moveaxis(images, -1, -3), np.float32)
    means = planes.reshape(*planes.shape[:-2], -1).mean(axis=-1)[..., None, None]
    adjusted = (planes - means) * factor + means
    return np.stack(np.unstack(adjusted, axis=-3), axis=-1).astype(images.dtype, copy=False)


def _color_op(name: str, signature: str, kernel: Callable[..., Any], channels: int | None) -> Op:
    def infer(images: Tensor, *amounts: Tensor) -> TensorSpec:
        for amount in amounts:
            amount.shape.assert_has_rank(0)
        shape = images.shape.with_rank_at_least(3 if amounts else 1)
        return TensorSpec(shape.merge_with(shape[:-1] + [channels]), images.dtype)

    return PureOp(
        name, signature, kernel, infer, allowed={"T": dtypes.FLOATS}, chunk=elementwise(kernel)
    )


RGB_TO_HSV = _color_op("RGBToHSV", "T", _rgb_to_hsv, 3)
HSV_TO_RGB = _color_op("HSVToRGB", "T", _hsv_to_rgb, 3)
ADJUST_HUE = _color_op("AdjustHue", "T float32", _adjust_hue, 3)
ADJUST_SATURATION = _color_op("AdjustSaturation", "T float32", _adjust_saturation, 3)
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
