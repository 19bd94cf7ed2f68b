"""Wrong calls, with the error that each raises eagerly and in a session."""

import numpy as np
from op_runs import Call, run_eagerly, run_in_session

from feedline.engine.errors import InvalidArgumentError, UnimplementedError

INPUTS = {
    "m": np.ones((2, 3), np.float32),
    "v": np.ones(2, np.float32),
    "i": np.ones(2, np.int32),
    "s": np.array([b"a", b"b"], object),
}

AS_IN_TENSORFLOW = {
    (InvalidArgumentError, ValueError): [
        "m + v",
        "tf.add_n([m, v])",
        "tf.where(m > 0, v, v)",
        "tf.bitcast(m, tf.float64)",
        "tf.reshape(m, [4])",
        "tf.reshape(m, [-1, -1])",
        "tf.reshape(m, [4, -1])",
        "tf.expand_dims(m, 3)",
        "tf.squeeze(m, 0)",
        "tf.ensure_shape(m, [None, 2])",
        "tf.transpose(m, [0])",
        "tf.reverse(m, [2])",
        "tf.reverse(m, [0, 0])",
        "tf.tile(m, [2])",
        "tf.broadcast_to(m, [3, 3])",
        "tf.stack([m, v])",
        "tf.unstack(m, 3)",
        "tf.concat([m, v], 0)",
        "tf.concat([m, tf.transpose(m)], 0)",
        "tf.concat([m, m], 2)",
        "tf.split(m, 2, 1)",
        "tf.split(m, [1, 1], 1)",
        "tf.fill([-1], 0)",
        "tf.fill([2], v)",
        "tf.zeros([2, -3])",
        "tf.range(0, 5, 0)",
        "tf.range(5, 0)",
        "tf.one_hot(i, -1)",
        "m[2]",
        "m[0, 0, 0]",
        "m[::0]",
        "m[..., ...]",
        "tf.slice(m, [0], [1])",
        "tf.pad(m, [[1, 1]])",
        "tf.pad(m, [[0, 0], [-1, 0]])",
        "tf.gather(v, [0], axis=1)",
        "tf.gather_nd(m, [[0, 0, 0]])",
        "tf.tensor_scatter_nd_update(v, [[0]], [1.0, 2.0])",
        "tf.reduce_sum(m, 2)",
        "tf.argmax(m, 2)",
        "tf.math.top_k(v, 3)",
        "tf.unique(m)",
        "m @ m",
        "tf.einsum('ij,jk->ik', m, m)",
        "tf.clip_by_value(v, m, m)",
        "tf.nn.bias_add(m, v)",
        "tf.nn.softmax_cross_entropy_with_logits(tf.transpose(m), m)",
        "tf.nn.conv2d(m[None, ..., None], tf.ones([1, 1, 2, 1]), 1, 'SAME')",
        "tf.nn.conv2d(m[None, ..., None], tf.ones([5, 1, 1, 1]), 1, 'VALID')",
        "tf.nn.max_pool2d(m, 2, 2, 'SAME')",
        "tf.random.normal([-2])",
        "tf.random.stateless_uniform([2], [1, 2, 3])",
        "tf.random.categorical(v, 1)",
    ],
    (InvalidArgumentError, TypeError): [
        "m + i",
        "tf.sqrt(i)",
        "tf.negative(tf.cast(i, tf.uint8))",
        "s < s",
        "m & m",
        "tf.logical_and(i, i)",
        "tf.where(m, m, m)",
        "tf.reshape(m, [2.0, 3.0])",
        "tf.stack([v, i])",
        "tf.concat([v, i], 0)",
        "tf.one_hot(v, 3)",
        "tf.gather(v, [0.0])",
        "tf.reduce_sum(s)",
        "tf.reduce_all(m)",
    ],
    (TypeError, TypeError): [
        "m / tf.cast(m, tf.float64)",
        "tf.constant(1.5, tf.int32)",
        "tf.constant([1, 2, 3], shape=[2, 2])",
        "tf.one_hot(i, 3, 1, 0.5)",
        "m[0.5]",
        "tf.cond(v[0] > 0, 1, 2)",
        "tf.debugging.assert_type(v, tf.int32)",
    ],
    (InvalidArgumentError, InvalidArgumentError): [
        "i // 0",
        "i % 0",
        "tf.pad(m, [[2, 0], [0, 0]], 'REFLECT')",
        "tf.gather(v, [2])",
        "tf.gather(v, [-1])",
        "tf.gather_nd(m, [[0, 3]])",
        "tf.scatter_nd([[5]], [1.0], [2])",
        "tf.math.unsorted_segment_sum(v, [0, 2], 2)",
        "tf.math.unsorted_segment_max(v, [0, 2], 2)",
        "tf.math.segment_sum(v, [1, 0])",
        "tf.math.segment_max(v, [-1, 0])",
        "tf.argmax(m[:0])",
        "tf.cumsum(m, 2)",
        "tf.math.bincount(-i)",
        "tf.nn.embedding_lookup(m, [2])",
        "tf.nn.sparse_softmax_cross_entropy_with_logits([0, 3], m)",
        "tf.random.uniform([2], 3, 3, tf.int32)",
        "tf.debugging.Assert(v[0] > 9, [v])",
        "tf.debugging.assert_equal(v, 0.0)",
        "tf.debugging.assert_positive(-v)",
        "tf.debugging.assert_near(v, v + 1)",
        "tf.debugging.check_numerics(v / 0, 'v')",
    ],
    (ValueError, ValueError): [
        "tf.add_n([])",
        "tf.where(m > 0, m)",
        "tf.stack([m, m], 3)",
        "tf.unstack(m, axis=2)",
        "tf.constant([[1], [2, 3]])",
        "tf.pad(m, [[0, 0], [0, 0]], 'WRAP')",
        "tf.boolean_mask(m, [True, False, True])",
        "tf.boolean_mask(m, True)",
        "tf.sequence_mask(i, [3])",
        "tf.sort(v, direction='UP')",
        "m @ v",
        "tf.nn.dropout(v, 1.0)",
        "tf.nn.dropout(i, 0.5)",
        "tf.nn.sparse_softmax_cross_entropy_with_logits([[0, 1, 0], [1, 0, 0]], m)",
        "tf.nn.sigmoid_cross_entropy_with_logits(v, m)",
        "tf.random.uniform([2], dtype=tf.int32)",
        "tf.TensorArray(tf.float32, 2).write(0, v).write(1, m).stack()",
        "tf.debugging.assert_rank(v, 2)",
    ],
    (None, InvalidArgumentError): [
        "tf.numpy_function(lambda a: a.astype(float), [v], tf.float32)",
    ],
}

