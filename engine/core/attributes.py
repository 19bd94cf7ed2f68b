"""The attributes of a node as AttrValue messages, and back."""

from typing import Any

import numpy as np

from ..dtypes import DType, as_dtype
from ..shapes import TensorShape
from .protos import AttrValue
from .tensor_protos import (
    array_to_proto,
    is_storable,
    make_ndarray,
    shape_from_proto,
    shape_to_proto,
)
from .values import dtype_of, read_only

_LEGACY_REFERENCE = 100  # Added to a dtype's number, it marks a reference variable.


def encode(value: Any) -> Any:
    """What a GraphDef cannot hold, such as a Python function, becomes a named `placeholder`."""
    if isinstance(value, list | tuple):
        items = [_encoded(item) for item in value]
        fields = {field for field, _ in items}
        if len(fields) <= 1 and "placeholder" not in fields:
            return AttrValue(list={field: [item for _, item in items] for field in fields})
    return AttrValue(**dict([_encoded(value)]))


def _encoded(value: Any) -> tuple[str, Any]:
    match value.item() if isinstance(value, np.generic) else value:
        case bool(flag):
            return "b", flag
        case int(number):
            return "i", number
        case float(number):
            return "f", number
        case str(text):
            return "s", text.encode()
        case bytes(content):
            return "s", content
        case DType():
            return "type", value.as_datatype_enum
        case TensorShape():
            return "shape", shape_to_proto(value)
        case np.ndarray() if is_storable(dtype_of(value)):
            return "tensor", array_to_proto(value)
    return "placeholder", type(value).__name__


def decode(attr: Any) -> Any:
    """Strings come back as `bytes`, and lists as lists."""
    field = attr.WhichOneof("value")
    if field == "list":
        return [
            _decoded(kind.name, item) for kind, items in attr.list.ListFields() for item in items
        ]
    return _decoded(field, field and getattr(attr, field))


def _decoded(field: str | None, value: Any) -> Any:
    match field:
        case "b" | "i" | "f" | "s":
            return value
        case "type":
            return as_dtype(value % _LEGACY_REFERENCE)
        case "shape":
            return shape_from_proto(value)
        case "tensor":
            return read_only(make_ndarray(value))
        case None:
            raise ValueError("An attribute has no value.")
    raise ValueError(
        "An attribute stands for a function, a dataset or other Python object, which Feedline "
        "cannot take from a GraphDef. Build this part of the graph in Python."
    )
