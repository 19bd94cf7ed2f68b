"""A loop takes each turn once for a whole chunk, and gives each row what it gets alone."""

from unittest import mock

import numpy as np
import pytest

from feedline.compat import tf
from feedline.engine.core.chunked import run_chunk
from feedline.engine.core.columns import row_of
from feedline.engine.core.context import ElementContext
from feedline.engine.core.plan import Plan
from feedline.engine.core.tracing import trace

LENGTHS = np.array([3, 0, 5, 1, 3, 9, 2, 5, 4, 7, 2, 6], np.int32)
VALUES = np.random.default_rng(0).random((len(LENGTHS), 4, 2), np.float32)
CONTEXT = ElementContext(None, 1, 0, np.arange(len(LENGTHS)) + 5)


def repeat(times, step, state):
    return tf.while_loop(lambda i, _: i < times, lambda i, z: (i + 1, step(i, z)), (0, state))[1]


def written(count, x):
    return repeat(count, lambda i, array: array.write(i, x * 2 + x[0]), tf.TensorArray(x.dtype, 9))


EVEN = {
    "map_fn": lambda n, x: tf.map_fn(lambda row: row * x[0], x),
    "nested map_fn": lambda n, x: tf.map_fn(lambda row: tf.map_fn(tf.sqrt, row), x),
    "scan": lambda n, x: tf.scan(lambda total, row: total / 2 + row, x),
    "draws": lambda n, x: tf.map_fn(lambda row: row + tf.random.uniform([2]), x),
    "a branch on the turn": lambda n, x: repeat(
        4, lambda i, z: tf.cond(i > 1, lambda: -z, lambda: z + 1), x
    ),
}
UNEVEN = {
    "other lengths": lambda n, x: repeat(n, lambda i, z: z * x + 1, x),
    "draws at other lengths": lambda n, x: repeat(n, lambda i, z: z + tf.random.normal([]), x),
    "a growing shape": lambda n, x: repeat(n, lambda i, z: tf.concat([z, x], 0), x),
    "strings": lambda n, x: repeat(n, lambda i, z: z + tf.strings.as_string(i + n), ""),
    "gaps": lambda n, x: written(2, x).stack(),
    "writes at other lengths": lambda n, x: written(n + 1 - n // 9, x).stack(),
    "reads at other places": lambda n, x: written(9, x).read(n % 9),
    "reads in a branch": lambda n, x: (
        lambda array: tf.cond(n > 2, lambda: array.read(1), lambda: array.read(0) + 1)
    )(written(2, x)),
    "a gradient": lambda n, x: tf.gradients(tf.map_fn(tf.square, x), x)[0],
}


def plan_of(function):
    return trace(function, [tf.TensorSpec([], tf.int32), tf.TensorSpec([4, 2], tf.float32)]).plan


@pytest.mark.parametrize("name", EVEN | UNEVEN)
def test_each_row_gets_what_it_gets_alone(name):
    plan = plan_of((EVEN | UNEVEN)[name])
    (column,) = run_chunk(plan, [LENGTHS, VALUES], len(LENGTHS), CONTEXT)
    for row, values in enumerate(VALUES):
        (alone,) = plan.run([LENGTHS[row, ...], values], CONTEXT.rows(row))
        np.testing.assert_array_equal(row_of(column, row), alone, strict=True)


@pytest.mark.parametrize("name", EVEN)
def test_no_row_takes_a_turn_alone(name):
    plan = plan_of(EVEN[name])
    with mock.patch.object(Plan, "run", side_effect=AssertionError):
        run_chunk(plan, [LENGTHS, VALUES], len(LENGTHS), CONTEXT)
