"""The base class of features."""

import abc
import dataclasses
import functools
from typing import Any, ClassVar

from ...engine import files
from ...engine.core.op import as_tensor
from ...engine.errors import did_you_mean
from .. import documents
from . import json_format, rows
from .layout import Layout
from .plain import as_array_or_scalar
from .tensor_info import TensorInfo, map_leaves

FEATURES_FILENAME = "features.json"

# Metadata names a class, and this table is the only place where the name is looked up.
_classes: dict[str, type["FeatureConnector"]] = {}


@dataclasses.dataclass
class Documentation:
    """What a feature means, and the range of its values."""

    desc: str | None = None
    value_range: str | None = None


DocArg = Documentation | str | None


class FeatureConnector(abc.ABC):
    """Says how one part of an example is stored, and how it is read back.

    A subclass has `get_tensor_info` and `encode_example`. Where the stored form differs from the
    value, it also has `get_serialized_info` and `decode_example`, which is traced, or else
    `decode_example_np`, which is called on plain values.
    """

    ALIASES: ClassVar[list[str]] = []
    _stored_name: ClassVar[str]
    doc = Documentation()

    def __init__(self, *, doc: DocArg = None):
        self.doc = doc if isinstance(doc, Documentation) else Documentation(doc)

    def __init_subclass__(cls, tfds_module: str | None = None) -> None:
        module = json_format.TFDS_FEATURES + tfds_module if tfds_module else cls.__module__
        cls._stored_name = f"{module}.{cls.__name__}"
        for name in (cls._stored_name, *vars(cls).get("ALIASES", ())):
            _classes[name] = cls

    @abc.abstractmethod
    def get_tensor_info(self) -> Any:
        """The `TensorInfo` of the decoded value, or a dict of them."""

    def get_serialized_info(self) -> Any:
        """The `TensorInfo` of the stored value, or a dict of them."""
        return self.get_tensor_info()

    @property
    def shape(self) -> Any:
        return map_leaves(lambda info: info.shape, self.get_tensor_info())

    @property
    def dtype(self) -> Any:
        return map_leaves(lambda info: info.dtype, self.get_tensor_info())

    tf_dtype = dtype

    @property
    def np_dtype(self) -> Any:
        return map_leaves(lambda info: info.np_dtype, self.get_tensor_info())

    @abc.abstractmethod
    def encode_example(self, example_data: Any, /) -> Any:
        """Turns what a builder yields into the stored value."""

    def encode_batch(self, values: Any) -> Any:
        """Encodes the items of a sequence: a list of stored values, or a dict of such lists."""
        return _stack([self.encode_example(value) for value in values], self._stored)

    def decode_example(self, tfexample_data: Any, /) -> Any:
        """Turns the stored value into what the dataset yields."""
        if on_arrays := getattr(self, "decode_example_np", None):
            return map_leaves(as_tensor, on_arrays(map_leaves(as_array_or_scalar, tfexample_data)))
        return tfexample_data

    def decode_batch_example(self, tfexample_data: Any, /) -> Any:
        """Decodes the items of a sequence, which lie along the first dimension."""
        return rows.map_rows(self.decode_example, tfexample_data)

    def decode_ragged_example(self, tfexample_data: Any, /) -> Any:
        """Decodes the items of nested sequences."""
        return rows.map_flat_values(self.decode_batch_example, tfexample_data)

    def serialize_example(self, example_data: Any) -> bytes:
        """The record of one example."""
        return self._layout.serialize(self.encode_example(example_data))

    @functools.cached_property
    def _stored(self) -> Any:
        return self.get_serialized_info()

    @functools.cached_property
    def _layout(self) -> Layout:
        return Layout(self._stored)

    def to_json_content(self) -> dict[str, Any]:
        """The JSON values from which `from_json_content` rebuilds this feature."""
        return {}

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> "FeatureConnector":
        return cls(**value)

    def to_json(self) -> dict[str, Any]:
        """This feature as a node of features.json."""
        content, doc = self.to_json_content(), self.doc
        node = json_format.Node(self._stored_name, content, doc.desc, doc.value_range)
        return json_format.write_node(node)

    @staticmethod
    def from_json(value: dict[str, Any]) -> Any:
        """The feature that a node of features.json describes."""
        node = json_format.read_node(value)
        if node.class_name not in _classes:
            raise ValueError(
                f"the feature class {node.class_name!r} is not defined, and metadata never causes "
                f"an import. Import its module before loading.{_near_class(node.class_name)}"
            )
        feature = _classes[node.class_name].from_json_content(node.content)
        feature.doc = Documentation(node.description, node.value_range)
        return feature

    def save_config(self, root_dir: files.Location) -> None:
        """Writes features.json and the files of class names."""
        documents.write_json(files.join(root_dir, FEATURES_FILENAME), self.to_json(), indent=4)
        self.save_metadata(files.location(root_dir), None)

    @staticmethod
    def from_config(root_dir: files.Location) -> Any:
        """The features that `save_config` wrote."""
        path = files.join(root_dir, FEATURES_FILENAME)
        document = documents.read_json(path)
        with documents.interpreting(path):
            feature = FeatureConnector.from_json(document)
        feature.load_metadata(files.location(root_dir), None)
        return feature

    def save_metadata(self, data_dir: str, feature_name: str | None) -> None:  # noqa: B027
        """Writes any files of this feature's own."""

    def load_metadata(self, data_dir: str, feature_name: str | None) -> None:  # noqa: B027
        """Reads what `save_metadata` wrote."""

    def _additional_repr_info(self) -> dict[str, Any]:
        return {"description": self.doc.desc} if self.doc.desc else {}

    def __repr__(self) -> str:
        info = self.get_tensor_info()
        if not isinstance(info, TensorInfo):
            return f"{type(self).__name__}({info})"
        fields = {"shape": info.shape, "dtype": repr(info.dtype), **self._additional_repr_info()}
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in fields.items())})"


def _near_class(name: str) -> str:
    """A class of the same name in another module, as when a builder's file has moved."""
    return did_you_mean(name, (c for c in _classes if c.endswith(f".{name.rpartition('.')[2]}")))


def _stack(items: list[Any], stored: Any) -> Any:
    if isinstance(stored, dict):
        return {key: _stack([item[key] for item in items], info) for key, info in stored.items()}
    return items
