"""Each family of ops on numbers, for each element and on whole batches."""

import numpy as np
from library import tf

from .case import Check, case


def _each(values, function):
    return tf.data.Dataset.from_tensor_slices(values).map(function).batch(64)


def _batched(values, function, size=64):
    return tf.data.Dataset.from_tensor_slices(values).batch(size).map(function)


def _signal(x):
    return tf.tanh(tf.math.log(x + 1) * 3 - tf.sqrt(x)) / 2


@case
def arithmetic(data):
    return _each(data.floats(3000, 16), _signal)


@case
def arithmetic_on_large_batches(data):
    return _batched(data.floats(512, 10_000), _signal)


def _standardized(x):
    return (x - tf.reduce_mean(x, -1, True)) / (tf.reduce_max(x, -1, True) + 1)


@case
def reductions(data):
    return _each(data.floats(3000, 32), _standardized)


@case
def reductions_on_large_batches(data):
    return _batched(data.floats(512, 10_000), _standardized)


@case
def comparisons(data):
    return _each(data.floats(3000, 16), lambda x: tf.where((x > 0.2) & (x < 0.8), x, -x))


@case
def one_hot(data):
    return _each(data.integers(100, 3000), lambda label: tf.one_hot(label, 100))


@case
def reshape_and_transpose(data):
    return _each(
        data.floats(3000, 192), lambda x: tf.transpose(tf.reshape(x, [8, 8, 3]), [2, 0, 1])
    )


@case
def slice_and_join(data):
    def shifted(x):
        return tf.stack([x[:-1], x[1:]]), tf.concat([x[8:], x[:8]], 0)

    return _each(data.integers(1000, 3000, 33), shifted)


@case
def pad_and_tile(data):
    return _each(data.floats(3000, 12), lambda x: tf.tile(tf.pad(x, [[2, 2]]), [2]))


@case
def embedding_lookup(data):
    table = tf.constant(data.floats(10_000, 32))
    return _each(data.integers(10_000, 3000, 20), lambda ids: tf.gather(table, ids))


@case
def boolean_mask(data):
    return _each(data.floats(2000, 32), lambda x: tf.reduce_sum(tf.boolean_mask(x, x > 0.5)))


@case
def scatter(data):
    def counts(ids):
        return tf.scatter_nd(ids[:, None], tf.ones_like(ids), [50])

    return _each(data.integers(50, 2000, 10).astype(np.int32), counts)


@case
def sort_and_top_k(data):
    return _each(data.floats(2000, 64), lambda x: (tf.sort(x), tf.math.top_k(x, 5).values))


@case
def cumsum_and_argmax(data):
    return _each(data.floats(3000, 32), lambda x: (tf.cumsum(x), tf.argmax(x)))


@case
def bucketize(data):
    edges = tf.constant(np.linspace(0, 1, 20, dtype=np.float32))
    return _batched(data.floats(20_000), lambda x: tf.searchsorted(edges, x), 128)


@case
def matmul_and_softmax(data):
    weights = tf.constant(data.floats(64, 10))
    return _each(data.floats(2000, 4, 64), lambda x: tf.nn.softmax(tf.matmul(x, weights)))


@case(check=Check.SHAPES)
def random_noise(data):
    return _each(
        data.floats(3000, 32), lambda x: x + tf.random.normal([32]) * tf.random.uniform([])
    )


@case
def ragged_to_tensor(data):
    lengths = data.integers(30, 4000)
    rows = tf.RaggedTensor.from_row_lengths(np.arange(lengths.sum()), lengths)
    return _batched(rows, lambda batch: (batch + 1)[:, :16].to_tensor())


@case
def cond(data):
    return _each(data.floats(3000, 16), lambda x: tf.cond(x[0] < 0.5, lambda: -x, lambda: x * 2))


@case
def while_loop(data):
    def halvings(number):
        return tf.while_loop(lambda x, _: x > 1, lambda x, n: (x // 2, n + 1), (number, 0))[1]

    return _each(data.integers(1000, 1000), halvings)


@case
def map_fn(data):
    return _each(data.floats(500, 8, 4), lambda x: tf.map_fn(lambda row: row * 2 + 1, x))


@case
def map_fn_over_a_batch(data):
    return _batched(data.floats(2048, 32), lambda batch: tf.map_fn(_standardized, batch))


@case
def scan_op(data):
    return _each(data.floats(500, 10), lambda x: tf.scan(lambda mean, y: 0.9 * mean + 0.1 * y, x))


def _training(data, steps, shapes, model):
    """An epoch of steps on digits, from the same weights each time. It gives the losses."""
    v1 = tf.compat.v1
    images = data.array("images", 64 * steps).astype(np.float32) / 255
    batches = list(zip(np.split(images, steps), np.split(data.array("labels", 64 * steps), steps)))
    with tf.Graph().as_default():
        x, y = v1.placeholder(tf.float32, [None, 28, 28, 1]), v1.placeholder(tf.int64, [None])
        weights = [v1.Variable((data.floats(*shape) - 0.5) / 10) for shape in shapes]
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=model(x, *weights))
        loss = tf.reduce_mean(losses)
        step = v1.train.GradientDescentOptimizer(0.1).minimize(loss)
        start, session = v1.global_variables_initializer(), v1.Session()

    def epoch():
        session.run(start)
        return (session.run([loss, step], {x: batch, y: labels})[0] for batch, labels in batches)

    return epoch


@case(tolerance=1e-3)
def dense_training_step(data):
    def model(x, hidden, output):
        return tf.matmul(tf.nn.relu(tf.matmul(tf.reshape(x, [-1, 784]), hidden)), output)

    return _training(data, 40, [(784, 128), (128, 10)], model)


@case(tolerance=1e-3)
def convolutional_training_step(data):
    def model(x, filters, output):
        pooled = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, filters, 1, "SAME")), 2, 2, "SAME")
        return tf.matmul(tf.reshape(pooled, [-1, 14 * 14 * 16]), output)

    return _training(data, 8, [(5, 5, 1, 16), (14 * 14 * 16, 10)], model)
