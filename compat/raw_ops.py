"""`tf.raw_ops`: ops that programs call by their names in a GraphDef."""

from typing import Any

from ..engine import ops
from ..engine.core.tensor import Tensor
from ..engine.image import projective_transform

__all__ = ["ImageProjectiveTransformV2", "ImageProjectiveTransformV3"]


def ImageProjectiveTransformV3(
    *,
    images: Any,
    transforms: Any,
    output_shape: Any,
    fill_value: Any,
    interpolation: str,
    fill_mode: str = "CONSTANT",
    name: str | None = None,
) -> Tensor:
    """`feedline.image.projective_transform` of a batch."""
    batch = ops.ensure_shape(images, [None] * 4)
    return projective_transform(
        batch, transforms, output_shape, interpolation, fill_mode, fill_value, name
    )


def ImageProjectiveTransformV2(**arguments: Any) -> Tensor:
    """Version 3 without `fill_value`, which is 0."""
    return ImageProjectiveTransformV3(fill_value=0, **arguments)
