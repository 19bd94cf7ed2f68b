"""WebDataset's tar shards. The first sample gives the fields, and their suffixes the features."""

import dataclasses
import io
import math
import tokenize
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes, files, nest
from ...engine.errors import InvalidArgumentError
from ...engine.image import codecs
from ...engine.spec import TensorSpec
from ...pipeline import Dataset
from ...pipeline.sources.file_source import FileByFile
from ...pipeline.sources.webdataset import KEY, Field, TarSamples, unpacked
from ..features import FeatureConnector, FeaturesDict, Image, Scalar, Tensor, Text
from .opened import Opened

_IMAGES = {"bmp", "gif", "jfif", "jpe", "jpeg", "jpg", "png", "webp"}
_TEXTS = {KEY, "jsn", "json", "text", "transcript", "txt"}
_COMPRESSIONS = {b"\x1f\x8b": "GZIP", b"\x28\xb5\x2f\xfd": "ZSTD"}
_BYTES = Field(TensorSpec((), dtypes.string))


def open_splits(
    files: Mapping[str, Sequence[str]], columns: Sequence[str] | None, root: str
) -> Opened:
    shown, sample = _first_sample(files)
    if missing := [name for name in columns or () if name not in sample]:
        raise InvalidArgumentError(
            f"The first sample of {shown} has no field {missing[0]!r}. "
            f"Choose columns from {sorted(sample)}."
        )
    features, fields = {}, {}
    for name in sample if columns is None else columns:
        try:
            features[name], fields[name] = _described(name, sample[name])
        except ValueError as error:
            raise InvalidArgumentError(
                f"The field {name!r} of the first sample of {shown} is unsound: {error}. "
                "Restore the shard, or leave the field out with columns=."
            ) from None

    def rows(split: str) -> Dataset:
        node = _samples(files[split], fields, allows_others=columns is not None)
        return Dataset(node if node.indexed or len(node.paths) < 2 else FileByFile(node))

    images = [name for name, feature in features.items() if isinstance(feature, Image)]
    is_labelled = len(images) == 1 and "cls" in features
    return Opened(FeaturesDict(features), rows, (images[0], "cls") if is_labelled else None)


def _samples(paths: Sequence[str], fields: Mapping[str, Field], allows_others: bool) -> TarSamples:
    with files.op_errors():
        start = files.read_range(paths[0], 0, 4)
    kind = next((kind for magic, kind in _COMPRESSIONS.items() if start.startswith(magic)), "")
    return TarSamples(paths, fields, allows_others, compression_type=kind)


def _first_sample(splits: Mapping[str, Sequence[str]]) -> tuple[str, dict[str, bytes]]:
    """With the name of its shard."""
    paths = [path for each in splits.values() for path in each]
    for path in paths:
        if sample := _samples([path], {}, allows_others=True).first_sample():
            return files.redact(path), sample
    raise InvalidArgumentError(
        f"Found no sample in {files.redact(paths[0])}, nor in any other shard. WebDataset's "
        "members are files named like 0001.jpg and 0001.cls."
    )


def _described(name: str, content: bytes) -> tuple[FeatureConnector, Field]:
    suffix = name.removesuffix(".gz").rpartition(".")[2]
    if suffix in _IMAGES:
        return Image(dtype=codecs.stored_dtype(unpacked(name, content))), _BYTES
    if suffix == "cls":
        return Scalar(np.int64), Field(TensorSpec((), dtypes.int64), _integer)
    if suffix == "npy":
        return _like(_array(unpacked(name, content)))
    return Text() if suffix in _TEXTS else Scalar(dtypes.string), _BYTES


def _integer(content: bytes) -> np.int64:
    try:
        return np.int64(int(content))
    except (ValueError, OverflowError):
        raise ValueError(f"expected an integer of 64 bits, and got {content[:40]!r}") from None


def _like(first: np.ndarray) -> tuple[FeatureConnector, Field]:
    """For arrays of this dtype and rank, and of any size."""
    encoding = "bytes" if first.ndim > 1 else "none"  # Only that can hold several unknown sizes.
    feature = Tensor(shape=(None,) * first.ndim, dtype=first.dtype, encoding=encoding)
    stored = feature.get_serialized_info()
    spec = nest.map_structure(lambda info: TensorSpec(info.shape, info.dtype), stored)
    return feature, Field(spec, _ArrayParser(first.dtype, first.ndim))


@dataclasses.dataclass(frozen=True)
class _ArrayParser:
    dtype: np.dtype[Any]
    rank: int

    def __call__(self, content: bytes) -> Any:
        array = _array(content)
        if (array.dtype, array.ndim) != (self.dtype, self.rank):
            raise ValueError(
                f"expected {self.dtype} of rank {self.rank}, as in the first sample, and got "
                f"{array.dtype} of shape {array.shape}"
            )
        if self.rank < 2:
            return array
        return {"shape": np.array(array.shape, np.int32), "value": array.tobytes()}


def _array(content: bytes) -> np.ndarray:
    """`np.load` would take the memory that a header asks for, before it misses the values."""
    file, npy = io.BytesIO(content), np.lib.format
    is_short = npy.read_magic(file) == (1, 0)
    try:
        header = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(file)
    except (SyntaxError, TypeError, tokenize.TokenError):
        raise ValueError("its header is damaged") from None
    shape, is_fortran, dtype = header
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise ValueError(f"it holds {dtype}, and only numbers are read: nothing is unpickled")
    values = memoryview(content)[file.tell() :]
    if min(shape, default=0) < 0 or len(values) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{len(values):,} bytes are not {dtype} of shape {shape}")
    array = np.frombuffer(values, dtype).reshape(shape, order="F" if is_fortran else "C")
    return array.astype(dtype.newbyteorder("="), order="C")
