"""Photos as cameras save them, made upright and readable by every reader of the stored format."""

import io
import struct

from ...engine.errors import OpError
from ...engine.image import codecs
from ...engine.lazy import lazy_import

Image = lazy_import("PIL.Image")
JpegImagePlugin = lazy_import("PIL.JpegImagePlugin")
PngImagePlugin = lazy_import("PIL.PngImagePlugin")
WebPImagePlugin = lazy_import("PIL.WebPImagePlugin")

SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp")

_ORIENTATION = 0x0112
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


def upright(content: bytes) -> bytes:
    """The file itself, unless its EXIF data says to turn it."""
    turn = _TURNS.get(_orientation(content))
    if turn is None:
        return content
    swap, rows, columns = turn
    pixels = codecs.decode(content, 3)
    pixels = (pixels.swapaxes(0, 1) if swap else pixels)[::rows, ::columns].copy()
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
