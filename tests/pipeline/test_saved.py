"""`Dataset.save` and `load`."""

import collections
import json
import pathlib

import pytest
from program_cases import plain

from feedline.engine import TensorSpec, errors, ops, strings
from feedline.pipeline import Dataset
from feedline.pipeline.saved import MANIFEST

STORED = pathlib.Path(__file__).parents[1] / "stored"


def test_a_stored_dataset_opens():
    loaded = Dataset.load(STORED / "saved-1")
    assert plain(list(loaded)) == [{"ids": [], "text": b"0"}, {"ids": [0], "text": b"1"}]


def test_a_loaded_dataset_is_indexed_and_resumes(tmp_path):
    ds = Dataset.range(500).map(lambda x: collections.OrderedDict(z=x, a=strings.as_string(x)))
    ds.map(lambda x: (x, None)).save(tmp_path)
    loaded = Dataset.load(tmp_path)
    assert list(loaded.element_spec[0]) == ["z", "a"]
    assert (len(loaded), plain(loaded[-1])) == (500, [{"z": 499, "a": b"499"}, None])
    first, second = (iter(Dataset.load(tmp_path).shuffle(seed=1)) for _ in range(2))
    next(first)
    second.load_state_dict(first.state_dict())
    assert plain(list(second)) == plain(list(first))


def test_saving_again_replaces_the_files_only_if_it_succeeds(tmp_path):
    Dataset.range(3).save(tmp_path, shard_func=lambda x: x)
    before = set(tmp_path.iterdir())
    with pytest.raises(errors.InvalidArgumentError):
        Dataset.range(3).map(lambda x: ops.gather([1, 2], x)).save(tmp_path)
    assert set(tmp_path.iterdir()) == before
    Dataset.load(tmp_path).map(lambda x: x + 1).save(tmp_path)
    assert plain(list(Dataset.load(tmp_path))) == [1, 2, 3]
    assert len(list(tmp_path.iterdir())) == 2


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(ValueError, match="infinite"):
        Dataset.range(1).repeat().save(tmp_path)
    with pytest.raises(errors.UnimplementedError, match="after flat_map"):
        Dataset.range(1).window(1).save(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_what_cannot_be_loaded(tmp_path):
    with pytest.raises(errors.NotFoundError, match=r"feedline\.read"):
        Dataset.load(tmp_path)
    Dataset.range(4).save(tmp_path)
    with pytest.raises(errors.InvalidArgumentError, match="element_spec is"):
        Dataset.load(tmp_path, TensorSpec([], "int32"))
    (shard,) = tmp_path.glob("*.tfrecord")
    shard.write_bytes(shard.read_bytes()[: shard.stat().st_size // 2])
    with pytest.raises(errors.DataLossError):
        list(Dataset.load(tmp_path))
    (tmp_path / MANIFEST).write_text(json.dumps({"version": 2}))
    with pytest.raises(errors.UnimplementedError, match="Upgrade Feedline"):
        Dataset.load(tmp_path)
    (tmp_path / MANIFEST).write_text(json.dumps({"version": 1}))
    with pytest.raises(errors.DataLossError, match="damaged"):
        Dataset.load(tmp_path)


def test_keys_that_could_not_be_loaded_are_refused_and_the_earlier_save_stays(tmp_path):
    Dataset.range(3).save(tmp_path)
    with pytest.raises(TypeError, match=r"got \('a', 'b'\)"):
        Dataset.range(2).map(lambda x: {("a", "b"): x}).save(tmp_path)
    assert len(Dataset.load(tmp_path)) == 3


def test_a_given_spec_changes_no_shape_and_swaps_no_field(tmp_path):
    pair, swapped = (collections.namedtuple("Pair", fields) for fields in ("x y", "y x"))
    Dataset.range(1, 3).map(lambda n: pair(ops.range(n), ops.range(n))).save(tmp_path)
    five = TensorSpec([5], "int64")
    lengths = Dataset.load(tmp_path, pair(five, five)).map(lambda row: ops.shape(row.x)[0])
    assert list(lengths.as_numpy_iterator()) == [1, 2]
    with pytest.raises(errors.InvalidArgumentError, match="element_spec"):
        Dataset.load(tmp_path, swapped(five, five))
