"""Flips and quarter turns."""

from typing import Any

import numpy as np

from .. import ops
from ..core.columns import Same
from ..core.op import PureOp
from ..core.tensor import Tensor
from ..spec import TensorSpec
from . import _flips
from .arguments import as_images, as_ranked, known

HEIGHT, WIDTH = -3, -2

_MIRRORED = {HEIGHT: np.s_[..., ::-1, :, :], WIDTH: np.s_[..., ::-1, :]}


def _flip_each(images: np.ndarray, flags: np.ndarray, axis: int) -> np.ndarray:
    if not images.size or images.dtype.hasobject:
        return np.where(flags[:, None, None, None], images[_MIRRORED[axis]], images)
    count, height, width, _ = images.shape
    lines = (count, height, width, -1) if axis == WIDTH else (count, 1, height, -1)
    source = np.ascontiguousarray(images).reshape(lines).view(np.uint8)
    flipped = np.empty_like(source)
    _flips.reverse_where(source, flags.view(np.uint8), flipped)
    return flipped.view(images.dtype).reshape(images.shape)


def _flip_where(images: np.ndarray, flags: np.ndarray, *, axis: int) -> np.ndarray:
    if flags.ndim:
        return _flip_each(images, flags, axis)
    return images[_MIRRORED[axis]] if flags else images


def _flip_rows(images: Any, flags: Any, *, axis: int) -> Any:
    if isinstance(images, Same | list) or isinstance(flags, Same | list) or images.ndim != 4:
        return NotImplemented
    return _flip_each(images, flags, axis)


FLIP_WHERE = PureOp(
    "FlipImagesWhere",
    "T bool",
    _flip_where,
    lambda images, flags, *, axis: TensorSpec.from_tensor(images),
    attrs={"axis": WIDTH},
    gradient=lambda node, grad: [flip_where(grad, node.inputs[1], node.get_attr("axis")), None],
    chunk=_flip_rows,
)


def flip_where(images: Tensor, flags: Any, axis: int) -> Tensor:
    """Mirrors along `axis` by one flag, or by one for each image of a batch."""
    if isinstance(flags, bool):
        return ops.reverse(images, [axis]) if flags else images
    return FLIP_WHERE(images, flags, axis=axis)


def flip_left_right(image: Any) -> Tensor:
    """Mirrors an image or a batch along the width."""
    return flip_where(as_images(image), True, WIDTH)


def flip_up_down(image: Any) -> Tensor:
    """Mirrors an image or a batch along the height."""
    return flip_where(as_images(image), True, HEIGHT)


def transpose(image: Any, name: str | None = None) -> Tensor:
    """Swaps the height and the width of an image or a batch."""
    image = as_ranked(image)
    return ops.transpose(image, [1, 0, 2] if image.shape.rank == 3 else [0, 2, 1, 3], name=name)


def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """Turns an image or a batch counter-clockwise by `k` quarters."""
    turns = known(k) % 4
    flipped = flip_where(as_ranked(image), (turns > 0) & (turns < 3), WIDTH)
    flipped = flip_where(flipped, turns > 1, HEIGHT)
    if isinstance(turns, int):
        return transpose(flipped, name) if turns % 2 else flipped
    return ops.cond(turns % 2 > 0, lambda: transpose(flipped), lambda: flipped, name=name)
