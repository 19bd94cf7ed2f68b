"""The laws of pipelines, each over every stage, both indexed and streamed."""

import contextlib
import inspect
import json
from unittest import mock

import cloudpickle
import pytest
import stage_cases
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from stage_cases import STAGES, as_lists, build, recipes

from feedline.compat import tf
from feedline.pipeline import Dataset
from feedline.pipeline.core import executor
from feedline.pipeline.stages import chaining, orders, sequential
from feedline.pipeline.stages.mapping import NoElementError

every_stage = pytest.mark.parametrize("stage", STAGES)


class PoisonError(Exception):
    pass


@contextlib.contextmanager
def pacing(threads, chunk_size):
    """Fixes what the executor would measure, and makes marks and blocks as small as the data."""

    class FixedMeter(executor.Meter):
        size = property(lambda self: chunk_size, lambda self, value: None)
        seconds = property(lambda self: 1.0, lambda self, value: None)

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(executor, "Meter", FixedMeter))
        stack.enter_context(
            mock.patch("feedline.pipeline.iterator.thread_count", return_value=threads)
        )
        stack.enter_context(mock.patch.object(orders, "_BLOCK", 5))
        for module in (executor, chaining, sequential):
            stack.enter_context(mock.patch.object(module, "SPACING", 6))
        yield


def source(length, *, streamed, poison=None):
    ds = Dataset.range(length)
    if streamed:
        ds = ds.flat_map(Dataset.from_tensors) if length % 2 else ds.filter(lambda x: x >= 0)

    def check(x):
        if x == poison:
            raise PoisonError
        return x

    return ds if poison is None else ds.numpy_map(check, -1, output_signature=ds.element_spec)


def step(iterator):
    """The next element, the name of its error, or None at the end."""
    try:
        return [as_lists(next(iterator))]
    except StopIteration:
        return None
    except PoisonError as error:
        assert "numpy_map" in error.__notes__[0]  # noqa: PT017
        return "poisoned"


def outcomes(iterator):
    return list(iter(lambda: step(iterator), None))


def test_every_stage_has_a_case():
    text = inspect.getsource(stage_cases)
    stages = [
        name
        for name, method in vars(Dataset).items()
        if inspect.isfunction(method) and method.__annotations__.get("return") == "Dataset"
    ]
    assert len(stages) > 25
    assert [name for name in stages if f".{name}(" not in text] == []


@every_stage
@settings(max_examples=6)
@given(data=st.data(), length=st.integers(0, 26), epoch=st.integers(0, 2))
def test_output_is_the_same_indexed_or_streamed_on_any_threads_and_chunks(
    stage, data, length, epoch
):
    recipe = data.draw(recipes(stage, STAGES))
    poison = data.draw(st.none() | st.integers(0, length))
    results = []
    for streamed, threads, chunk_size in [(0, 0, 1), (0, 3, 4), (1, 1, 100), (1, 4, 2)]:
        with pacing(threads, chunk_size):
            try:
                ds = build(tf, source(length, streamed=streamed, poison=poison), recipe)
            except (PoisonError, NoElementError):
                reject()  # A Python map had no element from which to learn its spec.
            results.append(outcomes(ds.iterator(epoch=epoch)))
    assert results == results[:1] * 4


@every_stage
@settings(max_examples=4)
@given(data=st.data(), length=st.integers(8, 22), streamed=st.booleans())
def test_a_state_saved_at_any_step_continues_exactly(stage, data, length, streamed):
    recipe = data.draw(recipes(stage, STAGES))

    def new_dataset():
        return build(tf, source(length, streamed=streamed), recipe).shuffle(2, seed=0)

    def run_and_save(ds):
        iter(ds)
        iterator = iter(ds)
        states = [json.dumps(iterator.state_dict())]
        elements = []
        while element := step(iterator):
            elements.append(element)
            states.append(json.dumps(iterator.state_dict()))
        return elements, states

    with pacing(3, 4):
        elements, states = run_and_save(original := new_dataset())
        next_epoch = outcomes(iter(original))
    with pacing(0, 3):
        restarted = new_dataset()
        for taken, state in list(enumerate(states))[:40]:
            iterator = iter(restarted)
            iterator.load_state_dict(json.loads(state))
            assert [step(iterator) for _ in range(7)] == (elements[taken:] + [None] * 7)[:7]
        assert outcomes(iter(restarted)) == next_epoch


@every_stage
@settings(max_examples=4)
@given(data=st.data(), length=st.integers(8, 22), streamed=st.booleans())
def test_elements_fit_the_spec_the_length_and_the_index(stage, data, length, streamed):
    ds = build(tf, source(length, streamed=streamed), data.draw(recipes(stage, STAGES)))
    elements = list(ds)
    for element in elements:
        tf.nest.assert_same_structure(ds.element_spec, element)
        for spec, leaf in zip(tf.nest.flatten(ds.element_spec), tf.nest.flatten(element)):
            assert spec.is_compatible_with(leaf)
    assert ds.cardinality().numpy() in (len(elements), tf.data.UNKNOWN_CARDINALITY)
    if ds._node.indexed:
        assert len(ds) == len(elements)
        assert [as_lists(ds[at]) for at in range(len(ds))] == list(map(as_lists, elements))


BY_POSITION = ["take", "skip", "shard", "repeat", "shuffle", "shuffle all", "prefetch", "map"]


@pytest.mark.parametrize("stage", BY_POSITION)
@settings(max_examples=10)
@given(data=st.data(), batch_size=st.integers(1, 5))
def test_a_python_map_is_called_once_for_each_element_consumed_and_in_that_order(
    stage, data, batch_size
):
    recipe = data.draw(recipes(stage, BY_POSITION))
    calls = []
    spec = tf.TensorSpec([], tf.int64)
    ds = Dataset.range(20).numpy_map(lambda x: calls.append(x) or x, output_signature=spec)
    for name, a, b in recipe:
        ds = STAGES[name](tf, ds, a, b) if name != "map" else ds.map(lambda x: x + 0, -1)
    with pacing(4, 3):
        batches = list(ds.batch(batch_size).as_numpy_iterator())
    assert calls == [x for batch in batches for x in batch]


@every_stage
def test_a_pipeline_survives_the_trip_to_a_spawned_worker(stage):
    ds = build(tf, source(12, streamed=False), [(stage, 2, 3), ("map with a draw", 1, 1)])
    expected = outcomes(ds.iterator(epoch=1))
    assert outcomes(cloudpickle.loads(cloudpickle.dumps(ds)).iterator(epoch=1)) == expected
