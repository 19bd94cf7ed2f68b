"""Rotations, shears, shifts and changes of perspective."""

from typing import Any

import numpy as np

from .. import dtypes, ops
from ..core.folding import constant_shape
from ..core.op import PureOp, as_tensor
from ..core.tensor import Tensor
from ..shapes import TensorShape
from ..spec import TensorSpec
from ..util.limits import IMAGE_PIXELS
from . import _warp
from .arguments import as_ranked, one_of, size_of


def _project(
    images: np.ndarray,
    transforms: np.ndarray,
    size: np.ndarray,
    fill_value: np.ndarray,
    *,
    interpolation: str,
    fill_mode: str,
) -> np.ndarray:
    TensorShape(images.shape).with_rank(4)
    count, channels = len(images), images.shape[3]
    if transforms.shape not in ((1, 8), (count, 8)):
        raise ValueError(
            f"Expected transforms of the shape [1, 8] or [{count}, 8], got {transforms.shape}."
        )
    if size.shape != (2,) or size.min() <= 0:
        raise ValueError(f"Expected a positive [height, width] to give, got {size.tolist()}.")
    height, width = size.tolist()
    IMAGE_PIXELS.check("The transformed image", height * width)
    fill = np.full(channels, fill_value.astype(images.dtype))
    if not images.size:
        return np.full((count, height, width, channels), fill)

    # The kernel blends bytes or float32. The nearest pixel of any dtype is a run of bytes.
    bilinear = interpolation == "BILINEAR"
    blended = np.float32 if bilinear and images.dtype != np.uint8 else images.dtype
    out = np.empty((count, height, width, channels), blended)
    sources, fill, targets = (
        np.ascontiguousarray(x, blended).view(blended if bilinear else np.uint8)
        for x in (images, fill, out)
    )
    mode = _warp.FILL_MODES.index(fill_mode)
    rows = np.broadcast_to(np.ascontiguousarray(transforms), (count, 8))
    for source, transform, target in zip(sources, rows, targets):
        _warp.warp(source, transform, fill, mode, bilinear, target)
    return out.astype(images.dtype, copy=False)


def _projected_spec(images: Tensor, transforms: Tensor, size: Tensor, *_: Any, **__: Any) -> Any:
    shape = images.shape.with_rank(4)
    return TensorSpec(shape[:1] + constant_shape(size).with_rank(2) + shape[3:], images.dtype)


_PROJECT = PureOp(
    "ImageProjectiveTransformV3",
    "dtype float32 int32 float32",
    _project,
    _projected_spec,
    attrs={"interpolation": None, "fill_mode": "CONSTANT"},
    allowed={"dtype": dtypes.REALS},
)


def projective_transform(
    images: Any,
    transforms: Any,
    size: Any = None,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: Any = 0,
    name: str | None = None,
) -> Tensor:
    """Warps an image or a batch, by one transform or by one for each image. The dtype stays.

    Args:
        transforms: `[a, b, c, d, e, f, g, h]` takes the result's pixel `(x, y)` from
            `((a x + b y + c) / k, (d x + e y + f) / k)`, where `k = g x + h y + 1`.
        size: The result's [height, width]. By default it is that of the images.
        interpolation: "bilinear" or "nearest".
        fill_mode: What lies outside: "constant", which is `fill_value`, "reflect", "wrap" or
            "nearest".
    """
    images, transforms = as_ranked(images), as_tensor(transforms, dtypes.float32)
    is_single = images.shape.rank == 3
    warped = _PROJECT(
        images[None] if is_single else images,
        transforms[None] if transforms.shape.rank == 1 else transforms,
        size_of(images) if size is None else size,
        fill_value,
        interpolation=one_of("interpolation", interpolation.upper(), "BILINEAR", "NEAREST"),
        fill_mode=one_of("fill_mode", fill_mode.upper(), *_warp.FILL_MODES),
        name=name,
    )
    return ops.squeeze(warped, [0]) if is_single else warped
