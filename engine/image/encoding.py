"""The ops that write image files."""

from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import PureOp, as_tensor
from ..core.tensor import Tensor
from ..spec import TensorSpec
from . import codecs
from .arguments import one_of
from .decoding import decode_jpeg
from .depth import convert_image_dtype

_FORMAT_CHANNELS = {"grayscale": 1, "rgb": 3}


def _encode_pngs(images: np.ndarray, *, compression: int) -> np.ndarray:
    files = np.empty(images.shape[:-3], object)
    for index in np.ndindex(files.shape):
        files[index] = codecs.encode_png(images[index], compression)
    return files


def _encode_jpeg(image: np.ndarray, *, format: str, xmp_metadata: Any, **options: Any) -> bytes:
    if format and image.shape[-1:] != (_FORMAT_CHANNELS[format],):
        raise ValueError(f"The format {format!r} does not fit an image of shape {image.shape}.")
    xmp = xmp_metadata.encode() if isinstance(xmp_metadata, str) else xmp_metadata
    return codecs.encode_jpeg(image, xmp_metadata=xmp, **options)


def _jpeg_spec(image: Tensor, *quality: Tensor, **attrs: Any) -> TensorSpec:
    image.shape.assert_has_rank(3)
    return TensorSpec([], dtypes.string)


ENCODE_PNG = PureOp(
    "EncodePng",
    "T",
    _encode_pngs,
    lambda image, **_: TensorSpec(image.shape.with_rank_at_least(3)[:-3], dtypes.string),
    attrs={"compression": -1},
    allowed={"T": {dtypes.uint8, dtypes.uint16}},
)
ENCODE_JPEG = PureOp(
    "EncodeJpeg",
    "uint8",
    _encode_jpeg,
    _jpeg_spec,
    attrs={
        "format": "",
        "quality": 95,
        "progressive": False,
        "optimize_size": False,
        "chroma_downsampling": True,
        "density_unit": "in",
        "x_density": 300,
        "y_density": 300,
        "xmp_metadata": "",
    },
)
ENCODE_JPEG_VARIABLE_QUALITY = PureOp(
    "EncodeJpegVariableQuality",
    "uint8 int32",
    lambda image, quality: codecs.encode_jpeg(image, int(quality)),
    _jpeg_spec,
)


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    """A PNG file for each [height, width, 1 to 4] image of uint8 or uint16."""
    return ENCODE_PNG(image, compression=compression, name=name)


def encode_jpeg(
    image: Any,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str | bytes = "",
    name: str | None = None,
) -> Tensor:
    """The JPEG file of a [height, width, 1 or 3] image of uint8."""
    return ENCODE_JPEG(
        image,
        format=one_of("format", format, "", *_FORMAT_CHANNELS),
        quality=int(quality),
        progressive=progressive,
        optimize_size=optimize_size,
        chroma_downsampling=chroma_downsampling,
        density_unit=one_of("density_unit", density_unit, "in", "cm"),
        x_density=x_density,
        y_density=y_density,
        xmp_metadata=xmp_metadata,
        name=name,
    )


def adjust_jpeg_quality(
    image: Any, jpeg_quality: Any, dct_method: str = "", name: str | None = None
) -> Tensor:
    """The image after a round trip through a JPEG of that quality, from 0 to 100."""
    image = as_tensor(image)
    pixels = convert_image_dtype(image, dtypes.uint8, saturate=True)
    file = ENCODE_JPEG_VARIABLE_QUALITY(pixels, jpeg_quality, name=name)
    decoded = decode_jpeg(file, image.shape[-1], dct_method=dct_method)
    return convert_image_dtype(decoded, image.dtype, saturate=True)
