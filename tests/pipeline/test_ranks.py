import itertools
import random

import numpy as np
import pytest

from feedline.compat import tf
from feedline.pipeline import Dataset

BATCHERS = {
    "batch": lambda ds: ds.batch(8).prefetch(1),
    "mapped batch": lambda ds: ds.batch(8).map(lambda x: x + 0),
    "stream": lambda ds: ds.filter(lambda x: x != 3).batch(8),
    "padded": lambda ds: ds.map(tf.range).padded_batch(8),
    "buckets": lambda ds: ds.map(tf.range).bucket_by_sequence_length(tf.size, [9], [8, 3]),
}


def steps(ds):
    return list(ds.as_numpy_iterator())


def rows(shares):
    return sorted(np.concatenate([batch.ravel() for each in shares for batch in steps(each)]))


@pytest.fixture(autouse=True)
def _no_global_seed():
    yield
    tf.random.set_seed(None)


@pytest.mark.parametrize("batcher", BATCHERS.values(), ids=BATCHERS)
@pytest.mark.parametrize("ranks", [1, 3, 4])
def test_ranks_take_equal_steps_and_together_give_the_global_batches(batcher, ranks):
    def pipeline():
        return batcher(Dataset.range(18).shuffle(seed=0))

    shares = [steps(pipeline().distribute(ranks, rank, uneven=True)) for rank in range(ranks)]
    together = [np.concatenate(step).tolist() for step in zip(*shares, strict=True)]
    assert together == [batch.tolist() for batch in pipeline().as_numpy_iterator()]


def test_padding_has_a_mask_and_a_rank_decodes_only_its_own_rows():
    counted = []
    for rank in range(4):
        decoded = []
        ds = Dataset.range(1, 20).numpy_map(lambda x: decoded.append(x) or {"x": x, "s": b"a"})  # noqa: B023
        taken = steps(ds.batch(8, pad_remainder=True).distribute(4, rank))
        assert [(len(batch["s"]), len(mask)) for batch, mask in taken] == [(2, 2)] * 3
        own = [x for batch, mask in taken for x in batch["x"][mask]]
        # The first row gives the spec, and a rank with only padding reads one for the shapes.
        assert decoded == [1] * (rank > 0) + own + [17] * (rank >= 2)
        counted += own
    assert sorted(counted) == list(range(1, 20))


@pytest.mark.parametrize("batcher", BATCHERS.values(), ids=BATCHERS)
def test_a_state_saved_on_four_ranks_continues_on_two(batcher):
    def pipeline():
        ds = Dataset.range(30).shuffle(seed=0).repeat(2)
        return batcher(ds.map(lambda x: x + tf.random.uniform([], 0, 5, tf.int64, seed=1)))

    expected = [batch.tolist() for batch in pipeline().as_numpy_iterator()]
    saver = iter(pipeline().distribute(4, 3, uneven=True))
    next(saver), next(saver)
    shares = [pipeline().distribute(2, rank, uneven=True) for rank in range(2)]
    iterators = [share.as_numpy_iterator() for share in shares]
    for iterator in iterators:
        iterator.load_state_dict(saver.state_dict())
    assert [np.concatenate(step).tolist() for step in zip(*iterators)] == expected[2:]


def test_an_unseeded_order_cannot_be_distributed():
    with pytest.raises(ValueError, match=r"shuffle \(.*test_ranks.py:\d+\) has no seed"):
        Dataset.range(8).shuffle(8).batch(4).distribute(2, 0)


def test_distribute_needs_batches_and_a_rank_that_exists():
    with pytest.raises(ValueError, match=r"Call batch\(\) first"):
        Dataset.range(8).distribute(2, 0)
    with pytest.raises(ValueError, match="below num_replicas=2"):
        Dataset.range(8).batch(2).distribute(2, 2)


def test_an_unseeded_random_filter_cannot_be_distributed():
    with pytest.raises(ValueError, match=r"filter .* has no seed"):
        Dataset.range(8).filter(lambda x: tf.random.uniform([]) < 0.5).batch(4).distribute(2, 0)


def test_errors_cannot_be_ignored_on_one_rank_alone():
    with pytest.raises(ValueError, match=r"before batch\(\)"):
        Dataset.range(8).batch(4).distribute(2, 0).ignore_errors()


def noise(seed=None):
    return tf.random.uniform([], seed=seed)


