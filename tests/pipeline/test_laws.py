"""The laws of pipelines, over every source and every stage, both indexed and streamed.

Each stage runs over drawn sources, and each source under drawn stages.
"""

import contextlib
import inspect
import json
from unittest import mock

import cloudpickle
import pytest
import stage_cases
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st
from source_cases import SOURCES
from stage_cases import STAGES, as_lists, as_scalars, recipes

from feedline.compat import tf
from feedline.pipeline import Dataset
from feedline.pipeline.executor import executor
from feedline.pipeline.sources.source import Source
from feedline.pipeline.stages import shuffle_order
from feedline.pipeline.stages.function import NoElementError


def every_source_and(stages):
    sources = [pytest.param(source, None, id=f"source {source}") for source in SOURCES]
    stages = [pytest.param(None, stage, id=stage) for stage in stages]
    return pytest.mark.parametrize(("source", "stage"), sources + stages)


class PoisonError(Exception):
    pass


@contextlib.contextmanager
def pacing(threads, chunk_size):
    """Fixes what the executor would measure, and keeps slabs and the journal small."""

    class FixedMeter(executor.Meter):
        size = property(lambda self: chunk_size, lambda self, value: None)
        seconds = property(lambda self: float(threads), lambda self, value: None)

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(executor, "Meter", FixedMeter))
        stack.enter_context(mock.patch.object(shuffle_order, "_SLAB", 5))
        stack.enter_context(mock.patch("feedline.pipeline.progress._JOURNAL_GROWTH", -(10**9)))
        stack.enter_context(
            mock.patch("feedline.pipeline.iterator.chosen_threads", return_value=threads or 1)
        )
        yield


def draw_pipeline(data, source, stage, among=STAGES):
    """The name of a source and a recipe that holds a stage. Whichever is None is drawn."""
    source = source or data.draw(st.sampled_from(list(SOURCES)), label="source")
    stage = stage or data.draw(st.sampled_from(list(among)), label="stage")
    return source, data.draw(recipes(stage, among), label="recipe")


def numbers(source, length, *, streamed=False, poison=None):
    ds = SOURCES[source](length)
    if streamed:
        ds = ds.flat_map(Dataset.from_tensors) if length % 2 else ds.filter(lambda x: x >= 0)

    def check(x):
        if x == poison:
            raise PoisonError
        return x

    return ds if poison is None else ds.numpy_map(check, -1, output_signature=ds.element_spec)


def build(tf, source, recipe):
    try:
        return stage_cases.build(tf, source, recipe)
    except (PoisonError, NoElementError):
        reject()  # A Python map had no element from which to learn its spec.


def is_indexed(ds):
    return ds._node.indexed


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


def test_every_source_has_a_line():
    pytest.importorskip("array_record")

    def descendants(kind):
        return {kind}.union(*map(descendants, kind.__subclasses__()))

    roots = [source(3)._node for source in SOURCES.values()]
    nodes = [node for root in roots for node in root.nodes]
    covered = {kind for node in nodes for kind in type(node).__mro__}
    ours = {kind for kind in descendants(Source) if kind.__module__.startswith("feedline.")}
    assert len(ours) > 8
    assert ours - covered == set()


def test_every_stage_has_a_case():
    text = inspect.getsource(stage_cases)
    stages = [
        name
        for name, method in vars(Dataset).items()
        if inspect.isfunction(method) and method.__annotations__.get("return") == "Dataset"
    ]
    assert len(stages) > 25
    assert [name for name in stages if f".{name}(" not in text] == []


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("length", [0, 1, 20])
def test_a_source_gives_each_of_its_elements_once_and_the_same_in_every_epoch(source, length):
    ds = numbers(source, length)
    assert ds.element_spec == tf.TensorSpec([], tf.int64)
    elements = list(ds.as_numpy_iterator())
    assert sorted(elements) == list(range(length))
    assert list(ds.as_numpy_iterator()) == elements


@every_source_and(STAGES)
@settings(max_examples=6)
@given(data=st.data(), length=st.integers(0, 26), epoch=st.integers(0, 2))
def test_output_is_the_same_indexed_or_streamed_on_any_threads_and_chunks(
    source, stage, data, length, epoch
):
    source, recipe = draw_pipeline(data, source, stage)
    poison = data.draw(st.none() | st.integers(0, length))
    results = []
    for streamed, threads, chunk_size in [(0, 0, 1), (0, 3, 4), (1, 1, 100), (1, 4, 2)]:
        with pacing(threads, chunk_size):
            ds = build(tf, numbers(source, length, streamed=streamed, poison=poison), recipe)
            results.append(outcomes(ds.iterator(epoch=epoch)))
    assert results == results[:1] * 4


@every_source_and(STAGES)
@settings(max_examples=4)
@given(data=st.data(), length=st.integers(8, 22), streamed=st.booleans())
def test_a_state_saved_at_any_step_continues_exactly(source, stage, data, length, streamed):
    source, recipe = draw_pipeline(data, source, stage)

    def new_dataset():
        return build(tf, numbers(source, length, streamed=streamed), recipe).shuffle(2, seed=0)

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


