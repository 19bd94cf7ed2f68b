"""TensorFlow 1 programs that take `tf`, so that Feedline and TensorFlow run the same text."""

import numpy as np
import pytest

from feedline.engine import reset_default_graph


@pytest.fixture(autouse=True)
def new_default_graph():
    reset_default_graph()
    yield
    reset_default_graph()


def handwritten_producer(tf, raw_data, batch_size, num_steps):
    with tf.name_scope(None, "Windows", [raw_data, batch_size, num_steps]):
        ids = tf.convert_to_tensor(raw_data, name="raw_data", dtype=tf.int32)
        length = tf.size(ids) // batch_size
        rows = tf.reshape(ids[0 : batch_size * length], [batch_size, length])
        steps = (length - 1) // num_steps
        with tf.control_dependencies([tf.assert_positive(steps, message="too few ids")]):
            steps = tf.identity(steps, name="epoch_size")
        i = tf.train.range_input_producer(steps, shuffle=False).dequeue()
        pair = [
            tf.strided_slice(rows, [0, i * num_steps + n], [batch_size, (i + 1) * num_steps + n])
            for n in (0, 1)
        ]
        for window in pair:
            window.set_shape([batch_size, num_steps])
        return pair


OPTIMIZERS = {
    "descent": lambda train: train.GradientDescentOptimizer(0.1),
    "momentum": lambda train: train.MomentumOptimizer(0.05, 0.8),
    "nesterov": lambda train: train.MomentumOptimizer(0.05, 0.8, use_nesterov=True),
    "adagrad": lambda train: train.AdagradOptimizer(0.5),
    "rms_prop": lambda train: train.RMSPropOptimizer(0.02, momentum=0.5),
    "adam": lambda train: train.AdamOptimizer(0.05),
}


def small_network(tf, optimizer):
    """Names its nodes `loss`, `train` and `init`. Gives the feeds by name."""
    rng = np.random.default_rng(0)
    x = tf.placeholder(tf.float32, [None, 4], name="x")
    labels = tf.placeholder(tf.int64, [None], name="labels")
    first, second = (tf.Variable(rng.normal(size=n).astype("f4")) for n in [(4, 6), (6, 3)])
    bias = tf.get_variable("bias", [6], initializer=tf.constant_initializer(0.1))
    logits = tf.matmul(tf.tanh(tf.nn.bias_add(x @ first, bias)), second)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    loss = tf.reduce_mean(losses, name="loss")
    step = tf.train.get_or_create_global_step()
    OPTIMIZERS[optimizer](tf.train).minimize(loss, step, name="train")
    tf.global_variables_initializer()
    inputs = rng.normal(size=(30, 4))
    return {"x:0": inputs, "labels:0": inputs[:, :3].argmax(1)}


def _in_a_loop(tf, table, ids):
    def body(at, total):
        return at + 1, total + tf.gather(table, ids[at]) * 2

    return tf.while_loop(lambda at, _: at < 3, body, [0, tf.zeros([2])])[1]


LOOKUPS = {
    "lookup": lambda tf, table, ids: tf.nn.embedding_lookup(table, [ids]),
    "twice": lambda tf, table, ids: tf.gather(table, ids) * tf.gather(table, ids[0]),
    "masked": lambda tf, table, ids: tf.gather(table, ids) * [[1.0], [1.0], [0.0]],
    "max_norm": lambda tf, table, ids: tf.nn.embedding_lookup(table, ids, max_norm=0.5),
    "gather_nd": lambda tf, table, ids: tf.gather_nd(table, ids[:, None]),
    "cast": lambda tf, table, ids: tf.gather(tf.cast(tf.identity(table), tf.float64), ids),
    "a padding row": lambda tf, table, ids: tf.gather(tf.concat([[[0.0, 0.0]], table], 0), ids),
    "more columns": lambda tf, table, ids: tf.gather(tf.concat([tf.ones([5, 1]), table], 1), ids),
    "a loop": _in_a_loop,
    "branches": lambda tf, table, ids: tf.cond(
        ids[0] > 0, lambda: tf.gather(table, ids), lambda: tf.gather(table, ids) * 2
    ),
    "tied": lambda tf, table, ids: tf.matmul(tf.gather(table, ids), table, transpose_b=True),
    "scaled": lambda tf, table, ids: tf.gather(table * 2, ids),
}
CLIPS = {
    "none": lambda tf, grad: grad,
    "value": lambda tf, grad: tf.clip_by_value(grad, -0.1, 0.2),
    "norm": lambda tf, grad: tf.clip_by_norm(grad, 0.3),
    "global norm": lambda tf, grad: tf.clip_by_global_norm([grad], 0.3)[0][0],
}
BATCHES_OF_IDS = [[0, 1, 1], [2, 2, 0], [3, 0, 1]]


def embedding(tf, optimizer, lookup="lookup", clip="none"):
    """Names its nodes `ids`, `train`, `init` and `rows`."""
    table = tf.Variable(np.random.default_rng(0).normal(size=(5, 2)).astype("f4"))
    ids = tf.placeholder(tf.int32, [3], name="ids")
    (grad,) = tf.gradients(tf.reduce_sum(tf.sin(LOOKUPS[lookup](tf, table, ids))), [table])
    OPTIMIZERS[optimizer](tf.train).apply_gradients([(CLIPS[clip](tf, grad), table)], name="train")
    tf.identity(table, name="rows")
    tf.global_variables_initializer()


