"""Random ops. Saved iterator states replay these draws, so their values never change."""

import numpy as np
import pytest

from feedline import engine as tf

GOLDEN = {
    "uniform([2])": [0.7393681, 0.1324147],
    "uniform([2], seed=2)": [0.8654165, 0.72520685],
    "uniform([4], -50, 50, tf.int32, seed=2)": [47, -49, 22, 40],
    "normal([2], seed=2)": [0.06018437, -0.5944181],
    "truncated_normal([3], seed=2)": [0.13868213, 0.772352, -0.5096872],
    "gamma([], [0.5, 3.0], seed=2)": [0.60393673, 1.2914193],
    "shuffle(tf.range(6), seed=2)": [3, 5, 4, 1, 2, 0],
    "categorical([[0.0, 1, 2]], 6, seed=2)": [2, 2, 2, 1, 1, 1],
    "stateless_uniform([2], [1, 2])": [0.3146206, 0.14778888],
    "stateless_uniform([4], [1, 2], 0, 100, tf.int64)": [40, 17, 85, 32],
    "stateless_normal([2], [1, 2])": [1.5154068, 0.9478327],
    "stateless_truncated_normal([2], [1, 2])": [0.5765389, 0.08273883],
    "stateless_categorical([[0.0, 0, 0]], 6, [1, 2])": [0, 0, 2, 0, 0, 1],
    "stateless_shuffle(tf.range(6), [1, 2])": [5, 2, 1, 3, 4, 0],
    "split([1, 2])": [57483924, 727841217, -722639247, -1713506652],
    "fold_in([1, 2], 3)": [57483924, 3],
}


@pytest.fixture(autouse=True)
def _no_global_seed():
    tf.random.set_seed(None)
    yield
    tf.random.set_seed(None)


@pytest.mark.parametrize(("call", "expected"), GOLDEN.items())
def test_golden_draws(call, expected):
    tf.random.set_seed(1)
    drawn = eval(f"tf.random.{call}").numpy()
    assert drawn.ravel().tolist() == (
        pytest.approx(expected, rel=1e-6) if drawn.dtype.kind == "f" else expected
    )


def session_draws(graph_seed, op_seed):
    """Two runs in each of two sessions."""
    with tf.Graph().as_default():
        tf.random.set_seed(graph_seed)
        x = tf.random.uniform([], dtype=tf.float64, seed=op_seed)
        return [[session.run(x), session.run(x)] for session in (tf.Session(), tf.Session())]


@pytest.mark.parametrize(("graph_seed", "op_seed"), [(1, None), (None, 1), (0, 0)])
def test_with_a_seed_each_session_repeats_one_sequence(graph_seed, op_seed):
    first, second = session_draws(graph_seed, op_seed)
    assert first == second
    assert first[0] != first[1]


def test_without_a_seed_nothing_repeats():
    assert len(np.unique(session_draws(None, None))) == 4


def test_the_global_seed_starts_eager_draws_again():
    def draws():
        tf.random.set_seed(5)
        return [tf.random.normal([]).numpy() for _ in range(2)]

    first = draws()
    assert first == draws()
    assert first[0] != first[1]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_uniform_never_reaches_its_upper_bound(dtype):
    assert tf.reduce_max(tf.random.uniform([100_000], dtype=dtype, seed=1)) < 1


def test_every_order_of_a_shuffle_is_as_likely():
    orders = [tuple(tf.random.stateless_shuffle([0, 1, 2], [0, n]).numpy()) for n in range(600)]
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == 6
    assert counts.min() > 70
