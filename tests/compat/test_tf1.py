import subprocess
import sys

import numpy as np
import pytest
from graph_programs import new_default_graph, old_spellings  # noqa: F401

from feedline.compat import tf as tf2
from feedline.compat import tf1 as tf


def test_names_build_in_the_default_graph_unless_given_eager_tensors():
    assert tf2.compat.v1 is tf
    assert tf.nn.relu([1.0]).graph is tf.to_float(1).graph is tf.get_default_graph()
    assert (tf.executing_eagerly(), tf2.executing_eagerly()) == (False, True)
    assert tf.to_float(tf2.constant(1)).numpy() == 1
    with tf.Graph().as_default():
        elsewhere = tf.ones([2])
    assert tf.nn.dropout(elsewhere, 0.5).graph is elsewhere.graph


def test_old_spellings():
    for result, expected in zip(*old_spellings(tf), strict=True):
        np.testing.assert_array_equal(result, expected)


def test_arguments_are_never_dropped():
    with pytest.raises(ValueError, match="another name of axis"):
        tf.reduce_sum([1], axis=0, reduction_indices=0)
    with pytest.raises(TypeError, match="keepdim"):
        tf.reduce_sum([1], keepdim=True)
    with pytest.raises(ValueError, match="result_type"):
        tf.strings.split(["a b"], result_type="Ragged")
    with pytest.raises(AttributeError, match=r"Feedline lacks tf\.compat\.v1\.layers"):
        tf.layers  # noqa: B018


def test_each_version_has_its_own_default_initial_values():
    shape = [10_000]
    assert 0.04 < np.std(tf2.random_normal_initializer()(shape)) < 0.06
    assert 0.9 < np.std(tf.random_normal_initializer()(shape)) < 1.1
    for version, bounds in ((tf2, [-0.05, 0.05]), (tf, [0, 1])):
        values = version.random_uniform_initializer()(shape)
        np.testing.assert_allclose([np.min(values), np.max(values)], bounds, atol=0.005)


def test_devices_and_configs_are_accepted():
    config = tf.ConfigProto(allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    with tf.device("/gpu:0"), tf.Session(config=config) as session:
        assert session.run(tf.constant(1)) == 1


def test_gfile(tmp_path):
    tf.gfile.MakeDirs(str(tmp_path / "a"))
    with tf.gfile.GFile(str(tmp_path / "a/b"), "w") as file:
        file.write("text")
    assert tf.gfile.Glob(f"{tmp_path}/*/*") == [f"{tmp_path}/a/b"]


def script(source, *arguments):
    command = [sys.executable, "-c", f"from feedline.compat import tf1 as tf\n{source}", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_flags_logging_and_app():
    source = """
tf.app.flags.DEFINE_integer("steps", 1, "How many.")
print(tf.flags.FLAGS.steps)
def main(argv):
    tf.logging.set_verbosity(tf.logging.INFO)
    tf.logging.info("left %s", argv[1:])
    return 3
tf.app.run()
"""
    done = script(source, "--steps=5", "--unknown")
    assert (done.returncode, done.stdout) == (3, "5\n")
    assert "left ['--unknown']" in done.stderr


def test_test_cases():
    source = """
class Sums(tf.test.TestCase):
    def test_right(self):
        v = tf.Variable([1, 2], name="v")
        with self.test_session():
            v.initializer.run()
        self.assertAllEqual(v + 1, [2, 3])
    def test_shape(self):
        self.assertEqual(tf.Variable(0, name="v").name, "v:0")
        self.assertAllClose([1.0, 1.0], 1.0)
tf.test.main()
"""
    done = script(source)
    assert "FAIL: test_shape" in done.stderr
    assert "(2,) != ()" in done.stderr
    assert "failures=1, skipped=1" in done.stderr
