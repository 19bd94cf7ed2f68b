"""Idioms of public input programs, against real TensorFlow and TFDS."""

import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from idiom_cases import SPLITS, absolute, answers, chosen
from tensorflow.python import tf2
from tensorflow.python.ops import control_flow_ops

from feedline.compat import tf as our_tf
from feedline.compat import tfds as our_tfds


def test_switch_and_merge():
    assert chosen(our_tf, our_tf.python.ops.control_flow_ops) == chosen(tf, control_flow_ops)


@pytest.mark.parametrize("split", SPLITS)
def test_absolute_bounds(split):
    assert absolute(our_tfds, split) == absolute(tfds, split)


def test_what_a_program_asks_about_its_surroundings():
    assert answers(our_tf) == answers(tf)
    assert our_tf.python.tf2.enabled() == tf2.enabled()
    assert our_tfds.version.__version__.partition("+")[0] == tfds.version.__version__
