"""Seeded Examples, with descriptions of their features that suit either library."""

import itertools
import math

import numpy as np

from feedline.pipeline import io

LISTS = {"string": "bytes_list", "float32": "float_list", "int64": "int64_list"}
SCHEMES = ["RowSplits", "RowLengths", "RowStarts", "RowLimits", "ValueRowIds"]


def _values(rng, dtype, count):
    choices = {
        "string": [b"", b"a", b"nul\0", b"a longer string", b"a longer strong", b"x" * 130],
        "float32": [0.0, -1.5, 3.25e10, math.inf],
        "int64": [0, 1, -1, 300, 2**63 - 1, -(2**63)],
    }
    return rng.choices(choices[dtype], k=count)


def _stored(dtype, values):
    return io.Feature(**{LISTS[dtype]: {"value": values}})


def _partition(scheme, lengths):
    splits = [0, *itertools.accumulate(lengths)]
    rows = [row for row, length in enumerate(lengths) for _ in range(length)]
    return dict(zip(SCHEMES, [splits, lengths, splits[:-1], splits[1:], rows]))[scheme]


class Described:
    """One random feature. `faults` is how often an Example holds it wrongly or not at all."""

    def __init__(self, rng, key, place, faults):
        fixed = {
            "example": ["FixedLenFeature", "FixedLenSequenceFeature", "SparseFeature"],
            "context": ["FixedLenFeature"],
            "list": ["FixedLenSequenceFeature"],
        }
        self.rng, self.key, self.in_list, self.faults = rng, key, place == "list", faults
        self.kind = rng.choice([*fixed[place], "VarLenFeature", "RaggedFeature"])
        self.dtype, self.shape = rng.choice(list(LISTS)), rng.choice([[], [], [1], [3], [2, 2]])
        self.lenient = rng.random() < 0.6
        self.default = _values(rng, self.dtype, math.prod(self.shape))
        self.partitions = rng.choices([*SCHEMES, 2], k=rng.choice([0, 0, 1, 2]))
        self.splits_dtype = rng.choice(["int32", "int64"])

    def description(self, tf, io):
        dtype, make = getattr(tf, self.dtype), getattr(io, self.kind)
        if self.kind == "FixedLenFeature":
            default = np.array(self.default, object).reshape(self.shape).tolist()
            return make(self.shape, dtype, default if self.lenient else None)
        if self.kind == "FixedLenSequenceFeature":
            padding = self.default[0] if self.lenient and not self.in_list else None
            return make(self.shape, dtype, self.lenient or not self.in_list, padding)
        if self.kind == "VarLenFeature":
            return make(dtype)
        if self.kind == "SparseFeature":
            keys, size = self._index_keys(), [5, 6][: len(self._index_keys())]
            index_key, size = (keys, size) if self.shape else (keys[0], size[0])
            return make(index_key, self.key, dtype, size, already_sorted=not self.lenient)
        partitions = [
            make.UniformRowLength(2) if each == 2 else getattr(make, each)(f"{self.key}/{level}")
            for level, each in enumerate(self.partitions)
        ]
        return make(dtype, None, partitions, getattr(tf, self.splits_dtype))

    def _index_keys(self):
        return [f"{self.key}/{axis}" for axis in range(len(self.shape) or 1)]

    def _features(self):
        rng, size, features = self.rng, math.prod(self.shape), {}
        count = rng.randrange(4)
        if self.kind == "RaggedFeature":
            for level, scheme in enumerate(self.partitions):
                lengths = [2 if scheme == 2 else rng.randrange(1, 3) for _ in range(count)]
                count = sum(lengths)
                if scheme != 2:
                    features[f"{self.key}/{level}"] = _stored("int64", _partition(scheme, lengths))
            return {**features, self.key: _stored(self.dtype, _values(rng, self.dtype, count))}
        if self.kind not in ("VarLenFeature", "SparseFeature"):
            count = size if self.in_list or self.kind == "FixedLenFeature" else count * size
        dtype = self.dtype
        if rng.random() < self.faults:
            dtype, count = rng.choice([(rng.choice(list(LISTS)), count or 1), (dtype, count + 1)])
        for key in self._index_keys() if self.kind == "SparseFeature" else ():
            features[key] = _stored("int64", rng.sample(range(5), count))
        return {**features, self.key: _stored(dtype, _values(rng, dtype, count))}

    def entries(self):
        if self.rng.random() < 2 * self.faults and self.kind != "RaggedFeature":
            return {}
        if not self.in_list:
            return self._features()
        steps = [self._features() for _ in range(self.rng.randrange(1, 4))]
        return {key: io.FeatureList(feature=[step[key] for step in steps]) for key in steps[0]}


class Case:
    """Serialized Examples or SequenceExamples, and the calls that parse them."""

    def __init__(self, rng, faults=0.04):
        self.sequences = rng.random() < 0.4
        place = "context" if self.sequences else "example"
        self.context = [Described(rng, key, place, faults) for key in "abc"[: rng.randint(1, 3)]]
        self.lists = [Described(rng, key, "list", faults) for key in "xy"[: 2 * self.sequences]]
        self.records = [self._record() for _ in range(rng.randint(1, 4))]

    def _record(self):
        context, lists = (
            {key: value for each in part for key, value in each.entries().items()}
            for part in (self.context, self.lists)
        )
        lists = {"feature_list": lists} if self.sequences else None
        message = io.SequenceExample(context={"feature": context}, feature_lists=lists)
        return message.SerializeToString()

    def parser(self, tf, io, single):
        context, lists = (
            {each.key: each.description(tf, io) for each in part}
            for part in (self.context, self.lists)
        )
        if self.sequences:
            parse = io.parse_single_sequence_example if single else io.parse_sequence_example
            return lambda serialized: parse(serialized, context, lists)
        parse = io.parse_single_example if single else io.parse_example
        return lambda serialized: parse(serialized, context)


def plain(value):
    """Either library's tensors, in nested lists that `==` compares with dtypes and shapes."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if hasattr(value, "dense_shape"):
        return ["sparse", *map(plain, (value.indices, value.values, value.dense_shape))]
    if isinstance(value, tuple | list):
        return list(map(plain, value))
    if hasattr(value, "row_splits"):
        return ["ragged", plain(value.row_splits), plain(value.values)]
    return value.dtype.name, tuple(value.shape), np.asarray(value.numpy(), object).tolist()
