"""Conversion between integer pixels, which span their dtype's range, and floats in [0, 1]."""

from typing import Any

from .. import ops
from ..core.op import as_tensor
from ..core.tensor import Tensor
from ..dtypes import REALS, as_dtype


def convert_image_dtype(
    image: Any, dtype: Any, saturate: bool = False, name: str | None = None
) -> Tensor:
    """Casts to `dtype` and scales to its range. `saturate` clips what would overflow."""
    image, target = as_tensor(image), as_dtype(dtype)
    source = image.dtype
    if source not in REALS or target not in REALS:
        raise TypeError(f"Pixels are integers or floats: cannot convert {source!r} to {target!r}.")
    if source is target:
        return image
    if target.is_floating:
        floats = ops.cast(image, target, name=name)
        return floats if source.is_floating else floats * (1 / source.max)
    cast = ops.saturate_cast if saturate else ops.cast
    if source.is_floating:
        return cast(image * (target.max + 0.5), target, name=name)
    if source.max > target.max:
        return cast(image // ((source.max + 1) // (target.max + 1)), target, name=name)
    return cast(image, target, name=name) * ((target.max + 1) // (source.max + 1))
