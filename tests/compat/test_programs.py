"""Pieces of public programs, and what Feedline promises beyond TensorFlow's results."""

import pathlib
import subprocess
import sys

import numpy as np
import pytest
from program_cases import PROGRAMS, plain

from feedline.compat import tf, tf1

STORED = pathlib.Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_result_is_tensorflows(name, tmp_path):
    program, expected = PROGRAMS[name]
    assert plain(program(tf, str(tmp_path))) == expected


def test_a_tensor_lends_its_memory_only_for_reading():
    tensor = tf.constant([1, 2])
    views = np.asarray(memoryview(tensor)), np.asarray(tensor), tensor._numpy()
    assert all(np.shares_memory(view, views[0]) and not view.flags.writeable for view in views)
    with pytest.raises(BufferError, match="only numbers"):
        memoryview(tf.constant(["a"]))


def test_unequal_messages_fail():
    with pytest.raises(AssertionError):
        tf.test.TestCase().assertProtoEquals("value: 2", tf.train.Int64List(value=[1]))


def test_editing_a_spec_leaves_the_dataset_alone():
    ds = tf.data.Dataset.from_tensors({"a": {"b": 1}})
    ds.element_spec["a"].clear()
    assert list(ds.element_spec["a"]) == ["b"]


def test_a_checkpoint_resumes_an_unseeded_shuffle(tmp_path):
    first, second = (iter(tf.data.Dataset.range(50).shuffle(9)) for _ in range(2))
    next(first)
    path = tf.train.Checkpoint(data={"train": first}).save(tmp_path / "a")
    tf.train.Checkpoint(data={"train": second}).restore(path).assert_consumed()
    assert plain(list(second)) == plain(list(first))


def test_a_checkpoint_that_does_not_fit_changes_no_variable(tmp_path):
    def checkpoint(step, length):
        return tf.train.Checkpoint(step=tf.Variable(step), data=iter(tf.data.Dataset.range(length)))

    path, other = checkpoint(1, 5).save(tmp_path / "a"), checkpoint(0, 6)
    with pytest.raises(ValueError, match="range"):
        other.restore(path)
    assert int(other.step) == 0
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not fit"):
        checkpoint(0.0, 5).restore(path)
    with pytest.raises(ValueError, match=r"'data' is a Dataset\. Pass iter\(ds\)"):
        tf.train.Checkpoint(data=tf.data.Dataset.range(1))


def test_a_manager_removes_its_old_files_and_no_others(tmp_path):
    checkpoint = tf.train.Checkpoint(step=tf.Variable(0))
    checkpoint.save(tmp_path / "best")
    manager = tf.train.CheckpointManager(checkpoint, tmp_path, 1)
    manager.save()
    manager.save()
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"best-1.variables", "checkpoint", "ckpt-3.variables"}


def test_a_stored_checkpoint_of_an_iterator_opens():
    checkpoint = tf.train.Checkpoint(step=tf.Variable(0), data=iter(tf.data.Dataset.range(9)))
    checkpoint.restore(STORED / "iterator-checkpoint-1").assert_consumed()
    assert (int(checkpoint.step), int(next(checkpoint.data))) == (2, 2)


def test_a_supervisor_saves_by_itself_and_passes_errors_on(tmp_path):
    with tf.Graph().as_default():
        tf1.train.get_or_create_global_step()
        supervisor = tf1.train.Supervisor(logdir=tmp_path)
    with pytest.raises(KeyError), supervisor.managed_session():
        raise KeyError
    assert tf1.train.latest_checkpoint(tmp_path) == f"{tmp_path}/model.ckpt-0"


def test_summaries_say_once_that_they_write_nothing(tmp_path):
    script = """if True:
        from feedline.compat import tf, tf1
        with tf.summary.create_file_writer("logs").as_default():
            assert not tf.summary.scalar("loss", 1.0, step=0)
        tf.compat.v2.enable_v2_behavior()
        assert tf1.summary.image("photo", [], max_outputs=1).numpy() == b""
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr.count(b"tf.summary writes nothing")) == (0, 1)
    assert list(tmp_path.iterdir()) == []


def test_the_names_of_contrib_data():
    data, ds = tf1.contrib.data, tf.data.Dataset.range(3)
    assert plain(list(ds.apply(data.batch_and_drop_remainder(2)))) == [[0, 1]]
    padded = ds.map(tf.range).apply(data.padded_batch_and_drop_remainder(2, [2]))
    assert plain(list(padded)) == [[[0, 0], [0, 0]]]
    windows = ds.map(lambda x: {"x": x}).apply(data.sliding_window_batch(2))
    assert plain(list(windows)) == [{"x": [0, 1]}, {"x": [1, 2]}]
    assert plain(list(ds.apply(data.sloppy_interleave(data.Dataset.range, 1)))) == [0, 0, 1]
    with pytest.raises(AttributeError, match="Train with Keras 3"):
        _ = tf1.contrib.rnn
