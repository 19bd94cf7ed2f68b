"""The ops that read image files."""

from typing import Any

import numpy as np

from .. import dtypes
from ..core.chunked import on_dense
from ..core.folding import constant_shape
from ..core.op import PureOp
from ..core.tensor import Tensor
from ..dtypes import DType, as_dtype
from ..errors import InvalidArgumentError
from ..shapes import TensorShape
from ..spec import TensorSpec
from . import codecs
from .arguments import one_of
from .depth import convert_image_dtype

_DEPTHS = (dtypes.uint8, dtypes.uint16, dtypes.float32)
_JPEG_ATTRS = {
    "channels": 0,
    "ratio": 1,
    "fancy_upscaling": True,
    "try_recover_truncated": False,
    "acceptable_fraction": 1.0,
    "dct_method": "",
}


def _file(contents: np.ndarray) -> bytes:
    if contents.ndim:
        raise InvalidArgumentError(
            f"Expected one image file, a scalar string, got the shape {contents.shape}. "
            "Decode before batching."
        )
    return contents.item()


def _pixels_spec(rank: int) -> Any:
    def infer(contents: Tensor, *, channels: int = 3, dtype: DType = dtypes.uint8, **_: Any) -> Any:
        contents.shape.assert_has_rank(0)
        return TensorSpec([*[None] * (rank - 1), channels or None], dtype)

    return infer


@on_dense
def _decode_together(
    files: np.ndarray, *, channels: int, dtype: DType = dtypes.uint8, **_: Any
) -> Any:
    if files.ndim != 1:
        return NotImplemented
    pixels = codecs.decode_alike(files.tolist(), channels, dtype.as_numpy_dtype)
    return NotImplemented if pixels is None else pixels


def _decode_still(contents: np.ndarray, *, channels: int, dtype: DType = dtypes.uint8) -> Any:
    return codecs.decode(_file(contents), channels, dtype.as_numpy_dtype)


def _decode_frames(contents: np.ndarray, *, channels: int = 3, dtype: DType = dtypes.uint8) -> Any:
    return codecs.decode_frames(_file(contents), channels, dtype.as_numpy_dtype)


def _decode_image(contents: np.ndarray, *, expand_animations: bool, **attrs: Any) -> np.ndarray:
    animated = expand_animations and codecs.image_format(_file(contents)) in codecs.ANIMATED
    return (_decode_frames if animated else _decode_still)(contents, **attrs)


def _image_spec(contents: Tensor, *, expand_animations: bool, **attrs: Any) -> TensorSpec:
    still = _pixels_spec(3)(contents, **attrs)
    return TensorSpec(None, still.dtype) if expand_animations else still


def _decode_jpeg(
    contents: np.ndarray, *, acceptable_fraction: float, dct_method: str, **options: Any
) -> np.ndarray:
    # As in TensorFlow, every line of a recovered file counts as read, so any fraction is met.
    return codecs.decode(_file(contents), fast_dct=dct_method != "INTEGER_ACCURATE", **options)


def has_plain_options(attrs: dict[str, Any]) -> bool:
    """Whether a JPEG op has no option but its channels, as `jpeg.decode_top` requires."""
    return {**attrs, "channels": 0} == _JPEG_ATTRS


def _decode_down_to(
    contents: np.ndarray, rows: int, **attrs: Any
) -> tuple[np.ndarray, tuple[int, ...]]:
    """At least the first `rows` rows of the image, and the size of the whole."""
    data = _file(contents)
    [header] = codecs.jpeg.plain_headers([data])
    if header and rows > 0 and has_plain_options(attrs):
        channels = attrs["channels"] or header.components
        [copy] = codecs.jpeg.copies([data])
        top = codecs.jpeg.decode_top(copy, header, rows, channels) if channels in (1, 3) else None
        if top is not None:
            return top, (header.height, header.width)
    pixels = _decode_jpeg(contents, **attrs)
    return pixels, pixels.shape[:2]


