"""JPEG, with the settings of libjpeg that give TensorFlow's pixels and bytes."""

import io
import itertools
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...util.lazy import lazy_import
from ...util.limits import IMAGE_PIXELS
from . import _jpeg_header
from .pixels import check_claim, modest_pixels, with_channels

imagecodecs = lazy_import("imagecodecs")
simplejpeg = lazy_import("simplejpeg")
Image = lazy_import("PIL.Image")
JpegImagePlugin = lazy_import("PIL.JpegImagePlugin")

SIGNATURE = b"\xff\xd8\xff"
_END = b"\xff\xd9"
_CHANNELS = {"GRAY": 1, "RGB": 3, "CMYK": 4}
_DENSITY, _HEIGHT = struct.Struct(">BHH"), struct.Struct(">H")
_DENSITY_OFFSET = 13
_BLENDED_ROWS = 2  # Upsampling takes a row's colours partly from those below it.


class Header(NamedTuple):
    height: int
    width: int
    components: int
    adobe: bool
    scan_offset: int
    segments: list[slice]  # Those before the scan that bear on the pixels.
    height_offset: int
    is_plain: bool  # A tidy header, and one scan of Huffman codes with no restarts.


def read_header(data: bytes | memoryview) -> Header:
    return Header._make(_jpeg_header.walk(data))


def _has_end(data: bytes, header: Header) -> bool:
    """libjpeg only warns of a missing end, as of harmless junk, and paints the rest grey."""
    return data.endswith(_END) or data.find(_END, header.scan_offset) > 0


def plain_headers(files: Iterable[bytes]) -> Iterator[Header | None]:
    """The header of each file that `decode_top` takes: a whole JPEG of the usual kind and size."""
    most = modest_pixels()
    for data in files:
        try:
            header = read_header(data) if data.startswith(SIGNATURE) else None
        except ValueError:
            header = None
        if header and header.is_plain and header.components < 4 and _has_end(data, header):
            yield header if 0 < header.height * header.width <= most else None
        else:
            yield None


def copies(files: Sequence[bytes]) -> list[memoryview]:
    """For `decode_top`. Unlike a copy of each, a large join does not hold the GIL."""
    joined = memoryview(bytearray().join(files))
    edges = itertools.pairwise(itertools.accumulate(map(len, files), initial=0))
    return [joined[start:stop] for start, stop in edges]


def decode_top(copy: memoryview, header: Header, rows: int, channels: int) -> np.ndarray | None:
    """At least the first `rows` rows of what `decode` gives; None if they have any flaw.

    The `copy` of the file is changed to say that the image ends there. libjpeg's first complaint is
    then of the bytes left over, after the last row. Any other is for `decode` to judge.
    """
    height = min(rows + _BLENDED_ROWS, header.height)
    _HEIGHT.pack_into(copy, header.height_offset, height)
    pixels = np.empty((height, header.width, channels), np.uint8)
    try:
        colorspace = "RGB" if channels == 3 else "GRAY"
        simplejpeg.decode_jpeg(copy, colorspace, fastdct=True, buffer=pixels)
    except ValueError as error:
        if not str(error).endswith("extraneous bytes before marker 0xd9"):
            return None
    return pixels


def _decode_unusual(
    data: bytes, header: Header, colorspace: str, ratio: int, options: dict[str, Any]
) -> np.ndarray:
    """A file that simplejpeg refuses: one with a flaw, or with a sampling that it has no name for.

    Its lenient mode still refuses flaws in the header. And after its first warning it hides even
    fatal errors, so another binding of libjpeg is asked first, which also reads any sampling.
    """
    mended = b"".join(data[part] for part in [*header.segments, slice(header.scan_offset, None)])
    accurate = np.atleast_3d(imagecodecs.jpeg_decode(mended, outcolorspace=colorspace))
    try:
        return simplejpeg.decode_jpeg(mended, colorspace, strict=False, **options)
    except ValueError:
        shape = (header.height, header.width, _CHANNELS[colorspace])
        if (accurate.dtype, accurate.shape) != (np.uint8, shape):  # Such as 12 bits a value.
            raise
    if ratio == 1:
        return accurate
    return np.dstack(
        [Image.fromarray(plane).reduce(ratio) for plane in accurate.transpose(2, 0, 1)]
    )


def _require_flawless(data: bytes, header: Header, colorspace: str) -> None:
    """TensorFlow refuses all files of such a size. A thumbnail tells a photo from a bad header."""
    try:
        simplejpeg.decode_jpeg(data, colorspace, min_height=1, min_width=1, min_factor=8)
    except ValueError as error:
        raise ValueError(
            f"it claims {header.height} × {header.width} pixels and has a flaw ({error}). "
            f"To decode it all the same, raise {IMAGE_PIXELS.variable}"
        ) from error


def decode(
    data: bytes,
    channels: int = 0,
    *,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    fast_dct: bool = True,
) -> np.ndarray:
    header = read_header(data)
    check_claim(data, header.height, header.width)
    if not (_has_end(data, header) or try_recover_truncated):
        raise ValueError("it is cut short (decode_jpeg's try_recover_truncated keeps the rest)")
    if header.components == 4:
        colorspace = "CMYK"
    else:
        colorspace = "GRAY" if (channels or header.components) < 3 else "RGB"
    if header.height * header.width * header.components > IMAGE_PIXELS.value:
        _require_flawless(data, header, colorspace)
    options: dict[str, Any] = {"fastdct": fast_dct, "fastupsample": not fancy_upscaling}
    if ratio > 1:
        height, width = -(-header.height // ratio), -(-header.width // ratio)
        options.update(min_height=height, min_width=width, min_factor=ratio)
    try:
        pixels = simplejpeg.decode_jpeg(data, colorspace, **options)
    except ValueError:
        pixels = _decode_unusual(data, header, colorspace, ratio, options)
    if colorspace == "CMYK":
        light = (pixels if header.adobe else 255 - pixels).astype(np.uint16)
        pixels = (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)
    return with_channels(pixels, channels)


def encode(
    pixels: np.ndarray,
    *,
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: bytes = b"",
) -> bytes:
    quality, grey = max(quality, 1), pixels.shape[2] == 1
    pixels = np.ascontiguousarray(pixels[..., 0] if grey else pixels)
    is_subsampled = chroma_downsampling and not grey
    if progressive or xmp_metadata:  # Only Pillow writes these, but it holds the GIL.
        stream = io.BytesIO()
        Image.fromarray(pixels).save(
            stream,
            JpegImagePlugin.JpegImageFile.format,
            quality=quality,
            progressive=progressive,
            optimize=optimize_size,
            xmp=xmp_metadata,
            subsampling="4:2:0" if is_subsampled else "4:4:4",
        )
        file = stream.getvalue()
    else:
        file = imagecodecs.jpeg8_encode(
            pixels, quality, optimize=optimize_size, subsampling="420" if is_subsampled else "444"
        )
    # Neither library takes every unit, so the density goes into the JFIF segment here.
    density = _DENSITY.pack(1 if density_unit == "in" else 2, x_density, y_density)
    return file[:_DENSITY_OFFSET] + density + file[_DENSITY_OFFSET + len(density) :]
