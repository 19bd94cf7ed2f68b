"""Features with sample values, and builders of them, for Feedline and for real TFDS alike."""

import io
import random
import wave
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

COUNT = 4


class Case(NamedTuple):
    """`declare` takes a `features` namespace. `read` is what comes back, as nested lists."""

    declare: Callable[[Any], Any]
    given: list[Any]
    read: list[Any] | None = None


def builder_class(library, name, features, splits, *, version="1.0.0", register=False, **info):
    """A builder of `splits`, which map each name to a list of examples."""

    class Generated(library.core.GeneratorBasedBuilder, skip_registration=not register):
        VERSION = library.core.Version(version)

        def _info(self):
            declared = library.features.FeaturesDict(features)
            return library.core.DatasetInfo(builder=self, features=declared, **info)

        def _split_generators(self, dl_manager):
            return {split: self._generate_examples(rows) for split, rows in splits.items()}

        def _generate_examples(self, rows):
            yield from enumerate(rows)

    if register:
        return type(name, (Generated,), {"name": name})
    Generated.name = name
    return Generated


def prepare(library, folder, features, splits, *, name="demo", num_shards=None, **options):
    builder = builder_class(library, name, features, splits, **options)(data_dir=str(folder))
    config = library.download.DownloadConfig(num_shards=num_shards, try_download_gcs=False)
    builder.download_and_prepare(download_config=config)
    return builder


def prepare_numbers(library, folder, sizes, **options):
    """Examples `{"n": i}`. Each split counts on from its own multiple of 10,000."""
    splits = {
        split: [{"n": 10_000 * index + i} for i in range(size)]
        for index, (split, size) in enumerate(sizes.items())
    }
    return prepare(library, folder, {"n": np.int64}, splits, **options)


def prepare_cases(library, folder, cases):
    """One dataset with a feature for each case, and `n`, which numbers the examples."""
    features = {name: case.declare(library.features) for name, case in cases.items()}
    rows = [{name: case.given[n] for name, case in cases.items()} | {"n": n} for n in range(COUNT)]
    return prepare(library, folder, features | {"n": np.int64}, {"train": rows})


def numbers(dataset):
    return [int(example["n"]) for example in dataset.as_numpy_iterator()]


def lists(value, typed=False):
    """Any value that is given or read, as nested lists; `typed` adds dtypes and shapes."""
    if isinstance(value, dict):
        return {key: lists(child, typed) for key, child in value.items()}
    if isinstance(value, list | tuple) or hasattr(value, "element_spec"):
        return [lists(child, typed) for child in value]
    if hasattr(value, "to_list"):
        return (value.dtype.name, value.to_list()) if typed else value.to_list()
    if isinstance(value, str | bytes):
        return value.encode() if isinstance(value, str) else value
    if hasattr(value, "numpy"):
        plain = lists(value.numpy())
        return (value.dtype.name, tuple(value.shape), plain) if typed else plain
    return np.asarray(value).tolist()


def pixels(seed, shape, dtype=np.uint8):
    values = np.random.default_rng(seed).integers(0, 2**16, shape)
    return (values / 7 if dtype is np.float32 else values).astype(dtype)


def wav(samples, width=2):
    samples = np.asarray(samples).reshape(len(samples), -1)
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((samples.shape[1], width, 8000, 0, "NONE", ""))
        offset = 128 if width == 1 else 0
        raw = (samples + offset).astype("<i4").reshape(-1, 1).view(np.uint8)
        file.writeframes(raw[:, :width].tobytes())
    return content.getvalue()


def _each(make):
    return [make(n) for n in range(COUNT)]


def _extremes(dtype):
    limits = np.iinfo(dtype)
    return Case(lambda f: dtype, [dtype(v) for v in (limits.min, limits.max, 0, 1)])


def _tensor(shape, dtype, size, **options):
    return Case(
        lambda f: f.Tensor(shape=shape, dtype=dtype, **options),
        _each(lambda n: pixels(n, size(n), dtype)),
    )


def _image(shape, dtype, **options):
    return Case(
        lambda f: f.Image(shape=shape, dtype=dtype, **options),
        _each(lambda n: pixels(n, [size or n + 1 for size in shape], dtype)),
    )


_INTEGERS = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)
_BOXES = [(0.0, 0.25, 0.5, 1.0), (0.0, 0.0, 0.0, 0.0), (0.5, 0.5, 1.0, 1.0), (0.0, 0.0, 1.0, 1.0)]
_STEPS = _each(lambda n: [{"r": i / 2, "o": {"i": pixels(i, (i + 1, 2, 3))}} for i in range(n)])

