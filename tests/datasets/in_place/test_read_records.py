"""`read` on TFRecords of Examples, on photos and on prepared versions."""

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline.datasets import prepare_from_examples
from feedline.datasets.in_place import open_in_place
from feedline.pipeline.example.examples import encode_example


def write(path, examples, compression=None):
    with fl.io.TFRecordWriter(str(path), compression) as writer:
        for example in examples:
            writer.write(encode_example(example))
    return path


def numbered(numbers, **more):
    return [{"id": ("int64", [number]), **more} for number in numbers]


def values(dataset, key="id"):
    return [row[key].tolist() for row in dataset.as_numpy_iterator()]


@pytest.mark.parametrize("compression", [None, "GZIP", "ZLIB"])
def test_examples_are_told_by_their_bytes_and_get_features(tmp_path, compression):
    pixels = np.arange(6, dtype=np.uint8).reshape(2, 3, 1)
    png = fl.image.encode_png(pixels).numpy()
    examples = [
        {
            "id": ("int64", [n]),
            "box": ("float", [n, 0.5]),
            "tags": ("bytes", [b"a"] * n),
            "image/mask": ("bytes", [png]),
        }
        for n in range(3)
    ]
    dataset, info = fl.read(write(tmp_path / "part-0", examples, compression), with_info=True)
    shapes = {"id": (), "box": (2,), "tags": (None,), "image/mask": (None, None, None)}
    assert info.features.shape == shapes
    assert values(dataset, "tags") == [[], [b"a"], [b"a", b"a"]]
    assert values(dataset, "box") == [[n, 0.5] for n in range(3)]
    assert values(dataset, "image/mask") == [pixels.tolist()] * 3
    assert "not counted yet" in repr(info)
    assert info.splits["train"].num_examples == 3


def test_a_stream_has_no_slices(tmp_path):
    path = write(tmp_path / "a.tfrecord.gz", numbered(range(4)), "GZIP")
    assert values(fl.read(path, "train+train")) == [0, 1, 2, 3] * 2
    with pytest.raises(ValueError, match=r"a\.tfrecord\.gz is a stream.*take\(\) and skip"):
        fl.read(path, "train[:2]")


@pytest.mark.parametrize(
    "odd",
    [
        {"id": ("int64", [1]), "extra": ("int64", [1])},
        {"id": ("int64", [1, 2])},
        {"id": ("float", [1.5])},
        {},
    ],
)
def test_a_later_record_that_does_not_fit_is_an_error(tmp_path, odd):
    dataset = fl.read(write(tmp_path / "a.tfrecord", [*numbered(range(1000)), odd]))
    assert values(dataset.take(1000)) == list(range(1000))
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"a\.tfrecord"):
        list(dataset)


def test_columns_choose_features(tmp_path):
    path = write(tmp_path / "a.tfrecord", numbered(range(2), text=("bytes", [b"x"])))
    assert list(fl.read(path, columns=["text"]).as_numpy_iterator()) == [{"text": b"x"}] * 2
    with pytest.raises(ValueError, match=r"a\.tfrecord.*Did you mean 'text'"):
        fl.read(path, columns=["txt"])


def test_records_that_are_no_examples_are_refused(tmp_path):
    with fl.io.TFRecordWriter(str(tmp_path / "a.tfrecord")) as writer:
        writer.write(b"plain text")
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"a\.tfrecord.*TFRecordDataset"):
        fl.read(tmp_path)


def save_photos(root, names):
    for shade, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (3, 2), (shade, 0, 0)).save(root / name)


@pytest.mark.parametrize("inside", ["", "data"])
def test_photos_come_as_from_an_image_folder(tmp_path, inside):
    names = [f"{s}/{c}/{n}.png" for s in ("train", "test") for c in ("cat", "dog") for n in "abc"]
    save_photos(tmp_path / inside, names)
    splits, info = fl.read(tmp_path, None, with_info=True)
    assert info.features["label"].names == ["cat", "dog"]
    assert info.supervised_keys == ("image", "label")
    for name, expected in fl.ImageFolder(tmp_path / inside).as_dataset().items():
        np.testing.assert_equal(
            list(splits[name].as_numpy_iterator()), list(expected.as_numpy_iterator())
        )


def test_photos_without_classes_have_no_label(tmp_path):
    save_photos(tmp_path, ["a.png", "b.jpg"])
    assert sorted(fl.read(tmp_path).element_spec) == ["image", "image/filename"]
    assert list(fl.read(tmp_path, columns=["image/filename"])[0]) == ["image/filename"]


def test_a_prepared_version_opens_as_its_builder_does(tmp_path):
    rows = [{"id": number, "text": "x"} for number in range(20)]
    builder = prepare_from_examples("numbers", {"train": rows}, data_dir=tmp_path)
    expected = values(builder.as_dataset("train[:50%]"))
    dataset, info = fl.read(builder.data_dir, "train[:50%]", columns=["id"], with_info=True)
    assert (values(dataset), list(dataset.element_spec)) == (expected, ["id"])
    assert info.full_name == builder.info.full_name
    opened = open_in_place(builder.data_dir)
    assert (opened.format, len(opened.opened.rows("train"))) == ("tfrecord", 20)
    with pytest.raises(ValueError, match="folder of one version"):
        fl.read(tmp_path / "numbers")
