"""Decoding, resizing and augmenting images, as `tf.image` does.

An image is [height, width, channels]. Most functions also take a batch of them.
"""

from .decoding import (
    decode_and_crop_jpeg,
    decode_bmp,
    decode_gif,
    decode_image,
    decode_jpeg,
    decode_png,
    decode_png_indices,
    decode_webp,
    extract_jpeg_shape,
    is_jpeg,
)
from .depth import convert_image_dtype
from .encoding import adjust_jpeg_quality, encode_jpeg, encode_png
from .resizing import ResizeMethod, crop_and_resize, resize

__all__ = [
    "ResizeMethod",
    "adjust_jpeg_quality",
    "convert_image_dtype",
    "crop_and_resize",
    "decode_and_crop_jpeg",
    "decode_bmp",
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "decode_png_indices",
    "decode_webp",
    "encode_jpeg",
    "encode_png",
    "extract_jpeg_shape",
    "is_jpeg",
    "resize",
]
