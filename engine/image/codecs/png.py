"""PNG. Plain files take a short path of inflating and unfiltering; libpng reads all others."""

import functools
import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...util.lazy import lazy_import
from . import _png
from .pixels import check_size, luminance, with_channels, with_depth

imagecodecs = lazy_import("imagecodecs")
logging = lazy_import("logging")
PngImagePlugin = lazy_import("PIL.PngImagePlugin")

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">IIBBxxB")
_PALETTE = 3
_SAMPLES = {0: 1, 2: 3, _PALETTE: 1, 4: 2, 6: 4}  # By colour type.
_BEST_DEFLATE_RATIO = 1032
# The CRCs of the ICC profiles that TensorFlow's libpng knows to be sRGB. It ignores all others.
_SRGB_PROFILES = frozenset(
    [0x182EA552, 0x306FD8AE, 0x3B8772B9, 0x427EBB21, 0x5D5129CE, 0xBBEF7812, 0xF29E526D]
)
_SRGB_PROFILE_BYTES = 2**16  # More than any of them has.
_SMALL = 4096  # Up to this many bytes, setting a codec up costs more than running it.


class Header(NamedTuple):
    width: int
    height: int
    depth: int
    color_type: int
    interlaced: int

    @property
    def samples(self) -> int:
        return _SAMPLES[self.color_type]


def read_header(data: bytes) -> Header:
    if len(data) < 33 or data[12:16] != b"IHDR" or data[25] not in _SAMPLES:
        raise ValueError("its header is damaged")
    header = Header._make(_HEADER.unpack_from(data, 16))
    check_size(header.height, header.width)
    bits = header.height * header.width * header.samples * header.depth
    if bits > 8 * _BEST_DEFLATE_RATIO * len(data):
        raise ValueError(f"it is too short to hold {header.height} × {header.width} pixels")
    return header


def decode_plain(files: Sequence[bytes], channels: int) -> np.ndarray | None:
    """One array for sound 8-bit files of one size that have those channels already; else None."""
    header = read_header(files[0])
    if header.depth != 8 or header.color_type == _PALETTE or channels not in (0, header.samples):
        return None
    if header.interlaced or not (streams := _png.image_data(files)):
        return None
    size = header.height * (1 + header.width * header.samples)
    try:
        # zlib starts sooner, but takes no bound on its output. libdeflate is faster on masks.
        if max(size, max(map(len, files))) <= _SMALL:
            rows = list(map(zlib.decompress, streams))
        else:
            rows = [imagecodecs.deflate_decode(stream, out=size) for stream in streams]
    except (zlib.error, RuntimeError):
        return None  # libpng will say what is wrong.
    if set(map(len, rows)) != {size}:
        return None
    out = np.empty((len(files), header.height, header.width, header.samples), np.uint8)
    return out if _png.unfilter(b"".join(rows), out) else None


def decode(data: bytes, channels: int = 0, dtype: DTypeLike = np.uint8) -> np.ndarray:
    plain = decode_plain([data], channels)
    pixels = _decode_any(data, channels) if plain is None else plain[0]
    if pixels.dtype == np.uint8 and dtype != np.uint8:
        pixels = pixels * np.uint16(257)
    return with_depth(pixels, dtype)


def _is_news(record: Any) -> bool:
    """imagecodecs logs this for each interlaced file, although it decodes them well."""
    return "Interlace handling" not in record.getMessage()


