import gzip
import random

import numpy as np
import pytest
from graph_programs import losses_of, new_default_graph, small_network  # noqa: F401
from real_data import DATA, needs_real_data

from feedline.compat import tf1 as tf
from feedline.engine import errors


def imported(graph_def):
    with tf.Graph().as_default():
        tf.import_graph_def(graph_def, name="")
        return tf.Session()


@pytest.mark.parametrize("as_text", [False, True])
def test_a_training_graph_survives_a_file(tmp_path, as_text):
    feeds = small_network(tf, "adam")
    tf.train.write_graph(tf.get_default_graph(), tmp_path, "graph", as_text)
    path = tmp_path / "graph"
    session = imported(path.read_text() if as_text else path.read_bytes())
    assert losses_of(session, feeds) == losses_of(tf.Session(), feeds)


def test_input_map_and_return_elements():
    with tf.Graph().as_default() as graph:
        tf.square(tf.placeholder(tf.float32, name="x"), name="y")
    y, node = tf.import_graph_def(graph.as_graph_def(), {"x:0": 3.0}, ["y:0", "y"])
    (z,) = tf.import_graph_def(graph.as_graph_def(), {"x": y}, ["y:0"])
    assert (node.name, z.name, tf.Session().run(z)) == ("import/y", "import_1/y:0", 81)


ONE = """node { name: "one" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape { %s } int_val: 1 } } } }
"""


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ('node { name: "fft" op: "FFT" input: "one" }', errors.NotFoundError, "'fft'.*'FFT'"),
        ('node { name: "n" op: "Neg" input: "two" }', ValueError, "'n' has the unknown input"),
        ('node { name: "n" op: "Neg" input: "one:1" }', ValueError, "'n'.*no 'one:1'"),
        ('node { name: "n" op: "Neg" input: "n" }', ValueError, r"cycle.*\['n'\]"),
        ('node { name: "n" op: "Neg" }', ValueError, "'n'.*takes 1 inputs"),
        ('node { name: "one" op: "NoOp" }', ValueError, "Two nodes are named 'one'"),
        ('node { name: "n" op: "Const" }', ValueError, "'n'"),
        ('node { name: "n" op: "Placeholder" }', ValueError, "'n'"),
        ('node { name: "n" op: ', ValueError, "damaged"),
        ("node { attr { value { func {" * 50_000, errors.ResourceExhaustedError, "nesting"),
        (
            ONE.replace("one", "vast") % "dim { size: 1000000000000 }",
            errors.ResourceExhaustedError,
            "'vast'",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_graph_def_is_named_and_changes_nothing(text, error, message):
    with pytest.raises(error, match=message) as caught:
        tf.import_graph_def(ONE % "" + text)
    assert f"imported at {__file__}:" in str(caught.value)
    assert tf.get_default_graph().get_operations() == []


def test_an_attribute_that_would_change_the_result_is_not_ignored():
    tf.nn.bias_add(tf.ones([2, 2, 2]), tf.ones([2]), name="sum")
    graph_def = tf.get_default_graph().as_graph_def()
    graph_def.node[-1].attr["novelty"].b = True
    with pytest.raises(errors.UnimplementedError, match=r"novelty=True.*'sum'"):
        imported(graph_def)


def test_python_functions_are_refused_by_name():
    tf.py_func(abs, [1], tf.int32, name="callback")
    with pytest.raises(ValueError, match=r"'callback'.*Build this part of the graph in Python"):
        imported(tf.get_default_graph().as_graph_def())


def test_changed_bytes_give_only_the_promised_errors():
    small_network(tf, "descent")
    sound, rng = (
        tf.get_default_graph().as_graph_def().SerializeToString(deterministic=True),
        random.Random(0),
    )
    refused = 0
    for _ in range(150):
        damaged = bytearray(sound)
        damaged[rng.randrange(len(sound))] = rng.randrange(256)
        try:
            imported(bytes(damaged))
        except (ValueError, errors.OpError):
            refused += 1
    assert refused > 75


def real(name):
    path = DATA / "graphdefs" / name
    return imported(path.read_text() if name.endswith("txt") else path.read_bytes())


@needs_real_data
def test_real_arithmetic():
    assert real("rust_addition.pb").run("z:0", {"x:0": 2, "y:0": 40}) == 42
    assert real("rust_multiplication.pb").run("c:0", {"a:0": 6, "b:0": 7}) == 42
    x = np.arange(6).reshape(2, 3)
    assert (real("ngraph_axpy.pbtxt").run("add:0", {"x:0": x, "y:0": x}) == 6 * x).all()


@needs_real_data
def test_the_real_regression_trains():
    session, x = real("rust_regression.pb"), np.linspace(0, 1, 100)
    session.run("init")
    for _ in range(200):
        session.run("train", {"x:0": x, "y:0": 0.1 * x + 0.3})
    np.testing.assert_allclose(np.ravel(session.run(["w:0", "b:0"])), [0.1, 0.3], atol=1e-3)


@needs_real_data
def test_the_real_frozen_network_reads_digits():
    def read(name, header):
        content = gzip.decompress((DATA / f"mnist/t10k-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, "u1", offset=header)

    images = read("images-idx3", 16).reshape(-1, 10, 784) / 255
    session = real("utensor_mnist_mlp.pb")
    guesses = np.ravel([session.run("y_pred:0", {"x:0": batch}) for batch in images])
    assert (guesses == read("labels-idx1", 8)).mean() > 0.9
