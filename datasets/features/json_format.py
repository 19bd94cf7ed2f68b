"""Nodes of features.json, in each form that TFDS has written.

Features see one form of their content: a dict with snake_case keys, Python numbers, and shapes as
tuples with None for an unknown size.
"""

import json
from typing import Any, NamedTuple

from ..documents import parse_json, with_snake_case_keys

TFDS_FEATURES = "tensorflow_datasets.core.features."

_EMBEDDED = "The JSON text inside a feature"
_NOT_CONTENT = ("python_class_name", "description", "value_range")
_INT64_FIELDS = ("num_classes", "length", "sample_rate")


class Content(dict[str, Any]):
    """The content of a feature for which TFDS has a message. `key` names it in the node."""

    def __init__(self, key: str, /, **fields: Any):
        super().__init__(fields)
        self.key = key


class Node(NamedTuple):
    class_name: str
    content: dict[str, Any]
    description: str | None = None
    value_range: str | None = None


def read_node(document: dict[str, Any]) -> Node:
    if "type" in document:
        content = document["content"]
        if message := document.get("proto_cls"):
            content = parse_json(content, _EMBEDDED) if isinstance(content, str) else content
            content = _read_content(content, is_dict=message.endswith(".FeaturesDict"))
        return Node(document["type"], content)

    fields = with_snake_case_keys(document)
    name = fields["python_class_name"]
    keys = [key for key in fields if key not in _NOT_CONTENT and isinstance(fields[key], dict)]
    if len(keys) != 1:
        raise ValueError(f"a feature has one kind of content, and {name} has {keys}")
    if keys[0] == "json_feature":
        content = parse_json(fields[keys[0]].get("json", "{}"), _EMBEDDED)
    else:
        content = _read_content(fields[keys[0]], is_dict=keys[0] == "features_dict")
    return Node(name, content, fields.get("description"), fields.get("value_range"))


def write_node(node: Node) -> dict[str, Any]:
    document: dict[str, Any] = {"pythonClassName": node.class_name}
    if not isinstance(node.content, Content):
        document["jsonFeature"] = {"json": json.dumps(node.content)}
    elif node.content.key == "featuresDict":
        document["featuresDict"] = {"features": dict(node.content)}
    else:
        document[node.content.key] = _write_content(node.content)
    notes = {"description": node.description, "valueRange": node.value_range}
    return document | {key: text for key, text in notes.items() if text}


def _read_content(message: dict[str, Any], is_dict: bool = False) -> dict[str, Any]:
    if is_dict:
        return message.get("features", {})
    content = with_snake_case_keys(message)
    for key in content.keys() & _INT64_FIELDS:
        content[key] = int(content[key])
    if "shape" in content:
        sizes = map(int, content["shape"].get("dimensions", ()))
        content["shape"] = tuple(None if size == -1 else size for size in sizes)
    if "label" in content:
        content["label"] = _read_content(content["label"])
    return content


def _write_content(content: dict[str, Any]) -> dict[str, Any]:
    message = {}
    for key, value in content.items():
        if value is None or value is False:
            continue
        if key == "shape":
            sizes = ["-1" if size is None else str(size) for size in value]
            value = {"dimensions": sizes} if sizes else {}
        elif key == "label":
            value = _write_content(value)
        elif key in _INT64_FIELDS:
            value = str(value)
        first, *rest = key.split("_")
        message[first + "".join(word.capitalize() for word in rest)] = value
    return message
