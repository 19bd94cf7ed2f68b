"""Every op against real TensorFlow: values, dtypes, static shapes, GraphDefs, draws and errors."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from op_cases import CASES, DRAWS
from op_errors import AS_IN_TENSORFLOW, errors_of, rows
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
from scipy import stats

from feedline import engine

TENSORFLOW = {"tf": tf, "v1": tf.compat.v1, "raw": tf.raw_ops}
UNOPTIMIZED = tf.compat.v1.ConfigProto(
    graph_options={"rewrite_options": {"disable_meta_optimizer": True}}
)


def over(cases):
    return pytest.mark.parametrize("calls", cases, ids=[calls[0].expression for calls in cases])


@over(CASES)
def test_values_and_dtypes_are_tensorflows(calls):
    for call in calls:
        arrays = call.draw()
        if call.needs_graph:
            ours, theirs = (run_in_session(x, call, arrays)[1] for x in (FEEDLINE, TENSORFLOW))
        else:
            ours, theirs = (run_eagerly(x, call, arrays) for x in (FEEDLINE, TENSORFLOW))
        if call.is_random:
            ours, theirs = ([np.zeros_like(x) for x in xs] for xs in (ours, theirs))
        assert_same(ours, theirs, call, exactly=False)


def static_specs(library, call, knowledge):
    with library["tf"].Graph().as_default():
        outputs = call(library, placeholders(library, call.draw(), knowledge))
    return [(y.dtype.name, None if y.shape.rank is None else y.shape.as_list()) for y in outputs]


@over(CASES)
def test_static_shapes_are_tensorflows(calls):
    for call in {str(call.inputs): call for call in calls}.values():
        for knowledge in list(KNOWLEDGE)[: 3 if call.inputs == calls[0].inputs else 2]:
            ours, theirs = (static_specs(x, call, knowledge) for x in (FEEDLINE, TENSORFLOW))
            assert ours == theirs, (str(call), knowledge)


def holds_python(graph):
    """Functions, printing and TensorArrays are Feedline's own, and have no form in a GraphDef."""
    own = ("If", "While", "PyFunc", "EagerPyFunc", "PrintValues", "TensorArray")
    return any(node.type.startswith(own) for node in graph.get_operations())


@over([calls for calls in CASES if not calls[0].expression.startswith("tf.function")])
def test_tensorflow_runs_the_graphdef_and_that_of_the_gradients(calls):
    with engine.Graph().as_default() as graph, engine.Session() as session:
        fetches, feeds = [], {}
        for call in calls[:1] + calls[1:][-1:]:
            arrays = call.draw()
            inputs = placeholders(FEEDLINE, arrays, "all but the batch")
            feeds |= {x.name: array for x, array in zip(inputs, arrays)}
            fetches += (outputs := call(FEEDLINE, inputs))
            is_smooth = call.dtype == "float32" and any(y.dtype.is_floating for y in outputs)
            if is_smooth and not call.is_random:
                shapes = [np.shape(y) for y in session.run(outputs, feeds)]
                fetches += weighted_gradients(call, inputs, shapes)[1]
        ours = list(map(as_array, session.run(fetches, feeds)))
    if holds_python(graph):
        pytest.skip("Only array, maths and gradient graphs are portable.")
    with tf.Graph().as_default(), tf.compat.v1.Session(config=UNOPTIMIZED) as session:
        graph_def = tf.compat.v1.GraphDef.FromString(graph.as_graph_def().SerializeToString())
        tf.import_graph_def(graph_def, name="")
        theirs = list(map(as_array, session.run([y.name for y in fetches], feeds)))
    if calls[0].is_random:
        ours, theirs = ([np.zeros_like(x) for x in xs] for xs in (ours, theirs))
    assert_same(ours, theirs, calls[0], exactly=False)


@pytest.mark.parametrize("expression", DRAWS)
def test_draws_have_tensorflows_distribution(expression):
    engine.random.set_seed(0)
    tf.random.set_seed(0)
    ours, theirs = (
        eval(expression, {"tf": x, "np": np, "N": 20_000}).numpy() for x in (engine, tf)
    )
    engine.random.set_seed(None)
    tf.random.set_seed(None)
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-3


@pytest.mark.parametrize(("expression", "errors"), rows(AS_IN_TENSORFLOW))
def test_errors_have_tensorflows_types(expression, errors):
    assert errors_of(TENSORFLOW, expression) == errors_of(FEEDLINE, expression) == errors


@pytest.mark.parametrize(
    "arguments",
    [
        "tf.reshape(tf.range(56), [7, 8])",
        "tf.constant([1.5, 1 / 3, 1e-8, 1e10, np.nan, 123456.789]), tf.constant(1 / 3, tf.float64)",
        "tf.constant([True, False]), tf.constant(['a', '\"\\n'])",
        "tf.constant('text')",
        "'label', tf.constant('text'), tf.constant(1)",
        "tf.ones([2, 1, 2]), tf.zeros([0, 2])",
        "{'k': tf.constant([1]), 's': 't'}, [tf.constant(1), 2], None, 1.5, np.arange(3)",
        "tf.range(9), tf.range(3), summarize=-1, sep='|', end='.'",
    ],
)
def test_print_writes_tensorflows_text(arguments, tmp_path):
    for name, library in {"ours": engine, "theirs": tf}.items():
        call = f"tf.print({arguments}, output_stream='file://{tmp_path / name}')"
        eval(call, {"tf": library, "np": np})
    assert (tmp_path / "ours").read_text() == (tmp_path / "theirs").read_text()


def positional_names(function):
    """Those before `name`, which nobody passes by position."""
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    return names[: names.index("name")] if "name" in names else names


@pytest.mark.parametrize(
    "module", ["ops", "math", "nn", "random", "linalg", "bitwise", "debugging"]
)
def test_arguments_have_tensorflows_names_and_order(module):
    ours, theirs = getattr(engine, module), tf if module == "ops" else getattr(tf, module)
    for name in ours.__all__:
        if callable(getattr(theirs, name, None)):
            own, wanted = (positional_names(getattr(x, name)) for x in (ours, theirs))
            assert own == wanted[: len(own)], name
