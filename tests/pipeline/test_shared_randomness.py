"""Splits, shards, pairs and draws of datasets that are random."""

import random
import subprocess
import sys

import numpy as np
import pytest
from small_datasets import prepare_small_datasets

from feedline import datasets
from feedline.compat import tf
from feedline.pipeline import Dataset


def values(ds):
    return [int(x) for x in ds.as_numpy_iterator()]


def coin():
    return tf.random.uniform([]) < 0.9


RESHUFFLING = {
    "shuffle": lambda: Dataset.range(100).shuffle(100),
    "seeded": lambda: Dataset.range(100).shuffle(10, seed=0).map(lambda x: x + 0).prefetch(1),
    "filtered": lambda: Dataset.range(100).shuffle().filter(lambda x: x >= 0),
    "random filter": lambda: Dataset.range(100).filter(lambda x: coin()),
    "sampled": lambda: Dataset.sample_from_datasets([Dataset.range(50), Dataset.range(50, 100)]),
    "inner": lambda: Dataset.range(1).flat_map(lambda x: Dataset.range(x, 100).shuffle(50)),
}
every_order = pytest.mark.parametrize("make", RESHUFFLING.values(), ids=RESHUFFLING)

SPLITS = {
    "two": lambda ds: (ds.take(80), ds.skip(80)),
    "reversed": lambda ds: (ds.skip(20).batch(4).unbatch(), ds.take(20)),
    "the last of three": lambda ds: (ds.skip(60).take(20), ds.skip(80)),
    "mapped apart": lambda ds: (ds.map(lambda x: -x).take(80), ds.skip(80)),
    "one cached": lambda ds: (ds.take(80).cache(), ds.skip(80)),
}


@every_order
@pytest.mark.parametrize("split", SPLITS.values(), ids=SPLITS)
def test_both_halves_of_a_reshuffling_dataset_are_refused(make, split):
    first, second = split(make())
    assert values(first)
    for loop in iter, lambda ds: ds.reduce(np.int64(0), tf.add):
        with pytest.raises(ValueError, match="reshuffle_each_iteration=False"):
            loop(second)
    assert values(first)


@every_order
def test_splits_that_cannot_leak_are_fine(make):
    ds = make()
    assert len(values(ds.take(1))) == 1
    assert values(ds.skip(80).take(3))
    ds = make()
    for train, test in [
        (ds.take(70).cache(), ds.skip(70).cache()),
        ((kept := make().cache()).take(70), kept.skip(70)),
    ]:
        assert not {*values(train), *values(train)} & {*values(test), *values(test)}
    ds = make()
    for _ in range(2):
        both = values(ds.take(60).concatenate(ds.skip(60)))
        assert len(set(both)) == len(both) > 70


def test_a_split_of_shuffled_files_is_refused(tmp_path):
    prepare_small_datasets(tmp_path)
    ds = datasets.load("mnist", split="train+test", shuffle_files=True, data_dir=tmp_path)
    list(ds.take(8))
    with pytest.raises(ValueError, match="load with shuffle_files"):
        iter(ds.skip(8))
    once = datasets.ReadConfig(shuffle_reshuffle_each_iteration=False)
    ds = datasets.load(
        "mnist", split="train+test", shuffle_files=True, read_config=once, data_dir=tmp_path
    )
    assert len([*ds.take(8), *ds.skip(8)]) == len(ds)


@every_order
@pytest.mark.parametrize("one_object", [False, True])
def test_shards_make_up_each_epoch(make, one_object):
    shared = make()
    shards = [(shared if one_object else make()).shard(3, rank) for rank in range(3)]
    epochs = [[x for shard in shards for x in values(shard)] for _ in range(2)]
    assert epochs[0] != epochs[1]
    assert all(len(set(epoch)) == len(epoch) > 70 for epoch in epochs)


def test_processes_agree_on_the_order_of_files_before_shard(tmp_path):
    for number in range(40):
        (tmp_path / f"{number}.txt").touch()
    program = (
        "import sys; from feedline.pipeline import Dataset\n"
        "ds = Dataset.list_files(sys.argv[1])\n"
        "if sys.argv[2] == '0': next(iter(ds))\n"
        "print(*ds.shard(2, int(sys.argv[2])).as_numpy_iterator())"
    )
    commands = ([sys.executable, "-c", program, f"{tmp_path}/*.txt", rank] for rank in "01")
    names = b" ".join(map(subprocess.check_output, commands)).split()
    assert len(set(names)) == len(names) == 40


