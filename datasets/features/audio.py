"""Sound."""

import io
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core.op import Op
from ...engine.lazy import lazy_import
from ...engine.spec import TensorSpec
from . import media
from .connector import DocArg, FeatureConnector
from .json_format import Content
from .tensor_info import Shape, TensorInfo
from .tensors import Encoding, Tensor

wave = lazy_import("wave")


def read_samples(content: bytes, shape: Shape, dtype: dtypes.DType) -> np.ndarray:
    """The samples of a sound file, neither scaled nor resampled, in the channels of `shape`."""
    if not content.startswith(b"RIFF"):
        (content,) = media.convert(content, [], "sound.wav")
    try:
        with wave.open(io.BytesIO(content)) as file:
            width, channels = file.getsampwidth(), file.getnchannels()
            frames = file.readframes(file.getnframes())
    except (wave.Error, EOFError) as error:
        raise ValueError(f"Cannot decode a WAV file of {len(content):,} bytes: {error}.") from None
    samples = _integers(frames, width).reshape(-1, channels)
    wanted = (shape[1] or channels) if len(shape) > 1 else 1
    if wanted != channels:
        samples = np.repeat(samples.sum(1, np.int64, keepdims=True) // channels, wanted, axis=1)
    return (samples if len(shape) > 1 else samples[:, 0]).astype(dtype.as_numpy_dtype)


def _integers(frames: bytes, width: int) -> np.ndarray:
    if width == 1:  # The only width that WAV stores without a sign.
        return np.frombuffer(frames, np.uint8).astype(np.int16) - 128
    if width == 3:  # TFDS widens these to 32 bits, and fills the lowest byte with the sign.
        triples = np.frombuffer(frames, np.uint8).reshape(-1, 3)
        return np.hstack([(triples[:, 2:] >> 7) * np.uint8(255), triples]).view("<i4")
    return np.frombuffer(frames, f"<i{width}")


_DECODE = Op(
    "DecodeAudioFeature",
    "string",
    lambda content, *, shape, dtype: read_samples(content.item(), shape, dtype),
    lambda content, *, shape, dtype: TensorSpec(shape, dtype),
    attrs={"shape": None, "dtype": None},
)


class Audio(Tensor, tfds_module="audio_feature"):
    """Samples, given as an array or a sound file. `lazy_decode` stores the file itself.

    `sample_rate` only describes the data. Formats other than WAV need ffmpeg.
    """

    def __init__(
        self,
        *,
        file_format: str | None = None,
        shape: Shape = (None,),
        dtype: Any = dtypes.int64,
        sample_rate: int | None = None,
        encoding: Encoding | str = Encoding.NONE,
        doc: DocArg = None,
        lazy_decode: bool = False,
    ):
        if len(shape) not in (1, 2):
            raise ValueError(f"Audio has the shape (length,) or (length, channels): got {shape}.")
        super().__init__(shape=shape, dtype=dtype, encoding=encoding, doc=doc)
        self.file_format = file_format
        self.sample_rate = sample_rate
        self.lazy_decode = lazy_decode

    def get_serialized_info(self) -> Any:
        return TensorInfo((), dtypes.string) if self.lazy_decode else super().get_serialized_info()

    def encode_example(self, example_data: Any, /) -> Any:
        if self.lazy_decode:
            return media.read_file(example_data)
        if media.is_file(example_data):
            example_data = read_samples(media.read_file(example_data), self.shape, self.dtype)
        return super().encode_example(np.asarray(example_data, self._dtype))

    def decode_example(self, tfexample_data: Any, /) -> Any:
        if self.lazy_decode:
            return _DECODE(tfexample_data, shape=self.shape, dtype=self.dtype)
        return super().decode_example(tfexample_data)

    def to_json_content(self) -> dict[str, Any]:
        return Content(
            "audio",
            shape=self.shape,
            dtype=self.dtype.name,
            file_format=self.file_format,
            sample_rate=self.sample_rate,
            encoding=self._encoding.name,
            lazy_decode=self.lazy_decode,
        )

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        return cls(
            file_format=value.get("file_format"),
            shape=value["shape"],
            dtype=value["dtype"],
            sample_rate=value.get("sample_rate"),
            encoding=value.get("encoding") or Encoding.NONE,
            lazy_decode=value.get("lazy_decode", False),
        )