def _decode_any(data: bytes, channels: int) -> np.ndarray:
    header = read_header(data)
    chunks = dict(_chunks(data))
    if header.interlaced:
        logging.getLogger("imagecodecs").addFilter(_is_news)
    pixels = np.atleast_3d(imagecodecs.png_decode(data))
    if channels == 0 and header.color_type != _PALETTE:
        channels = header.samples  # A transparent colour is no channel, unless one is asked for.
    if 0 < channels < 3 <= pixels.shape[2]:
        grey = _to_grey(pixels[..., :3], _gamma(chunks))
        pixels = np.concatenate([grey, pixels[..., 3:]], axis=2)
    return with_channels(pixels, channels)


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    offset, kind, view = len(SIGNATURE), b"", memoryview(data)
    while kind != b"IEND":
        end = offset + 12 + int.from_bytes(data[offset : offset + 4])
        if end > len(data):
            raise ValueError("it is cut short")
        kind = data[offset + 4 : offset + 8]
        yield kind, view[offset + 8 : end - 4]
        offset = end


def _is_srgb_profile(chunk: bytes) -> bool:
    compressed = chunk.partition(b"\0")[2][1:]  # After a name and the method.
    try:
        profile = zlib.decompressobj().decompress(compressed, _SRGB_PROFILE_BYTES)
    except zlib.error:  # A broken profile spoils no pixel.
        return False
    return zlib.crc32(profile) in _SRGB_PROFILES


def _gamma(chunks: dict[bytes, memoryview]) -> float:
    if b"sRGB" in chunks or _is_srgb_profile(bytes(chunks.get(b"iCCP", b""))):
        return 0.45455
    return int.from_bytes(chunks.get(b"gAMA", b"")[:4]) / 100_000 or 1.0


def _to_grey(rgb: np.ndarray, gamma: float) -> np.ndarray:
    """libpng's rule, which weighs the colours in linear light if the file states its gamma."""
    if abs(gamma - 1) <= 0.05:
        return luminance(rgb, rounded=rgb.dtype == np.uint16)
    top = np.iinfo(rgb.dtype).max
    levels = np.arange(top + 1) / top
    to_linear, from_linear = (
        np.floor(top * levels**power + 0.5).astype(rgb.dtype) for power in (1 / gamma, gamma)
    )
    red = rgb[..., :1]
    mixed = from_linear[luminance(to_linear[rgb], rounded=True)]
    return np.where((rgb == red).all(axis=2, keepdims=True), red, mixed)


def decode_indices(data: bytes) -> np.ndarray:
    """The palette indices of a palette file, and the values of a grey one."""
    header = read_header(data)
    if header.samples > 2:
        raise ValueError("it holds colours and no palette indices")
    if header.color_type != _PALETTE:
        grey = decode(data, 1, np.uint16 if header.depth == 16 else np.uint8)
        # Fewer than 8 bits come stretched to 255.
        return grey // (255 // (2**header.depth - 1)) if header.depth < 8 else grey
    return np.asarray(PngImagePlugin.PngImageFile(io.BytesIO(data)))[..., None]


def _chunk(kind: bytes, content: bytes) -> bytes:
    body = kind + content
    return len(content).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)


@functools.lru_cache(maxsize=16)
def _grey_frame(height: int, width: int) -> tuple[bytes, bytes]:
    return SIGNATURE + _chunk(b"IHDR", _HEADER.pack(width, height, 8, 0, 0)), _chunk(b"IEND", b"")


def encode(pixels: np.ndarray, compression: int = -1) -> bytes:
    height, width, channels = pixels.shape
    if channels > 1 or pixels.dtype != np.uint8 or pixels.size > _SMALL:
        level = 6 if compression < 0 else compression
        # imagecodecs also checks the stride of an axis of size 1, which ascontiguousarray keeps.
        return bytes(imagecodecs.png_encode(pixels.ravel().reshape(pixels.shape), level=level))
    # Small grey images, such as digits, gain nothing from row filters and little from effort.
    rows = np.zeros((height, 1 + width), np.uint8)
    rows[:, 1:] = pixels[..., 0]
    deflater = zlib.compressobj(2 if compression < 0 else compression, wbits=12, memLevel=5)
    start, end = _grey_frame(height, width)
    return start + _chunk(b"IDAT", deflater.compress(rows.data) + deflater.flush()) + end
