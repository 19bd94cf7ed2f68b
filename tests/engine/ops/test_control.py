"""Callbacks, effects and loops: what the table of cases cannot show."""

import io

import numpy as np
import pytest

from feedline import engine as tf
from feedline.engine.errors import InvalidArgumentError, OutOfRangeError
from feedline.engine.ops.printing import print_v1


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


def test_numpy_function_gets_plain_values_that_it_may_change(session):
    def edit(array, text):
        array += 1
        return array, text.upper(), 3

    x = tf.constant([1, 2])
    outputs = tf.numpy_function(edit, [x, "ab"], [tf.int32, tf.string, tf.int64])
    for _ in range(2):
        array, text, number = session.run(outputs)
        assert (array.tolist(), text, number) == ([2, 3], b"AB", 3)


def test_py_function_runs_ops_eagerly_while_a_graph_is_the_default(session):
    double = tf.py_function(Tout=tf.float32)(lambda x: tf.constant(2.0).numpy() * x)
    assert session.run(double(tf.constant(4.0))) == 8


def test_py_function_takes_and_gives_ragged_tensors(session):
    rows, spec = tf.ragged.constant([[1], [2, 3]]), tf.RaggedTensorSpec([None, None], tf.int32)
    assert session.run(tf.py_function(lambda x: x[1:], [rows], spec)).to_list() == [[2, 3]]


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (
            lambda: (np.float64(1), 1),
            InvalidArgumentError,
            "returned float64, but Tout says float32",
        ),
        (lambda: 1.0, InvalidArgumentError, "returned 1 values, but Tout lists 2"),
        (lambda: next(iter(())), OutOfRangeError, "no more values"),
        (lambda: {}["own"], KeyError, "own"),
    ],
)
def test_a_failing_function_says_why(session, function, error, message):
    with pytest.raises(error, match=message):
        session.run(tf.numpy_function(function, [], [tf.float32, tf.int32]))


def test_function_works_bare_with_arguments_and_on_methods():
    class Model:
        @tf.function(input_signature=[tf.TensorSpec([None], tf.float32)])
        def double(self, x):
            return x * 2

    @tf.function
    def scale(x, by=255):
        return {"scaled": x / by, "nothing": None, "one": 1}

    assert Model().double([1, 2]).dtype == tf.float32
    with pytest.raises(TypeError, match="input_signature"):
        Model().double([[1.0]])
    result = scale(np.uint8([255]))
    assert (result["scaled"].dtype, result["nothing"], result["one"].numpy()) == (
        tf.float32,
        None,
        1,
    )


def test_group_runs_each_of_its_inputs_once(session):
    stream = io.StringIO()
    first, second = (tf.print(tf.constant(n), output_stream=stream) for n in (1, 2))
    assert session.run(tf.group(first, [second, first], tf.constant(3))) is None
    assert stream.getvalue() == "1\n2\n"
    assert session.run(tf.group()) is None


def test_old_print_passes_its_input_on_and_stops_after_first_n(session, capsys):
    x = print_v1(tf.constant(5), [[1, 2]], "seen: ", first_n=2)
    assert [session.run(x) for _ in range(3)] == [5, 5, 5]
    assert capsys.readouterr().err == "seen: [1 2]\n" * 2


def test_an_assertion_guards_what_depends_on_it(session):
    x = tf.placeholder(tf.int32)
    with tf.control_dependencies([tf.debugging.assert_positive(x, message="Lower the size.")]):
        y = tf.identity(x)
    assert session.run(y, {x: 1}) == 1
    with pytest.raises(InvalidArgumentError, match=r"Lower the size.*x > 0.*\[1 0 2\.\.\.\]"):
        session.run(y, {x: [1, 0, 2, 3]})


