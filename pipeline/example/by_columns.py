"""Many Examples at once, to the byte as `encode_example` writes each.

All that stands before a value in an Example follows from its key and its length. So those bytes
are made once for each length, and Arrow joins them to the values.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine.core.columns import Strings
from ...engine.util.lazy import lazy_import
from ._examples import KINDS, field_head, pack_varints

pa = lazy_import("pyarrow")
pc = lazy_import("pyarrow.compute")


class Lists(NamedTuple):
    """One feature of many Examples."""

    kind: str
    values: Any
    """All of them, flat: `Strings` or an array."""
    counts: np.ndarray
    """How many each Example has."""


def encode_examples(features: Mapping[str, Lists]) -> Any:
    """The serialized Examples, as an Arrow array. There is at least one feature."""
    pieces = []
    for key, lists in sorted(features.items()):
        content = _content(lists)
        pieces += [_heads(content, functools.partial(_entry_head, key, lists.kind)), content]
    return _as_fields(_joined(*pieces))


def _content(lists: Lists) -> Any:
    """Each Example's packed numbers, or its strings as fields."""
    if lists.kind == "bytes":
        _, offsets, data = _as_fields(arrow_strings(lists.values)).buffers()
        edges = np.frombuffer(offsets, np.int64)
    elif lists.kind == "float":
        data = np.ascontiguousarray(lists.values, "<f4")
        edges = np.arange(len(data) + 1) * data.itemsize
    else:
        data = pack_varints(np.require(lists.values, np.int64, ["C", "A"]))
        edges = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) < 0x80) + 1)
    return _cut(data, edges[np.append(0, lists.counts.cumsum())])


@functools.lru_cache(1 << 14)
def _entry_head(key: str, kind: str, size: int) -> bytes:
    head = field_head(1, size) if size and kind != "bytes" else b""
    head = field_head(KINDS[kind], len(head) + size) + head
    head = field_head(2, len(head) + size) + head
    head = field_head(1, len(key.encode())) + key.encode() + head
    return field_head(1, len(head) + size) + head


def _as_fields(strings: Any) -> Any:
    return _joined(_heads(strings, functools.partial(field_head, 1)), strings)


def _heads(strings: Any, head_for: Callable[[int], bytes]) -> Any:
    sizes = pc.binary_length(strings).dictionary_encode()
    heads = [head_for(size) for size in sizes.dictionary.to_pylist()]
    return arrow_strings(heads).take(sizes.indices)


def _joined(*pieces: Any) -> Any:
    return pc.binary_join_element_wise(*pieces, _cut(b"", np.zeros(2, np.int64))[0])


def _cut(data: Any, edges: np.ndarray) -> Any:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(edges, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(edges) - 1, buffers)


def arrow_strings(values: Sequence[bytes] | np.ndarray | Strings) -> Any:
    """An Arrow array of them, with no copy where they are `Strings` that lie end to end."""
    strings = Strings.of(values)
    starts, stops = strings.spans.T
    if (starts[1:] != stops[:-1]).any():
        return arrow_strings(strings.flat())
    return _cut(strings.data, np.append(starts[0] if len(starts) else 0, stops))
