"""Image files to plain arrays and back, with TensorFlow's pixels. Formats are told by content."""

import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ...errors import InvalidArgumentError
from . import jpeg, others, png
from .pixels import with_channels, with_depth

T = TypeVar("T")
Dims = Sequence[int | None]

ANIMATED = ("gif", "webp")
HEADER_BYTES = 32

# What the libraries raise for a damaged file.
_DAMAGE = (ValueError, RuntimeError, OSError, SyntaxError, EOFError, IndexError, struct.error)

_ALIKE_BYTES = 16 << 20  # More is decoded file by file, where a budget can stop it.


def image_format(data: bytes) -> str:
    """One of "jpeg", "png", "gif", "bmp" and "webp"."""
    if data.startswith(jpeg.SIGNATURE):
        return "jpeg"
    if data.startswith(png.SIGNATURE):
        return "png"
    if data.startswith(b"GIF8"):
        return "gif"
    if data.startswith(b"BM"):
        return "bmp"
    if data.startswith(b"RIFF") and data.startswith(b"WEBP", 8):
        return "webp"
    came = f"{len(data):,} bytes that start with {data[:16]!r}" if data else "no bytes at all"
    raise InvalidArgumentError(
        f"Unknown image file format: expected JPEG, PNG, GIF, BMP or WebP, got {came}."
    )


def stored_dtype(start: bytes) -> np.dtype:
    """uint16 or uint8, whichever holds the values of the file with these first `HEADER_BYTES`."""
    is_deep = start.startswith(png.SIGNATURE) and start[24:25] == b"\x10"
    return np.dtype(np.uint16 if is_deep else np.uint8)


def is_grey_png(data: bytes, dtype: np.dtype) -> bool:
    """Whether a file has one channel, with exactly the bits of `dtype`."""
    return data.startswith(png.SIGNATURE) and data[24:26] == bytes([8 * dtype.itemsize, 0])


def _read(reader: Callable[..., T], data: bytes, *args: Any, **options: Any) -> T:
    try:
        return reader(data, *args, **options)
    except _DAMAGE as error:
        raise InvalidArgumentError(
            f"Cannot decode a {image_format(data).upper()} file of {len(data):,} bytes: {error}."
        ) from error


def _require_format(kind: str, data: bytes) -> None:
    if (found := image_format(data)) != kind:
        raise InvalidArgumentError(
            f"Expected a {kind.upper()} file, got a {found.upper()}. decode_image reads any format."
        )


def decode(
    data: bytes, channels: int = 0, dtype: DTypeLike = np.uint8, **jpeg_options: Any
) -> np.ndarray:
    """[height, width, channels] of a file or of its first frame. 0 means the file's channels."""
    match image_format(data):
        case "jpeg":
            return with_depth(_read(jpeg.decode, data, channels, **jpeg_options), dtype)
        case "png":
            return _read(png.decode, data, channels, dtype)
        case "bmp":
            pixels = _read(others.decode_bmp, data)
            return with_depth(with_channels(pixels, channels), dtype)
    return decode_frames(data, channels, dtype, first_only=True)[0]


def decode_frames(
    data: bytes, channels: int = 0, dtype: DTypeLike = np.uint8, *, first_only: bool = False
) -> np.ndarray:
    """[frames, height, width, channels] of a file in any format."""
    kind = image_format(data)
    if kind not in ANIMATED:
        return decode(data, channels, dtype)[None]
    frames = _read(others.decode_gif if kind == "gif" else others.decode_webp, data, first_only)
    return with_depth(with_channels(frames, channels), dtype)


def decode_alike(files: Sequence[bytes], channels: int, dtype: DTypeLike) -> np.ndarray | None:
    """[files, height, width, channels] in one native call, for plain PNGs of one size; or None."""
    if dtype != np.uint8 or not files or not files[0].startswith(png.SIGNATURE):
        return None
    header = _read(png.read_header, files[0])
    if len(files) * header.height * header.width * header.samples > _ALIKE_BYTES:
        return None
    return _read(lambda _: png.decode_plain(files, channels), files[0])


