import itertools
import json
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from record_cases import write_plain, write_shard

from feedline import engine
from feedline.engine import errors
from feedline.pipeline import AUTOTUNE, Dataset, TFRecordDataset, io
from feedline.pipeline.example.examples import encode_example

FILES = [[b"a0", b"a1", b"a2"], [], [b"c0"], [b"d0", b"d1"]]
RECORDS = [record for each in FILES for record in each]


@pytest.fixture(params=["", "GZIP", "ZLIB"])
def compression(request):
    return request.param


def write_all(folder, files, compression=None):
    return [write_plain(folder / str(n), each, compression) for n, each in enumerate(files)]


def listed(dataset):
    return list(dataset.as_numpy_iterator())


def test_every_way_to_name_files(tmp_path, compression):
    paths = write_all(tmp_path, FILES, compression)
    for names in (
        paths,
        tuple(map(Path, paths)),
        np.array(paths),
        engine.constant([paths[:2], paths[2:]]),
        list(map(engine.constant, paths)),
        Dataset.from_tensor_slices(paths),
        Dataset.list_files(str(tmp_path / "*"), shuffle=False),
    ):
        dataset = TFRecordDataset(names, compression)
        assert isinstance(dataset, TFRecordDataset)
        assert dataset.element_spec == engine.TensorSpec([], engine.string)
        assert listed(dataset) == RECORDS
        in_turn = TFRecordDataset(names, compression, num_parallel_reads=2)
        assert listed(in_turn) == [b"a0", b"a1", b"c0", b"a2", b"d0", b"d1"]
    for name in paths[0], Path(paths[0]), os.fsencode(paths[0]), engine.constant(paths[0]):
        assert listed(TFRecordDataset(name, compression)) == FILES[0]
    assert listed(TFRecordDataset([], compression, num_parallel_reads=AUTOTUNE)) == []


def test_names_may_be_a_graphs_tensor(tmp_path, compression):
    paths = write_all(tmp_path, FILES, compression)
    names = Dataset.from_tensor_slices([paths[:2], paths[2:]])
    dataset = names.flat_map(lambda x: TFRecordDataset(x, compression, num_parallel_reads=2))
    assert listed(dataset) == RECORDS


def test_bad_arguments_are_explained():
    with pytest.raises(TypeError, match="filenames"):
        TFRecordDataset([1, 2])
    with pytest.raises(TypeError, match="filenames"):
        TFRecordDataset(Dataset.range(3))
    with pytest.raises(ValueError, match="'GZIP' or 'ZLIB'"):
        TFRecordDataset("file", "gzip")
    with pytest.raises(errors.InvalidArgumentError, match="num_parallel_reads"):
        TFRecordDataset("file", num_parallel_reads=0)


def test_files_read_in_turn_stay_indexed_and_have_interleaves_order(tmp_path):
    for seed in range(40):
        rng = random.Random(seed)
        lengths = rng.choices([0, 1, 2, 9], k=rng.randrange(1, 14))
        files = [[b"%d.%d" % (n, at) for at in range(size)] for n, size in enumerate(lengths)]
        paths, cycle = write_all(tmp_path, files), rng.randint(1, 5)
        wanted = listed(Dataset.from_tensor_slices(paths).interleave(TFRecordDataset, cycle))
        dataset = TFRecordDataset(paths, num_parallel_reads=cycle)
        assert [dataset[at].numpy() for at in range(len(wanted))] == wanted
        assert (listed(dataset), len(dataset)) == (wanted, len(wanted))


@pytest.mark.parametrize("reads", [None, 2])
def test_the_first_element_does_not_wait_for_the_last_file(tmp_path, reads):
    paths = write_all(tmp_path, [[b"x"] * 50] * 8)
    dataset = TFRecordDataset([*paths, tmp_path / "later"], num_parallel_reads=reads)
    assert next(dataset.as_numpy_iterator()) == b"x"
    write_plain(tmp_path / "later", [b"late"])
    assert listed(dataset)[-1] == b"late"


