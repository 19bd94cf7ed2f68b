"""torchvision's recipe for photos: an antialiased crop that stays uint8, and then normalizing."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import dtypes, ops, random
from ..core.chunked import on_dense
from ..core.columns import Same, spread
from ..core.op import PureOp
from ..core.room import empty_result
from ..core.tensor import Tensor
from ..spec import TensorSpec
from . import _recipe
from .arguments import as_ranked

Size = tuple[int, int]
Range = tuple[float, float]

START, LENGTH, SCALED, SKIP = range(4)  # The columns of a window: see `_recipe`.
_DRAWS = 2 + 2 * 10  # For a crop's place, and for ten attempts at its area and ratio.


def _random_windows(
    sizes: np.ndarray, draws: np.ndarray, *, size: Size, scale: Range, ratio: Range
) -> np.ndarray:
    windows = np.zeros((len(sizes), 2, 4), np.int64)
    windows[..., SCALED] = size
    _recipe.choose_windows(sizes, draws.reshape(len(sizes), _DRAWS), scale, ratio, windows)
    return windows


def _central_windows(sizes: np.ndarray, *, size: Size, fraction: float) -> np.ndarray:
    least = np.array([round(side / fraction) for side in size])
    scaled = np.maximum(least, least[::-1] * sizes // np.maximum(sizes[:, ::-1], 1))
    skip = np.rint((scaled - size) / 2).astype(np.int64)
    return np.stack([np.zeros_like(sizes), sizes, scaled, skip], axis=-1)


WINDOWS: dict[str, Callable[..., np.ndarray]] = {
    "RandomResizedCrop": _random_windows,
    "ResizeAndCenterCrop": _central_windows,
}
"""How each crop's op finds windows, from the images' sizes, its other inputs and its attributes."""


def _crop_op(name: str, signature: str, **defaults: Any) -> PureOp:
    def kernel(images: np.ndarray, *draws: np.ndarray, **attrs: Any) -> np.ndarray:
        batch = images.reshape(math.prod(images.shape[:-3]), *images.shape[-3:])
        sizes = np.broadcast_to(np.array(batch.shape[1:3], np.int64), (len(batch), 2))
        crops = np.empty((len(batch), *attrs["size"], batch.shape[3]), np.uint8)
        resize_into(crops, batch, WINDOWS[name](sizes, *draws, **attrs))
        return crops.reshape(images.shape[:-3] + crops.shape[1:])

    def chunk(images: Any, *draws: Any, **attrs: Any) -> Any:
        """Images of any sizes go straight into one dense column."""
        if isinstance(images, Same) or any(isinstance(column, list) for column in draws):
            return NotImplemented
        others = [spread(column, len(images)) for column in draws]
        if isinstance(images, np.ndarray):
            return kernel(images, *map(np.asarray, others), **attrs)
        if images[0].ndim != 3 or len({image.shape[2] for image in images}) > 1:
            return NotImplemented
        sizes = np.array([image.shape[:2] for image in images], np.int64)
        crops = np.empty((len(images), *attrs["size"], images[0].shape[2]), np.uint8)
        resize_into(crops, images, WINDOWS[name](sizes, *others, **attrs))
        return crops

    def infer(images: Tensor, *_: Tensor, size: Size, **__: Any) -> TensorSpec:
        return TensorSpec([*images.shape[:-3], *size, images.shape[-1]], dtypes.uint8)

    return PureOp(name, signature, kernel, infer, attrs={"size": None, **defaults}, chunk=chunk)


def resize_into(crops: np.ndarray, images: Iterable[np.ndarray], windows: np.ndarray) -> None:
    _recipe.resize_windows(list(map(np.ascontiguousarray, images)), windows, crops)


def rows_needed(windows: np.ndarray, height: int) -> np.ndarray:
    """How many of its image's rows each window reads at most, for a result of that height."""
    start, length, scaled, skip = windows[:, 0].T
    return start + np.minimum(length, (skip + height + 1) * length // scaled + 3)


RANDOM_RESIZED_CROP = _crop_op("RandomResizedCrop", "uint8 float32", scale=None, ratio=None)
RESIZE_AND_CENTER_CROP = _crop_op("ResizeAndCenterCrop", "uint8", fraction=None)


def _standardized(values: np.ndarray, mean: Sequence[float], std: Sequence[float]) -> np.ndarray:
    return (values - np.array(mean, np.float32)) / np.array(std, np.float32)


@functools.lru_cache(maxsize=16)
def _tables(mean: Sequence[float], std: Sequence[float], channels: int) -> np.ndarray:
    """What becomes of each level of each channel."""
    levels = np.arange(256, dtype=np.float32)[:, None].repeat(channels, axis=1)
    return _standardized(levels / 255, mean, std).T.copy()


def _check_channels(channels: int | None, mean: Sequence[float], std: Sequence[float]) -> None:
    if channels is not None and not {len(mean), len(std)} <= {1, channels}:
        raise ValueError(
            f"mean and std must have one value, or one for each of the image's {channels} "
            f"channels: got {len(mean)} and {len(std)}. The channels must come last."
        )


def _normalize(
    images: np.ndarray, *, mean: Sequence[float], std: Sequence[float], channels_first: bool
) -> np.ndarray:
    *batch, height, width, channels = images.shape
    _check_channels(channels, mean, std)
    if images.dtype != np.uint8:
        values = _standardized(images.astype(np.float32, copy=False), mean, std)
        return np.ascontiguousarray(np.moveaxis(values, -1, -3)) if channels_first else values
    pixels = np.ascontiguousarray(images).reshape(math.prod(batch), height * width, channels)
    if channels_first:
        result = empty_result((*batch, channels, height, width), np.float32)
        out = result.reshape(len(pixels), channels, height * width).transpose(0, 2, 1)
    else:
        out = (result := empty_result(images.shape, np.float32)).reshape(pixels.shape)
    _recipe.look_up(pixels, _tables(mean, std, channels), out)
    return result


def _normalized_spec(images: Tensor, *, channels_first: bool, **moments: Any) -> TensorSpec:
    *batch, height, width, channels = images.shape.as_list()
    _check_channels(channels, **moments)
    shape = [*batch, channels, height, width] if channels_first else images.shape
    return TensorSpec(shape, dtypes.float32)


NORMALIZE = PureOp(
    "NormalizeImage",
    "T",
    _normalize,
    _normalized_spec,
    attrs={"mean": None, "std": None, "channels_first": False},
    allowed={"T": {dtypes.uint8, *dtypes.FLOATS}},
    chunk=on_dense(_normalize),
)


def _as_photos(image: Any) -> Tensor:
    images = as_ranked(image)
    if images.dtype is not dtypes.uint8:
        raise TypeError(
            f"Expected uint8 pixels, got {images.dtype.name}. Crop before converting or "
            "normalizing, or use resize with antialias=True."
        )
    return images


def _as_size(size: int | Sequence[int]) -> Size:
    sides = np.asarray(size)
    if sides.dtype.kind not in "iu" or sides.shape not in ((), (2,)) or sides.min() < 1:
        raise ValueError(f"size must be a positive int, or two for (height, width): got {size!r}.")
    height, width = np.broadcast_to(sides, 2).tolist()
    return height, width


def _as_floats(values: Any) -> tuple[float, ...]:
    return tuple(np.asarray(values, float).ravel().tolist())


def _as_range(name: str, bounds: Sequence[float]) -> tuple[float, ...]:
    values = _as_floats(bounds)
    if len(values) != 2 or not 0 < values[0] <= values[1] < math.inf:
        raise ValueError(f"{name} must be (least, most), with 0 < least <= most: got {bounds!r}.")
    return values


def random_resized_crop(
    image: Any,
    size: int | Sequence[int],
    scale: Sequence[float] = (0.08, 1.0),
    ratio: Sequence[float] = (3 / 4, 4 / 3),
    seed: int | None = None,
) -> Tensor:
    """A random part of a uint8 image, or of each of a batch, resized to `size` with antialiasing.

    The part's share of the area is within `scale`, and its width over its height within `ratio`.
    Where ten attempts find none that fits, it is the middle. Equal seeds crop alike.
    """
    images = _as_photos(image)
    size, scale, ratio = _as_size(size), _as_range("scale", scale), _as_range("ratio", ratio)
    shape = [_DRAWS] if images.shape.rank == 3 else [ops.shape(images)[0], _DRAWS]
    draws = random.uniform(shape, seed=seed)
    return RANDOM_RESIZED_CROP(images, draws, size=size, scale=scale, ratio=ratio)


def resize_and_center_crop(
    image: Any, size: int | Sequence[int], fraction: float = 0.875
) -> Tensor:
    """The middle of a uint8 image or batch, once it is resized to cover `size / fraction`.

    With a size of 224, that is torchvision's `Resize(256)` and then `CenterCrop(224)`.
    """
    if not 0 < fraction <= 1:
        raise ValueError(f"fraction must be above 0 and at most 1: got {fraction!r}.")
    return RESIZE_AND_CENTER_CROP(_as_photos(image), size=_as_size(size), fraction=float(fraction))


def normalize(
    image: Any,
    mean: float | Sequence[float],
    std: float | Sequence[float],
    channels_first: bool = False,
) -> Tensor:
    """`(image - mean) / std` as float32, on a scale of 0 to 1, to which uint8 is brought first.

    `channels_first` gives [channels, height, width], as PyTorch's models take it.
    """
    mean, std = _as_floats(mean), _as_floats(std)
    if not all(value > 0 for value in std):
        raise ValueError(f"std must be positive: got {std!r}.")
    return NORMALIZE(as_ranked(image), mean=mean, std=std, channels_first=bool(channels_first))
