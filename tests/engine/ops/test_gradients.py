import numpy as np
import pytest

from feedline import engine as tf


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


def test_a_long_chain_needs_no_recursion(session):
    y = x = tf.placeholder(tf.float64, [None])
    for _ in range(5_000):
        y = y * 1.001
    assert session.run(tf.gradients(y, x)[0], {x: [1]}) == pytest.approx([1.001**5_000])


def test_what_does_not_reach_the_result_has_no_gradient(session):
    x, other, whole = tf.constant([1.0, 2]), tf.constant([3.0]), tf.constant(2)
    y = tf.cast(tf.argmax(x), tf.float32) + tf.stop_gradient(x) * tf.cast(whole, tf.float32)
    assert tf.gradients(y, [x, other, whole]) == [None] * 3
    assert session.run(tf.gradients(y, other, unconnected_gradients="zero")[0]).tolist() == [0]


def test_grad_ys_weigh_and_stop_gradients_give_partial_derivatives(session):
    a = tf.constant(1.0)
    b = 2 * a
    assert session.run(tf.gradients(a + b, [a, b], 5.0)) == [15, 5]
    assert session.run(tf.gradients(a + b, [a, b], stop_gradients=[a, b])) == [1, 1]


def test_an_op_without_a_gradient_is_named(session):
    x = tf.constant(1.0)
    with pytest.raises(LookupError, match=r"'mine' \(PyFunc\), made at .*test_gradients.py"):
        tf.gradients(tf.numpy_function(np.sin, [x], tf.float32, name="mine"), x)


def test_eager_tensors_are_refused():
    x = tf.constant(1.0)
    with pytest.raises(RuntimeError, match="Graph"):
        tf.gradients(x * x, x)


def test_the_gradient_of_a_branch_uses_the_mask_that_it_drew(session):
    x, training = tf.ones([1000]), tf.placeholder(tf.bool, [])
    y = tf.cond(training, lambda: tf.nn.dropout(x, 0.5), lambda: x)
    before = session.run(y, {training: False})
    value, (grad,) = session.run([y, tf.gradients(y, x)], {training: True})
    assert set(value) == {0, 2}
    assert (grad == value).all()
    assert (session.run(y, {training: False}) == before).all()


def test_variables_get_gradients_through_branches_and_loops(session):
    used, unused = tf.Variable([2.0, 3]), tf.Variable(5.0)
    session.run([used.initializer, unused.initializer])

    def body(turn, total):
        return turn + 1, tf.cond(turn < 9, lambda: total * used, lambda: total * unused)

    _, cube = tf.while_loop(lambda turn, _: turn < 3, body, (0, tf.ones([2])))
    for _ in range(2):
        of_used, of_unused = session.run(tf.gradients(cube, [used, unused]))
        assert (of_used.tolist(), of_unused) == ([12, 27], 0)


def test_the_first_of_equal_values_in_a_pool_takes_the_gradient(session):
    x = tf.ones([1, 2, 2, 1])
    (grad,) = tf.gradients(tf.nn.max_pool(x, 2, 2, "VALID"), x)
    assert session.run(grad).ravel().tolist() == [1, 0, 0, 0]


def test_a_loop_without_back_prop_is_a_constant(session):
    x = tf.constant(2.0)
    y = tf.while_loop(lambda y: y < 9, lambda y: y * x, [x], back_prop=False)
    assert tf.gradients(y, x) == [None]


def test_the_gradient_of_a_pooled_relu_is_that_of_its_parts(session):
    x = tf.constant(np.random.default_rng(0).integers(-5, 3, (2, 5, 6, 3)), tf.float32)
    joined, apart = (
        tf.gradients(tf.square(tf.nn.max_pool(maps, 3, 2, "SAME") + 1), x)[0]
        for maps in (tf.nn.relu(x), tf.nn.relu(x) * 2 / 2)
    )
    assert (joined.op.type, apart.op.type) == ("MaxPoolGrad", "ReluGrad")
    np.testing.assert_array_equal(*session.run([joined, apart]))
