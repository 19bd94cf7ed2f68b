import functools

import numpy as np
import pytest

from feedline.compat import tf
from feedline.engine.core.keys import fold_in, make_key
from feedline.pipeline import Dataset
from feedline.pipeline.stages.shuffle_order import BufferOrder, Permutation


def values(ds, **epoch):
    return np.concatenate(list(ds.batch(50_000).iterator(as_numpy=True, **epoch)))


@pytest.mark.parametrize("size", [1, 2, 1000, 65_536, 65_537, 262_145, 300_007])
@pytest.mark.parametrize("buffer_size", [None, 1000, 70_000])
def test_a_shuffle_is_a_permutation(size, buffer_size):
    order = values(Dataset.range(size).shuffle(buffer_size, seed=0))
    assert np.array_equal(np.sort(order), np.arange(size))


@pytest.mark.parametrize("size", [5000, 100_000])
def test_seeds_and_epochs_give_independent_orders(size):
    orders = [
        values(Dataset.range(size).shuffle(seed=seed), epoch=epoch)
        for seed, epoch in [(0, 0), (1, 0), (0, 1), (1, 1)]
    ]
    neighbours = np.roll(orders[0], 1)
    correlations = np.corrcoef([np.arange(size), neighbours, *orders])
    assert np.abs(correlations - np.eye(6)).max() < 4 / size**0.5


@pytest.mark.parametrize("buffer_size", [1, 7, 20_000])
def test_the_order_is_that_of_a_real_buffer(buffer_size):
    length, key = 50_000, make_key(5)
    buffer, expected = list(range(buffer_size)), []
    for step, slot in enumerate(fold_in(key, np.arange(length - buffer_size)) % buffer_size):
        expected.append(buffer[slot])
        buffer[slot] = buffer_size + step
    backwards = np.arange(length)[::-1]
    order = BufferOrder(buffer_size, key).positions(backwards, length)[::-1]
    assert order[: len(expected)].tolist() == expected
    assert sorted(order[len(expected) :]) == sorted(buffer)


def test_the_orders_that_stored_states_rely_on():
    assert make_key(1, 2, 3) == 2869315087210772132
    assert values(Dataset.range(10).shuffle(seed=0)).tolist() == [3, 7, 2, 6, 5, 1, 0, 4, 8, 9]
    assert values(Dataset.range(10).shuffle(3, seed=0), epoch=2).tolist() == [
        1,
        3,
        0,
        5,
        2,
        6,
        7,
        9,
        4,
        8,
    ]
    assert Permutation(10**7, 1)(np.arange(3)).tolist() == [9955305, 9993026, 7663099]


@pytest.mark.parametrize("seed", [None, 3])
def test_each_loop_is_a_new_epoch_also_for_derived_datasets(seed):
    ds = Dataset.range(50).shuffle(50, seed)
    loops = [values(ds), values(ds), values(ds.map(lambda x: x))]
    assert len({loop.tobytes() for loop in loops}) == 3
    assert np.array_equal(values(ds.repeat(3), epoch=0), np.concatenate(loops))


def test_each_loop_augments_anew_and_equal_seeds_draw_alike():
    def draws(x):
        uniform = tf.random.uniform
        return uniform([], seed=1), uniform([], seed=1), uniform([]), uniform([])

    ds = Dataset.range(20).map(draws).batch(20)
    (photo, mask, one, other), (later, *_) = (next(ds.as_numpy_iterator()) for _ in range(2))
    assert np.array_equal(photo, mask)
    assert len({*photo, *one, *other, *later}) == 80


def test_the_global_seed_makes_unseeded_stages_repeatable():
    def run():
        tf.random.set_seed(7)
        ds = Dataset.range(30).shuffle(30).map(lambda x: x + tf.random.uniform([], 0, 9, tf.int64))
        return values(ds.batch(2).distribute(2, 0).unbatch()).tolist()

    try:
        assert run() == run()
    finally:
        tf.random.set_seed(None)


def test_zipped_branches_of_one_shuffle_still_match_when_one_side_fails():
    ds = Dataset.range(40).shuffle(10)
    left = ds.map(lambda x: x + 0 * (1 // (x % 7)))
    pairs = list(Dataset.zip(left, ds.map(lambda x: -x)).ignore_errors().as_numpy_iterator())
    assert sorted(pairs) == [(x, -x) for x in range(40) if x % 7]


def test_endless_datasets_compose():
    endless = Dataset.range(3).repeat()
    assert {*values(endless.shuffle(10, seed=0).take(50))} == {0, 1, 2}
    assert values(Dataset.range(2).concatenate(endless).take(6)).tolist() == [0, 1, 0, 1, 2, 0]
    assert len(Dataset.zip(Dataset.counter(), Dataset.range(4))) == 4
    assert endless.batch(2).cardinality() == tf.data.INFINITE_CARDINALITY
    with pytest.raises(tf.errors.InvalidArgumentError, match="Shuffle before repeat"):
        next(iter(endless.shuffle()))


def test_mixing_with_an_empty_dataset_ends_with_all_of_the_others():
    parts = [Dataset.range(0), Dataset.range(50), Dataset.range(50, 55)]
    mixed = Dataset.sample_from_datasets(parts, [0.98, 0.01, 0.01], seed=0)
    assert sorted(values(mixed)) == list(range(55))


def test_sampling_follows_the_weights():
    parts = [Dataset.from_tensors(np.int64(x)).repeat() for x in range(3)]
    drawn = values(Dataset.sample_from_datasets(parts, [1, 0, 3], seed=0).take(8000))
    assert np.bincount(drawn) / 8000 == pytest.approx([0.25, 0, 0.75], abs=0.02)


def test_a_finite_repeat_goes_on_after_an_empty_pass():
    ds = Dataset.range(3).filter(lambda x: tf.random.uniform([], seed=1) < 0.5).repeat(100)
    assert 120 < len(values(ds)) < 180


def test_a_fixed_split_holds_inside_another_dataset():
    ds = Dataset.range(100).shuffle(100, reshuffle_each_iteration=False)
    train = ds.take(80)
    assert np.array_equal(values(Dataset.range(1).flat_map(lambda _: train)), values(train))


def test_nested_endless_repeats_still_reshuffle():
    ds = Dataset.range(20).shuffle(seed=0).repeat().take(20).repeat().take(20)
    assert not np.array_equal(values(ds), values(ds))


def test_a_graph_may_feed_the_seed():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        seed = tf.compat.v1.placeholder(tf.int64, [])
        batch = Dataset.range(20).shuffle(20, seed).batch(20).get_single_element()
        first, again, other = (session.run(batch, {seed: x}).tolist() for x in (1, 1, 2))
    assert first == again != other


def test_a_long_chain_of_concatenations_is_flat():
    ds = functools.reduce(Dataset.concatenate, [Dataset.range(x, x + 2) for x in range(0, 2000, 2)])
    assert np.array_equal(np.sort(values(ds.shuffle())), np.arange(2000))
