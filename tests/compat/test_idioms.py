"""Idioms of public input programs that lie outside the ops and `tf.data`."""

import pytest
from idiom_cases import absolute, answers, chosen

from feedline.compat import tf, tf1, tfds

flow = tf.python.ops.control_flow_ops


def test_merge_gives_the_side_that_was_switched_on():
    assert chosen(tf, flow) == [(0, 0), (1001, 1), (4, 2), (-2, 0), (400, 1), (26, 2)]


def test_merge_refuses_eager_values():
    with pytest.raises(RuntimeError, match="switch_case"):
        flow.merge(flow.switch(tf.constant(1), tf.constant(True)))


def test_a_split_gives_its_absolute_bounds():
    assert absolute(tfds, "train[:50%]+test[-4:]") == [("train", None, 15), ("test", 5, None)]


def test_what_a_program_asks_about_its_surroundings():
    assert answers(tf) == (4, 1, 4, 1, True, 4)
    assert tf.python.tf2.enabled()
    assert tfds.version.__version__ == tfds.__version__
    assert tf1.estimator.ModeKeys.PREDICT == "infer"
    with pytest.raises(ValueError, match="multiple of the 8 replicas"):
        tf.distribute.InputContext(4, 1, 8).get_per_replica_batch_size(12)


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("tf.distribute.MirroredStrategy", r"ds\.distribute"),
        ("tf.distribute.Strategy(None)", r"ds\.distribute"),
        ("tf1.estimator.Estimator", "Train with Keras"),
        ("tf.python.ops.math_ops", "private modules"),
    ],
)
def test_the_rest_of_these_packages_names_feedlines_way(expression, advice):
    with pytest.raises((AttributeError, NotImplementedError), match=advice):
        eval(expression)
