"""Crops and pads. Sizes and offsets stay Python's ints as far as they are known."""

from typing import Any

from .. import dtypes, ops
from ..core.folding import constant_value
from ..core.op import as_tensor
from ..core.tensor import Tensor
from .arguments import as_ranked, known, size_of
from .resizing import ResizeMethod, resize


def _larger(a: Any, b: Any) -> Any:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else ops.maximum(a, b)


def _check_fit(inner: list[Any], offsets: list[Any], outer: list[Any], problem: str) -> None:
    """Checks what is known now. The op that slices or pads checks the rest."""
    for size, offset, room in zip(inner, offsets, outer):
        margins = (size - 1, offset, room - offset - size)
        if any(isinstance(margin, int) and margin < 0 for margin in margins):
            sizes, at, within = ([_static(n) for n in pair] for pair in (inner, offsets, outer))
            raise ValueError(f"{problem}: [height, width] = {sizes} at {at}, within {within}.")


def _static(size: Any) -> int | None:
    return size if isinstance(size, int) else None


def _sized(result: Tensor, image: Tensor, size: list[Any]) -> Tensor:
    result.set_shape(image.shape[:-3] + [_static(n) for n in size] + image.shape[-1:])
    return result


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """The part of an image or a batch that has this top left corner and size."""
    image = as_ranked(image)
    offsets = [known(offset_height), known(offset_width)]
    size = [known(target_height), known(target_width)]
    _check_fit(size, offsets, size_of(image), "The crop is empty or does not fit in the image")
    batch = len(image.shape) - 3
    cropped = ops.slice(image, [*[0] * batch, *offsets, 0], [*[-1] * batch, *size, -1])
    return _sized(cropped, image, size)


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """Lays an image or a batch on zeros of the target size, with its corner at the offsets."""
    image = as_ranked(image)
    present, offsets = size_of(image), [known(offset_height), known(offset_width)]
    size = [known(target_height), known(target_width)]
    _check_fit(present, offsets, size, "The image is empty or does not fit in the target")
    margins = [[offset, room - offset - n] for n, offset, room in zip(present, offsets, size)]
    paddings = [*[[0, 0]] * (len(image.shape) - 3), *margins, [0, 0]]
    return _sized(ops.pad(image, paddings), image, size)


def resize_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """Reaches the target size without scaling: crops the middle, or pads evenly with zeros."""
    image = as_ranked(image)
    present, size = size_of(image), [known(target_height), known(target_width)]
    excess = [_larger(have - want, 0) for have, want in zip(present, size)]
    lack = [_larger(want - have, 0) for have, want in zip(present, size)]
    kept = [have - extra for have, extra in zip(present, excess)]
    cropped = crop_to_bounding_box(image, excess[0] // 2, excess[1] // 2, *kept)
    return pad_to_bounding_box(cropped, lack[0] // 2, lack[1] // 2, *size)


def central_crop(image: Any, central_fraction: Any) -> Tensor:
    """The middle of an image or a batch: that fraction of its height and of its width."""
    image = as_ranked(image)
    fraction: Any = ops.cast(as_tensor(central_fraction, dtype_hint=dtypes.float64), dtypes.float64)
    if (value := constant_value(fraction)) is not None and not 0 < value <= 1:
        raise ValueError(f"central_fraction must be within (0, 1]: got {value}.")
    height, width = size_of(image)
    lengths = [ops.cast(length, dtypes.float64) for length in (height, width)]
    top, left = (known(ops.cast((n - n * fraction) / 2, dtypes.int32)) for n in lengths)
    return crop_to_bounding_box(image, top, left, height - 2 * top, width - 2 * left)


def resize_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: str = ResizeMethod.BILINEAR,
    antialias: bool = False,
) -> Tensor:
    """Resizes to fit the target without distortion, and pads evenly with zeros."""
    image = as_ranked(image)
    size = [known(target_height), known(target_width)]
    present, target = (ops.cast(pair, dtypes.float32) for pair in (size_of(image), size))
    fitted = present / ops.reduce_max(present / target)
    offsets = ops.maximum(ops.cast((target - fitted) / 2, dtypes.int32), 0)
    resized = resize(image, ops.cast(fitted, dtypes.int32), method, antialias=antialias)
    return pad_to_bounding_box(resized, offsets[0], offsets[1], *size)
