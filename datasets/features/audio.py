"""Sound."""

from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core.op import Op
from ...engine.spec import TensorSpec
from . import media, sounds
from .casting import fitted
from .connector import DocArg, FeatureConnector
from .json_format import Content
from .tensor_info import Shape, TensorInfo
from .tensors import Encoding, Tensor

_DECODE = Op(
    "DecodeAudioFeature",
    "string",
    lambda content, *, shape, dtype: sounds.read_samples(
        content.item(), shape, np.dtype(dtype.as_numpy_dtype)
    ),
    lambda content, *, shape, dtype: TensorSpec(shape, dtype),
    attrs={"shape": None, "dtype": None},
)


class Audio(Tensor, tfds_module="audio_feature"):
    """Samples, given as an array or a sound file. `lazy_decode` stores the file itself.

    A file of another `sample_rate` is refused. Formats that libsndfile lacks need ffmpeg.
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
            content = media.read_file(example_data)
            if not self.sample_rate:
                return content
            with sounds.opened(content, self.sample_rate):
                return content
        if media.is_file(example_data):
            content = media.read_file(example_data)
            example_data = sounds.read_samples(content, self.shape, self._dtype, self.sample_rate)
        return super().encode_example(fitted(example_data, self._dtype))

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