def test_an_assertion_on_constants_fails_while_the_graph_is_built(session):
    with pytest.raises(InvalidArgumentError, match="x == y"):
        tf.debugging.assert_equal(1, 2)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("equal", (1, 1), (1, 2)),
        ("none_equal", (1, 2), (1, 1)),
        ("less", (1, 2), (1, 1)),
        ("less_equal", (1, 1), (2, 1)),
        ("greater", (2, 1), (1, 1)),
        ("greater_equal", (1, 1), (1, 2)),
        ("near", (1.0, 1.0000001), (1.0, 1.001)),
        ("positive", (1,), (0,)),
        ("negative", (-1,), (0,)),
        ("non_negative", (0,), (-1,)),
        ("non_positive", (0,), (1,)),
        ("rank", ([1], 1), ([[1]], 1)),
        ("rank_at_least", ([[1]], 1), (1, 1)),
        ("scalar", (1,), ([1],)),
        ("integer", (1,), (1.0,)),
        ("type", (1, tf.int32), (1, tf.int64)),
        ("all_finite", (1.0, "x"), (np.inf, "x")),
    ],
)
def test_each_assertion_at_its_edge(name, right, wrong):
    check = getattr(tf.debugging, f"assert_{name}")
    check(*right)
    with pytest.raises((InvalidArgumentError, ValueError, TypeError)):
        check(*wrong)


def test_a_rank_that_is_not_known_is_checked_in_the_run(session):
    x = tf.placeholder(tf.int32)
    check = tf.debugging.assert_rank(x, 1)
    session.run(check, {x: [1]})
    with pytest.raises(InvalidArgumentError, match="must have rank"):
        session.run(check, {x: 1})
    with pytest.raises(InvalidArgumentError, match="own words"):
        session.run(tf.debugging.assert_rank_at_least(x, 1, data=["own words"]), {x: 1})


def test_only_the_chosen_side_runs(session):
    flag, calls = tf.placeholder(tf.bool), []
    sides = [
        lambda n=n: tf.numpy_function(lambda: calls.append(n) or n, [], tf.int32) for n in (1, 2)
    ]
    assert (session.run(tf.cond(flag, *sides), {flag: False}), calls) == (2, [2])


@pytest.mark.parametrize("flags", [(True, True), (False, False)])
def test_an_exclusive_case_needs_exactly_one_condition(flags):
    with pytest.raises(InvalidArgumentError, match="1 to 1 of its conditions"):
        tf.case([(flag, lambda: 1) for flag in flags], exclusive=True)


def test_a_loop_may_change_shapes_but_not_dtypes(session):
    (grown,) = tf.while_loop(lambda x: tf.size(x) < 5, lambda x: tf.tile(x, [2]), [tf.ones([1])])
    assert (grown.shape, len(session.run(grown))) == ([None], 8)
    with pytest.raises(TypeError, match="keep the dtypes"):
        tf.while_loop(lambda x: x < 5, lambda x: tf.cast(x, tf.float32), [0])


def test_a_loop_fills_a_tensor_array_and_draws_anew_each_turn(session):
    def body(turn, array):
        return turn + 1, array.write(turn, tf.random.uniform([2], seed=1))

    start = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    _, array = tf.while_loop(lambda turn, _: turn < 600, body, (0, start))
    assert array.stack().shape == [None, 2]
    rows, untouched = session.run([array.stack(), start.size()])
    assert (len(np.unique(rows, axis=0)), untouched) == (600, 0)


def test_a_conditional_of_effects_is_a_node(session):
    flag, count = tf.placeholder(tf.bool), tf.Variable(0)
    step = tf.cond(flag, lambda: tf.group(count.assign_add(1)), tf.no_op)
    session.run(count.initializer)
    for value in (True, False, True):
        session.run(step, {flag: value})
    assert session.run(count) == 2


def test_the_sides_of_a_conditional_must_agree(session):
    with pytest.raises(TypeError, match="same kind of result"):
        tf.cond(tf.placeholder(tf.bool), lambda: 1, lambda: 1.0)
