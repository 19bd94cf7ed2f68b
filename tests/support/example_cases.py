"""Seeded, mutated Examples, which the kernel must read as protobuf does."""

import struct

import numpy as np
from google.protobuf.message import DecodeError
from record_cases import EDGES, mutate, varint

from feedline.engine.core.columns import Strings
from feedline.pipeline.example import _examples, messages
from feedline.pipeline.example._examples import DTYPES, KINDS

KEYS = [b"", b"a", b"b", b"a/long/key/1", b"a/long/key/2", b"\xff"]


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def _message(rng, parts):
    """Joins fields, at times in another order and among unknown ones, as protobuf allows."""
    if rng.random() < 0.1:
        unknown = [b"\x38\x05", b"\x39" + bytes(8), b"\x3d" + bytes(4), b"\x3b\x08\x01\x3c"]
        parts = [*parts, rng.choice([*unknown, field(900, b"x"), b"\x08\x01", b"\x10\x01"])]
        rng.shuffle(parts)
    return b"".join(parts)


REPEATS = [0, 1, 1, 60] * 10 + [6000]  # The last makes a string that is copied without the GIL.


def _feature(rng, kind, size):
    lists = []
    for _ in range(rng.choice([1] * 12 + [0, 2])):
        kind = kind if rng.random() < 0.97 else rng.randint(1, 3)
        count = size if size >= 0 and rng.random() < 0.97 else rng.randrange(5)
        if kind == KINDS["bytes"]:
            parts = [field(1, b"xy\0" * rng.choice(REPEATS)) for _ in range(count)]
        else:
            floats = [struct.pack("<f", rng.uniform(-9, 9)) for _ in range(count)]
            ints = [varint(rng.choice(EDGES)) for _ in range(count)]
            tag, numbers = (b"\x0d", floats) if kind == KINDS["float"] else (b"\x08", ints)
            cut = rng.choice([count, count, 0, count // 2])
            parts = [field(1, b"".join(numbers[:cut])), *(tag + each for each in numbers[cut:])]
        lists.append(field(kind, _message(rng, parts)))
    return _message(rng, lists)


def _example(rng, requests, sequences):
    entries = []
    for key, kind, size, _ in [*requests, (rng.choice(KEYS), 3, 1, None)][
        :: rng.choice([-1, -1, 1])
    ]:
        if rng.random() < 0.95:
            steps = [
                field(1, _feature(rng, kind, size)) for _ in range(rng.randrange(3) * sequences)
            ]
            value = _message(rng, steps) if sequences else _feature(rng, kind, size)
            parts = [field(1, key), *[field(2, value)] * rng.choice([1] * 30 + [0, 2])]
            entries.append(field(1, _message(rng, parts)))
    cut = rng.choice([0, 0, 0, 1])
    halves = _message(rng, entries[:cut]), _message(rng, entries[cut:])
    return _message(rng, [field(1 + sequences, half) for half in halves])


def _features(parts, sequences):
    """A FeatureList's Features, or the one Feature. Protobuf merges the parts of a message."""
    message = (messages.FeatureList if sequences else messages.Feature)()
    for part in parts:
        message.MergeFromString(part)
    return message.feature if sequences else [message]


def _values(feature, kind, size, default):
    found = feature.WhichOneof("kind")
    if found is None and (size < 0 or default is not None):
        return np.frombuffer(default, DTYPES[kind]) if isinstance(default, bytes) else default
    if found is None or feature.DESCRIPTOR.fields_by_name[found].number != kind:
        raise LookupError
    if 0 <= size != len(getattr(feature, found).value):
        raise LookupError
    return getattr(feature, found).value


def _by_protobuf(records, requests, sequences):
    """What the kernel should give, or else the first row that it should refuse."""
    columns = [([], [], []) for _ in requests]
    for row, record in enumerate(records):
        try:
            if sequences:
                entries = messages.RawSequences.FromString(record).feature_lists.entry
            else:
                entries = messages.RawExample.FromString(record).features.entry
            parts = {entry.key: entry.value for entry in entries}
            for (key, *wanted), (values, counts, steps) in zip(requests, columns):
                features = _features(parts.get(key, []), sequences)
                steps.append(len(features) if key in parts else -1)
                for feature in features:
                    found = _values(feature, *wanted)
                    counts.append(-1 if found is None else len(found))
                    values.extend(() if found is None else found)
        except (DecodeError, LookupError):
            return row
    return [
        (
            np.fromiter(values, DTYPES[kind]),
            np.array(counts) if size < 0 else None,
            np.array(steps) if sequences else None,
        )
        for (_, kind, size, _), (values, counts, steps) in zip(requests, columns)
    ]


def example_case(rng, folder):
    """The kernel accepts and refuses what protobuf does, with the same values."""
    requests, sequences = [], rng.random() < 0.3
    for key in rng.sample(KEYS, rng.randrange(4)):
        kind, size = rng.randint(1, 3), rng.choice([-1, -1, 0, 1, 3])
        default = (b"default",) * size if kind == 1 else bytes(max(size, 0) * 4 * (kind - 1))
        requests.append((key, kind, size, default if size >= 0 and rng.random() < 0.7 else None))
    records = [_example(rng, requests, sequences) for _ in range(rng.randrange(5))]
    records = [mutate(rng, each) if rng.random() < 0.25 else each for each in records]
    strings = Strings.of(records)
    try:
        found = _examples.parse_packed(
            strings.data, strings.spans.ravel(), tuple(requests), sequences
        )
    except (_examples.MalformedError, _examples.UnfitError) as error:
        found = error.row
    wanted = _by_protobuf(records, requests, sequences)
    assert type(found) is type(wanted)
    np.testing.assert_equal(found, wanted)

    numbers = np.array([rng.choice(EDGES) for _ in range(3)], np.uint64).view(np.int64)
    packed = _examples.pack_varints(numbers)
    wanted = messages.Int64List(value=numbers).SerializeToString()
    assert _examples.field_head(1, len(packed)) + packed == wanted
