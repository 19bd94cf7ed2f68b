"""Decoded values in the form that TFDS's NumPy reader gives them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core.tensor import Tensor
from ...engine.spec import CompositeTensor
from .tensor_info import map_leaves


def as_plain(tree: Any, absent: Iterable[tuple[str, ...]] = ()) -> Any:
    """Python scalars and writable arrays, with None at the paths that are `absent`.

    Ragged tensors, nested datasets and rows of text become lists.
    """
    tree = map_leaves(_plain_leaf, tree)
    for path in absent:
        tree = _without(tree, path)
    return tree


def as_array_or_scalar(tensor: Any) -> Any:
    array = np.asarray(tensor)
    return np.require(array, requirements="W") if array.ndim else array.item()


def _plain_leaf(value: Any) -> Any:
    if isinstance(value, Tensor):
        is_text = value.dtype is dtypes.string  # DataLoader cannot collate an array of it.
        return np.asarray(value).tolist() if is_text else as_array_or_scalar(value)
    if isinstance(value, CompositeTensor) and isinstance(value, Iterable):
        return [as_plain(row) for row in value]
    return value


def _without(tree: Any, path: tuple[str, ...]) -> Any:
    if path and isinstance(tree, dict):
        return tree | {path[0]: _without(tree[path[0]], path[1:])}
    return None