def _decode_and_crop(contents: np.ndarray, window: np.ndarray, **attrs: Any) -> np.ndarray:
    top, left, height, width = window.tolist()
    pixels, (rows, columns) = _decode_down_to(contents, top + height, **attrs)
    if not (0 <= top < top + height <= rows and 0 <= left < left + width <= columns):
        raise InvalidArgumentError(
            f"The crop window [y, x, height, width] = {window.tolist()} must be non-empty and lie "
            f"within the image of {rows} × {columns}."
        )
    return pixels[top : top + height, left : left + width].copy()  # A view would keep the rest.


def _cropped_spec(contents: Tensor, window: Tensor, **attrs: Any) -> TensorSpec:
    window.shape.assert_is_compatible_with([4])
    whole = _pixels_spec(3)(contents, **attrs)
    return TensorSpec(constant_shape(window).with_rank(4)[2:] + whole.shape[2:], whole.dtype)


def _decode_declared(
    contents: np.ndarray, *, shape: TensorShape, dtype: DType, classes: bool
) -> np.ndarray:
    return codecs.decode_declared(_file(contents), shape.as_list(), dtype.as_numpy_dtype, classes)


def _decode_declared_together(
    files: Any, *, shape: TensorShape, dtype: DType, classes: bool
) -> Any:
    pixels = _decode_together(files, channels=shape[2] or 0, dtype=dtype)
    if pixels is not NotImplemented and shape.is_compatible_with(pixels.shape[1:]):
        return pixels
    return NotImplemented


_PIXEL_ATTRS = {"channels": 0, "dtype": dtypes.uint8}

DECODE_IMAGE = PureOp(
    "DecodeImage",
    "string",
    _decode_image,
    _image_spec,
    attrs={**_PIXEL_ATTRS, "expand_animations": True},
    chunk=_decode_together,
)
DECODE_PNG = PureOp(
    "DecodePng",
    "string",
    _decode_still,
    _pixels_spec(3),
    attrs=_PIXEL_ATTRS,
    chunk=_decode_together,
)
DECODE_JPEG = PureOp(
    "DecodeJpeg", "string", _decode_jpeg, _pixels_spec(3), attrs=_JPEG_ATTRS, chunk=_decode_together
)
DECODE_AND_CROP_JPEG = PureOp(
    "DecodeAndCropJpeg", "string int32", _decode_and_crop, _cropped_spec, attrs=_JPEG_ATTRS
)
DECODE_BMP = PureOp("DecodeBmp", "string", _decode_still, _pixels_spec(3), attrs={"channels": 0})
DECODE_GIF = PureOp("DecodeGif", "string", _decode_frames, _pixels_spec(4))
DECODE_WEBP = PureOp("DecodeWebP", "string", _decode_frames, _pixels_spec(4), attrs=_PIXEL_ATTRS)
DECODE_PNG_INDICES = PureOp(
    "DecodePngIndices",
    "string",
    lambda contents: codecs.decode_png_indices(_file(contents)),
    lambda contents: _pixels_spec(3)(contents, channels=1),
)
DECODE_DECLARED = PureOp(
    "DecodeImageFeature",
    "string",
    _decode_declared,
    lambda contents, *, shape, dtype, classes: TensorSpec(shape, dtype),
    attrs={"shape": None, "dtype": None, "classes": False},
    chunk=_decode_declared_together,
)
EXTRACT_JPEG_SHAPE = PureOp(
    "ExtractJpegShape",
    "string",
    lambda contents, *, output_type: np.array(
        codecs.jpeg_shape(_file(contents)), output_type.as_numpy_dtype
    ),
    lambda contents, *, output_type: TensorSpec([3], output_type),
    attrs={"output_type": dtypes.int32},
)
IS_JPEG = PureOp(
    "IsJpeg",
    "string",
    lambda contents: np.array(_file(contents).startswith(codecs.jpeg.SIGNATURE)),
    lambda contents: TensorSpec([], dtypes.bool),
)


