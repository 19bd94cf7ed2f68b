import numpy as np
import pytest
from graph_programs import (  # noqa: F401
    BATCHES_OF_IDS,
    CLIPS,
    OPTIMIZERS,
    embedding,
    losses_of,
    new_default_graph,
    small_network,
    tables_of,
)

from feedline import engine
from feedline.compat import tf1 as tf


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_optimizer_learns_and_counts_its_steps(optimizer):
    feeds, session = small_network(tf, optimizer), tf.Session()
    losses = losses_of(session, feeds, 60)
    assert losses[-1] < losses[0] / 3
    assert tf.train.global_step(session, tf.train.get_global_step()) == 60


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [("descent", 0.8), ("momentum", 0.86), ("nesterov", 0.788), ("adam", 0.9)],
)
def test_two_steps_on_an_eager_variable(optimizer, expected):
    v, stepper = engine.Variable(1.0), OPTIMIZERS[optimizer](tf.train)
    for _ in range(2):
        stepper.apply_gradients([(1.0, v)])
    assert float(v) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("optimizer", [x for x in OPTIMIZERS if x != "adam"])
@pytest.mark.parametrize("lookup", ["lookup", "twice", "gather_nd", "cast", "a loop", "branches"])
@pytest.mark.parametrize("clip", CLIPS)
def test_only_the_rows_that_were_looked_up_move(optimizer, lookup, clip):
    embedding(tf, optimizer, lookup, clip)
    moves = np.diff(tables_of(tf.Session()), axis=0).any(axis=2)
    assert [set(np.flatnonzero(moved)) for moved in moves] == list(map(set, BATCHES_OF_IDS))


def test_all_gradients_see_the_old_values_and_constraints_hold():
    a, b = tf.Variable(2.0), tf.Variable(3.0, constraint=lambda x: tf.maximum(x, 2.0))
    rate = tf.placeholder(tf.float32)
    step = tf.train.GradientDescentOptimizer(rate).minimize(a * b)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.run(step, {rate: 1})
        assert session.run([a, b]) == [-1, 2]


def test_a_loss_without_gradients_is_refused():
    tf.Variable(1.0, name="unused")
    with pytest.raises(ValueError, match=r"No gradients.*unused"):
        tf.train.AdamOptimizer().minimize(tf.constant(1.0))


def test_schedules():
    step = tf.placeholder(tf.int64, [])
    rates = [
        tf.train.exponential_decay(1.0, step, 10, 0.25),
        tf.train.exponential_decay(1.0, step, 10, 0.25, staircase=True),
        tf.train.piecewise_constant(step, [5, 10], [3.0, 2.0, 1.0]),
    ]
    results = [tf.Session().run(rates, {step: n}) for n in (5, 15)]
    np.testing.assert_allclose(results, [[0.5, 1, 3], [0.125, 0.25, 1]])