def decode_declared(
    data: bytes, shape: Dims, dtype: DTypeLike, classes: bool = False
) -> np.ndarray:
    """The pixels of a TFDS Image feature: of its shape and dtype, whatever the file really is.

    With `classes`, a grey or palette PNG gives the numbers that it stores, unscaled.
    """
    if dtype == np.float32:  # The four bytes of each value are stored as RGBA.
        pixels = np.ascontiguousarray(decode(data, 4)).view("<f4")
    elif classes and image_format(data) == "png" and _read(png.read_header, data).samples < 3:
        pixels = decode_png_indices(data, dtype)
    else:
        pixels = decode(data, shape[2] or 0, dtype)
    height, width, channels = pixels.shape
    if (shape[0] or height, shape[1] or width, shape[2] or channels) != pixels.shape:
        raise InvalidArgumentError(
            f"An image has the shape {pixels.shape}, but its feature declares {tuple(shape)}. "
            "Declare None for the dimensions that vary."
        )
    return pixels


def decode_png_indices(data: bytes, dtype: DTypeLike = np.uint8) -> np.ndarray:
    """[height, width, 1] of a PNG's palette indices, or of its values if it is grey."""
    _require_format("png", data)
    indices = _read(png.decode_indices, data)
    if not np.can_cast(indices.dtype, dtype) and indices.max() > 255:
        raise InvalidArgumentError(
            f"A mask has the class {indices.max()}, which uint8 cannot hold. Read it as uint16."
        )
    return indices.astype(dtype, copy=False)


def decode_classes(data: bytes) -> np.ndarray:
    """[height, width, 1] of a mask in any format: its palette's indices, or its grey values."""
    kind = image_format(data)
    if kind == "png" and _read(png.read_header, data).samples < 3:
        return _read(png.decode_indices, data)
    if kind in ("gif", "bmp") and (indices := _read(others.decode_indices, data)) is not None:
        return indices
    colors = decode(data, 3, stored_dtype(data))
    if (colors != colors[..., :1]).any():
        raise InvalidArgumentError(
            f"A mask is a {kind.upper()} of colours, which name no classes. Give a grey or palette "
            "file, or an array of class numbers."
        )
    return colors[..., :1]


def jpeg_shape(data: bytes) -> tuple[int, int, int]:
    """Height, width and stored channels, from the header alone."""
    _require_format("jpeg", data)
    return _read(jpeg.read_header, data)[:3]


def _check_encodable(
    kind: str, pixels: np.ndarray, dtypes: Sequence[type], channels: Sequence[int]
) -> None:
    if pixels.ndim == 3 and pixels.size and pixels.shape[2] in channels and pixels.dtype in dtypes:
        return
    raise InvalidArgumentError(
        f"A {kind} holds a non-empty [height, width, channels] array of "
        f"{' or '.join(dtype.__name__ for dtype in dtypes)} with channels in {list(channels)}: "
        f"got {pixels.dtype} of shape {pixels.shape}. convert_image_dtype scales other dtypes."
    )


def encode_png(pixels: np.ndarray, compression: int = -1) -> bytes:
    """The PNG file of [height, width, 1 to 4] uint8 or uint16 pixels."""
    _check_encodable("PNG", pixels, (np.uint8, np.uint16), (1, 2, 3, 4))
    if not -1 <= compression <= 9:
        raise InvalidArgumentError(f"compression must be from -1 to 9: got {compression}.")
    return png.encode(pixels, compression)


def encode_jpeg(pixels: np.ndarray, quality: int = 95, **options: Any) -> bytes:
    """The JPEG file of [height, width, 1 or 3] uint8 pixels. See `jpeg.encode` for options."""
    _check_encodable("JPEG", pixels, (np.uint8,), (1, 3))
    if not 0 <= quality <= 100:
        raise InvalidArgumentError(f"quality must be from 0 to 100: got {quality}.")
    return jpeg.encode(pixels, quality=quality, **options)