# TensorFlow finds these later, raises another type, raises nothing, or crashes.
UNLIKE_TENSORFLOW = {
    (TypeError, TypeError): [
        "i + 1.5",
        "tf.add(s, 1)",
    ],
    (InvalidArgumentError, InvalidArgumentError): [
        "i ** -1",
        "tf.repeat(v, [2, -1])",
        "tf.TensorArray(tf.float32, 2).write(2, 1.0).stack()",
    ],
    (InvalidArgumentError, ValueError): [
        "tf.transpose(m, [0, 0])",
        "tf.tile(m, [1, -1])",
        "tf.slice(m, [0, 2], [1, 2])",
        "tf.slice(m, [-1, 0], [1, 1])",
        "tf.repeat(m, [1, 2, 3], axis=0)",
        "tf.reduce_sum(m, [0, 0])",
        "tf.nn.softmax(v[0])",
    ],
    (ValueError, ValueError): [
        "tf.nn.conv2d(m[None, ..., None], tf.ones([1, 1, 1, 1]), 1, 'FULL')",
    ],
    (UnimplementedError, UnimplementedError): [
        "tf.cast(s, tf.int32)",
    ],
}


def rows(table):
    """Each expression, with the names of its two errors."""
    return [
        (expression, [error and error.__name__ for error in errors])
        for errors, expressions in table.items()
        for expression in expressions
    ]


def errors_of(library, expression):
    names = []
    for run in (run_eagerly, run_in_session):
        try:
            run(library, Call(expression, "", INPUTS), list(INPUTS.values()))
            names.append(None)
        except Exception as error:
            names.append(type(error).__name__)
    return names
