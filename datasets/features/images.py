"""Images, masks and video frames."""

import io
import os
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from ...engine import dtypes
from ...engine.errors import InvalidArgumentError
from ...engine.image import codecs
from ...engine.image.decoding import decode_declared
from ...engine.strings.kernels import per_string
from . import media
from .casting import fitted
from .connector import DocArg, FeatureConnector
from .containers import Sequence
from .json_format import Content
from .labels import ClassLabel
from .tensor_info import Shape, TensorInfo, check_shape


def _of_8_bits(file: bytes) -> bytes:
    if codecs.stored_dtype(file) != np.uint8:
        raise InvalidArgumentError(
            "An image has 16 bits, but the first ones have 8. Pass SkipDecoding() as its decoder, "
            "and decode in a map with decode_png(dtype='uint16')."
        )
    return file


_OF_8_BITS = per_string("ImageOf8Bits", "string", lambda: _of_8_bits)


class Image(FeatureConnector, tfds_module="image_feature"):
    """Pixels of shape (height, width, channels), stored as an image file.

    A file, given as a path, as bytes or open, is stored untouched. An array or a Pillow image is
    encoded as `encoding_format`: `png` unless it is `jpeg`. Any file reads back in the declared
    channels, and a 16-bit one needs uint16. `use_colormap` only affects display.
    """

    holds_classes: ClassVar[bool] = False
    dtype_is_inferred = False
    """Nobody asked for its dtype, so a deeper file is an error instead of being scaled down."""

    def __init__(
        self,
        *,
        shape: Shape | None = None,
        dtype: Any = None,
        encoding_format: str | None = None,
        use_colormap: bool = False,
        doc: DocArg = None,
    ):
        super().__init__(doc=doc)
        self._info = TensorInfo(shape or (None, None, 3), dtypes.uint8 if dtype is None else dtype)
        self._dtype = np.dtype(self._info.np_dtype)
        self.encoding_format = encoding_format or None
        self.use_colormap = bool(use_colormap)
        self._check_declaration()

    def _check_declaration(self) -> None:
        shape, dtype = self._info.shape, self._info.dtype
        if len(shape) != 3:
            raise ValueError(f"An Image has the shape (height, width, channels): got {shape}.")
        if self.encoding_format not in (None, "png", "jpeg"):
            raise ValueError(f"encoding_format is 'png' or 'jpeg': got {self.encoding_format!r}.")
        if self.encoding_format == "jpeg":
            channels = {"uint8": [1, 3]}
        else:
            channels = {"uint8": [1, 2, 3, 4], "uint16": [1, 2, 3, 4], "float32": [1]}
        if dtype.name not in channels or shape[2] not in (None, *channels[dtype.name]):
            raise ValueError(
                f"A {(self.encoding_format or 'png').upper()} Image has these dtypes and channels: "
                f"{channels}. Got {dtype.name} of shape {shape}. A Tensor holds any array."
            )

    def get_tensor_info(self) -> TensorInfo:
        return self._info

    def get_serialized_info(self) -> TensorInfo:
        return TensorInfo((), dtypes.string)

    def encode_example(self, example_data: Any, /) -> bytes:
        if isinstance(example_data, np.ndarray):
            return self._encode_pixels(example_data)
        if self._info.dtype is dtypes.float32:
            raise TypeError(f"A float32 Image takes an array: got {type(example_data).__name__}.")
        if not hasattr(example_data, "getbands"):  # One of Pillow's, told without importing it.
            return self._encode_file(media.read_file(example_data))
        if example_data.getbands() == ("I",):  # Pillow would clip these to 16 bits.
            values = fitted(example_data, np.dtype(np.uint16))
            return self._encode_file(codecs.encode_png(values[..., None]))
        example_data.save(file := io.BytesIO(), format=self.encoding_format or "png")
        return self._encode_file(file.getvalue())

    def _encode_file(self, content: bytes) -> bytes:
        if codecs.stored_dtype(content).itemsize > self._dtype.itemsize:
            raise ValueError(
                "The image has 16 bits a value, and uint8 would keep only the high 8. "
                "Declare dtype=np.uint16, or convert the image."
            )
        return content

    def _encode_pixels(self, pixels: np.ndarray) -> bytes:
        if pixels.dtype != self._dtype:
            raise ValueError(f"Expected pixels of dtype {self._dtype}, and got {pixels.dtype}.")
        check_shape(pixels.shape, self._info.shape)
        if self.encoding_format == "jpeg":
            return codecs.encode_jpeg(pixels)
        if self._info.dtype is dtypes.float32:  # Each value's four bytes are one RGBA pixel.
            pixels = np.ascontiguousarray(pixels).view(np.uint8)
        return codecs.encode_png(pixels)

    def decode_example(self, tfexample_data: Any, /) -> Any:
        if self.dtype_is_inferred and self.dtype is dtypes.uint8:
            tfexample_data = _OF_8_BITS(tfexample_data)
        return decode_declared(tfexample_data, self.shape, self.dtype, self.holds_classes)

    def to_json_content(self) -> dict[str, Any]:
        return Content(
            "image",
            shape=self.shape,
            dtype=self.dtype.name,
            encoding_format=self.encoding_format,
            use_colormap=self.use_colormap,
        )

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        return cls(**_image_options(value), use_colormap=value.get("use_colormap", False))


