"""Photos as cameras save them, made upright and readable by every reader of the stored format."""

import contextlib
import io
import re
import struct
from pathlib import Path

import numpy as np

from ...engine.errors import OpError
from ...engine.image import codecs
from ...engine.util.lazy import lazy_import

Image = lazy_import("PIL.Image")
JpegImagePlugin = lazy_import("PIL.JpegImagePlugin")
PngImagePlugin = lazy_import("PIL.PngImagePlugin")
WebPImagePlugin = lazy_import("PIL.WebPImagePlugin")

SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp")

_ORIENTATION = 0x0112
# Its entry in each byte order: the tag, a type, a count of one, and a value other than upright.
_TURNING_ENTRIES = (
    re.compile(rb"\x01\x12\0.\0\0\0\x01(?!\0\x01)", re.DOTALL),
    re.compile(rb"\x12\x01.\0\x01\0\0\0(?!\x01)", re.DOTALL),
)
_JPEG_START = b"\xff\xd8"
# By EXIF orientation: whether the axes swap, then the steps along the rows and the columns.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def stored_dtype(path: Path) -> np.dtype:
    """uint16 or uint8, from the file's header."""
    with path.open("rb") as file:
        return codecs.stored_dtype(file.read(codecs.HEADER_BYTES))


def decode_upright(content: bytes, shape: codecs.Dims, dtype: np.dtype) -> np.ndarray:
    """The pixels of an Image feature, turned as the file's EXIF data says."""
    turn = _TURNS.get(_orientation(content))
    if turn is None:
        return codecs.decode_declared(content, shape, dtype)
    stored_shape = (shape[1], shape[0], shape[2]) if turn[0] else shape
    return _turned(codecs.decode_declared(content, stored_shape, dtype), *turn)


def _turned(pixels: np.ndarray, swap: bool, rows: int, columns: int) -> np.ndarray:
    return (pixels.swapaxes(0, 1) if swap else pixels)[::rows, ::columns].copy()


def may_be_turned(content: bytes | memoryview) -> bool:
    """False for most photos, far sooner than their EXIF data is parsed."""
    if content[:2] == _JPEG_START:
        with contextlib.suppress(ValueError):
            content = content[: codecs.jpeg.read_header(content).scan_offset]
    return any(entry.search(content) for entry in _TURNING_ENTRIES)


def upright(content: bytes) -> bytes:
    """The file itself, unless its EXIF data says to turn it."""
    turn = _TURNS.get(_orientation(content))
    if turn is None:
        return content
    pixels = _turned(codecs.decode(content, 0, codecs.stored_dtype(content)), *turn)
    if codecs.image_format(content) == "jpeg":
        return codecs.encode_jpeg(pixels, chroma_downsampling=False)
    return codecs.encode_png(pixels)


def storable(content: bytes) -> bytes:
    """An upright file that is known to decode."""
    try:
        content = upright(content)
        pixels = codecs.decode(content, 3, ratio=8)  # Checks a JPEG in a fraction of the time.
    except OpError as error:
        raise ValueError(str(error)) from error
    # TFDS would read these formats as animations, which have a dimension more.
    return codecs.encode_png(pixels) if codecs.image_format(content) in codecs.ANIMATED else content


def _orientation(content: bytes) -> int:
    if content.startswith(_JPEG_START) and not may_be_turned(content):
        return 1
    # `Image.open` would apply a pixel limit of its own, which some phones exceed.
    readers = {
        "jpeg": JpegImagePlugin.JpegImageFile,
        "png": PngImagePlugin.PngImageFile,
        "webp": WebPImagePlugin.WebPImageFile,
    }
    reader, exif = readers.get(codecs.image_format(content)), Image.Exif()
    try:
        exif.load(reader(io.BytesIO(content)).info.get("exif", b"") if reader else b"")
        return exif.get(_ORIENTATION, 1)
    except (OSError, SyntaxError, ValueError, struct.error):  # Broken EXIF data spoils no pixel.
        return 1
