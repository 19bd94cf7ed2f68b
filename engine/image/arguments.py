"""Checks of the arguments that many image functions take, and the sizes of images."""

from typing import Any

from .. import dtypes, ops
from ..core.folding import constant_value
from ..core.op import as_tensor
from ..core.tensor import Tensor


def one_of(name: str, value: Any, *choices: Any) -> Any:
    """`value`, which must be among the `choices` for the argument `name`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}: got {value!r}.")
    return value


def as_images(image: Any) -> Tensor:
    """An image or a batch of them as a tensor, whose rank may be unknown."""
    tensor = as_tensor(image)
    if tensor.shape.rank not in (None, 3, 4):
        raise ValueError(
            "Expected an image of [height, width, channels] or a batch of them, got the shape "
            f"{tensor.shape}. A grey image needs its channel too: image[..., None]."
        )
    return tensor


def check_ranked(images: Tensor) -> None:
    if images.shape.rank is None:
        raise ValueError(
            "The image's rank is unknown, as after decode_image. Pass expand_animations=False to "
            "that, or call image.set_shape([None, None, 3])."
        )


def as_ranked(image: Any) -> Tensor:
    """As `as_images`. What has an unknown rank is taken for one image, as in TensorFlow."""
    tensor = as_images(image)
    return ops.ensure_shape(tensor, [None] * 3) if tensor.shape.rank is None else tensor


def size_of(images: Tensor) -> list[Any]:
    """Height and width: each an int where it is static, else a tensor."""
    static = images.shape.as_list()[-3:-1]
    if None not in static:
        return static
    actual = ops.shape(images)
    return [actual[axis] if size is None else size for axis, size in zip((-3, -2), static)]


def known(number: Any) -> Any:
    """An integer as Python's int where its value is known already, else as an int32 tensor."""
    tensor = as_tensor(number)
    if not tensor.dtype.is_integer or tensor.shape.rank:
        raise TypeError(f"Expected one integer, got {tensor.dtype.name} of shape {tensor.shape}.")
    value = constant_value(tensor)
    return ops.cast(tensor, dtypes.int32) if value is None else int(value)
