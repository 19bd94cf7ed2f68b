"""Real TensorFlow gives the results that Feedline is held to in pieces of public programs."""

import pytest
import tensorflow
from program_cases import PROGRAMS, plain

from feedline.compat import tf


@pytest.mark.parametrize("name", PROGRAMS)
def test_tensorflow_gives_the_expected_result(name, tmp_path):
    program, expected = PROGRAMS[name]
    assert plain(program(tensorflow, str(tmp_path))) == expected


def test_what_tensorflow_stored_is_named_as_such(tmp_path):
    tensorflow.data.Dataset.range(3).save(str(tmp_path / "data"))
    path = tensorflow.train.Checkpoint(step=tensorflow.Variable(1)).save(tmp_path / "ckpt")
    with pytest.raises(tf.errors.UnimplementedError, match="TensorFlow saved the dataset"):
        tf.data.Dataset.load(tmp_path / "data")
    with pytest.raises(tf.errors.UnimplementedError, match="a checkpoint of TensorFlow's"):
        tf.train.Checkpoint(step=tf.Variable(0)).restore(path)


def test_the_sliding_windows_of_contrib_are_tensorflows_windows():
    ours = tf.data.Dataset.range(9).apply(tf.compat.v1.contrib.data.sliding_window_batch(3, 2))
    theirs = tensorflow.data.Dataset.range(9).window(3, 2).flat_map(lambda x: x.batch(3, True))
    assert plain(list(ours)) == plain(list(theirs))


def test_keras_keeps_working_where_tensorflow_is_installed(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "tensorflow")
    layer = tf.keras.layers.StringLookup(vocabulary=["a", "b"])
    copy = type(layer).from_config(layer.get_config())
    assert plain(copy(tf.constant(["b", "z"]))) == [2, 0]
