"""Every call on strings, tables, and ragged and sparse tensors gives one result in each mode."""

import pytest
from text_calls import CALLS, plain

from feedline.compat import tf
from feedline.engine.core import structure
from feedline.engine.core.chunked import run_chunk
from feedline.engine.core.columns import row_of
from feedline.engine.core.context import Context
from feedline.engine.core.tracing import trace
from feedline.engine.sessions import request


def eagerly(name):
    inputs, make = CALLS[name]
    call = make(tf)
    return [call(tf, tf.constant(x)) for x in inputs]


@pytest.mark.parametrize("name", CALLS)
def test_a_session_gives_the_eager_result_in_its_static_shape(name):
    inputs, make = CALLS[name]
    wanted = eagerly(name)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(inputs.dtype, inputs.shape[1:])
        fetches = make(tf)(tf, x)
        assert plain([session.run(fetches, {x: value}) for value in inputs]) == plain(wanted)
    for result in wanted:
        for static, value in zip(tf.nest.flatten(fetches), tf.nest.flatten(result), strict=True):
            assert static.shape.is_compatible_with(value.shape)


@pytest.mark.parametrize("name", CALLS)
def test_a_chunk_gives_what_its_elements_do(name):
    inputs, make = CALLS[name]
    call = make(tf)
    function = trace(lambda x: call(tf, x), [tf.TensorSpec(inputs.shape[1:], inputs.dtype)])
    columns = run_chunk(function.plan, [inputs], len(inputs), Context())
    build = structure.builder(function.output_spec, plain=True)
    results = [build([row_of(column, row) for column in columns]) for row in range(len(inputs))]
    assert plain(results) == plain(eagerly(name))


@pytest.mark.parametrize("name", CALLS)
def test_a_compiled_plan_gives_the_eager_result(name, monkeypatch):
    monkeypatch.setattr(request, "_RUNS_BEFORE_COMPILING", 0)
    inputs, make = CALLS[name]
    wanted = eagerly(name)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        call = make(tf)
        assert plain(session.run([call(tf, tf.constant(x)) for x in inputs])) == plain(wanted)
