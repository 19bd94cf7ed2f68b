"""Features made of other features: dicts, sequences and nested datasets."""

import functools
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...engine.errors import did_you_mean
from . import rows
from .connector import DocArg, FeatureConnector
from .decoders import Decoder
from .json_format import Content
from .plain import as_plain
from .tensor_info import map_leaves
from .tensors import Tensor


class Container(FeatureConnector):
    """A feature that hands each part of a value, and of the user's decoders, to another."""

    def decode_example(self, tfexample_data: Any, /, *, decoders: Any = None) -> Any:
        return self._decode(tfexample_data, decoders, depth=0)

    def deserialize_example(self, serialized_example: Any, *, decoders: Any = None) -> Any:
        """The example in one record."""
        stored = self._layout.parse(serialized_example)
        if decoders is None:
            return self.decode_example(stored)
        return self.decode_example(stored, decoders=decoders)

    def deserialize_example_np(self, serialized_example: bytes, *, decoders: Any = None) -> Any:
        """The example in one record, as a data source gives it."""
        example = self.deserialize_example(serialized_example, decoders=decoders)
        return as_plain(example, self._layout.absent(serialized_example))

    def _decode(self, value: Any, decoders: Any, depth: int) -> Any:
        """Decodes a value that lies inside `depth` sequences."""
        raise NotImplementedError


def _decode(feature: FeatureConnector, value: Any, decoder: Any, depth: int) -> Any:
    if isinstance(feature, Container):
        return feature._decode(value, decoder, depth)
    return _run_decoder(feature, value, decoder, depth)


def _run_decoder(feature: FeatureConnector, value: Any, decoder: Any, depth: int) -> Any:
    if decoder is None:
        decoder = feature
    elif isinstance(decoder, Decoder):
        decoder.setup(feature=feature)
    else:
        raise TypeError(f"{feature} takes a decoder, such as SkipDecoding(): got {decoder!r}.")
    if depth == 0:
        return decoder.decode_example(value)
    return (
        decoder.decode_batch_example(value) if depth == 1 else decoder.decode_ragged_example(value)
    )


def to_feature(value: Any) -> Any:
    """A dict stands for a FeaturesDict, and a dtype for a scalar."""
    if isinstance(value, FeatureConnector):
        return value
    if isinstance(value, Mapping):
        return FeaturesDict(value)
    if isinstance(value, type) and issubclass(value, FeatureConnector):
        raise TypeError(f"A feature is an instance: write {value.__name__}().")
    return Tensor(shape=(), dtype=value)


def _inner_repr(feature: FeatureConnector) -> str:
    return repr(feature.dtype if type(feature) is Tensor and feature.shape == () else feature)


class FeaturesDict(Container, tfds_module="features_dict"):
    """Features by name. An example is a dict with exactly these keys."""

    def __init__(self, feature_dict: Mapping[str, Any], *, doc: DocArg = None):
        super().__init__(doc=doc)
        self._features = {name: to_feature(value) for name, value in feature_dict.items()}

    def keys(self) -> Iterable[str]:
        return self._features.keys()

    def values(self) -> Iterable[Any]:
        return self._features.values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._features.items()

    def __iter__(self) -> Iterator[str]:
        return iter(self._features)

    def __len__(self) -> int:
        return len(self._features)

    def __contains__(self, name: object) -> bool:
        return name in self._features

    def __getitem__(self, name: str) -> Any:
        if name not in self._features:
            raise KeyError(self.unknown(name))
        return self._features[name]

    def unknown(self, name: object) -> str:
        """The message for a name that is none of these."""
        known = sorted(self._features)
        return f"No feature is named {name!r}: there are {known}.{did_you_mean(str(name), known)}"

    def get_tensor_info(self) -> dict[str, Any]:
        return {name: feature.get_tensor_info() for name, feature in self.items()}

    def get_serialized_info(self) -> dict[str, Any]:
        return {name: feature.get_serialized_info() for name, feature in self.items()}

    def encode_example(self, example_data: Any, /) -> dict[str, Any]:
        return self._encode_parts(example_data, "encode_example")

    def encode_batch(self, values: Any) -> Any:
        if type(self).encode_example is not FeaturesDict.encode_example:
            return super().encode_batch(_as_items(values))
        if not isinstance(values, Mapping):
            for item in values:
                self._check_keys(item)
            values = {name: [item[name] for item in values] for name in self._features}
        columns = {
            name: column
            if isinstance(self._features.get(name), FeaturesDict)
            else _as_items(column)
            for name, column in values.items()
        }
        return self._encode_parts(columns, "encode_batch")

    def _encode_parts(self, parts: Any, method: str) -> dict[str, Any]:
        self._check_keys(parts)
        encoded = {}
        for name, feature in self._features.items():
            try:
                encoded[name] = getattr(feature, method)(parts[name])
            except Exception as error:
                error.add_note(f"In the feature {name!r}.")
                raise
        return encoded

    def _check_keys(self, example: Any) -> None:
        if not hasattr(example, "keys"):
            raise TypeError(
                f"Expected a dict with the keys {sorted(self)}, and got {type(example).__name__}."
            )
        if example.keys() != self._features.keys():
            for name in example.keys() - self._features.keys():
                raise ValueError(self.unknown(name))
            raise ValueError(f"The example lacks {sorted(self._features.keys() - example.keys())}.")

    def _decode(self, value: Any, decoders: Any, depth: int) -> Any:
        if not isinstance(decoders, Mapping | None):
            return _run_decoder(self, value, decoders, depth)
        decoders = decoders or {}
        for name in decoders.keys() - self._features.keys():
            raise ValueError(f"Bad decoders. {self.unknown(name)}")
        return {
            name: _decode(self[name], value[name], decoders.get(name), depth)
            for name in sorted(self)
        }

    def to_json_content(self) -> dict[str, Any]:
        return Content("featuresDict", **{name: self[name].to_json() for name in sorted(self)})

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        return cls({name: cls.from_json(node) for name, node in value.items()})

    def save_metadata(self, data_dir: str, feature_name: str | None = None) -> None:
        for name, feature in self.items():
            feature.save_metadata(data_dir, _file_stem(feature_name, name))

    def load_metadata(self, data_dir: str, feature_name: str | None = None) -> None:
        for name, feature in self.items():
            feature.load_metadata(data_dir, _file_stem(feature_name, name))

    def __repr__(self) -> str:
        lines = "".join(f"'{name}': {_inner_repr(self[name])},\n" for name in sorted(self))
        return f"{type(self).__name__}({{\n{textwrap.indent(lines, '    ')}}})"


