"""The same graph programs in Feedline and TensorFlow, and the GraphDefs of each in the other."""

import functools
import inspect

import numpy as np
import pytest
import tensorflow.compat.v1 as real
from google.protobuf import text_format
from graph_programs import (
    CLIPS,
    LOOKUPS,
    OPTIMIZERS,
    embedding,
    handwritten_producer,
    losses_of,
    old_spellings,
    reader_cases,
    scoped_names,
    small_network,
    tables_of,
)

from feedline.compat import namespaces, tf1


def in_both(program):
    results = []
    for tf in (tf1, real):
        with tf.Graph().as_default():
            results.append(program(tf))
    return results


def session_on(tf, graph_def, as_text=False):
    if tf is real:
        parse = text_format.Parse if as_text else lambda data, empty: empty.FromString(data)
        content = str(graph_def) if as_text else graph_def.SerializeToString()
        graph_def = parse(content, real.GraphDef())
    elif as_text:
        graph_def = str(graph_def)
    with tf.Graph().as_default():
        tf.import_graph_def(graph_def, name="")
        return tf.Session()


def many_layers(tf):
    """Convolution, pooling, an embedding, a recurrence and most activations."""
    rng = np.random.default_rng(0)
    filters, table, weights = (
        tf.Variable(rng.normal(size=shape).astype("f4")) for shape in [(3, 3, 1, 2), (5, 4), (8, 8)]
    )
    images = tf.placeholder(tf.float32, [None, 4, 4, 1], "images")
    maps = tf.nn.relu(tf.nn.conv2d(images, filters, [1] * 4, "SAME"))
    maps = tf.nn.max_pool(maps, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    state = tf.reshape(maps, [-1, 8])[:, ::2]
    for word in tf.unstack(tf.nn.embedding_lookup(table, [[0, 1], [4, 1]]), axis=1):
        gate, new = tf.split(tf.concat([word, state], 1) @ weights, 2, 1)
        state = tf.sigmoid(gate) * tf.tanh(new)
    for activation in (
        tf.nn.leaky_relu,
        tf.nn.softplus,
        tf.sqrt,
        tf.reciprocal,
        tf.nn.relu6,
        tf.rsqrt,
    ):
        state = activation(state)
    losses = tf.nn.softmax_cross_entropy_with_logits(labels=tf.one_hot([0, 3], 4), logits=state)
    loss = tf.add(tf.reduce_mean(losses), tf.nn.l2_loss(filters) / 100, name="loss")
    grads, _ = tf.clip_by_global_norm(tf.gradients(loss, [filters, weights]), 0.5)
    optimizer = tf.train.GradientDescentOptimizer(0.1)
    steps = [optimizer.apply_gradients(zip(grads, [filters, weights]))]
    with tf.control_dependencies(grads):
        steps.append(optimizer.minimize(loss, var_list=[table]))
    tf.group(*steps, name="train")
    tf.global_variables_initializer()
    return {"images:0": rng.normal(size=(2, 4, 4, 1))}


def assert_all_agree(model, as_text):
    """Whoever builds the graph, and whoever runs it."""
    built = in_both(lambda tf: (model(tf), tf.get_default_graph().as_graph_def()))
    curves = [
        losses_of(session_on(runner, graph_def, as_text), feeds)
        for feeds, graph_def in built
        for runner in (real, tf1)
    ]
    assert curves[2][-1] < curves[2][0]
    np.testing.assert_allclose(curves, [curves[2]] * 4, rtol=2e-4)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_optimizers_agree(optimizer):
    assert_all_agree(lambda tf: small_network(tf, optimizer), as_text=optimizer == "adam")


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(
    ("lookup", "clip"), [*((x, "none") for x in LOOKUPS), *(("twice", x) for x in list(CLIPS)[1:])]
)
def test_optimizers_move_the_same_rows_of_an_embedding(optimizer, lookup, clip, request):
    if lookup == "a loop":  # TensorFlow 2's make the gradient dense, and TensorFlow 1's add row 0.
        real.disable_control_flow_v2()
        request.addfinalizer(real.enable_control_flow_v2)
    ours, theirs = in_both(
        lambda tf: embedding(tf, optimizer, lookup, clip) or tables_of(tf.Session())
    )
    np.testing.assert_allclose(ours, theirs, rtol=2e-5, atol=1e-6)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_either_library_runs_the_others_steps_on_an_embedding(optimizer):
    built = in_both(lambda tf: embedding(tf, optimizer) or tf.get_default_graph().as_graph_def())
    tables = [tables_of(session_on(runner, x)) for x in built for runner in (real, tf1)]
    np.testing.assert_allclose(tables, [tables[2]] * 4, rtol=2e-5, atol=1e-6)


@pytest.mark.parametrize("use_resource", [True, False])
def test_gradients_of_many_layers_agree(use_resource):
    def model(tf):
        with tf.variable_scope("", use_resource=use_resource):
            return many_layers(tf)

    assert_all_agree(model, as_text=use_resource)


def test_tensorflow_runs_random_initializers():
    with tf1.Graph().as_default() as graph:
        tf1.set_random_seed(1)
        tf1.get_variable("uniform", [100, 200])
        tf1.get_variable("normal", [100, 200], initializer=tf1.glorot_normal_initializer())
        tf1.global_variables_initializer()
    session = session_on(real, graph.as_graph_def())
    session.run("init")
    values = session.run([f"{name}/Read/ReadVariableOp:0" for name in ("uniform", "normal")])
    np.testing.assert_allclose(np.var(values, (1, 2)), 2 / 300, rtol=0.05)


def test_control_flow_in_a_text_file_is_named():
    with real.Graph().as_default() as graph:
        v = real.Variable(1)
        real.cond(real.placeholder(real.bool), lambda: v.assign(2), lambda: v + 0, name="choice")
    with pytest.raises((ValueError, tf1.errors.NotFoundError), match="'choice"):
        session_on(tf1, graph.as_graph_def(), as_text=True)


def test_scopes_give_the_same_names():
    ours, theirs = in_both(scoped_names)
    assert ours == theirs


def test_readers_give_the_same_keys(tmp_path):
    ours, theirs = in_both(lambda tf: reader_cases(tf, tmp_path))
    assert ours == theirs


def test_old_spellings_have_these_results_in_tensorflow():
    with real.Graph().as_default():
        for result, expected in zip(*old_spellings(real), strict=True):
            np.testing.assert_array_equal(result, expected)


def test_the_producer_gives_the_same_windows():
    def windows(tf):
        pair = handwritten_producer(tf, list(range(100)), 3, 7)
        with tf.Session() as session:
            tf.train.start_queue_runners(coord=tf.train.Coordinator())
            return [session.run(pair) for _ in range(30)]

    np.testing.assert_array_equal(*in_both(windows), strict=True)


def test_mistakes_raise_the_same_types():
    def error_types(tf):
        x, v, session = tf.placeholder(tf.float32, [2]), tf.Variable(0), tf.Session()
        loose = tf.placeholder(tf.float32)
        with tf.Graph().as_default():
            stranger = tf.constant(1.0)
        cycle = tf.GraphDef(node=[{"name": "a", "op": "NoOp", "input": ["^b"]}])
        lacking = tf.GraphDef(node=[{"name": "a", "op": "Unheard"}])
        names = []
        for mistake in [
            lambda: session.run(x),
            lambda: session.run(x, {x: [1]}),
            lambda: session.run(x, {x: ["a", "b"]}),
            lambda: session.run(x + loose, {x: [1, 2], loose: [1, 2, 3]}),
            lambda: x + tf.ones([3]),
            lambda: x + v,
            lambda: session.run(v),
            lambda: session.run(stranger),
            lambda: session.run(x, {stranger: 1}),
            lambda: x + stranger,
            lambda: session.run("absent:0"),
            lambda: session.run(x, {"absent:0": 1}),
            lambda: session.run(None),
            lambda: x.graph.get_tensor_by_name("absent:0"),
            lambda: tf.import_graph_def(cycle),
            lambda: tf.import_graph_def(lacking),
        ]:
            with pytest.raises(Exception) as caught:  # noqa: PT011
                mistake()
            names.append(caught.typename)
        return names

    ours, theirs = in_both(error_types)
    assert ours == theirs


def positional(function):
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]


def test_no_argument_stands_in_the_place_of_another():
    """Among the first five, a parameter that both libraries have has the same position."""
    compared, moved = 0, {}
    for path, names in namespaces.walk("tf1"):
        for place in (f"{path}.{name}" for name in names):
            ours = namespaces.resolve(place)
            theirs = functools.reduce(lambda x, y: getattr(x, y, None), place.split(".")[1:], real)
            if inspect.isfunction(ours) and inspect.isfunction(theirs):
                ours, theirs = positional(ours)[:5], positional(theirs)
                compared += 1
                if any(theirs.index(p) != ours.index(p) for p in {*ours} & {*theirs} - {"name"}):
                    moved[place] = ours, theirs
    assert (moved, compared > 400) == ({}, True)