ORDERS = {
    "seeded": lambda ds: ds.shuffle(seed=0),
    "by the global seed": lambda ds: ds.shuffle(),
    "inner": lambda ds: ds.batch(24).flat_map(lambda x: Dataset.from_tensor_slices(x).shuffle(9)),
    "inner, seeded": lambda ds: ds.window(24).flat_map(lambda x: x.shuffle(9, seed=1)),
    "drawn by an op": lambda ds: (
        ds.map(lambda x: (x, noise(1)))
        .group_by_window(lambda x, y: tf.cast(y * 3, tf.int64), lambda _, group: group, 5)
        .map(lambda x, y: x)
    ),
    "drawn by NumPy": lambda ds: (
        ds.random_map(lambda x, rng: (x, rng.integers(3)))
        .group_by_window(lambda x, key: key, lambda _, group: group, 5)
        .map(lambda x, y: x)
    ),
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_ranks_agree_whatever_global_seed_each_has_set(order):
    shares = []
    for rank in range(4):
        tf.random.set_seed(42 + rank)
        shares.append(order(Dataset.range(96)).batch(8).distribute(4, rank))
    assert rows(shares) == list(range(96))
    assert np.any(np.diff(np.concatenate(steps(shares[0]))) < 0)


LOOKS = {
    "upstream": lambda upstream, ds: list(upstream),
    "next": lambda upstream, ds: next(iter(ds)),
    "a few, twice": lambda upstream, ds: [list(itertools.islice(ds, 4)) for _ in range(2)],
    "take": lambda upstream, ds: list(ds.take(7)),
}


@pytest.mark.parametrize("look", LOOKS.values(), ids=LOOKS)
def test_ranks_agree_whatever_one_has_looked_at(look):
    upstreams = [Dataset.range(96).shuffle(seed=0) for _ in range(4)]
    shares = [ds.batch(8).distribute(4, rank) for rank, ds in enumerate(upstreams)]
    for _ in range(2):
        look(upstreams[0], shares[0])
        assert rows(shares) == list(range(96))


def test_short_loops_and_short_data_still_move_on():
    ds = Dataset.range(96).shuffle(seed=0).batch(8).distribute(2, 0)
    assert len({next(ds.as_numpy_iterator()).tobytes() for _ in range(10)}) == 8
    short = Dataset.range(96).shuffle(seed=0).batch(48).distribute(2, 0)
    loops = [list(itertools.islice(short.as_numpy_iterator(), 2)) for _ in range(3)]
    assert len({np.array(loop).tobytes() for loop in loops}) == 3


DRAWS = {
    "op": lambda ds: ds.map(lambda x: noise()),
    "seeded op": lambda ds: ds.map(lambda x: noise(1)),
    "NumPy": lambda ds: ds.random_map(lambda x, rng: rng.random(), seed=1),
    "inner": lambda ds: ds.flat_map(lambda x: Dataset.range(2).map(lambda y: noise(1))),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_draws_after_distribute_differ_between_ranks(draw):
    def drawn(rank):
        tf.random.set_seed(0)
        return tuple(steps(draw(Dataset.range(8).batch(4).distribute(4, rank))))

    assert len({drawn(rank) for rank in (0, 1, 2, 3, 3)}) == 4


@pytest.mark.parametrize("batcher", BATCHERS.values(), ids=BATCHERS)
def test_no_rank_gets_an_empty_batch(batcher):
    for rank in range(4):
        with pytest.raises(ValueError, match=r"some of the 4 ranks.*uneven=True"):  # noqa: PT012
            for batch in batcher(Dataset.range(18)).distribute(4, rank).as_numpy_iterator():
                assert batcher is BATCHERS["stream"]  # The others are refused at their start.
                assert len(batch)


@pytest.mark.parametrize("count", range(37, 45))
def test_a_token_budget_gives_every_rank_a_row_and_resumes(count):
    def share(rank):
        sequences = Dataset.range(1, count).map(lambda x: tf.fill([x % 5 + 6], x))
        return sequences.batch_by_tokens(30).map(lambda x: x[:, 0]).distribute(4, rank)

    assert rows(map(share, range(4))) == list(range(1, count))
    whole = [batch.tolist() for batch in steps(share(3))]
    assert all(whole)
    saver = iter(share(0))
    for step in range(len(whole)):
        resumed = share(3).as_numpy_iterator()
        resumed.load_state_dict(saver.state_dict())
        assert [batch.tolist() for batch in resumed] == whole[step:]
        next(saver)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, [0, 1, 2, 3]),
        ({"WORLD_SIZE": "2", "RANK": "1"}, [2, 3]),
        ({"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "2"}, [2]),
        ({"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "0"}, [0, 1]),
        ({"SLURM_NTASKS": "2", "SLURM_PROCID": "0"}, [0, 1, 2, 3]),
    ],
)
@pytest.mark.parametrize("batcher", [BATCHERS["batch"], BATCHERS["mapped batch"]])
def test_the_rank_is_found_when_the_loop_opens(monkeypatch, variables, expected, batcher):
    ds = batcher(Dataset.range(4)).distribute().numpy_map(np.copy)
    assert ds.element_spec.shape == [None]
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert [batch.tolist() for batch in steps(ds)] == [expected]


def test_what_would_divide_twice_or_keep_an_old_rank_is_refused():
    batches = Dataset.range(8).batch(4)
    with pytest.raises(ValueError, match="already been through"):
        batches.distribute().distribute()
    with pytest.raises(ValueError, match="both divide"):
        steps(batches.shard(2, 1).distribute(2, 1))
    with pytest.raises(ValueError, match=r"cache\(\) before"):
        batches.distribute().cache()
    with pytest.raises(TypeError, match="or finds both"):
        batches.distribute(2)


def test_a_generator_must_yield_the_same_each_time():
    def share(generator, rank):
        return Dataset.from_generator(generator, tf.int64, []).batch(10).distribute(2, rank)

    assert rows(share(lambda: range(100), rank) for rank in range(2)) == list(range(100))
    with pytest.raises(ValueError, match="would lose rows"):
        next(iter(share(lambda: random.sample(range(100), 100), 0)))
