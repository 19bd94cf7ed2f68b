import collections
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graph_programs import new_default_graph  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st

from feedline.compat import tf1 as tf
from feedline.engine import errors


@pytest.fixture(autouse=True, params=["interpreted", "compiled"])
def _both_runners(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr("feedline.engine.sessions.request._RUNS_BEFORE_COMPILING", 0)


def here():
    return f"{__file__}:{sys._getframe(1).f_lineno}"


def test_fetches_keep_their_structure():
    pair = collections.namedtuple("Pair", "left right")
    a, text = tf.constant([1, 2], name="a"), tf.constant("é")
    result = tf.Session().run({"pair": pair(a, "a:0"), "rest": [text, (tf.no_op(), "a"), {}]})
    assert isinstance(result["pair"], pair)
    assert np.array(result["pair"]).tolist() == [[1, 2], [1, 2]]
    assert result["rest"] == ["é".encode(), (None, None), {}]


def test_any_tensor_can_be_fed_and_only_what_is_needed_runs():
    middle = tf.placeholder(tf.int32) + 1
    default = tf.placeholder_with_default(10, [])
    v = tf.Variable(100)
    total = middle * default + v
    session = tf.Session()
    assert session.run(total, {middle: 2, v: 1}) == 21
    assert session.run(total, {middle.name: 2, (default, v): (3, 4)}) == 10


def test_sparse_and_ragged_tensors_are_fetched_as_values():
    words = tf.string_split(["a b", "c"])
    sparse, ragged = tf.Session().run([words, tf.ragged.constant([[1], [2, 3]])])
    assert (sparse.values.tolist(), list(sparse.dense_shape)) == ([b"a", b"b", b"c"], [2, 2])
    assert ragged.to_list() == [[1], [2, 3]]


def test_results_and_feeds_share_no_memory_with_the_session():
    x, constant, v = tf.placeholder(tf.float32), tf.constant([1.0]), tf.Variable([0.0])
    session, fed = tf.Session(), np.ones(1, "f4")
    session.run(v.assign(x), {x: fed})
    fed += 5
    for _ in range(2):
        for result in session.run([constant, v, constant + 0]):
            assert result == 1
            result += 1


def test_each_node_runs_once_a_run_and_equal_draws_stay_apart():
    calls = []
    counted = tf.py_func(lambda: calls.append(1) or np.int64(len(calls)), [], tf.int64)
    draws = [tf.random_uniform([]), tf.random_uniform([])]
    session = tf.Session()
    assert [session.run([counted, counted + 0]) for _ in range(2)] == [[1, 1], [2, 2]]
    assert len({x for _ in range(3) for x in session.run(draws)}) == 6


def test_control_dependencies_and_cond_order_effects():
    v, flag = tf.Variable(0), tf.placeholder(tf.bool)
    with tf.control_dependencies([tf.assign_add(v, 1)]):
        after = tf.identity(v)
    branch = tf.cond(flag, lambda: v.assign_add(10), lambda: v.assign_sub(100))
    with tf.Session():
        v.initializer.run()
        assert [after.eval(), branch.eval({flag: True}), branch.eval({flag: False})] == [1, 11, -89]


def test_default_sessions():
    one = tf.constant(1)
    session = tf.InteractiveSession()
    assert (tf.get_default_session(), one.eval()) == (session, 1)
    session.close()
    with pytest.raises(ValueError, match="no default session"):
        one.eval()
    with pytest.raises(RuntimeError, match="closed Session"):
        session.run(one)


def test_threads_lose_no_update():
    v, x = tf.Variable(0), tf.placeholder(tf.int32, [])
    fetches = [x * 2, v.assign_add(1)]
    with tf.Session() as session, ThreadPoolExecutor(4) as pool:
        session.run(v.initializer)
        results = pool.map(lambda n: session.run(fetches, {x: n})[0], range(400))
        assert (list(results), session.run(v)) == (list(range(0, 800, 2)), 400)


def assert_names(caught, node, line):
    assert node in str(caught.value)
    assert line in str(caught.value)


@pytest.mark.parametrize(
    ("feed", "error"),
    [
        (..., errors.InvalidArgumentError),
        ([1, 2, 3], ValueError),
        (["a", "b"], ValueError),
        (None, TypeError),
        ([1j, 2], TypeError),
    ],
)
def test_a_missing_or_wrong_feed_names_its_node_and_line(feed, error):
    x, line = tf.placeholder(tf.float32, [2], name="pixels"), here()
    with pytest.raises(error) as caught:
        tf.Session().run(x + 1, {} if feed is ... else {x: feed})
    assert_names(caught, "pixels", line)


def test_a_failing_kernel_names_its_node_and_line():
    x, i = tf.placeholder(tf.float32), tf.placeholder(tf.int32, [])
    product, line = tf.matmul(x + 1, x, name="product"), here()
    item, item_line = x[i * 2], here()
    for fetch, node, place in (product - 1, "product", line), (item, "strided_slice", item_line):
        with pytest.raises(errors.InvalidArgumentError) as caught:
            tf.Session().run(fetch, {x: [[1, 2]], i: 1})
        assert_names(caught, node, place)


def test_an_uninitialized_variable_names_its_node_and_line():
    v, line = tf.Variable(1.0, name="weight"), here()
    for fetch in v, v * 2, v.assign_add(1):
        with pytest.raises(errors.FailedPreconditionError) as caught:
            tf.Session().run(fetch)
        assert_names(caught, "weight", line)


def test_a_tensor_of_another_graph_names_its_node_and_line():
    with tf.Graph().as_default():
        stranger, line = tf.constant(1, name="stranger"), here()
    one = tf.constant(1)
    for error, attempt in [
        (ValueError, lambda: tf.Session().run(stranger)),
        (TypeError, lambda: tf.Session().run(one, {stranger: 1})),
        (ValueError, lambda: one + stranger),
    ]:
        with pytest.raises(error) as caught:
            attempt()
        assert_names(caught, "stranger", line)


def test_wrong_shapes_and_dtypes_are_refused_while_building():
    x, line = tf.ones([2, 3], tf.int32, name="counts"), here()
    with pytest.raises(ValueError, match=r"'product'.*\(2, 3\).*test_session.py:"):
        tf.matmul(x, x, name="product")
    with pytest.raises(TypeError, match="int32, but must be float32") as caught:
        tf.add(tf.constant(1.0), x)
    assert_names(caught, "counts", line)


def test_a_constant_check_fails_in_every_run():
    session, failing = tf.Session(), tf.assert_positive(tf.constant(1) - 1, message="empty")
    for _ in range(2):
        with pytest.raises(errors.InvalidArgumentError, match="empty"):
            session.run(failing)


def test_a_finalized_graph_runs_but_does_not_grow():
    one = tf.constant(1)
    one.graph.finalize()
    assert tf.Session().run(one) == 1
    with pytest.raises(RuntimeError, match="finalized"):
        one + 1


def test_a_long_chain_needs_no_recursion():
    x = end = tf.placeholder(tf.float32, [])
    for _ in range(3 * sys.getrecursionlimit()):
        end = end + x
    (slope,) = tf.gradients(end, x)
    with tf.Graph().as_default():
        (copy,) = tf.import_graph_def(x.graph.as_graph_def(), return_elements=[end.name], name="")
    count = 3 * sys.getrecursionlimit() + 1
    assert tf.Session().run([end, slope], {x: 1}) == [count, count]
    assert tf.Session(copy.graph).run(copy, {x.name: 1}) == count


@given(
    st.lists(st.tuples(st.sampled_from("+-*"), st.integers(0, 99), st.integers(0, 99)), max_size=8),
    st.sampled_from([-3, 0, 1, 2, 2**31 - 1]),
)
def test_index_arithmetic_is_that_of_arrays(steps, start):
    def program(table, numbers):
        for sign, a, b in steps:
            x, y = numbers[a % len(numbers)], numbers[b % len(numbers)]
            numbers.append({"+": x + y, "-": x - y, "*": x * y}[sign])
        a, b = numbers[-1], numbers[-2]
        return [*numbers, table[a:b], table[None, ..., b::-2], table[:a, 1], tf.stack([a, b])]

    table = np.arange(20).reshape(4, 5)
    expected = program(tf.compat.v2.constant(table), list(tf.compat.v2.constant([2, start, 1])))
    with tf.Graph().as_default(), tf.Session() as session:
        fed = tf.placeholder(tf.int32, [])
        fetches = program(tf.constant(table), [tf.constant(2), fed, tf.constant(1)])
        for result, wanted in zip(session.run(fetches, {fed: start}), expected, strict=True):
            np.testing.assert_array_equal(result, wanted.numpy(), strict=True)


def test_callables_and_runners_feed_and_run_targets():
    x, total = tf.placeholder(tf.int32, name="x"), tf.Variable(0)
    add = total.assign_add(x, name="add", read_value=False)
    with tf.Session() as session:
        session.run(total.initializer)
        assert session.make_callable([add, x * 2], [x])(3) == [None, 6]
        assert session.runner().feed("x", 4).add_target("add").run() == []
        assert total.eval() == 7


def test_each_run_reads_a_file_anew(tmp_path):
    path = str(tmp_path / "number")
    before = tf.io.read_file(path)
    with tf.control_dependencies([before]):
        written = tf.io.write_file(path, "-1")
    with tf.control_dependencies([written]):
        after = tf.io.read_file(path)
    fetches = tf.strings.to_number([before, after], tf.int32)
    with tf.Session() as session:
        for number in range(25):
            (tmp_path / "number").write_text(str(number))
            assert session.run(fetches).tolist() == [number, -1]