class LabeledImage(Image, tfds_module="labeled_image"):
    """A mask whose pixels are classes. `labels` is their names, their file or their number.

    The classes of a file with a palette are its indices.
    """

    holds_classes = True

    def __init__(
        self,
        *,
        labels: Iterable[str] | str | os.PathLike[str] | int | None,
        shape: Shape | None = None,
        dtype: Any = None,
        encoding_format: str | None = None,
        doc: DocArg = None,
    ):
        shape = shape or (None, None, 1)
        if shape[-1] != 1:
            raise ValueError(f"A LabeledImage has one channel: got the shape {shape}.")
        super().__init__(
            shape=shape, dtype=dtype, encoding_format=encoding_format, use_colormap=True, doc=doc
        )
        if isinstance(labels, int):
            self._classes = ClassLabel(num_classes=labels)
        elif isinstance(labels, str | os.PathLike):
            self._classes = ClassLabel(names_file=labels)
        else:
            self._classes = ClassLabel(names=labels)

    def _encode_file(self, content: bytes) -> bytes:
        """Any file but a grey PNG of the declared depth is rewritten, or TFDS would misread it."""
        if codecs.is_grey_png(content, self._dtype):
            return content
        try:
            return codecs.encode_png(fitted(codecs.decode_classes(content), self._dtype))
        except InvalidArgumentError as error:
            raise ValueError(str(error)) from error

    @property
    def num_classes(self) -> int | None:
        return self._classes.num_classes

    @property
    def names(self) -> list[str]:
        return self._classes.names

    def save_metadata(self, data_dir: str, feature_name: str | None = None) -> None:
        self._classes.save_metadata(data_dir, feature_name)

    def load_metadata(self, data_dir: str, feature_name: str | None = None) -> None:
        self._classes.load_metadata(data_dir, feature_name)

    def to_json_content(self) -> dict[str, Any]:
        content = super().to_json_content()
        content["label"] = self._classes.to_json_content()
        return content

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        # Only a number is taken from the file: a text would be opened as a path.
        count = value.get("label", {}).get("num_classes") or value.get("labels")
        return cls(**_image_options(value), labels=None if count is None else int(count))

    def _additional_repr_info(self) -> dict[str, Any]:
        return {"num_classes": self.num_classes}


class Video(Sequence, tfds_module="video_feature"):
    """Frames of shape (frames, height, width, channels), each stored as an image file.

    It is given as an array, a list of images, or a video file, which needs ffmpeg.
    """

    def __init__(
        self,
        shape: Shape | None = None,
        encoding_format: str | None = "png",
        ffmpeg_extra_args: Iterable[str] = (),
        use_colormap: bool = False,
        dtype: Any = dtypes.uint8,
        doc: DocArg = None,
    ):
        shape = shape or (None, None, None, 3)
        if len(shape) != 4:
            raise ValueError(
                f"A Video has the shape (frames, height, width, channels): got {shape}."
            )
        frame = Image(
            shape=shape[1:], dtype=dtype, encoding_format=encoding_format, use_colormap=use_colormap
        )
        super().__init__(frame, length=shape[0], doc=doc)
        self._ffmpeg_extra_args = list(ffmpeg_extra_args or ())

    def encode_example(self, example_data: Any, /) -> Any:
        if media.is_file(example_data):
            frames = f"%010d.{self.feature.encoding_format or 'png'}"
            content = media.read_file(example_data)
            example_data = media.convert(content, self._ffmpeg_extra_args, frames)
        return super().encode_example(example_data)

    def to_json_content(self) -> dict[str, Any]:
        fields = self.feature.to_json_content() | {"shape": self.shape}
        return Content("video", **fields, ffmpeg_extra_args=self._ffmpeg_extra_args or None)

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        # ffmpeg's arguments are left out: they can name any file, and reading needs none.
        return cls(**_image_options(value), use_colormap=value.get("use_colormap", False))


def _image_options(content: dict[str, Any]) -> dict[str, Any]:
    return {
        "shape": content["shape"],
        "dtype": content.get("dtype", "uint8"),
        "encoding_format": content.get("encoding_format"),
    }
