"""Folders that TFDS wrote as ArrayRecord or Parquet give TFDS's values, in its order."""

import numpy as np
import pytest
import tensorflow_datasets as tfds
from feature_cases import builder_class, lists, pixels

from feedline import datasets
from feedline.datasets.cli import main
from feedline.engine.errors import DataLossError

SPLITS = ["train", "test", "train[33:300]+test[2:]"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    features = {
        "image": tfds.features.Image(),
        "label": tfds.features.ClassLabel(names=["a", "b", "c"]),
        "ids": tfds.features.Sequence(np.int64),
        "text": tfds.features.Text(),
    }
    rows = [
        {"image": pixels(n, (2, 3, 3)), "label": n % 3, "ids": [n] * (n % 4), "text": f"é{n}"}
        for n in range(340)
    ]
    generated = builder_class(tfds, "demo", features, {"train": rows[:330], "test": rows[330:]})
    config = tfds.download.DownloadConfig(num_shards=4, try_download_gcs=False)
    found = {}
    for name in "array_record", "parquet":
        builder = generated(data_dir=str(tmp_path_factory.mktemp(name)), file_format=name)
        builder.download_and_prepare(download_config=config)
        found[name] = builder.data_dir
    return found


def opened(folder):
    return [library.builder_from_directory(folder) for library in (datasets, tfds)]


@pytest.mark.parametrize("split", SPLITS)
def test_data_sources_are_alike(folders, split):
    """TFDS's source for Parquet gives whole shards for a slice, so ArrayRecord's is the oracle."""
    expected = lists(list(opened(folders["array_record"])[1].as_data_source(split)))
    for folder in folders.values():
        assert lists(list(opened(folder)[0].as_data_source(split))) == expected


@pytest.mark.parametrize("split", SPLITS)
def test_datasets_are_alike(folders, split):
    """TFDS makes no dataset of ArrayRecord, so Parquet's is the oracle."""
    theirs = opened(folders["parquet"])[1].as_dataset(split)
    expected = lists(theirs, typed=True)
    for folder in folders.values():
        assert lists(opened(folder)[0].as_dataset(split), typed=True) == expected


def test_ids_are_alike(folders):
    ours, theirs = (
        builder.as_dataset(SPLITS[-1], read_config=library.ReadConfig(add_tfds_id=True))
        for builder, library in zip(opened(folders["parquet"]), (datasets, tfds))
    )
    assert lists(ours) == lists(theirs)


def test_the_folders_verify_and_load_by_name(folders):
    for folder in folders.values():
        assert main(["verify", folder]) == 0
        data_dir = folder.rpartition("/demo/")[0]
        assert len(datasets.data_source("demo", split="test", data_dir=data_dir)) == 10


def test_examples_that_tfds_lost_in_writing_parquet_are_missed(tmp_path):
    rows = [{"n": n} for n in range(110)]
    generated = builder_class(tfds, "demo", {"n": np.int64}, {"train": rows})
    builder = generated(data_dir=str(tmp_path), file_format="parquet")
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    with pytest.raises(DataLossError, match=r"holds 100 records.*says 110.*another format"):
        list(opened(builder.data_dir)[0].as_dataset("train"))
