"""What holds for every op, tested on the table of cases."""

import dataclasses

import numpy as np
import pytest
from op_cases import CASES
from op_errors import AS_IN_TENSORFLOW, UNLIKE_TENSORFLOW, errors_of, rows
from op_runs import (
    FEEDLINE,
    KNOWLEDGE,
    as_array,
    assert_same,
    placeholders,
    run_eagerly,
    run_in_session,
    weighted_gradients,
)

from feedline import engine as tf
from feedline.engine.core.chunked import run_chunk
from feedline.engine.core.columns import Same, row_of, stack_rows
from feedline.engine.core.context import Context, ElementContext
from feedline.engine.core.function import Function
from feedline.engine.core.op import OPS
from feedline.engine.core.plan import Plan
from feedline.engine.core.tracing import trace
from feedline.engine.sessions.compiling import compile_plan

ROWS = 4


def over(cases):
    return pytest.mark.parametrize("calls", cases, ids=[calls[0].expression for calls in cases])


@over(CASES)
def test_a_session_gives_the_eager_values_in_their_static_shapes(calls):
    for call in calls:
        arrays = call.draw()
        untouched = [array.copy() for array in arrays]
        if call.needs_graph:
            _, expected = run_in_session(FEEDLINE, call, arrays)
        else:
            tf.random.set_seed(None)
            expected = run_eagerly(FEEDLINE, call, arrays)
        for knowledge in KNOWLEDGE:
            outputs, values = run_in_session(FEEDLINE, call, arrays, knowledge)
            assert_same(values, expected, call)
            for tensor, value in zip(outputs, values):
                assert tensor.dtype == value.dtype, call
                assert tensor.shape.is_compatible_with(value.shape), call
        assert_same(arrays, untouched, call)


@over(CASES)
def test_a_compiled_plan_gives_the_bits_of_an_interpreted_one(calls):
    """Inputs that are constants are folded, and each call is made twice so that some merge."""
    for call in calls:
        arrays = call.draw()
        for fed in {len(arrays), min(1, len(arrays)), 0}:
            with tf.Graph().as_default():
                tf.random.set_seed(1)
                feeds = placeholders(FEEDLINE, arrays[:fed])
                inputs = [*feeds, *map(tf.constant, arrays[fed:])]
                plan = Plan(feeds, call(FEEDLINE, inputs) + call(FEEDLINE, inputs))
            first, second = Context(), Context()
            compiled = compile_plan(plan, fed, second)
            for number in range(2):
                values = call.draw(number)[:fed]
                assert_same(compiled(values, second), plan.run(values, first), call)


def test_no_op_that_reads_state_or_draws_says_that_it_is_pure():
    assert not [op.name for op in OPS.values() if op.pure and (op.stateful or op.random)]


def traced(call, arrays):
    specs = [tf.TensorSpec([None] * x.ndim, x.dtype) for x in arrays]
    return trace(lambda *tensors: call(FEEDLINE, tensors), specs)


@over([calls for calls in CASES if calls[0].inputs and "placeholder" not in calls[0].expression])
def test_a_chunk_gives_each_row_the_bits_that_it_gets_alone(calls):
    context = ElementContext(None, 1, 0, np.arange(ROWS) + 5)
    for call in calls:
        drawn = list(zip(*[call.draw(number) for number in range(ROWS)]))
        function = traced(call, [column[0] for column in drawn])
        if function.stateful:
            continue
        count = len(drawn)
        layouts = {(kind,) * count for kind in ("dense", "list", "backwards", "uneven")}
        for usual, odd in [
            ("dense", "same"),
            ("same", "dense"),
            ("dense", "uneven"),
            ("same", "uneven"),
        ]:
            layouts |= {tuple(odd if i == j else usual for i in range(count)) for j in range(count)}
        for layout in layouts:
            columns = [_LAYOUTS[kind](rows) for kind, rows in zip(layout, drawn)]
            check_chunk(function.plan, columns, context, (str(call), layout))


def check_chunk(plan, columns, context, label):
    """If a row fails alone, as uneven ones may, the chunk must fail too."""
    alone = []
    for row in range(ROWS):
        inputs = [x.value if isinstance(x, Same) else row_of(x, row) for x in columns]
        try:
            alone.append(plan.run([x.copy() for x in inputs], context.rows(row)))
        except tf.errors.InvalidArgumentError:
            assert "uneven" in label[1], label
            with pytest.raises(tf.errors.InvalidArgumentError):
                run_chunk(plan, columns, ROWS, context)
            return
    results = run_chunk(plan, columns, ROWS, context)
    for row, expected in enumerate(alone):
        assert_same([row_of(x, row) for x in results], expected, label)


_LAYOUTS = {
    "dense": stack_rows,
    "list": list,
    "uneven": lambda rows: [
        row[place * 2 :] if row.ndim else row for place, row in enumerate(rows)
    ],
    "backwards": lambda rows: np.flip(stack_rows(rows)),
    "same": lambda rows: Same(rows[0]),
}


def differentiable(calls):
    """The calls on floats, once for each choice of shapes, and in float64 where that works."""
    if "float32" not in {call.dtype for call in calls} or calls[0].is_random:
        return []
    by_shapes = {str(call.inputs): dataclasses.replace(call, dtype="float64") for call in calls}
    has_floats = any(values.dtype is None for values in calls[0].inputs.values())
    return list(by_shapes.values()) if has_floats else []


