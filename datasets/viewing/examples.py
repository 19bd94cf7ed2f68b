"""Examples as flat dicts of plain values, under the names of `flatten_features`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...engine import nest
from ..features.plain import as_plain
from ..in_place.splits import FileSplit

Example = dict[str, Any]


def flat_examples(dataset: Any, info: Any = None) -> Iterator[Example]:
    """The elements of a dataset or a data source. `info` names the parts of supervised tuples."""
    keys = info and info.supervised_keys
    for element in dataset:
        if keys and isinstance(element, tuple) and len(element) == len(keys):
            element = dict(_named(keys, element))
        yield flatten(element)


def _named(keys: Any, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(keys, str):
        yield keys, value
    else:
        for part in keys if isinstance(keys, dict) else range(len(keys)):
            yield from _named(keys[part], value[part])


def flatten(value: Any, name: str = "") -> Example:
    """A nested dataset of dicts becomes a list for each of its features."""
    if isinstance(value, Mapping | tuple):
        parts = value.items() if isinstance(value, Mapping) else enumerate(value)
        prefix = name and f"{name}/"
        return {k: v for key, part in parts for k, v in flatten(part, f"{prefix}{key}").items()}
    value = as_plain(value)
    if isinstance(value, list) and value and nest.is_nested(value[0]):
        rows = [flatten(row, name) for row in value]
        keys = dict.fromkeys(key for row in rows for key in row)
        # An empty inner dataset has no row to tell its features by, and bears only its own name.
        leaves = [key for key in keys if not any(other.startswith(f"{key}/") for other in keys)]
        return {key: [row.get(key, []) for row in rows] for key in leaves}
    return {name: value.item() if isinstance(value, np.generic) else value}


def items_of(value: Any, depth: int) -> Any:
    """The innermost items of a value that lies inside `depth` sequences."""
    items = [value]
    for _ in range(depth):
        items = items[0] if len(items) == 1 else [item for row in items for item in row]
    return items


def is_in_place(info: Any) -> bool:
    """Whether its splits are files of any format, which it may take a whole pass to count."""
    return any(isinstance(split, FileSplit) for split in info.splits.values())


def first_split(info: Any) -> str:
    """The split to look at when none is named."""
    filled = [name for name, s in info.splits.items() if is_in_place(info) or s.num_examples]
    return "train" if "train" in filled else next(iter(filled or info.splits), "train")