@every_source_and(STAGES)
@settings(max_examples=4)
@given(data=st.data(), length=st.integers(8, 22), streamed=st.booleans())
def test_elements_fit_the_spec_the_length_and_the_index(source, stage, data, length, streamed):
    source, recipe = draw_pipeline(data, source, stage)
    ds = build(tf, numbers(source, length, streamed=streamed), recipe)
    elements = list(ds)
    for element in elements:
        tf.nest.assert_same_structure(ds.element_spec, element)
        for spec, leaf in zip(tf.nest.flatten(ds.element_spec), tf.nest.flatten(element)):
            assert spec.is_compatible_with(leaf)
    assert ds.cardinality().numpy() in (len(elements), tf.data.UNKNOWN_CARDINALITY)
    if is_indexed(ds):
        assert len(ds) == len(elements)
        assert [as_lists(ds[at]) for at in range(len(ds))] == list(map(as_lists, elements))


@every_source_and(STAGES)
@settings(max_examples=3)
@given(data=st.data(), length=st.integers(8, 22), streamed=st.booleans(), ranks=st.integers(2, 4))
def test_all_ranks_or_shards_together_see_each_element_once(
    source, stage, data, length, streamed, ranks
):
    source, recipe = draw_pipeline(data, source, stage)

    def whole():  # Each rank builds its own, as a process would.
        return as_scalars(tf, build(tf, numbers(source, length, streamed=streamed), recipe))

    def elements(ds):
        return list(ds.iterator(epoch=1, as_numpy=True))

    expected = elements(whole())
    for rank in range(ranks):
        assert elements(whole().shard(ranks, rank)) == expected[rank::ranks]
    if all(name not in ("distribute", "shard") for name, *_ in recipe):  # Twice is refused.
        shares = [
            elements(whole().batch(5).distribute(ranks, rank, uneven=True)) for rank in range(ranks)
        ]
        steps = zip(*shares, strict=True)
        assert [x for batches in steps for batch in batches for x in batch] == expected


BY_POSITION = ["take", "skip", "shard", "repeat", "shuffle", "shuffle all", "prefetch", "map"]


@every_source_and(BY_POSITION)
@settings(max_examples=6)
@given(data=st.data(), batch_size=st.integers(1, 5))
def test_a_python_map_is_called_once_for_each_element_consumed_and_in_that_order(
    source, stage, data, batch_size
):
    source, recipe = draw_pipeline(data, source, stage, BY_POSITION)
    calls = []
    spec = tf.TensorSpec([], tf.int64)
    ds = numbers(source, 20).numpy_map(lambda x: calls.append(x) or x, output_signature=spec)
    # A stream can be shuffled only by reading ahead.
    assume(is_indexed(ds) or not any("shuffle" in name for name, *_ in recipe))
    for name, a, b in recipe:
        ds = STAGES[name](tf, ds, a, b) if name != "map" else ds.map(lambda x: x + 0, -1)
    with pacing(4, 3):
        batches = list(ds.batch(batch_size).as_numpy_iterator())
    assert calls == [x for batch in batches for x in batch]


@every_source_and(STAGES)
def test_a_pipeline_survives_the_trip_to_a_spawned_worker(source, stage):
    recipe = [(stage or "shuffle", 2, 3), ("map with a draw", 1, 1)]
    ds = build(tf, numbers(source or "range", 12), recipe)
    expected = outcomes(ds.iterator(epoch=1))
    assert outcomes(cloudpickle.loads(cloudpickle.dumps(ds)).iterator(epoch=1)) == expected


@pytest.mark.parametrize("streamed", [False, True])
def test_processes_give_and_resume_what_one_thread_does_at_any_pace(streamed):
    """One pipeline for all paces, since each new one would start its own workers."""

    def pipeline(processes):
        source = Dataset.from_source(range(19), processes=processes).shuffle(seed=1)
        source = source.filter(lambda x: x >= 0) if streamed else source
        poisoned = source.numpy_map(lambda x: int(x) * (int(x) - 5) // (int(x) - 5), -1)
        ds = poisoned.random_map(lambda x, rng: x + rng.integers(99), 2, processes=processes)
        return ds.ignore_errors().batch(3) if streamed else ds.batch(3).ignore_errors()

    expected, ds = outcomes(pipeline(None).iterator(epoch=1)), pipeline(2)
    assert len(expected) == 6
    for threads, chunk_size in (0, 1), (3, 4), (4, 2), (1, 100):
        with pacing(threads, chunk_size):
            iterator = ds.iterator(epoch=1)
            for done, element in enumerate(expected):
                with iter(ds) as resumed:
                    resumed.load_state_dict(iterator.state_dict())
                    assert outcomes(resumed) == expected[done:]
                assert step(iterator) == element
