"""TFDS opens what Feedline makes of a user's own data, and its ImageFolder agrees."""

import io
import math

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds
from own_data import plain, rows, write_tree
from PIL import Image

from feedline import datasets


def as_tfds_reads(builder):
    examples = tfds.builder_from_directory(builder.data_dir).as_dataset(split="train")
    return [
        plain(tf.nest.map_structure(lambda x: x if hasattr(x, "to_list") else x.numpy(), example))
        for example in examples
    ]


def photo(seed, file_format):
    pixels = np.random.default_rng(seed).integers(0, 256, (8, 12, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), file_format)
    return file.getvalue()


def test_every_inferred_feature(tmp_path):
    examples = [
        {
            "Body Mass (g)": math.pi * size,
            "flag": size > 1,
            "kind": "ab"[size % 2],
            "floats": [1e300] * size,
            "words": [["é"] * size, []],
            "matrix": [[math.pi] * size] * size,
            "turns": [{"role": "x", "score": math.e, "marks": [math.pi, 1]}] * size,
            "meta": {"id": 2**62 + size},
            "array": np.full((size, size + 1), size, np.float16),
            "names": np.array(["a"] * size, str),
        }
        for size in (1, 0, 2)
    ]
    builder = datasets.prepare_from_examples("own", examples, label="kind", data_dir=tmp_path)
    assert as_tfds_reads(builder) == rows(builder)
    assert [row["matrix"] for row in rows(builder)] == [each["matrix"] for each in examples]


def test_photos_of_every_format(tmp_path):
    kinds = ("jpeg", "png", "gif", "bmp", "webp")
    root = write_tree(tmp_path / "photos", {f"{kind}/1.{kind}": photo(0, kind) for kind in kinds})
    builder = datasets.prepare_from_files("own", root, data_dir=tmp_path)
    assert as_tfds_reads(builder) == rows(builder)


def test_image_folder(tmp_path):
    places = ["train/a", "train/a b", "train/B", "test/a", "test/c"]
    files = {f"{place}/{n}.jpg": photo(n, "jpeg") for place in places for n in (1, 2, 10)}
    root = write_tree(tmp_path, files)
    (root / "train/empty").mkdir()
    ours, theirs = datasets.ImageFolder(root), tfds.ImageFolder(str(root))
    assert ours.info.features["label"].names == theirs.info.features["label"].names
    for split in ("train", "test"):
        np.testing.assert_equal(
            *(list(each.as_dataset(split=split).as_numpy_iterator()) for each in (ours, theirs))
        )
