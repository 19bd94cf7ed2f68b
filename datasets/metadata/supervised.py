"""Supervised keys, the features that make up `(input, label)`, to and from their JSON."""

from typing import Any

from ..documents import with_snake_case_keys

SupervisedKeys = tuple[Any, ...]


def check_keys(keys: SupervisedKeys | None) -> SupervisedKeys | None:
    if keys is not None:
        if not isinstance(keys, tuple) or len(keys) not in (2, 3):
            raise ValueError(f"supervised_keys is a tuple of 2 or 3 items: got {keys!r}.")
        to_json(keys)
    return keys


def to_json(keys: Any) -> dict[str, Any]:
    if isinstance(keys, str):
        return {"featureKey": keys}
    if isinstance(keys, tuple):
        return {"tuple": {"items": [to_json(item) for item in keys]}}
    if isinstance(keys, dict):
        return {"dict": {"dict": {name: to_json(item) for name, item in keys.items()}}}
    raise ValueError(f"supervised_keys holds feature names, tuples and dicts: got {keys!r}.")


def from_json(node: dict[str, Any]) -> Any:
    node = with_snake_case_keys(node)
    if "tuple" in node:
        return tuple(from_json(item) for item in node["tuple"].get("items", ()))
    if "dict" in node:
        return {name: from_json(item) for name, item in node["dict"].get("dict", {}).items()}
    if "input" in node:
        return node["input"], node["output"]
    return node["feature_key"]