@over([calls for calls in map(differentiable, CASES) if calls])
def test_gradients_agree_with_finite_differences(calls):
    for call in calls:
        arrays = call.draw()
        _, results = run_in_session(FEEDLINE, call, arrays)
        if not any(y.dtype.kind == "f" for y in results):
            continue
        for knowledge in ("all", "the rank"):
            with tf.Graph().as_default(), tf.Session() as session:
                inputs = placeholders(FEEDLINE, arrays, knowledge)
                total, grads = weighted_gradients(call, inputs, [y.shape for y in results])
                feeds = dict(zip(inputs, arrays))
                for x, grad, direction in zip(inputs, grads, call.draw(1)):
                    if not x.dtype.is_floating:
                        continue
                    slope = session.run(grad, feeds)
                    assert (slope.shape, slope.dtype) == (direction.shape, direction.dtype), call
                    step = 1e-3 if "float32" in call.expression else 1e-6
                    low, high = (
                        session.run(total, {**feeds, x: feeds[x] + t * direction})
                        for t in (-step, step)
                    )
                    if np.isfinite(high):
                        expected = pytest.approx((high - low) / (2 * step), rel=1e-4, abs=1e-3)
                        assert (slope * direction).sum() == expected, (call, x)


@pytest.mark.parametrize(("expression", "errors"), rows(AS_IN_TENSORFLOW) + rows(UNLIKE_TENSORFLOW))
def test_a_wrong_call_raises_its_error(expression, errors):
    assert errors_of(FEEDLINE, expression) == errors


def op_types(graph):
    types = set()
    for node in graph.get_operations():
        inner = [op_types(x.graph) for x in node._attrs.values() if isinstance(x, Function)]
        types = types.union([node.type], *inner)
    return types


def test_every_op_has_a_case_and_every_gradient_rule_is_checked():
    built, differentiated = set(), set()
    for calls in CASES:
        smooth = differentiable(calls)
        for call in smooth or calls:
            with tf.Graph().as_default() as graph:
                inputs = placeholders(FEEDLINE, call.draw(), "the rank")
                outputs = call(FEEDLINE, inputs)
                if smooth:
                    differentiated |= op_types(graph)
                    tf.gradients(outputs, inputs)
            built |= op_types(graph)
    own = {name for name, op in OPS.items() if is_general(op)}
    assert own - built == {"DynamicStitch"}  # Only compat calls it.
    unchecked = {name for name in own if OPS[name].gradient} - differentiated
    assert unchecked == set()


def is_general(op):
    """Whether it belongs to engine.ops or engine.debugging, and not to images or strings."""
    rules = [op.kernel, op.infer, op.chunk, op.gradient]
    modules = {getattr(rule, "__module__", None) or "" for rule in rules}
    homes = {name.split(".")[2] for name in modules if name.startswith("feedline.")} - {"core"}
    return bool(homes) and homes <= {"ops", "debugging"}


@pytest.mark.parametrize(
    "module", [tf.ops, tf.math, tf.nn, tf.random, tf.linalg, tf.bitwise, tf.debugging]
)
def test_public_functions_are_documented(module):
    undocumented = [name for name in module.__all__ if not getattr(module, name).__doc__]
    assert set(undocumented) <= {"newaxis"}


NEED_A_RANK = [
    *["linspace", "tensordot", "einsum('...", "max_norm", "x * 9, 0)"],
    *["boolean_mask", "[x >", "partition", "gather_nd(x, i, batch_dims", "len(x.shape)"],
]


@over([calls for calls in CASES if not any(word in calls[0].expression for word in NEED_A_RANK)])
def test_ops_take_tensors_of_unknown_rank(calls):
    """The results of numpy_function are such."""
    arrays = calls[0].draw()
    with tf.Graph().as_default(), tf.Session() as session:
        inputs = [tf.placeholder(x.dtype) for x in arrays]
        values = session.run(calls[0](FEEDLINE, inputs), dict(zip(inputs, arrays)))
    assert_same(
        list(map(as_array, values)), run_in_session(FEEDLINE, calls[0], arrays)[1], calls[0]
    )


def test_channels_may_come_first():
    images, filters = tf.random.uniform([2, 5, 6, 3]), tf.random.uniform([2, 2, 3, 4])
    last = tf.nn.conv2d(images, filters, [1, 2, 1, 1], "SAME")
    first = tf.nn.conv2d(tf.transpose(images, [0, 3, 1, 2]), filters, [1, 1, 2, 1], "SAME", "NCHW")
    np.testing.assert_array_equal(tf.transpose(first, [0, 2, 3, 1]), last)


@pytest.mark.parametrize("operation", [tf.add, tf.equal, tf.maximum, lambda x, y: y * x])
@pytest.mark.parametrize(
    ("dtype", "plain"),
    [("int32", 2**32 + 1), ("uint8", 257), ("uint8", [-1]), ("int64", np.array([1.5]))],
)
def test_a_plain_operand_is_never_wrapped_or_cut_to_fit_its_partner(operation, dtype, plain):
    with pytest.raises((TypeError, tf.errors.InvalidArgumentError), match="cast"):
        operation(tf.constant([1], dtype), plain)
