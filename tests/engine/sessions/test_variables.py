import pickle

import numpy as np
import pytest
from graph_programs import new_default_graph, scoped_names  # noqa: F401

from feedline import engine
from feedline.compat import tf1 as tf
from feedline.engine import errors, initializers
from feedline.pipeline import Dataset


def test_an_eager_variable():
    v = engine.Variable([1.0, 2.0], name="v")
    before = v.read_value()
    assert (v.assign_add([1, 1]) * 2).numpy().tolist() == [4, 6]
    assert (before.numpy().tolist(), bool(v[0] == 2)) == ([1, 2], True)
    assert np.array(pickle.loads(pickle.dumps(v))).tolist() == [2, 3]
    assert repr(v) == (
        "<tf.Variable 'v:0' shape=(2,) dtype=float32, numpy=array([2., 3.], dtype=float32)>"
    )
    with pytest.raises(errors.InvalidArgumentError, match=r"shape \(2,\)"):
        v.assign([1.0])


def test_a_map_sees_the_current_value_of_an_eager_variable():
    scale = engine.Variable(2, dtype=engine.int64)
    scaled = Dataset.range(3).map(lambda x: x * scale)
    assert list(scaled.as_numpy_iterator()) == [0, 2, 4]
    scale.assign(3)
    assert list(scaled.as_numpy_iterator()) == [0, 3, 6]


def test_each_session_has_its_own_values():
    v = tf.Variable([1, 2, 3])
    twice = tf.Variable(v.initialized_value() * 2)
    first, second = tf.Session(), tf.Session()
    first.run(tf.global_variables_initializer())
    second.run(twice.initializer)
    assert second.run(tf.report_uninitialized_variables()).tolist() == [b"Variable"]
    v.load([0, 0, 0], second)
    assert first.run(tf.scatter_add(v, [0, 0], [5, 5])).tolist() == [11, 2, 3]
    assert np.array(second.run([v, twice])).tolist() == [[0, 0, 0], [2, 4, 6]]


def test_a_variable_made_in_a_branch_belongs_to_the_graph():
    result = tf.cond(tf.constant(True), lambda: tf.get_variable("w", initializer=3) + 1, lambda: 0)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        assert session.run(result) == 4


def test_collections():
    kept, frozen = tf.Variable(0.0), tf.Variable(0.0, False)
    local = tf.Variable(0, False, [tf.GraphKeys.LOCAL_VARIABLES])
    assert (tf.global_variables(), tf.trainable_variables()) == ([kept, frozen], [kept])
    assert tf.local_variables() == [local]
    assert isinstance(tf.get_variable("named", []), tf.Variable)


def test_scopes_name_and_share():
    assert scoped_names(tf)[:10] == [
        *("model/layer/w:0", "model/layer/c:0", "model/layer_1/w:0", "model/layer_1/c:0"),
        *("model/layer/w:0", "model_1/layer/c:0", "model/layer_1/w:0", "model_1/layer_1/c:0"),
        *("model/b:0", "outer/model/b:0"),
    ]


def test_a_scope_gives_its_defaults():
    outer = tf.variable_scope("a", initializer=tf.ones_initializer(), regularizer=tf.nn.l2_loss)
    with outer, tf.variable_scope("b", dtype=tf.float64):
        v = tf.get_variable("v", [4])
    with tf.Session() as session:
        session.run(v.initializer)
        losses = session.run(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES))
    assert (v.dtype, losses) == (tf.float64, [2])


@pytest.mark.parametrize(
    ("reuse", "arguments", "message"),
    [
        (None, ("weights", [2]), "already exists(.|\n)*test_variables.py"),
        (True, ("weight", [2]), "does not exist.*'s/weights'"),
        (True, ("weights", [3]), r"has the shape \(2,\)"),
        (True, ("weights", [2], tf.int32), "has the dtype"),
        (None, ("other", [None]), "fully defined"),
        (None, ("other", [1], None, [1.0]), "Pass no shape"),
    ],
)
def test_sharing_by_mistake_is_refused(reuse, arguments, message):
    with tf.variable_scope("s"):
        tf.get_variable("weights", [2])
    with tf.variable_scope("s", reuse=reuse), pytest.raises(ValueError, match=message):
        tf.get_variable(*arguments)


@pytest.mark.parametrize(
    ("initializer", "mean", "variance"),
    [
        (initializers.Zeros(), 0, 0),
        (initializers.Ones(), 1, 0),
        (initializers.Constant(3), 3, 0),
        (initializers.RandomUniform(1, 4, seed=0), 2.5, 0.75),
        (initializers.RandomNormal(1, 2, seed=0), 1, 4),
        (initializers.TruncatedNormal(seed=0), 0, 0.774),
        (initializers.GlorotUniform(seed=0), 0, 2 / (9 * 100)),
        (initializers.GlorotNormal(seed=0), 0, 2 / (9 * 100)),
        (initializers.HeNormal(seed=0), 0, 2 / (9 * 20)),
        (initializers.HeUniform(seed=0), 0, 2 / (9 * 20)),
        (initializers.VarianceScaling(1, "fan_out", "untruncated_normal", 0), 0, 1 / (9 * 80)),
    ],
)
def test_initializers_have_their_moments(initializer, mean, variance):
    values = initializer([3, 3, 20, 80]).numpy()
    assert values.mean() == pytest.approx(mean, abs=0.04 * variance**0.5)
    assert values.var() == pytest.approx(variance, rel=0.05)
