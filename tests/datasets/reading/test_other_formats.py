"""ArrayRecord files, and prepared folders whose shards are ArrayRecord or Parquet."""

import multiprocessing
import pickle
from pathlib import Path

import pytest
from feature_cases import numbers, prepare_numbers
from shard_formats import WRITERS, convert

import feedline as fl
from feedline import datasets
from feedline.datasets.cli import main
from feedline.engine.errors import DataLossError, NotFoundError, UnimplementedError
from feedline.pipeline.sources.array_record import ArrayRecords

SIZES = {"train": 250, "test": 7}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return prepare_numbers(datasets, tmp_path_factory.mktemp("original"), SIZES, num_shards=3)


@pytest.fixture(params=WRITERS)
def builder(request, original, tmp_path):
    return convert(original, tmp_path / "demo" / "1.0.0", request.param)


@pytest.fixture
def shards(original, tmp_path):
    return convert(original, tmp_path / "demo", "array_record").info.splits["train"].filepaths


@pytest.mark.parametrize("split", ["train", "train[33%:-9]+test", "test[:0]"])
def test_the_format_changes_no_value_and_no_order(original, builder, tmp_path, split):
    options = {"shuffle_files": True, "read_config": datasets.ReadConfig(shuffle_seed=1)}
    loaded = fl.load("demo", split=split, data_dir=tmp_path, **options)
    assert numbers(loaded) == numbers(original.as_dataset(split, **options))
    assert numbers(fl.read(builder.data_dir, split)) == numbers(original.as_dataset(split))
    source = pickle.loads(pickle.dumps(builder.as_data_source(split)))
    assert list(source) == list(original.as_data_source(split))


def test_a_forked_worker_reads_what_its_parent_has_open(builder):
    source = builder.as_data_source("train")
    expected = source[:]

    def check():
        assert source[:] == expected

    worker = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


@pytest.mark.parametrize(
    ("harm", "error"),
    [
        (lambda path, other: path.unlink(), NotFoundError),
        (lambda path, other: path.write_bytes(path.read_bytes()[:-9]), DataLossError),
        (lambda path, other: path.write_bytes(other.read_bytes()), DataLossError),
    ],
    ids=["lost", "cut", "swapped"],
)
def test_loading_and_verifying_name_a_bad_shard(builder, capsys, harm, error):
    assert main(["verify", builder.data_dir]) == 0
    assert "257 records in 6 shards" in capsys.readouterr().out
    path, other = (Path(builder.info.splits[name].filepaths[1]) for name in SIZES)
    harm(path, other)
    with pytest.raises(error, match=path.name):
        list(builder.as_dataset("train"))
    assert main(["verify", builder.data_dir]) == 1
    assert path.name in capsys.readouterr().out


def test_a_damaged_array_record_spares_its_neighbours(shards, capsys):
    content = bytearray((path := Path(shards[0])).read_bytes())
    content[1000] ^= 1
    path.write_bytes(content)
    dataset = fl.Dataset(ArrayRecords(shards))
    with pytest.raises(DataLossError, match=rf"record \d+ of \S*{path.name}"):
        list(dataset)
    assert len(list(dataset.ignore_errors())) == SIZES["train"] - 1
    assert main(["verify", str(path.parent)]) == 1
    assert "has 1 problem" in capsys.readouterr().out


def test_read_finds_the_features_of_bare_array_records(original, shards):
    dataset = fl.read(shards)
    assert len(dataset) == SIZES["train"]
    assert numbers(dataset) == [example["n"] for example in original.as_data_source("train")]


def test_array_record_in_a_store_and_riegeli_are_refused(original, tmp_path):
    with pytest.raises(UnimplementedError, match="Copy the files"):
        ArrayRecords("memory://a.array_record")
    original.info.write_to_directory(tmp_path)
    info = tmp_path / "dataset_info.json"
    info.write_text(info.read_text().replace('"tfrecord"', '"riegeli"'))
    with pytest.raises(UnimplementedError, match=r"riegeli.*convert_format"):
        datasets.builder_from_directory(tmp_path).as_dataset("train")
