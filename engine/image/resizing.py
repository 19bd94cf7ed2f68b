"""The ops that resize images."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes, ops
from ..core.columns import Same
from ..core.folding import constant_shape
from ..core.op import Op, PureOp, as_tensor
from ..core.tensor import Tensor
from ..errors import InvalidArgumentError
from ..spec import TensorSpec
from . import resampling
from .arguments import as_images, check_ranked, one_of, size_of
from .resampling import Rule


class ResizeMethod:
    """The methods of `resize`."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


class ResizeMethodV1:
    """The methods of TensorFlow 1's `resize_images`."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


def _resize_op(name: str, method: str | None, **attrs: Any) -> Op:
    """An op on [batch, height, width, channels]. With no `method`, `kernel_type` names a filter."""

    def kernel(
        images: resampling.Images,
        size: np.ndarray,
        *,
        align_corners: bool = False,
        half_pixel_centers: bool = False,
        kernel_type: str = "",
        antialias: bool = False,
    ) -> np.ndarray:
        older = Rule.ALIGN_CORNERS if align_corners else Rule.LEGACY
        rule = Rule.HALF_PIXEL if half_pixel_centers else older
        return resampling.resize(images, size.tolist(), method or kernel_type, rule, antialias)

    def infer(images: Tensor, size: Tensor, **_: Any) -> TensorSpec:
        shape = images.shape.with_rank(4)
        resized = shape[:1] + constant_shape(size).with_rank(2) + shape[3:]
        return TensorSpec(resized, images.dtype if method == "nearest" else dtypes.float32)

    def chunk(batches: Any, size: Any, **attrs: Any) -> Any:
        """Images of any sizes go straight into one dense column."""
        if not isinstance(size, Same):
            return NotImplemented
        kinds = {(batch.shape[:1], batch.shape[3:]) for batch in batches}
        if len(kinds) != 1 or not len(batches[0]):
            return NotImplemented
        images = [batch[row] for batch in batches for row in range(len(batch))]
        resized = kernel(images, size.value, **attrs)
        return resized.reshape(len(batches), -1, *resized.shape[1:])

    return PureOp(
        name, "T int32", kernel, infer, attrs=attrs, allowed={"T": dtypes.REALS}, chunk=chunk
    )


_RULES = {"align_corners": False, "half_pixel_centers": False}

# In the order of ResizeMethodV1.
_SAMPLERS = {
    "bilinear": _resize_op("ResizeBilinear", "bilinear", **_RULES),
    "nearest": _resize_op("ResizeNearestNeighbor", "nearest", **_RULES),
    "bicubic": _resize_op("ResizeBicubic", "bicubic", **_RULES),
    "area": _resize_op("ResizeArea", "area", align_corners=False),
}
RESIZE_WITH_FILTER = _resize_op("ResizeWithFilter", None, kernel_type="lanczos3", antialias=True)

_ONLY_FILTERS = ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")
_SMOOTHING_FILTERS = {"bilinear": "triangle", "bicubic": "keyscubic"}


def _target_size(images: Tensor, size: Any, preserve_aspect_ratio: bool) -> Tensor:
    check_ranked(images)
    # As in TensorFlow, float tensors in a list are rounded towards zero.
    holds_tensors = isinstance(size, list | tuple) and any(map(ops.is_tensor, size))
    size = as_tensor(size, dtypes.int32 if holds_tensors else None, dtype_hint=dtypes.int32)
    if size.dtype is not dtypes.int32 or not size.shape.is_compatible_with([2]):
        raise ValueError(
            f"size must be two int32 values, [height, width]: got {size.dtype.name} "
            f"of shape {size.shape}."
        )
    if not preserve_aspect_ratio:
        return size
    present = ops.cast(size_of(images), dtypes.float32)
    factor = ops.reduce_min(ops.cast(size, dtypes.float32) / present)
    return ops.cast(ops.round(factor * present), dtypes.int32)


def _as_batch(op: Callable[..., Tensor], images: Tensor, size: Tensor, **attrs: Any) -> Tensor:
    if images.shape.rank == 4:
        return op(images, size, **attrs)
    return ops.squeeze(op(ops.expand_dims(images, 0), size, **attrs), [0])


def resize(
    images: Any,
    size: Any,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes an image or a batch to `size`, [height, width].

    The result is float32 on the input's scale, except that "nearest" keeps the dtype.
    """
    one_of("method", method, *_SAMPLERS, *_ONLY_FILTERS)
    images = as_images(images)
    size = _target_size(images, size, preserve_aspect_ratio)
    kernel_type = _SMOOTHING_FILTERS.get(method, method) if antialias else method
    if kernel_type in resampling.FILTERS:
        attrs = {"kernel_type": kernel_type, "antialias": antialias}
        return _as_batch(RESIZE_WITH_FILTER, images, size, name=name, **attrs)
    rule = {} if method == "area" else {"half_pixel_centers": True}
    return _as_batch(_SAMPLERS[method], images, size, name=name, **rule)