CASES = {
    **{dtype.__name__: _extremes(dtype) for dtype in _INTEGERS},
    "bool": Case(lambda f: np.bool_, [True, False, False, True]),
    "half": Case(lambda f: f.Scalar(np.float16), [0.5, -2.0, 65504.0, 0.0]),
    "float": Case(lambda f: f.Scalar(np.float32, doc="A number."), [1.5, -0.0, np.inf, 3.0]),
    "exact": Case(
        lambda f: f.Tensor(shape=(), dtype=np.float64, encoding="bytes"), [np.pi, 1e300, 0.1, 0.0]
    ),
    "text": Case(lambda f: f.Text(), ["", "é\u2029", b"\xff\x00", "007"]),
    "strings": Case(
        lambda f: f.Tensor(shape=(None,), dtype=np.str_), [[], ["a"], ["", "bc"], [b"\x00"]]
    ),
    "matrix": _tensor((2, 3), np.float32, lambda n: (2, 3)),
    "rows": _tensor((None, 2), np.int32, lambda n: (n, 2)),
    "raw": _tensor((None, 2), np.uint16, lambda n: (n + 1, 2), encoding="bytes"),
    "raw_bool": _tensor((3,), np.bool_, lambda n: 3, encoding="bytes"),
    "zipped": _tensor((None, None), np.int16, lambda n: (n + 1, 3), encoding="zlib"),
    "optional": Case(
        lambda f: f.Scalar(np.int32, optional=True), [1, None, 0, None], [1, -(2**31), 0, -(2**31)]
    ),
    "optional_flags": Case(
        lambda f: f.Tensor(shape=(2,), dtype=np.bool_, optional=True),
        [[True, False], None] * 2,
        [[True, False], [False, False]] * 2,
    ),
    "label": Case(lambda f: f.ClassLabel(names=["cat", "dog"]), ["dog", 0, -1, 1], [1, 0, -1, 1]),
    "label/unnamed": Case(lambda f: f.ClassLabel(num_classes=3), [2, "1", 0, 0], [2, 1, 0, 0]),
    "rgb": _image((None, None, 3), np.uint8),
    "rgba": _image((2, 3, 4), np.uint8, encoding_format="png"),
    "deep": _image((None, 2, 1), np.uint16),
    "depth": _image((2, None, 1), np.float32),
    "jpeg": Case(
        lambda f: f.Image(encoding_format="jpeg"),
        _each(lambda n: np.full((8, 8, 3), 128, np.uint8)),
    ),
    "mask": Case(
        lambda f: f.LabeledImage(labels=["sky", "sea"]), _each(lambda n: pixels(n, (2, 2, 1)) % 2)
    ),
    "box": Case(lambda f: f.BBoxFeature(), [np.array(box) for box in _BOXES]),
    "audio": Case(
        lambda f: f.Audio(sample_rate=8000), _each(lambda n: pixels(n, n, np.int64) - 30_000)
    ),
    "stereo": Case(
        lambda f: f.Audio(shape=(None, 2), dtype=np.int16, file_format="wav"),
        _each(lambda n: pixels(n, (n + 1, 2), np.int16)),
    ),
    "video": Case(
        lambda f: f.Video(shape=(None, 2, 2, 3)), _each(lambda n: pixels(n, (n, 2, 2, 3)))
    ),
    "translation": Case(
        lambda f: f.Translation(["en", "de"]), _each(lambda n: {"en": "a" * n, "de": "ß"})
    ),
    "translations": Case(
        lambda f: f.TranslationVariableLanguages(["en", "fr"]),
        [{"fr": ["b", "a"], "en": "c"}] * COUNT,
        [{"language": ["en", "fr", "fr"], "translation": ["c", "a", "b"]}] * COUNT,
    ),
    "pair": Case(lambda f: f.Sequence(np.int32, length=2), _each(lambda n: [n, -n])),
    "objects": Case(
        lambda f: f.Sequence({"c/d": f.ClassLabel(names=["x", "y"]), "b": f.BBoxFeature()}),
        _each(lambda n: [{"c/d": "y", "b": np.array(box)} for box in _BOXES[:n]]),
        _each(lambda n: {"c/d": [1] * n, "b": _BOXES[:n]}),
    ),
    "photos": Case(lambda f: f.Sequence(f.Image()), _each(lambda n: pixels(n, (n, 2, 2, 3)))),
    "ragged": Case(
        lambda f: f.Sequence(f.Sequence(f.Text())), [[], [[]], [[], ["b"]], [["a", "b"], ["c"]]]
    ),
    "deeply_ragged": Case(
        lambda f: f.Sequence(f.Sequence(f.Sequence(np.int32))),
        [[[[1], [2, 3]], [[4]]], [], [[]], [[[]], []]],
    ),
    "ragged_photos": Case(
        lambda f: f.Sequence(f.Sequence(f.Image(shape=(1, 2, 1)))),
        _each(lambda n: [list(pixels(i, (i, 1, 2, 1))) for i in range(n)]),
    ),
    "steps": Case(lambda f: f.Dataset({"r": np.float32, "o": {"i": f.Image()}}), _STEPS),
    "steps_of_steps": Case(
        lambda f: f.Dataset({"a": np.int32, "inner": f.Dataset({"x": np.int32})}),
        _each(lambda n: [{"a": i, "inner": [{"x": i}] * i} for i in range(n + 1)]),
    ),
    "ragged_videos": Case(
        lambda f: f.Sequence(f.Video(shape=(None, 1, 2, 3))),
        _each(lambda n: [pixels(i, (i + 1, 1, 2, 3)) for i in range(n)]),
    ),
}

