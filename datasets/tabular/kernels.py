"""Work on Arrow's arrays that several kinds of column share."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from ...engine.util.lazy import lazy_import

pa = lazy_import("pyarrow")
pc = lazy_import("pyarrow.compute")

Array: TypeAlias = Any  # pyarrow states no types.


def as_numpy(values: Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)


def first(mask: Array) -> int:
    return int(as_numpy(mask).argmax())


def matching(texts: Array, pattern: str, *, ignore_case: bool = False) -> Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=ignore_case)


def distinct(values: Array) -> Iterator[tuple[Any, int, int]]:
    """Each value with its first row and its count, in the order of those rows."""
    coded = values.dictionary_encode(null_encoding="encode")
    codes = as_numpy(coded.indices)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return zip(coded.dictionary.to_pylist(), firsts.tolist(), np.bincount(codes).tolist())


def map_distinct(convert: Callable[[Any], Any], values: Array, dtype: Any) -> Array:
    """Calls `convert` once for all the rows that hold one value."""
    coded = values.dictionary_encode(null_encoding="encode")
    results = np.array([*map(convert, coded.dictionary.to_pylist())], dtype)
    return pa.array(results).take(coded.indices)


def with_items(lists: Array, items: Array) -> Array:
    """Lists as long as `lists`, of other items. A missing list becomes an empty one."""
    edges = np.append(0, as_numpy(lists.value_lengths().fill_null(0)).cumsum())
    return pa.ListArray.from_arrays(pa.array(edges, pa.int32()), items)
