"""Ops as input functions use them."""

import numpy as np
import pytest

from feedline import engine as tf
from feedline.pipeline import Dataset


def mapped(function, count=300):
    return list(Dataset.range(count).map(function).as_numpy_iterator())


def test_a_decorated_function_may_use_pythons_if():
    @tf.function
    def halve(x):
        return x // 2 if x % 2 == 0 else x

    assert mapped(halve) == [x // 2 if x % 2 == 0 else x for x in range(300)]


def test_callbacks_and_prints_run_once_for_each_element_in_order(capsys):
    seen = []

    def function(x):
        tf.print(x, end=",")
        return tf.numpy_function(lambda x: seen.append(x) or x + 1, [x], tf.int64)

    assert (mapped(function, 3), seen) == ([1, 2, 3], [0, 1, 2])
    assert capsys.readouterr().err == "0,1,2,"


def test_an_assertion_runs_though_nothing_uses_it_and_fails_at_its_element():
    def function(x):
        tf.debugging.assert_less(x, 200, "too large")
        return x

    iterator = Dataset.range(300).map(function).as_numpy_iterator()
    assert [next(iterator) for _ in range(200)] == list(range(200))
    with pytest.raises(tf.errors.InvalidArgumentError, match="too large"):
        next(iterator)


def test_draws_in_loops_and_callbacks_differ_and_repeat_with_the_epoch():
    def draw(_=None):
        return tf.random.uniform([], dtype=tf.float64)

    def function(x):
        called = [tf.py_function(draw, [], tf.float64) for _ in range(2)]
        return tf.concat([[draw(), *called], tf.map_fn(draw, tf.zeros(3, tf.float64))], 0)

    dataset = Dataset.range(20).map(function)
    first, again, later = (np.array(list(dataset.iterator(epoch=n))) for n in (0, 0, 1))
    assert (first == again).all()
    assert len(np.unique([first, later])) == 2 * 20 * 6


def test_equality_compares_values_eagerly_and_in_a_map():
    assert mapped(lambda x: (x == 1, x != 1), 2) == [(False, True), (True, False)]
    assert (tf.constant(["a", ""]) != "").numpy().tolist() == [True, False]
    assert not tf.constant([1, 2]) == [1, 2, 3]  # noqa: SIM201
