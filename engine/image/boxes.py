"""The op that picks a random crop of a given area and aspect, which covers enough of an object."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import dtypes
from ..core.op import Op
from ..errors import InvalidArgumentError
from ..spec import TensorSpec

DRAWS_PER_ATTEMPT = 4


class Box(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @property
    def area(self) -> int:
        return max(self.bottom - self.top, 0) * max(self.right - self.left, 0)

    def overlap(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))


def _propose(
    image: Box, draws: Sequence[float], aspects: Sequence[float], areas: Sequence[float]
) -> Box | None:
    """As in TensorFlow, the aspect and then the height are uniform; the area is not."""
    aspect = aspects[0] + draws[0] * (aspects[1] - aspects[0])
    least, most = (share * image.area for share in areas)
    tallest = min(round(math.sqrt(most / aspect)), image.bottom, int((image.right + 0.49) / aspect))
    shortest = min(round(math.sqrt(least / aspect)), tallest)
    drawn = shortest + int(draws[1] * (tallest - shortest + 1))
    for height in (drawn, drawn + 1, drawn - 1):  # Rounding may just miss the range of areas.
        width = round(height * aspect)
        if least <= height * width <= most and 0 < height <= image.bottom and width <= image.right:
            top, left = (
                int(draws[2] * (image.bottom - height)),
                int(draws[3] * (image.right - width)),
            )
            return Box(top, left, top + height, left + width)
    return None


def _objects(boxes: np.ndarray, image: Box, use_image: bool) -> list[Box]:
    if not boxes.size:
        if use_image:
            return [image]
        raise InvalidArgumentError(
            "There are no bounding boxes. Pass use_image_if_no_bounding_boxes=True "
            "to take the whole image as the object."
        )
    if boxes.shape[-1] != 4 or not 0 <= boxes.min() <= boxes.max() <= 1:
        raise InvalidArgumentError(
            "Bounding boxes are [batch, n, 4], each [y_min, x_min, y_max, x_max] in [0, 1]: got "
            f"the shape {boxes.shape} and values from {boxes.min()} to {boxes.max()}."
        )
    corners = boxes.reshape(-1, 4) * np.array(image[2:] * 2, np.float32)
    return [Box(*row) for row in corners.astype(int).tolist()]


def _pick_crop(
    size: np.ndarray,
    boxes: np.ndarray,
    min_covered: np.ndarray,
    draws: np.ndarray,
    *,
    aspect_ratio_range: Sequence[float],
    area_range: Sequence[float],
    use_image_if_no_bounding_boxes: bool,
) -> list[np.ndarray]:
    if size.shape != (3,) or min(size.tolist()[:2]) <= 0:
        raise InvalidArgumentError(f"image_size is [height, width, channels]: got {size.tolist()}.")
    chosen = image = Box(0, 0, *size.tolist()[:2])
    objects = [box for box in _objects(boxes, image, use_image_if_no_bounding_boxes) if box.area]
    share = float(min_covered)
    for attempt in draws:
        crop = _propose(image, attempt.tolist(), aspect_ratio_range, area_range)
        if crop and any(crop.overlap(box).area >= share * box.area for box in objects):
            chosen = crop
            break
    top, left, bottom, right = chosen
    return [
        np.array([top, left, 0], size.dtype),
        np.array([bottom - top, right - left, -1], size.dtype),
        np.array([[chosen]], np.float32) / np.array(image[2:] * 2, np.float32),
    ]


def _crop_specs(size: Any, *others: Any, **attrs: Any) -> list[TensorSpec]:
    return [*[TensorSpec([3], size.dtype)] * 2, TensorSpec([1, 1, 4], dtypes.float32)]


PICK_CROP = Op(
    "PickDistortedBoundingBox",
    "T float32 float32 float32",
    _pick_crop,
    _crop_specs,
    attrs={
        "aspect_ratio_range": (0.75, 1.33),
        "area_range": (0.05, 1.0),
        "use_image_if_no_bounding_boxes": False,
    },
    allowed={"T": dtypes.INDICES},
)