class Sequence(Container, tfds_module="sequence_feature"):
    """Items of one feature, `length` of them or any number.

    A sequence of dicts is given as a list of dicts or a dict of lists, and reads back as a dict of
    tensors. Sequences of sequences read back ragged.
    """

    def __init__(self, feature: Any, length: int | None = None, *, doc: DocArg = None):
        super().__init__(doc=doc)
        self.feature = to_feature(feature)
        self.length = length

    def __getitem__(self, name: str) -> Any:
        return self.feature[name]

    def __contains__(self, name: object) -> bool:
        return name in self.feature

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "feature":
            raise AttributeError(name)
        return getattr(self.feature, name)

    def get_tensor_info(self) -> Any:
        return self._lengthened(self.feature.get_tensor_info())

    def get_serialized_info(self) -> Any:
        return self._lengthened(self.feature.get_serialized_info())

    def _lengthened(self, infos: Any) -> Any:
        return map_leaves(lambda info: info.in_sequence(self.length), infos)

    def encode_example(self, example_data: Any, /) -> Any:
        items = map_leaves(_as_list, example_data)
        length = _common_length(items)
        if self.length not in (None, length):
            raise ValueError(f"Expected a sequence of {self.length} items, and got {length}.")
        takes_columns = isinstance(self.feature, FeaturesDict)
        return self.feature.encode_batch(items if takes_columns else _as_items(items))

    def _decode(self, value: Any, decoders: Any, depth: int) -> Any:
        return _decode(self.feature, value, decoders, depth + 1)

    def to_json_content(self) -> dict[str, Any]:
        length = -1 if self.length is None else self.length
        return Content("sequence", feature=self.feature.to_json(), length=length)

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        length = value.get("length", 0)
        return cls(cls.from_json(value["feature"]), None if length == -1 else length)

    def save_metadata(self, data_dir: str, feature_name: str | None = None) -> None:
        self.feature.save_metadata(data_dir, feature_name)

    def load_metadata(self, data_dir: str, feature_name: str | None = None) -> None:
        self.feature.load_metadata(data_dir, feature_name)

    def __repr__(self) -> str:
        inner = _inner_repr(self.feature)
        if type(self.feature) is FeaturesDict:
            inner = inner.removeprefix("FeaturesDict(").removesuffix(")")
        return f"{type(self).__name__}({inner})"


class Dataset(Sequence, tfds_module="dataset_feature"):
    """A sequence that reads back as a nested dataset, whose items are decoded as they are reached.

    The steps of an RLDS episode are one.
    """

    def get_tensor_info(self) -> Any:
        return self.feature.get_tensor_info()

    def _decode(self, value: Any, decoders: Any, depth: int) -> Any:
        if isinstance(decoders, Decoder):
            return _run_decoder(self, value, decoders, depth=0)
        # Inside a sequence, TFDS makes the outermost level the dataset, whichever level this is.
        decode = functools.partial(_decode, self.feature, decoder=decoders, depth=depth)
        return rows.as_dataset(decode, value)


def _as_list(items: Any) -> Any:
    if isinstance(items, list | np.ndarray):
        return items
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise TypeError(f"Expected a list for a sequence, and got {type(items).__name__}.")
    return list(items)


def _common_length(columns: Any) -> int:
    if not isinstance(columns, dict):
        return len(columns)
    lengths = {name: _common_length(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The lists of a sequence must be equally long: got {lengths}.")
    return next(iter(lengths.values()), 0)


def _as_items(columns: Any) -> Any:
    """A dict of lists as a list of dicts."""
    if not isinstance(columns, dict):
        return columns
    return [dict(zip(columns, row)) for row in zip(*map(_as_items, columns.values()))]


def _file_stem(parent: str | None, name: str) -> str:
    name = name.replace("/", ".")
    return name if parent is None else f"{parent}-{name}"
