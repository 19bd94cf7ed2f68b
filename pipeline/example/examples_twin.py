"""The plain twin of `_examples.c`, on protobuf."""

from typing import Any

import numpy as np

from ...engine.util.lazy import lazy_import
from .messages import Feature, RawExample, RawFeatureList, RawSequences

protobuf_message = lazy_import("google.protobuf.message")

# A kind is the number of its list in a Feature.
BYTES, FLOAT, INT64 = 1, 2, 3
LISTS = {BYTES: "bytes_list", FLOAT: "float_list", INT64: "int64_list"}
DTYPES = {BYTES: np.dtype(object), FLOAT: np.dtype(np.float32), INT64: np.dtype(np.int64)}

Request = tuple[bytes, int, int, bytes | tuple[bytes, ...] | None]
"""A key, a kind, the number of values or -1 for any, and the default: raw numbers, or strings."""


class UnfitError(Exception):
    """A feature is not what was requested. `found` is its list's name, or None if it has none."""

    def __init__(self, found: str | None, count: int = 0) -> None:
        self.found, self.count = found, count


def varint(number: int) -> bytes:
    packed = bytearray()
    while number >= 0x80:
        packed.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(packed) + bytes([number])


def pack_varints(numbers: np.ndarray) -> bytes:
    """The content of a packed int64 field."""
    return b"".join(map(varint, numbers.view(np.uint64).tolist()))


def entries_of(record: bytes, sequences: bool) -> dict[bytes, list[bytes]]:
    """By key, the parts of each serialized Feature, or of each FeatureList."""
    if sequences:
        entries = RawSequences.FromString(record).feature_lists.entry
    else:
        entries = RawExample.FromString(record).features.entry
    return {entry.key: entry.value for entry in entries}


def features_in(parts: list[bytes], sequences: bool) -> list[Any]:
    if sequences:
        steps = [step for part in parts for step in RawFeatureList.FromString(part).feature]
        return list(map(Feature.FromString, steps))
    feature = Feature()
    for part in parts:
        feature.MergeFromString(part)
    return [feature]


def values_of(feature: Any, request: Request) -> Any:
    """A Feature's values, or the default, or None where any number will do and it has no list."""
    _, kind, size, default = request
    found = feature.WhichOneof("kind")
    if found is None and size < 0:
        return None
    if found is None and default is not None:
        return np.frombuffer(default, DTYPES[kind]) if isinstance(default, bytes) else default
    if found != LISTS[kind]:
        raise UnfitError(found)
    values = getattr(feature, found).value
    if 0 <= size != len(values):
        raise UnfitError(found, len(values))
    return values


def parse_packed(
    data: bytes, spans: np.ndarray, requests: tuple[Request, ...], sequences: bool
) -> Any:
    """For each request `(values, counts, steps)`; or else the first row that fails.

    The records lie in `data`, and `spans` holds each one's start and stop.

    `counts` is None for a fixed size, else the number of values in each Feature. `steps` is None
    unless the feature lists of SequenceExamples are read; then it is the number of Features in
    each row. Both hold -1 for what is missing.
    """
    columns: list[tuple[list[Any], list[int], list[int]]] = [([], [], []) for _ in requests]
    for row, (start, stop) in enumerate(spans.reshape(-1, 2).tolist()):
        try:
            entries = entries_of(data[start:stop], sequences)
            for request, (values, counts, steps) in zip(requests, columns):
                features = features_in(entries.get(request[0], []), sequences)
                steps.append(len(features) if request[0] in entries else -1)
                for feature in features:
                    found = values_of(feature, request)
                    counts.append(-1 if found is None else len(found))
                    values.extend(() if found is None else found)
        except (protobuf_message.DecodeError, UnfitError):
            return row
    return [
        (
            np.fromiter(values, DTYPES[kind], len(values)),
            np.array(counts, np.int64) if size < 0 else None,
            np.array(steps, np.int64) if sequences else None,
        )
        for (_, kind, size, _), (values, counts, steps) in zip(requests, columns)
    ]
