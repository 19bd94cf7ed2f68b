"""What the tutorials on loading and inspecting a dataset type, and what they then see."""

import numpy as np
import pytest
from http_server import serve
from small_datasets import write_archives

from feedline.compat import tf, tfds

INFO = '''tfds.core.DatasetInfo(
    name='oxford_iiit_pet',
    full_name='oxford_iiit_pet/3.2.0',
    description="""
    {description}
    """,
    homepage='http://www.robots.ox.ac.uk/~vgg/data/pets/',
    data_path='{info.data_dir}',
    file_format=tfrecord,
    download_size={info.download_size!r},
    dataset_size={info.dataset_size!r},
    features=FeaturesDict({{
        'file_name': Text(shape=(), dtype=tf.string),
        'image': Image(shape=(None, None, 3), dtype=tf.uint8),
        'label': ClassLabel(shape=(), dtype=tf.int64, num_classes=37),
        'segmentation_mask': Image(shape=(None, None, 1), dtype=tf.uint8),
        'species': ClassLabel(shape=(), dtype=tf.int64, num_classes=2),
    }}),
    supervised_keys=('image', 'label'),
    disable_shuffling=False,
    splits={{
        'test': <SplitInfo num_examples=37, num_shards=1>,
        'train': <SplitInfo num_examples=74, num_shards=1>,
    }},
    citation="""{citation}""",
)'''


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tutorial")


@pytest.fixture(scope="module")
def loaded(folder):
    write_archives(folder)
    tfds.disable_progress_bar()
    with serve(folder) as server:
        options = {"data_dir": folder, "mirror": server.url, "verify": False}
        yield tfds.load("oxford_iiit_pet:3.*.*", with_info=True, **options)
    tfds.enable_progress_bar()


@pytest.fixture
def train(loaded, folder):
    return tfds.load(
        "oxford_iiit_pet:3.*.*", split=tfds.Split.TRAIN, data_dir=folder, download=False
    )


def test_the_info_prints_with_figures_from_the_data(loaded, folder):
    splits, info = loaded
    assert list(splits) == ["train", "test"]
    texts = {key: getattr(info, key).replace("\n", "\n    ") for key in ("description", "citation")}
    assert str(info) == INFO.format(info=info, **texts)
    assert info.data_dir == str(folder / "oxford_iiit_pet" / "3.2.0")
    assert info.download_size == sum(path.stat().st_size for path in folder.glob("*.tar.gz"))
    shards = folder.glob("*/3.2.0/*-of-00001")
    assert info.dataset_size == sum(path.stat().st_size for path in shards) - 16 * (74 + 37)
    assert repr(type(info.dataset_size)(811_092_049)) == "773.52 MiB"


def test_a_split_prints_its_spec_on_one_line(train):
    assert str(train) == (
        "<PrefetchDataset element_spec={"
        "'file_name': TensorSpec(shape=(), dtype=tf.string, name=None), "
        "'image': TensorSpec(shape=(None, None, 3), dtype=tf.uint8, name=None), "
        "'label': TensorSpec(shape=(), dtype=tf.int64, name=None), "
        "'segmentation_mask': TensorSpec(shape=(None, None, 1), dtype=tf.uint8, name=None), "
        "'species': TensorSpec(shape=(), dtype=tf.int64, name=None)}>"
    )
    assert isinstance(train.element_spec, dict)
    assert (
        str(train.element_spec["file_name"]) == "TensorSpec(shape=(), dtype=tf.string, name=None)"
    )


def test_a_feature_taken_for_an_attribute_says_what_to_write(train):
    with pytest.raises(AttributeError) as caught:
        train.file_name  # noqa: B018
    assert "element_spec['file_name']" in str(caught.value)
    assert str(caught.value).count("['file_name']") == 2


def test_the_values_of_an_example(train):
    (example,) = train.take(1)
    photo, name = example["image"], example["file_name"]
    assert (photo.numpy().dtype, photo.shape.as_list()[2:]) == (np.uint8, [3])
    assert photo[0].numpy().shape == photo.numpy().shape[1:]
    assert "%d" % example["label"].numpy() == str(int(example["label"]))  # noqa: UP031
    assert isinstance(name, tf.Tensor)
    assert (name.dtype == tf.string, type(name.numpy())) == (True, bytes)
    assert (bool(name != ""), bool(name != name.numpy().decode())) == (True, False)
    photo.set_shape([None, None, 3])
    assert tf.train.Int64List(value=[example["label"]]).value == [int(example["label"])]
    assert tf.train.FloatList(value=[tf.cast(example["species"] + 1, tf.float32)]).value[0] >= 1


def test_editing_an_example_in_map_changes_neither_source_nor_cache(train):
    def edit(example):
        example["label"] += 100
        del example["image"]
        return example

    for source in (train.take(3), train.take(3).cache()):
        for _ in range(2):
            assert all(example["label"] >= 100 for example in source.map(edit))
            assert all(example["label"] < 37 and "image" in example for example in source)


def test_the_info_answers_questions(loaded, folder):
    _, info = loaded
    assert info.splits["train[:50%]+test[-7:]"].num_examples == 44
    assert ["train" in info.splits, "validation" in info.splits] == [True, False]
    assert ["label" in info.features, "labels" in info.features] == [True, False]
    assert (info.features["label"].names[0], info.features["label"].num_classes) == (
        "Abyssinian",
        37,
    )
    builder = tfds.builder("oxford_iiit_pet:3.*.*", data_dir=folder, try_gcs=True)
    assert builder.data_dir == info.data_dir
