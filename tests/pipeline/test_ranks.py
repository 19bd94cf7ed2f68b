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


@pytest.mark.parametrize("batcher", BATCHERS.values(), ids=BATCHERS)
@pytest.mark.parametrize("ranks", [1, 3, 4])
def test_ranks_take_equal_steps_and_together_give_the_global_batches(batcher, ranks):
    def pipeline():
        return batcher(Dataset.range(18).shuffle(seed=0))

    shares = [list(pipeline().distribute(ranks, rank).as_numpy_iterator()) for rank in range(ranks)]
    together = [np.concatenate(step).tolist() for step in zip(*shares, strict=True)]
    assert together == [batch.tolist() for batch in pipeline().as_numpy_iterator()]


def test_padding_has_a_mask_and_a_rank_decodes_only_its_own_rows():
    counted = []
    for rank in range(4):
        decoded = []
        ds = Dataset.range(1, 20).numpy_map(lambda x: decoded.append(x) or {"x": x, "s": b"a"})  # noqa: B023
        steps = list(ds.batch(8, pad_remainder=True).distribute(4, rank).as_numpy_iterator())
        assert [(len(batch["s"]), len(mask)) for batch, mask in steps] == [(2, 2)] * 3
        own = [x for batch, mask in steps for x in batch["x"][mask]]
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
    saver = iter(pipeline().distribute(4, 3))
    next(saver), next(saver)
    iterators = [pipeline().distribute(2, rank).as_numpy_iterator() for rank in range(2)]
    for iterator in iterators:
        iterator.load_state_dict(saver.state_dict())
    assert [np.concatenate(step).tolist() for step in zip(*iterators)] == expected[2:]


def test_an_unseeded_order_cannot_be_distributed():
    with pytest.raises(ValueError, match=r"shuffle \(.*test_ranks.py:\d+\) has no seed"):
        Dataset.range(8).shuffle(8).batch(4).distribute(2, 0)
    nested = Dataset.range(2).flat_map(lambda x: Dataset.range(4).shuffle(4)).batch(4)
    with pytest.raises(ValueError, match="has no seed"):
        list(nested.distribute(2, 0))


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
