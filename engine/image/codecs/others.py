"""GIF, WebP and BMP, through Pillow.

Its plugins are called directly: `Image.open` would apply a pixel limit of its own.
"""

import contextlib
import io
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...util.lazy import lazy_import
from .pixels import check_claim

BmpImagePlugin = lazy_import("PIL.BmpImagePlugin")
GifImagePlugin = lazy_import("PIL.GifImagePlugin")
Image = lazy_import("PIL.Image")
WebPImagePlugin = lazy_import("PIL.WebPImagePlugin")


@contextlib.contextmanager
def _refusing_huge_frames() -> Iterator[None]:
    """Pillow's limit still holds for a GIF's frame that reaches past the screen."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise ValueError("a frame claims far more pixels than its screen has") from error


def _frames(data: bytes, image: Any, first_only: bool) -> Iterator[Any]:
    count = 1 if first_only else image.n_frames
    for index in range(count):
        with _refusing_huge_frames():
            image.seek(index)
        check_claim(data, image.height, image.width, count)
        yield image


def _open_gif(data: bytes) -> Any:
    width, height = struct.unpack_from("<HH", data, 6)
    check_claim(data, height, width)
    with _refusing_huge_frames():
        return GifImagePlugin.GifImageFile(io.BytesIO(data))


def decode_gif(data: bytes, first_only: bool) -> np.ndarray:
    """As in TensorFlow, what is transparent or has not been painted is black."""
    frames, painted = [], np.zeros((0, 0, 1), bool)
    for frame in _frames(data, _open_gif(data), first_only):
        painted = _widened(painted, frame.size)  # A frame may reach past the screen.
        for _, (left, top, right, bottom), *_ in frame.tile:
            painted[top:bottom, left:right] = True
        pixels = np.asarray(frame.convert("RGBA"))
        frames.append(pixels[..., :3] * (painted & (pixels[..., 3:] > 0)))
    return np.stack([_widened(pixels, frame.size) for pixels in frames])


def _widened(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.pad(pixels, [(0, size[1] - pixels.shape[0]), (0, size[0] - pixels.shape[1]), (0, 0)])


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
    check_claim(data, *_webp_size(data))  # Opening the file already allocates its canvas.
    image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    mode = "RGBA" if image.is_animated else image.mode
    frames = _frames(data, image, first_only)
    return np.stack([np.asarray(frame.convert(mode)) for frame in frames])


def _open_bmp(data: bytes) -> Any:
    image = BmpImagePlugin.BmpImageFile(io.BytesIO(data))
    check_claim(data, image.height, image.width)
    return image


def decode_bmp(data: bytes) -> np.ndarray:
    image = _open_bmp(data)
    if image.mode == "L":
        return np.asarray(image)[..., None]
    (bits,) = struct.unpack_from("<H", data, 28)
    return np.asarray(image.convert("RGBA" if bits == 32 else "RGB"))


def decode_indices(data: bytes) -> np.ndarray | None:
    """The palette indices of a BMP or of a GIF's first frame; None if it has no palette."""
    image = _open_bmp(data) if data.startswith(b"BM") else _open_gif(data)
    check_claim(data, image.height, image.width)
    if image.mode not in ("1", "L", "P"):
        return None
    indices = np.asarray(image)[..., None]
    return indices.astype(np.uint8, copy=False)
