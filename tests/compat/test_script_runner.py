"""`python -m feedline.compat`, on scripts whose imports are untouched."""

import importlib.util
import os
import subprocess
import sys
import textwrap

import pytest

needs_keras = pytest.mark.skipif(
    not (importlib.util.find_spec("keras") and importlib.util.find_spec("jax")), reason="no Keras"
)


@pytest.fixture
def run(tmp_path):
    def run(source, *arguments, options=(), env=(), **modules):
        (tmp_path / "project").mkdir()
        for name, text in {"script": source, **modules}.items():
            (tmp_path / "project" / f"{name}.py").write_text(textwrap.dedent(text).lstrip())
        command = [sys.executable, "-m", "feedline.compat", *options, "project/script.py"]
        return subprocess.run(
            [*command, *arguments],
            cwd=tmp_path,
            env=os.environ | dict(env),
            capture_output=True,
            text=True,
        )

    return run


def test_every_spelling_of_the_imports_and_the_arguments(run):
    script = """
        import sys
        import tensorflow
        import tensorflow as tf
        import tensorflow.compat.v2 as tf2
        import tensorflow.io.gfile
        import tensorflow_datasets as tfds
        import tensorflow_datasets.public_api as public
        from tensorflow import strings
        from tensorflow.data import Dataset
        from tensorflow.math import *
        import helper

        assert tensorflow is tf is tf2 and tfds is public and strings is tf.strings
        assert "tensorflow" not in sys.modules
        if __name__ == "__main__":
            print(sys.argv, int(Dataset.range(5).reduce(tf.constant(0, tf.int64), add)), helper.SUM)
            sys.exit(3)
    """
    helper = "import tensorflow.compat.v1 as tf\nSUM = tf.add(1, 2).numpy()"
    done = run(script, "--v1", "--", "-h", helper=helper)
    assert (done.stderr, done.returncode) == ("", 3)
    assert done.stdout == "['project/script.py', '--v1', '--', '-h'] 10 3\n"


@pytest.mark.parametrize(
    ("options", "imports"),
    [
        (["--v1"], "import tensorflow as tf"),
        ([], "import tensorflow.compat.v1 as tf; tf.disable_v2_behavior()"),
    ],
)
def test_a_graph_program_with_flags(run, options, imports):
    script = f"""
        {imports}
        tf.flags.DEFINE_integer("count", 1, "How many numbers.")

        def main(_):
            numbers = tf.data.Dataset.range(tf.flags.FLAGS.count).batch(9)
            batch = tf.data.make_one_shot_iterator(numbers).get_next()
            with tf.Session() as session:
                print(session.run(batch * tf.constant(2, tf.int64)))

        tf.app.run()
    """
    done = run(script, "--count=3", options=options)
    assert (done.stdout, done.returncode) == ("[0 2 4]\n", 0), done.stderr


def test_missing_names_come_with_their_lines_and_alternatives(run):
    helper = """
        import tensorflow as tf

        def scaled(x):
            return tf.image.resise(x, [2, 2])

        def unused():
            return tf.GradientTape(), tf.image.resise
    """
    script = "import tensorflow as tf, helper\ntf.data.Dataset.range(1).map(helper.scaled)"
    done = run(script, helper=helper)
    lines = [line.rpartition(os.sep)[2] for line in done.stderr.splitlines()]
    assert lines[:4] == [
        "helper.py:4: Feedline lacks tf.image.resise. The nearest name is tf.image.resize.",
        "    return tf.image.resise(x, [2, 2])",
        "",
        "The same file also names:",
    ]
    assert lines[4].startswith("helper.py:7: Feedline lacks tf.GradientTape. Train with")
    assert (len(lines), done.returncode) == (5, 1)


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        ("import tensorflow as tf\ntf.random_uniform([])", "run it with --v1"),
        (
            "pass\nfrom tensorflow.python.ops import math_ops",
            "script.py:2: Feedline lacks tf.python",
        ),
        ("raise KeyError('its own')", "KeyError: 'its own'"),
    ],
)
def test_other_failures(run, script, wanted):
    done = run(script)
    assert wanted in done.stderr
    assert done.returncode == 1


def test_a_spawned_process_is_redirected_too(run):
    script = """
        import multiprocessing
        import tensorflow as tf

        def square(x):
            return int(tf.square(x))

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply_async(square, [7]).get(120))
    """
    assert run(script).stdout == "49\n"


@needs_keras
def test_tf_keras_trains_on_a_dataset(run):
    script = """
        import tensorflow as tf
        from tensorflow.keras.layers import Dense

        x = tf.reshape(tf.range(8.0) / 8, [8, 1])
        ds = tf.data.Dataset.from_tensor_slices((x, 2 * x)).batch(4)
        model = tf.keras.Sequential([Dense(1, kernel_initializer="zeros")])
        model.compile("sgd", "mse")
        history = model.fit(ds.repeat(), steps_per_epoch=2, epochs=2, validation_data=ds, verbose=0)
        first, second = history.history["val_loss"]
        print(second < first, model.predict(ds, verbose=0).shape)
    """
    done = run(script)
    assert done.stdout == "True (8, 1)\n", done.stderr


@needs_keras
@pytest.mark.skipif(importlib.util.find_spec("tensorflow"), reason="Keras can run on TensorFlow")
def test_keras_without_its_backend_says_what_to_set(run):
    done = run("from tensorflow import keras", env={"KERAS_BACKEND": "tensorflow"})
    assert "set KERAS_BACKEND=jax or KERAS_BACKEND=torch" in done.stderr


@needs_keras
@pytest.mark.skipif(importlib.util.find_spec("tensorflow"), reason="Keras can run on TensorFlow")
def test_keras_layers_run_in_a_map_or_name_feedlines_way(run):
    script = """
        import pathlib
        import tensorflow as tf
        from keras import layers, utils

        ds = tf.data.Dataset.from_tensor_slices(tf.ones([3, 4, 4, 1])).batch(2)
        print([x.shape[0] for x in ds.map(layers.RandomFlip())])
        pathlib.Path("photos/cats").mkdir(parents=True)
        pathlib.Path("photos/cats/a.png").touch()
        for call in (
            lambda: utils.image_dataset_from_directory("photos"),
            lambda: utils.timeseries_dataset_from_array([1, 2], None, 1),
            lambda: layers.Normalization().adapt(ds),
            layers.StringLookup,
            layers.TextVectorization,
        ):
            try:
                call()
            except ImportError as error:
                print(error)
    """
    done = run(script, env={"KERAS_BACKEND": "jax"})
    assert done.stdout.startswith("[2, 1]"), done.stderr
    assert done.stdout.count("needs the real TensorFlow") == 5
    assert "feedline.read(directory)" in done.stdout
    assert "keras.layers.StringLookup needs the real TensorFlow. Use tf.lookup" in done.stdout


def test_a_test_file_can_patch_tensorflow_by_name(run):
    script = """
        from unittest import mock
        import tensorflow as tf

        with mock.patch("tensorflow.io.gfile.glob", return_value=["a"]):
            print(tf.io.gfile.glob("*"), isinstance(tf.constant(1), tf.__internal__.EagerTensor))
    """
    assert run(script).stdout == "['a'] True\n"