def tables_of(session):
    """The embedding at the start, and after each batch of ids."""
    session.run("init")
    tables = [session.run("rows:0")]
    for ids in BATCHES_OF_IDS:
        session.run("train", {"ids:0": ids})
        tables.append(session.run("rows:0"))
    return np.array(tables)


def losses_of(session, feeds, steps=30):
    session.run("init")
    return [session.run(["loss:0", "train"], feeds)[0] for _ in range(steps)]


def until_the_end(tf, session, fetches):
    results = []
    try:
        while len(results) < 10_000:
            results.append(session.run(fetches))
    except tf.errors.OutOfRangeError:
        return results
    raise AssertionError("There was no end.")


def scoped_names(tf):
    """The names that scopes give to variables and nodes."""
    names = []

    def layer():
        with tf.variable_scope(None, "layer"):
            names.append(tf.get_variable("w", [2]).name)
            names.append(tf.constant(0, name="c").name)

    for reuse in (None, True):
        with tf.variable_scope("model", reuse=reuse) as model:
            layer()
            layer()
    with tf.name_scope("outer"), tf.variable_scope(model, reuse=tf.AUTO_REUSE):
        names += [tf.get_variable("b", []).name, tf.Variable(0, name="b").name]
    with tf.variable_scope("a"), tf.variable_scope("b") as inner:
        names += [inner.name, inner.original_name_scope, tf.Variable(0).name, tf.Variable(0).name]
    tf.train.AdamOptimizer().minimize(tf.reduce_sum(tf.trainable_variables("model/layer/")[0]))
    return names + [variable.name for variable in tf.global_variables()]


def reader_cases(tf, folder):
    """Two epochs of keys and records from each kind of reader."""
    (folder / "t").write_bytes(b"h\nab\ncd\n")
    with tf.python_io.TFRecordWriter(str(folder / "r")) as writer:
        writer.write(b"one")
        writer.write(b"")
    readers = {
        "records": (tf.TFRecordReader(), "r"),
        "fixed": (tf.FixedLengthRecordReader(3, header_bytes=1, footer_bytes=1), "t"),
        "lines": (tf.TextLineReader(skip_header_lines=1), "t"),
        "whole": (tf.WholeFileReader(), "t"),
    }
    reads = {
        name: tuple(reader.read(tf.train.string_input_producer([str(folder / file)], 2)))
        for name, (reader, file) in readers.items()
    }
    with tf.Session() as session:
        session.run(tf.local_variables_initializer())
        tf.train.start_queue_runners(coord=tf.train.Coordinator())
        return {name: until_the_end(tf, session, read) for name, read in reads.items()}


def old_spellings(tf):
    """The results of calls that TensorFlow 2 spells otherwise, and what they must be."""
    m = tf.constant([[1, 5], [7, 3]])
    cases = [
        (tf.reduce_sum(m, reduction_indices=[1], keep_dims=True), [[6], [10]]),
        (tf.argmax(m, dimension=1), [1, 0]),
        (tf.where([True, False], m, -m), [[1, 5], [-7, -3]]),
        (tf.gather(m, [1], None, "name", 1), [[5], [3]]),
        (tf.div(m, 2), [[0, 2], [3, 1]]),
        (tf.to_int64(tf.to_int32([1.9])), [1]),
        (tf.squeeze(tf.expand_dims(m, dim=0), squeeze_dims=[0]), [[1, 5], [7, 3]]),
        (tf.nn.dropout([1.0, 2.0], 1.0), [1, 2]),
        (tf.nn.in_top_k(tf.to_float(m), [1, 1], 1), [True, False]),
        (
            tf.nn.conv2d(
                tf.ones([1, 2, 2, 1]),
                filter=tf.ones([2, 2, 1, 1]),
                strides=[1] * 4,
                padding="VALID",
            ),
            [[[[4]]]],
        ),
        (tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0]) + 1, 4),
        (tf.cond(m[0, 0] > 0, fn1=lambda: m[0], fn2=lambda: m[1]), [1, 5]),
        (tf.string_split(["a,b;;c"], delimiter=",;").values, [b"a", b"b", b"c"]),
        (
            tf.sparse_tensor_to_dense(tf.strings.split(["a b", "c"]), ""),
            [[b"a", b"b"], [b"c", b""]],
        ),
        (tf.string_to_number("3", tf.int32), 3),
        (tf.decode_raw("ab", tf.uint8), [97, 98]),
        (tf.decode_csv("1,", [[0], [9]]), [1, 9]),
        (tf.image.resize_images([[[0.0], [4.0]]], [1, 4])[0, :, 0], [0, 2, 4, 4]),
        (tf.image.resize_bilinear([[[[1]]]], [1, 1])[0, 0, 0] + 0.5, [1.5]),
        (
            tf.image.resize_bilinear([[[[0], [4]]]], [1, 4], half_pixel_centers=True)[0, 0, :, 0],
            [0, 1, 3, 4],
        ),
        (tf.verify_tensor_all_finite(1.0, "never"), 1),
        (tf.bitwise.invert(0), -1),
        (tf.queue.FIFOQueue(1, tf.int32).size(), 0),
        (tf.image.resize_image_with_crop_or_pad([[[1]]], 1, 3)[0, :, 0], [0, 1, 0]),
        (tf.random_crop(tf.ones([3, 3]), [1, 2]), [[1, 1]]),
        (tf.random_uniform([2], 3, 4, tf.int32), [3, 3]),
        (tf.truncated_normal([2], 1.0, 0.0), [1, 1]),
    ]
    tensors, expected = zip(*cases)
    return tf.Session().run(tensors), expected