def _channels(channels: int | None) -> int:
    return one_of("channels", int(channels or 0), 0, 1, 2, 3, 4)


def _jpeg_attrs(channels: int, ratio: int, *others: Any) -> dict[str, Any]:
    attrs = dict(
        zip(_JPEG_ATTRS, (_channels(channels), one_of("ratio", ratio, 1, 2, 4, 8), *others))
    )
    one_of("dct_method", attrs["dct_method"], "", "INTEGER_FAST", "INTEGER_ACCURATE")
    return attrs


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """Decodes a JPEG, PNG, BMP, GIF or WebP file to [height, width, channels].

    GIF and WebP give [frames, height, width, channels], so the static rank is unknown, unless
    `expand_animations` is False.
    """
    wanted = as_dtype(dtype)
    depth = wanted if wanted in _DEPTHS else dtypes.uint16
    attrs = {"channels": _channels(channels), "expand_animations": expand_animations}
    return convert_image_dtype(DECODE_IMAGE(contents, dtype=depth, name=name, **attrs), wanted)


def decode_jpeg(
    contents: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1.0,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """Decodes a JPEG, `ratio` times smaller. A file in another format gives its first frame."""
    options = fancy_upscaling, try_recover_truncated, float(acceptable_fraction), dct_method
    return DECODE_JPEG(contents, name=name, **_jpeg_attrs(channels, ratio, *options))


def decode_and_crop_jpeg(
    contents: Any,
    crop_window: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1.0,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """The part `crop_window`, [y, x, height, width], of what `decode_jpeg` gives."""
    options = fancy_upscaling, try_recover_truncated, float(acceptable_fraction), dct_method
    attrs = _jpeg_attrs(channels, ratio, *options)
    return DECODE_AND_CROP_JPEG(contents, crop_window, name=name, **attrs)


def decode_png(
    contents: Any, channels: int = 0, dtype: Any = dtypes.uint8, name: str | None = None
) -> Tensor:
    """Decodes a PNG. One channel of a palette file is its luminance: see `decode_png_indices`."""
    depth = one_of("dtype", as_dtype(dtype), dtypes.uint8, dtypes.uint16)
    return DECODE_PNG(contents, channels=_channels(channels), dtype=depth, name=name)


def decode_png_indices(contents: Any, name: str | None = None) -> Tensor:
    """A mask's classes, [height, width, 1]: a palette PNG's indices, or a grey one's values."""
    return DECODE_PNG_INDICES(contents, name=name)


def decode_bmp(contents: Any, channels: int = 0, name: str | None = None) -> Tensor:
    """Decodes a BMP to [height, width, channels]."""
    return DECODE_BMP(contents, channels=_channels(channels), name=name)


def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    """Decodes a GIF to [frames, height, width, 3]."""
    return DECODE_GIF(contents, name=name)


def decode_webp(
    contents: Any, channels: int = 0, dtype: Any = dtypes.uint8, name: str | None = None
) -> Tensor:
    """Decodes a WebP to [frames, height, width, channels]."""
    depth = one_of("dtype", as_dtype(dtype), *_DEPTHS)
    return DECODE_WEBP(contents, channels=_channels(channels), dtype=depth, name=name)


def decode_declared(contents: Any, shape: Any, dtype: Any, classes: bool = False) -> Tensor:
    """Decodes the file of a TFDS Image feature to its shape and dtype, whatever the file is."""
    return DECODE_DECLARED(
        contents, shape=TensorShape(shape), dtype=as_dtype(dtype), classes=classes
    )


def extract_jpeg_shape(
    contents: Any, output_type: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """[height, width, stored channels] of a JPEG, from its header alone."""
    return EXTRACT_JPEG_SHAPE(contents, output_type=as_dtype(output_type), name=name)


def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    """Whether a file starts as a JPEG does."""
    return IS_JPEG(contents, name=name)