DOUBLES = [np.pi, 1e300, 1_700_000_000.25, -5e-324]
# TFDS rounds these when it writes them, and reads them exactly where Feedline has.
FLOAT64_CASES = {
    "double": Case(lambda f: np.float64, DOUBLES),
    "double_scalar": Case(lambda f: f.Scalar(np.float64, doc="A number."), DOUBLES),
    "double_rows": Case(
        lambda f: f.Tensor(shape=(None, 4), dtype=np.float64, minimum=-1.0),
        _each(lambda n: np.tile(DOUBLES, (n, 1))),
    ),
    "doubles": Case(lambda f: f.Sequence(np.float64), _each(lambda n: DOUBLES[:n])),
    "ragged_doubles": Case(
        lambda f: f.Sequence(f.Sequence(np.float64)), _each(lambda n: [DOUBLES[:n], []])
    ),
    "double_steps": Case(
        lambda f: f.Dataset({"a": {"b": np.float64}, "c": np.int32}),
        _each(lambda n: [{"a": {"b": x}, "c": n} for x in DOUBLES[:n]]),
    ),
    "double_audio": Case(lambda f: f.Audio(dtype=np.float64), _each(lambda n: DOUBLES[:n])),
}

_LEAVES = [
    (lambda f: np.int32, lambda seed: seed - 500),
    (lambda f: np.bool_, lambda seed: seed % 2 == 0),
    (lambda f: f.Text(), lambda seed: "é" * (seed % 3)),
    (lambda f: f.ClassLabel(names=["a", "b", "c"]), lambda seed: seed % 3),
    (lambda f: f.Tensor(shape=(2,), dtype=np.float32), lambda seed: pixels(seed, 2, np.float32)),
    (
        lambda f: f.Tensor(shape=(2, 1), dtype=np.int16, encoding="zlib"),
        lambda seed: pixels(seed, (2, 1), np.int16),
    ),
    (lambda f: f.Image(shape=(2, 1, 3)), lambda seed: pixels(seed, (2, 1, 3))),
]


def random_case(seed):
    """A random tree of dicts, sequences and datasets, among those that TFDS reads."""
    rng = random.Random(seed)

    def grow(depth, in_sequence):
        """Gives `declare`, `draw`, and `read`, which takes values nested `level` lists deep."""
        kinds = ["dict", "sequence"] + ["dataset"] * (not in_sequence) + ["leaf"] * (depth < 3)
        kind = rng.choice(kinds) if depth else "leaf"
        if kind == "leaf":
            declare, make = rng.choice(_LEAVES)
            return declare, lambda: make(rng.randrange(1000)), lambda value, level: value
        if kind == "dict":
            parts = {key: grow(depth - 1, in_sequence) for key in rng.sample(["a", "b", "c/d"], 2)}
            return (
                lambda f: {key: part[0](f) for key, part in parts.items()},
                lambda: {key: part[1]() for key, part in parts.items()},
                lambda value, level: {
                    key: part[2](_column(value, key, level), level) for key, part in parts.items()
                },
            )
        declare, draw, read = grow(depth - 1, True)
        return (
            lambda f: (f.Sequence if kind == "sequence" else f.Dataset)(declare(f)),
            lambda: [draw() for _ in range(rng.randrange(4))],
            lambda value, level: (
                read(value, level + 1) if kind == "sequence" else [read(item, 0) for item in value]
            ),
        )

    declare, draw, read = grow(3, False)
    given = _each(lambda n: draw())
    return Case(declare, given, [read(value, 0) for value in given])


def _column(value, key, level):
    return [_column(item, key, level - 1) for item in value] if level else value[key]
