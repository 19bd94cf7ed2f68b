"""GIF, WebP and BMP, through Pillow.

Its plugins are called directly: `Image.open` would apply a pixel limit of its own.
"""

import io
import struct
from typing import Any

import numpy as np

from ...lazy import lazy_import
from .pixels import check_size

BmpImagePlugin = lazy_import("PIL.BmpImagePlugin")
GifImagePlugin = lazy_import("PIL.GifImagePlugin")
WebPImagePlugin = lazy_import("PIL.WebPImagePlugin")


def _frames(image: Any, mode: str, first_only: bool) -> np.ndarray:
    count = 1 if first_only else image.n_frames
    check_size(image.height, image.width, count)
    frames = []
    for index in range(count):
        image.seek(index)
        frames.append(np.asarray(image.convert(mode)))
    return np.stack(frames)


def decode_gif(data: bytes, first_only: bool) -> np.ndarray:
    width, height = struct.unpack_from("<HH", data, 6)
    check_size(height, width)
    frames = _frames(GifImagePlugin.GifImageFile(io.BytesIO(data)), "RGBA", first_only)
    return frames[..., :3] * (frames[..., 3:] > 0)  # What stays transparent is black.


def _webp_size(data: bytes) -> tuple[int, int]:
    match data[12:16]:
        case b"VP8X":
            sizes = int.from_bytes(data[24:30], "little")
            return 1 + (sizes >> 24), 1 + (sizes & 0xFFFFFF)
        case b"VP8L":
            sizes = int.from_bytes(data[21:25], "little")
            return 1 + (sizes >> 14 & 0x3FFF), 1 + (sizes & 0x3FFF)
    width, height = struct.unpack_from("<HH", data, 26)
    return height & 0x3FFF, width & 0x3FFF


def decode_webp(data: bytes, first_only: bool) -> np.ndarray:
    check_size(*_webp_size(data))  # Opening the file already allocates its canvas.
    image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    return _frames(image, "RGBA" if image.is_animated else image.mode, first_only)


def decode_bmp(data: bytes, channels: int) -> np.ndarray:
    image = BmpImagePlugin.BmpImageFile(io.BytesIO(data))
    check_size(image.height, image.width)
    (bits,) = struct.unpack_from("<H", data, 28)
    if bits == 8 and channels < 3:
        return np.asarray(image)[..., None]  # Palette indices, as in TensorFlow.
    return np.asarray(image.convert("RGBA" if bits == 32 else "RGB"))
