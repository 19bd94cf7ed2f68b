"""What stands under a dataset's name is that dataset, whole."""

import json
from pathlib import Path

import pytest
from small_datasets import write_idx_files

from feedline import datasets
from feedline.datasets.download import DownloadConfig
from feedline.engine.errors import DataLossError


@pytest.fixture
def load(tmp_path):
    write_idx_files(tmp_path, train=100, test=20)

    def load(name="mnist", limit=None, **options):
        options["download_config"] = DownloadConfig(max_examples_per_split=limit)
        sources = {"data_dir": tmp_path / "data", "manual_dir": tmp_path, "verify": False}
        return datasets.load(name, split="train", download_and_prepare_kwargs=options, **sources)

    return load


def count(dataset):
    return sum(1 for _ in dataset)


@pytest.mark.parametrize("name", ["mnist", "mnist:3.*.*"])
def test_a_trial_never_stands_for_the_dataset(load, tmp_path, name):
    three, none = load(name, limit=3), load(name, limit=0)
    assert not datasets.builder(name, data_dir=tmp_path / "data").is_prepared()
    whole = load(name)
    five = load(name, limit=5, overwrite=True)
    assert list(map(count, [three, none, whole, five, load(name)])) == [3, 0, 100, 5, 100]


def test_a_trial_follows_its_source_and_its_builder_goes_on_to_the_whole(tmp_path):
    builder = datasets.builder("mnist", data_dir=tmp_path / "data")
    for size, limit, expected in [(2, 3, 2), (9, 3, 3), (9, None, 9)]:
        write_idx_files(tmp_path, train=size, test=1)
        config = DownloadConfig(max_examples_per_split=limit)
        builder.download_and_prepare(download_config=config, manual_dir=tmp_path, verify=False)
        assert count(builder.as_dataset("train")) == expected
        assert builder.info.splits["train"].num_examples == expected
    assert builder.data_dir == str(tmp_path / "data/mnist/3.0.1")


@pytest.mark.parametrize("lengths", [["0", "0"], ["0", "10"], ["10", "0"], []])
def test_a_full_shard_that_counts_as_empty_is_an_error(tmp_path, lengths):
    write_idx_files(tmp_path, train=20, test=2)
    builder = datasets.builder("mnist", data_dir=tmp_path)
    builder.download_and_prepare(
        download_config=DownloadConfig(num_shards=2), manual_dir=tmp_path, verify=False
    )
    path = Path(builder.data_dir, "dataset_info.json")
    info = json.loads(path.read_text())
    info["splits"][0]["shardLengths"] = lengths
    path.write_text(json.dumps(info))
    for open_split in (datasets.load, datasets.data_source):
        for split in ("train", "train[:50%]", "test+train", "all"):
            with pytest.raises(DataLossError, match=r"holds 10 records|no examples"):
                open_split("mnist", split=split, data_dir=tmp_path)
        assert count(open_split("mnist", split="test", data_dir=tmp_path)) == 2


def test_folders_whose_classes_differ_are_not_joined(tmp_path):
    def folder(name, *classes):
        examples = [{"x": 1, "kind": each} for each in classes]
        return datasets.prepare_from_examples(
            name, examples, label="kind", data_dir=tmp_path
        ).data_dir

    first, alike = folder("a", "cat", "dog"), folder("b", "dog", "cat")
    assert count(datasets.builder_from_directories([first, alike]).as_dataset("train")) == 4
    with pytest.raises(ValueError, match=r"kind.labels.txt"):
        datasets.builder_from_directories([first, folder("c", "dog", "fox")])