@pytest.mark.parametrize("reads", [None, 2])
def test_it_resumes_at_every_step(tmp_path, compression, reads):
    dataset = TFRecordDataset(write_all(tmp_path, FILES, compression), compression, None, reads)
    dataset = dataset.shuffle(2, seed=1).repeat(2)
    wanted = [record.numpy() for record in dataset.iterator(epoch=0)]
    for step in range(len(wanted) + 1):
        first, second = dataset.iterator(epoch=0), iter(dataset)
        list(itertools.islice(first, step))
        second.load_state_dict(json.loads(json.dumps(first.state_dict())))
        assert [record.numpy() for record in second] == wanted[step:]


def test_a_relative_name_keeps_its_meaning(tmp_path, monkeypatch):
    write_plain(tmp_path / "shard", RECORDS)
    monkeypatch.chdir(tmp_path)
    dataset = TFRecordDataset("shard")
    monkeypatch.chdir(tmp_path.parent)
    assert listed(dataset) == listed(pickle.loads(pickle.dumps(dataset))) == RECORDS


def test_the_iterator_goes_on_after_a_missing_file(tmp_path, compression):
    paths = write_all(tmp_path, FILES, compression)
    os.remove(paths[2])
    dataset = TFRecordDataset(paths, compression)
    records = dataset.as_numpy_iterator()
    assert list(itertools.islice(records, 3)) == FILES[0]
    with pytest.raises(errors.NotFoundError, match=paths[2]):
        next(records)
    assert list(records) == FILES[3]
    assert listed(dataset.ignore_errors()) == FILES[0] + FILES[3]


def test_a_pattern_in_place_of_a_name_is_explained(tmp_path, compression):
    write_all(tmp_path, FILES, compression)
    with pytest.raises(errors.NotFoundError, match=r"io\.gfile\.glob"):
        listed(TFRecordDataset(tmp_path / "*", compression))


def test_a_pattern_may_match_the_index_beside_a_shard(tmp_path):
    write_shard(tmp_path / "a.tfrecord", FILES[0])
    write_plain(tmp_path / "b.tfrecord.idx", FILES[3])
    names = io.gfile.glob(tmp_path / "*.tfrecord*")
    assert (len(names), listed(TFRecordDataset(names))) == (3, FILES[0] + FILES[3])


def test_dropping_the_remainder_never_drops_the_news_of_a_cut_file(tmp_path):
    paths = write_all(tmp_path, FILES)
    os.truncate(paths[3], 30)
    with pytest.raises(errors.DataLossError, match="record 1 of"):
        listed(TFRecordDataset(paths).batch(4, drop_remainder=True))


def test_a_long_compressed_stream_resumes_without_its_earlier_files(tmp_path):
    files = [[b"%d.%d" % (number, at) for at in range(1500)] for number in range(3)]
    paths = write_all(tmp_path, files, "GZIP")
    first, second = (TFRecordDataset(paths, "GZIP").as_numpy_iterator() for _ in range(2))
    list(itertools.islice(first, 2500))
    Path(paths[0]).write_bytes(bytes(os.path.getsize(paths[0])))
    second.load_state_dict(first.state_dict())
    assert list(second) == list(first) == files[1][1000:] + files[2]
    assert second.state_dict() == first.state_dict()


def test_a_bad_example_among_thousands_is_named_and_can_be_skipped(tmp_path):
    records = [encode_example({"n": ("int64", [number])}) for number in range(3000)]
    records[2500] = encode_example({"m": ("int64", [0])})
    path = write_plain(tmp_path / "shard", records)
    features = {"n": io.FixedLenFeature([], engine.int64)}
    dataset = TFRecordDataset(path).map(lambda x: io.parse_single_example(x, features)["n"])
    with pytest.raises(errors.InvalidArgumentError, match="lacks the required feature") as raised:
        listed(dataset)
    assert f"record 2500 of {path}" in raised.value.message
    assert listed(dataset.ignore_errors()) == [*range(2500), *range(2501, 3000)]