def test_sharding_one_half_keeps_a_fixed_split_and_two_shuffles_still_differ():
    ds = Dataset.range(100).shuffle(reshuffle_each_iteration=False)
    test, train = ds.skip(80), ds.take(80).shard(2, 0)
    assert not {*values(test)} & {*values(train)}
    pairs = Dataset.zip(*(Dataset.range(100).shuffle().shard(2, 0) for _ in range(2)))
    assert sum(a == b for a, b in pairs.as_numpy_iterator()) < 10


AUGMENTING = {
    "op": lambda: Dataset.range(100).map(lambda x: x + tf.random.uniform([], 0, 99, tf.int64)),
    "random_map": lambda: Dataset.range(100).random_map(lambda x, rng: rng.integers(999), seed=0),
}
every_random = pytest.mark.parametrize("name", RESHUFFLING | AUGMENTING)


@every_random
def test_a_dataset_that_is_given_twice_draws_twice(name):
    ds = (RESHUFFLING | AUGMENTING)[name]()
    first = values(ds.cache())
    turns = Dataset.range(2).repeat()
    for twice, start, step in [
        (ds.concatenate(ds), len(first), 1),
        (ds.concatenate(ds.map(lambda x: x + 0)), len(first), 1),
        (Dataset.choose_from_datasets([ds, ds], turns), 1, 2),
    ]:
        both = [int(x) for x in twice.iterator(epoch=0)]
        assert both[::step][:60] == first[:60]
        assert both[start::step][:60] != first[:60]


@every_random
def test_zip_refuses_one_random_dataset_twice_and_pairs_its_branches(name):
    ds = (RESHUFFLING | AUGMENTING)[name]()
    with pytest.raises(ValueError, match=r"lambda x: \(x, x\).*once for each side"):
        Dataset.zip({"a": ds, "b": ds})
    kept = ds.cache()
    for pairs in Dataset.zip(ds, ds.map(lambda x: x + 0)), Dataset.zip(kept, kept):
        assert all(a == b for a, b in pairs.as_numpy_iterator())


def test_zip_takes_a_dataset_twice_that_draws_nothing():
    ds = Dataset.range(9).shuffle(reshuffle_each_iteration=False).numpy_map(abs)
    assert all(a == b for a, b in Dataset.zip(ds, ds).as_numpy_iterator())


class Augmenter:
    def __init__(self):
        self.rng = np.random.RandomState(0)

    def __call__(self):
        return self.rng.rand()


KEPT, AUGMENTER = np.random.default_rng(0), Augmenter()
DRAWS = {
    "random": random.random,
    "np.random": lambda: np.random.rand(),
    "new Generator": lambda: np.random.default_rng().random(),
    "new Random": lambda: random.Random().random(),
    "SystemRandom": lambda: random.SystemRandom().random(),
    "kept Generator": lambda: KEPT.random(),
    "an object's": lambda: AUGMENTER(),
    "torch": lambda: float(sys.modules["torch"].rand(())),
}


@pytest.mark.parametrize("name", DRAWS)
def test_any_generator_in_a_function_draws_for_each_element(name):
    """Two traces of these functions mostly agree."""
    if name == "torch":
        pytest.importorskip("torch")

    def flipped(x):
        return -x if DRAWS[name]() < 0.1 else x

    ones = Dataset.from_tensors(1).repeat(300)
    for ds in (
        ones.map(flipped),
        ones.filter(lambda x: flipped(x) > 0).concatenate(ones.map(tf.negative)).take(300),
        ones.scan(0, lambda state, x: (state, flipped(x))),
        ones.flat_map(lambda x: Dataset.from_tensors(flipped(x))),
    ):
        assert ds.element_spec == tf.TensorSpec([], tf.int32)
        assert 5 < values(ds).count(-1) < 70


def test_a_function_whose_traces_differ_is_called_for_each_element():
    numbers = iter(range(99))
    assert (
        np.diff(values(Dataset.range(4).map(lambda x: x * 0 + next(numbers)))).tolist() == [1] * 3
    )


def test_a_seeded_generator_that_a_function_makes_is_a_constant():
    ds = Dataset.range(3).map(lambda x: x + np.random.default_rng(0).integers(9, size=2))
    assert ds.element_spec.shape == [2]
