"""Thinning out and drawing boxes, each [y_min, x_min, y_max, x_max]."""

import math
from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import PureOp
from ..core.tensor import Tensor
from ..errors import InvalidArgumentError
from ..spec import TensorSpec

_HALF_OR_FLOAT = (dtypes.float16, dtypes.float32)

# TensorFlow's, in its order, as red, green, blue and alpha. On grey images, boxes are white.
_COLORS = [
    [1, 1, 0, 1],
    [0, 0, 1, 1],
    [1, 0, 0, 1],
    [0, 1, 0, 1],
    [0.5, 0, 0.5, 1],
    [0.5, 0.5, 0, 1],
    [0.5, 0, 0, 1],
    [0, 0, 0.5, 1],
    [0, 1, 1, 1],
    [1, 0, 1, 1],
]


def _suppress(
    boxes: np.ndarray,
    scores: np.ndarray,
    limit: np.ndarray,
    iou_threshold: np.ndarray,
    score_threshold: np.ndarray,
) -> np.ndarray:
    if scores.ndim != 1 or boxes.shape != (len(scores), 4):
        raise InvalidArgumentError(
            "Expected boxes of shape [n, 4] and scores of shape [n]: "
            f"got {boxes.shape} and {scores.shape}."
        )
    if not 0 <= iou_threshold <= 1:
        raise InvalidArgumentError(f"iou_threshold must be in [0, 1]: got {iou_threshold}.")
    corners = boxes.astype(np.float32).reshape(-1, 2, 2)
    lows, highs = corners.min(1), corners.max(1)
    areas = (highs - lows).prod(1)
    waiting = np.argsort(-scores, kind="stable")
    waiting = waiting[scores[waiting] > score_threshold]
    kept: list[int] = []
    while len(waiting) and len(kept) < limit:
        best, rest = waiting[0], waiting[1:]
        kept.append(best)
        sides = np.minimum(highs[rest], highs[best]) - np.maximum(lows[rest], lows[best])
        shared = np.maximum(sides, 0).prod(1)
        joint = areas[rest] + areas[best] - shared
        overlaps = np.divide(shared, joint, out=np.zeros_like(shared), where=shared > 0)
        waiting = rest[overlaps <= iou_threshold]
    return np.array(kept, np.int32)


def _kept_spec(boxes: Tensor, scores: Tensor, *limits: Tensor) -> TensorSpec:
    boxes.shape.merge_with(scores.shape.with_rank(1) + [4])
    return TensorSpec([None], dtypes.int32)


NON_MAX_SUPPRESSION = PureOp(
    "NonMaxSuppressionV3",
    "T T int32 T_threshold T_threshold",
    _suppress,
    _kept_spec,
    allowed={"T": _HALF_OR_FLOAT, "T_threshold": _HALF_OR_FLOAT},
)


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes, best first, without those that overlap a better one.

    Two boxes overlap where their intersection is more than `iou_threshold` of their union.
    """
    return NON_MAX_SUPPRESSION(
        boxes, scores, max_output_size, iou_threshold, score_threshold, name=name
    )


def _outline(image: np.ndarray, corners: list[int], color: np.ndarray) -> None:
    top, left, bottom, right = corners
    if top > bottom or left > right or min(bottom, right) < 0:
        return
    rows, columns = slice(max(top, 0), bottom + 1), slice(max(left, 0), right + 1)
    image[[y for y in (top, bottom) if 0 <= y < image.shape[0]], columns] = color
    image[rows, [x for x in (left, right) if 0 <= x < image.shape[1]]] = color


def _draw(images: np.ndarray, boxes: np.ndarray, colors: np.ndarray) -> np.ndarray:
    if images.ndim != 4 or boxes.shape[::2] != (len(images), 4) or boxes.ndim != 3:
        raise InvalidArgumentError(
            "Expected images of shape [batch, height, width, channels] and boxes of shape "
            f"[batch, n, 4]: got {images.shape} and {boxes.shape}."
        )
    _, height, width, channels = images.shape
    palette = colors if colors.size else np.array([[1]] if channels == 1 else _COLORS)
    if palette.ndim != 2 or palette.shape[1] < channels:
        raise InvalidArgumentError(
            f"Expected colors of shape [n, {channels}] for these images: got {palette.shape}."
        )
    drawn = images.copy()
    pixels = boxes * np.array([height - 1, width - 1] * 2, np.float32)
    for image, outlines in zip(drawn, pixels.astype(np.int64).tolist()):
        for number, corners in enumerate(outlines):
            _outline(image, corners, palette[number % len(palette), :channels])
    return drawn


DRAW_BOUNDING_BOXES = PureOp(
    "DrawBoundingBoxesV2",
    "T float32 float32",
    _draw,
    lambda images, boxes, colors: TensorSpec(images.shape.with_rank(4), images.dtype),
    allowed={"T": _HALF_OR_FLOAT},
)


def draw_bounding_boxes(
    images: Any, boxes: Any, colors: Any = None, name: str | None = None
) -> Tensor:
    """Outlines `boxes`, [batch, n, 4] as fractions, on float images. The `colors` take turns."""
    return DRAW_BOUNDING_BOXES(images, boxes, [] if colors is None else colors, name=name)
