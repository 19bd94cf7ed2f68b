"""Numbers and text."""

import enum
import functools
import zlib
from typing import Any

import numpy as np

from ...engine import dtypes
from . import buffers
from .casting import fitted
from .connector import DocArg, FeatureConnector
from .json_format import TFDS_FEATURES, Content
from .tensor_info import Shape, TensorInfo, check_shape


class Encoding(enum.Enum):
    """How a tensor is stored: as a list of numbers, as its raw bytes, or as those compressed."""

    NONE = "none"
    BYTES = "bytes"
    ZLIB = "zlib"


class Tensor(FeatureConnector, tfds_module="tensor_feature"):
    """An array of one dtype.

    With no `encoding`, at most one size may be unknown, and a builder stores float64 as bytes. An
    `optional` tensor may be None, which reads back as its dtype's lowest value.
    """

    ALIASES = [f"{TFDS_FEATURES}feature.Tensor"]

    def __init__(
        self,
        *,
        shape: Shape,
        dtype: Any,
        encoding: Encoding | str = Encoding.NONE,
        doc: DocArg = None,
        minimum: float | None = None,
        maximum: float | None = None,
        optional: bool = False,
    ):
        super().__init__(doc=doc)
        self._info = TensorInfo(shape, dtype, minimum=minimum, maximum=maximum, optional=optional)
        self._shape, self._dtype = self._info.shape, np.dtype(self._info.np_dtype)
        self._encoding = Encoding(encoding.lower() if isinstance(encoding, str) else encoding)
        if self._info.dtype == dtypes.string and self._encoding is not Encoding.NONE:
            raise ValueError(f"A tensor of strings takes no encoding: got {self._encoding.value}.")

    def get_tensor_info(self) -> TensorInfo:
        return self._info

    def get_serialized_info(self) -> Any:
        if self._encoding is Encoding.NONE:
            return self._info
        value = TensorInfo((), dtypes.string, optional=self._info.optional)
        if not self._stores_shape:
            return value
        shape = TensorInfo((len(self._shape),), dtypes.int32, optional=self._info.optional)
        return {"shape": shape, "value": value}

    @functools.cached_property
    def _stores_shape(self) -> bool:
        return self._shape.count(None) > 1

    def encode_example(self, example_data: Any, /) -> Any:
        if example_data is None and self._info.optional:
            return {"shape": None, "value": None} if self._stores_shape else None
        array = self._as_array(example_data)
        check_shape(array.shape, self._shape)
        if self._encoding is Encoding.NONE:
            return array
        value = array.tobytes()
        if self._encoding is Encoding.ZLIB:
            value = zlib.compress(value)
        return {"shape": array.shape, "value": value} if self._stores_shape else value

    def encode_batch(self, values: Any) -> Any:
        is_plain = type(self).encode_example is Tensor.encode_example and self._stored is self._info
        if not is_plain or self._info.optional or not len(values):
            return super().encode_batch(values)
        array = self._as_array(values)
        check_shape(array.shape[1:], self._shape)
        return array

    def _as_array(self, value: Any) -> np.ndarray:
        if isinstance(value, np.ndarray) and value.dtype != self._dtype:
            is_text = self._dtype.kind == "O" and value.dtype.kind in "SUT"
            if not is_text and value.dtype.kind != "O":
                raise ValueError(
                    f"Expected the dtype {self._info.dtype.name}, and got {value.dtype}. "
                    "Convert the array with astype(), or declare its dtype."
                )
        return fitted(value, self._dtype)

    def decode_example(self, tfexample_data: Any, /) -> Any:
        if self._encoding is Encoding.NONE:
            return tfexample_data
        return buffers.decode(tfexample_data, self._info, self._encoding is Encoding.ZLIB)

    def decode_batch_example(self, tfexample_data: Any, /) -> Any:
        if type(self).decode_example is Tensor.decode_example and self._encoding is Encoding.NONE:
            return tfexample_data
        return super().decode_batch_example(tfexample_data)

    def to_json_content(self) -> dict[str, Any]:
        info = self._info
        return Content(
            "tensor",
            shape=info.shape,
            dtype=info.dtype.name,
            encoding=self._encoding.value,
            minimum=info.minimum,
            maximum=info.maximum,
            optional=info.optional,
        )

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        stated = value.keys() & {"encoding", "minimum", "maximum", "optional"}
        options = {key: value[key] for key in stated if value[key] != ""}
        return cls(shape=value.get("shape", ()), dtype=value["dtype"], **options)


class Scalar(Tensor, tfds_module="scalar"):
    """One value of a dtype."""

    def __init__(self, dtype: Any, *, doc: DocArg = None, optional: bool = False):
        super().__init__(shape=(), dtype=dtype, doc=doc, optional=optional)

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        return cls(value["dtype"], optional=value.get("optional", False))


class Text(Tensor, tfds_module="text_feature"):
    """Text, stored as UTF-8 and read back as bytes."""

    def __init__(self, *, doc: DocArg = None, optional: bool = False):
        super().__init__(shape=(), dtype=dtypes.string, doc=doc, optional=optional)

    def to_json_content(self) -> dict[str, Any]:
        # TFDS's message for text has no room for the flag, but its Text opens a tensor's as well.
        return super().to_json_content() if self._info.optional else Content("text")

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        if "use_encoder" in value:
            raise ValueError("it describes text stored as token ids, which TFDS has withdrawn")
        return cls(optional=value.get("optional", False))

    def _additional_repr_info(self) -> dict[str, Any]:
        return {}
