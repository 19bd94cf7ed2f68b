"""The array ops of a well-known TensorFlow 1 tutorial, with the results that it prints."""

import pytest

from feedline import engine as tf

A = [1, 2, 3, 4, 5, 0, 9, 8, 7, 6]
M = [[6, 5, 4, 3, 2, 1], [0, 1, 2, 9, 8, 7]]
N = [[6, 5, 4], [0, 1, 2]]
BORDER = [[1, 1], [2, 2]]

RESULTS = {
    "tf.slice(A, [2], [3])": [3, 4, 5],
    "tf.slice(M, [0, 2], [2, 2])": [[4, 3], [2, 9]],
    "tf.slice(M, [0, 2], [2, -1])": [[4, 3, 2, 1], [2, 9, 8, 7]],
    "tf.tile([1, 2, 3], [3])": [1, 2, 3] * 3,
    "tf.tile(N, [2, 2])": [[6, 5, 4, 6, 5, 4], [0, 1, 2, 0, 1, 2]] * 2,
    "tf.pad(N, BORDER, 'CONSTANT')": [
        [0] * 7,
        [0, 0, 6, 5, 4, 0, 0],
        [0, 0, 0, 1, 2, 0, 0],
        [0] * 7,
    ],
    "tf.pad(N, BORDER, 'REFLECT')": [[2, 1, 0, 1, 2, 1, 0], [4, 5, 6, 5, 4, 5, 6]] * 2,
    "tf.pad(N, BORDER, 'SYMMETRIC')": [[5, 6, 6, 5, 4, 4, 5]] * 2 + [[1, 0, 0, 1, 2, 2, 1]] * 2,
    "tf.pad(tf.ones([1] * 9, tf.int32), [[0, 0]] * 8 + [[1, 0]])": [[[[[[[[[0, 1]]]]]]]]],
    "tf.stack([[1, 3, 5], [2, 4, 6]])": [[1, 3, 5], [2, 4, 6]],
    "tf.stack([N, N])": [N, N],
    "tf.unstack(tf.stack([[1, 3, 5], [2, 4, 6]]))[1]": [2, 4, 6],
    "tf.reverse(M, [True, False])": [[7, 8, 9, 2, 1, 0], [1, 2, 3, 4, 5, 6]],
    "tf.transpose([1, 3, 5])": [1, 3, 5],
    "tf.transpose(N, perm=[0, 1])": N,
    "tf.gather(A, [2, 5, 2, 5])": [3, 0, 3, 0],
    "tf.gather(M, [[0, 0], [1, 1]])": [[M[0], M[0]], [M[1], M[1]]],
    "tf.one_hot([1, 2, 3, 4], 2)": [[0, 1], [0, 0], [0, 0], [0, 0]],
    "tf.one_hot([2, -1, 1], 3)": [[0, 0, 1], [0, 0, 0], [0, 1, 0]],
}


@pytest.mark.parametrize(("expression", "expected"), RESULTS.items())
def test_result(expression, expected):
    with tf.Graph().as_default(), tf.Session() as session:
        result = session.run(eval(expression))
    assert result.tolist() == expected
    assert result.dtype == ("float32" if "one_hot" in expression else "int32")


def test_dynamic_stitch_as_old_gradients_use_it():
    with tf.Graph().as_default() as graph, tf.Session() as session:
        inputs = [tf.constant(x) for x in ([0, 1, 2], [1], [4, 5, 6], [1])]
        builder = graph.op_builder("DynamicStitch", "sizes").add_input_list(inputs)
        assert session.run(builder.set_attr("N", 2).build().output(0)).tolist() == [4, 1, 6]
