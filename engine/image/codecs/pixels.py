"""What the codecs share: the pixel limit, and conversions of channels and depth."""

import numpy as np
from numpy.typing import DTypeLike

from ...util.limits import IMAGE_PIXELS

_PIXELS_PER_BYTE = 1024  # A Huffman-coded JPEG cannot hold more, nor much but a blank GIF or WebP.
_UNBACKED_SHARE = 8


def check_size(height: int, width: int, frames: int = 1) -> None:
    """Refuses an image by the size in its header, before anything is allocated for it."""
    if height * width * frames > IMAGE_PIXELS.value:
        thing = "An image" if frames == 1 else f"An animation with {frames} frames"
        raise IMAGE_PIXELS.error(f"{thing} of {height} × {width}", height * width * frames)


def modest_pixels() -> int:
    """So many are so far within the limit that no file is doubted for claiming them."""
    return IMAGE_PIXELS.value // _UNBACKED_SHARE


def check_claim(data: bytes, height: int, width: int, frames: int = 1) -> None:
    """`check_size`, for a format whose decoder paints whatever the file leaves out."""
    check_size(height, width, frames)
    pixels = height * width
    if pixels > _PIXELS_PER_BYTE * len(data) and pixels > modest_pixels():
        raise ValueError(
            f"it is too short to hold {height} × {width} pixels. If it is sound and nearly blank, "
            f"set {IMAGE_PIXELS.variable} to {pixels * _UNBACKED_SHARE}"
        )


def luminance(rgb: np.ndarray, *, rounded: bool = False) -> np.ndarray:
    """One channel from three, with libpng's integer weights."""
    total = rgb.astype(np.uint32) @ np.array([[9797], [19234], [3737]], np.uint32)
    return ((total + (16384 if rounded else 0)) >> 15).astype(rgb.dtype)


def with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    """Gives grey or colour pixels, with or without alpha, that many channels. 0 keeps them."""
    present = pixels.shape[-1]
    if channels in (0, present):
        return pixels
    colors = pixels[..., : 1 if present < 3 else 3]
    if channels < 3 <= present:
        colors = luminance(colors)
    result = np.empty((*pixels.shape[:-1], channels), pixels.dtype)
    result[..., : 1 if channels < 3 else 3] = colors
    if channels % 2 == 0:
        result[..., -1] = pixels[..., -1] if present % 2 == 0 else np.iinfo(pixels.dtype).max
    return result


def with_depth(pixels: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Scales unsigned pixels to uint8, uint16 or float32."""
    if pixels.dtype == dtype:
        return pixels
    if dtype == np.float32:
        return pixels * np.float32(1 / np.iinfo(pixels.dtype).max)
    if dtype == np.uint16:
        return pixels * np.uint16(256)
    return (pixels >> 8).astype(np.uint8)
