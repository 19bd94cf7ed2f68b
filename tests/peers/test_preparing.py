"""TFDS and Feedline build from the same archives, and each opens what the other built."""

import json

import numpy as np
import pytest
import tensorflow_datasets as tfds
from real_data import needs_real_data
from small_datasets import write_idx_files, write_real_pet_archives

from feedline import datasets
from feedline.datasets.catalog.oxford_iiit_pet.generated import write_archives


def build_with_tfds(name, sources, data_dir, monkeypatch, **config):
    """Hands TFDS's builder the files in `sources`, so that it requests no URL."""

    def download_and_extract(manager, urls):
        return {key: manager.extract(sources / url.rpartition("/")[2]) for key, url in urls.items()}

    monkeypatch.setattr(tfds.download.DownloadManager, "download_and_extract", download_and_extract)
    monkeypatch.delattr(tfds.download.DownloadManager, "_download")
    builder = tfds.builder(name, data_dir=data_dir)
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False, **config)
    )
    return str(builder.data_dir)


def build_with_feedline(name, sources, data_dir, **config):
    builder = datasets.builder(name, data_dir=data_dir)
    builder.download_and_prepare(
        manual_dir=sources, verify=False, download_config=datasets.download.DownloadConfig(**config)
    )
    return builder.data_dir


def examples(library, folder):
    splits = library.builder_from_directory(folder).as_dataset()
    return {name: list(split.as_numpy_iterator()) for name, split in splits.items()}


def splits(folder):
    with open(f"{folder}/dataset_info.json") as file:
        return [(split["name"], split["shardLengths"]) for split in json.load(file)["splits"]]


def assert_all_agree(theirs, ours):
    assert splits(ours) == splits(theirs)
    expected = examples(tfds, theirs)
    for library, folder in ((tfds, ours), (datasets, theirs), (datasets, ours)):
        np.testing.assert_equal(examples(library, folder), expected)


@pytest.mark.parametrize(
    "write", [write_archives, pytest.param(write_real_pet_archives, marks=needs_real_data)]
)
def test_pet(tmp_path, monkeypatch, write):
    write(tmp_path)
    name = "oxford_iiit_pet"
    theirs = build_with_tfds(name, tmp_path, tmp_path / "tfds", monkeypatch, num_shards=4)
    assert_all_agree(theirs, build_with_feedline(name, tmp_path, tmp_path / "ours", num_shards=4))


def test_tfds_opens_the_pet_version_that_it_cannot_build(tmp_path):
    write_archives(tmp_path)
    ours = build_with_feedline("oxford_iiit_pet:3.*.*", tmp_path, tmp_path)
    loaded = tfds.load("oxford_iiit_pet:3.*.*", split="test", data_dir=tmp_path, download=False)
    np.testing.assert_equal(list(loaded.as_numpy_iterator()), examples(datasets, ours)["test"])


def test_mnist(tmp_path, monkeypatch):
    write_idx_files(tmp_path, train=256, test=64)
    monkeypatch.setattr("tensorflow_datasets.image_classification.mnist._TRAIN_EXAMPLES", 256)
    monkeypatch.setattr("tensorflow_datasets.image_classification.mnist._TEST_EXAMPLES", 64)
    theirs = build_with_tfds("mnist", tmp_path, tmp_path / "tfds", monkeypatch)
    assert_all_agree(theirs, build_with_feedline("mnist", tmp_path, tmp_path / "ours"))