def resize_images(
    images: Any,
    size: Any,
    method: int | str = ResizeMethodV1.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """TensorFlow 1's resize, which lines up the first pixels, or the corners, and not the edges.

    Images that are known to have the size already are returned as they are, in their own dtype.
    """
    samplers: dict[Any, Op] = {**dict(enumerate(_SAMPLERS.values())), **_SAMPLERS}
    op = samplers[one_of("method", method, *samplers)]
    images = as_images(images)
    size = _target_size(images, size, preserve_aspect_ratio)
    present = images.shape[-3:-1]
    if present.is_fully_defined() and present == constant_shape(size):
        return images
    return _as_batch(op, images, size, align_corners=align_corners, name=name)


def _batch_resizer(method: str) -> Callable[..., Tensor]:
    def resize_batch(
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Tensor:
        """TensorFlow 1's op for a batch. Unlike `resize_images`, it always runs."""
        if align_corners and half_pixel_centers:
            raise ValueError("Pass align_corners or half_pixel_centers, not both.")
        rule = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
        return _SAMPLERS[method](images, size, name=name, **rule)

    return resize_batch


resize_bicubic = _batch_resizer("bicubic")
resize_bilinear = _batch_resizer("bilinear")
resize_nearest_neighbor = _batch_resizer("nearest")


def _crop_and_resize(
    images: np.ndarray, boxes: np.ndarray, owners: np.ndarray, size: np.ndarray, **attrs: Any
) -> np.ndarray:
    if boxes.shape != (len(owners), 4) or not all(0 <= i < len(images) for i in owners.tolist()):
        raise InvalidArgumentError(
            f"Expected boxes of shape [n, 4] and n box_indices in [0, {len(images)}): "
            f"got the shape {boxes.shape} and {owners.tolist()}."
        )
    return resampling.sample_boxes(images, boxes, owners, size.tolist(), **attrs)


CROP_AND_RESIZE = PureOp(
    "CropAndResize",
    "T float32 int32 int32",
    _crop_and_resize,
    lambda images, boxes, owners, size, **_: TensorSpec(
        boxes.shape.with_rank(2)[:1].merge_with(owners.shape)
        + constant_shape(size).with_rank(2)
        + images.shape.with_rank(4)[3:],
        dtypes.float32,
    ),
    attrs={"method": "bilinear", "extrapolation_value": 0.0},
    allowed={"T": dtypes.REALS},
)


def crop_and_resize(
    image: Any,
    boxes: Any,
    box_indices: Any,
    crop_size: Any,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """Samples each box, [y1, x1, y2, x2] as fractions, from its image of the batch."""
    attrs = {
        "method": one_of("method", method, "bilinear", "nearest"),
        "extrapolation_value": float(extrapolation_value),
    }
    return CROP_AND_RESIZE(image, boxes, box_indices, crop_size, name=name, **attrs)
