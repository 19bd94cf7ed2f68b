"""A restore reads what the stages held back, however far the iterator had come."""

import json

import numpy as np
import pytest
import resume_cases as cases
from resume_cases import advance, filtered, restored, sequences, take
from thread_counts import on_threads

from feedline.compat import tf
from feedline.pipeline import Dataset

EARLY, LATE = 10_000, 100_000


def tokens(ds, budget=5):
    return sequences(ds).batch_by_tokens(budget)


def packed(ds, length=4, **mode):
    return sequences(ds).pack(length, **mode)


def bucketed(ds):
    return cases.bucketed(ds, [2, 1, 2])


def interleaved(ds):
    return cases.interleaved(ds, longest=200, cycle_length=4)


def thrice_in_turns(ds):
    return Dataset.range(3).interleave(lambda _: ds, 3)


def grouped(ds):
    return cases.grouped(ds, keys=3, size=64)


def windowed(ds):
    return cases.windowed(ds, 64, 48)


def flat_mapped(ds):
    return cases.flat_mapped(ds, longest=200)


def shuffled(ds):
    return filtered(ds).shuffle(100, seed=0)


# The stages; the length of a source that lasts about 60,000 steps, so that the late state lies deep
# in a second pass; and the most elements of the source that they hold back or need for one step.
# A sequence has 1 to 5 tokens. Long inner datasets and `unbatch` only make the steps cheap.
PIPELINES = {
    "bucket": (bucketed, 90_000, 5),
    "bucket with a straggler": (cases.bucketed_with_a_straggler, 120_000, 5),
    "batch_by_tokens": (tokens, 70_000, 6),
    "pack": (packed, 65_000, 5),
    "sample": (cases.sampled, 30_000, 2),
    "choose": (cases.chosen, 40_000, 2),
    "interleave": (interleaved, 600, 5),
    "inside interleave": (thrice_in_turns, 20_000, 3),
    "window": (windowed, 45_000, 2 * 64),
    "group_by_window": (grouped, 60_000, 3 * 64),
    "filter, sample": (lambda ds: cases.sampled(filtered(ds)), 45_000, 4),
    "filter, choose": (lambda ds: cases.chosen(filtered(ds)), 60_000, 4),
    "filter inside interleave": (lambda ds: thrice_in_turns(filtered(ds)), 30_000, 6),
    "filter, bucket": (lambda ds: cases.bucketed(filtered(ds), [32] * 3).unbatch(), 90_000, 200),
    "flat_map, pack": (lambda ds: packed(flat_mapped(ds), 64, split=True).unbatch(), 200, 12),
    "shuffle, batch_by_tokens": (lambda ds: tokens(shuffled(ds), 160).unbatch(), 90_000, 250),
    "interleave, sample, pack": (
        lambda ds: packed(cases.sampled(interleaved(ds)), 64).unbatch(),
        100,
        20,
    ),
    "window, group_by_window": (lambda ds: grouped(windowed(ds)), 45_000, 5 * 64),
}
REPEATS = {
    "repeat before": lambda stages, ds: stages(ds.repeat()),
    "repeat after": lambda stages, ds: stages(ds).repeat(),
}


def counting(ds, reads):
    """A state leaves maps out, so only the pipeline that is restored need pay for this one."""
    return ds.numpy_map(lambda x: reads.append(x) or x, output_signature=ds.element_spec)


@pytest.mark.parametrize("repeat", REPEATS)
@pytest.mark.parametrize("name", PIPELINES)
def test_a_late_restore_reads_no_more_than_an_early_one_and_what_is_held_back(name, repeat):
    stages, length, held_back = PIPELINES[name]

    def reads_to_go_on(original):
        state, reads = original.state_dict(), []
        assert len(json.dumps(state)) < 2000 + 64 * held_back
        ds = REPEATS[repeat](stages, counting(Dataset.range(length), reads))
        with restored(ds, state) as iterator:
            first, count = take(iterator, 1), len(reads)
            assert first + take(iterator, 299) == take(original, 300)
        return count

    with REPEATS[repeat](stages, Dataset.range(length)).as_numpy_iterator() as original:
        early = reads_to_go_on(advance(original, EARLY))
        late = reads_to_go_on(advance(original, LATE - EARLY - 300))
    assert late <= early + held_back


def _lengths_of_one(ds):
    return ds.map(lambda x: x[None])


def _one_bucket_in_two_waits(ds):
    ds = ds.map(lambda x: tf.fill([x % 2 + 1], x))
    return ds.bucket_by_sequence_length(tf.size, [2], [1001, 1])


# The stages, and a step at which they hold back about 1,000 elements.
HOLDING_A_THOUSAND = {
    "bucket": (_one_bucket_in_two_waits, 1000),
    "bucket behind a shuffle": (lambda ds: _one_bucket_in_two_waits(shuffled(ds)), 850),
    "batch_by_tokens": (lambda ds: _lengths_of_one(ds).batch_by_tokens(1000), 3),
    "pack": (lambda ds: _lengths_of_one(ds).pack(1000), 3),
    "interleave": (lambda ds: ds.interleave(lambda x: Dataset.range(x, x + 3), 1000), 1500),
    "window": (lambda ds: cases.windowed(ds, 1000, 1), 1500),
    "group_by_window, few keys": (lambda ds: cases.grouped(ds, keys=10, size=100), 1),
    "group_by_window, many keys": (lambda ds: cases.grouped(ds, keys=1000, size=2), 1),
    "shuffle": (lambda ds: filtered(ds).shuffle(1000, seed=0), 5000),
    "shuffle behind flat_map": (lambda ds: cases.flat_mapped(ds).shuffle(1000, seed=0), 3000),
    "shuffle behind bucket": (lambda ds: bucketed(ds).shuffle(650, seed=0), 3000),
}


@pytest.mark.parametrize("name", HOLDING_A_THOUSAND)
def test_a_state_is_under_64_kb_with_a_thousand_elements_held_back(name):
    stages, step = HOLDING_A_THOUSAND[name]
    ds = stages(Dataset.range(10**9).skip(10**8))
    with advance(ds.as_numpy_iterator(), step) as original:
        state = original.state_dict()
        assert len(json.dumps(state)) < 64_000
        assert take(restored(ds, state), 5) == take(original, 5)


def test_the_state_of_an_indexed_pipeline_is_under_1_kb():
    ds = cases.with_draws(Dataset.range(10**6).shuffle().repeat().shuffle(1000).shard(4, 1))
    with advance(ds.enumerate().batch(2).prefetch(2).as_numpy_iterator(), LATE) as iterator:
        assert len(json.dumps(iterator.state_dict())) < 1000


@pytest.mark.parametrize("name", PIPELINES)
def test_the_state_at_a_step_is_the_same_whatever_the_threads(name):
    def opened(threads, ahead):
        ds = PIPELINES[name][0](ahead(Dataset.range(900))).repeat()
        return iter(on_threads(ahead(ds), threads))

    with opened(1, lambda ds: ds) as narrow, opened(8, lambda ds: ds.prefetch(500)) as wide:
        wide.load_state_dict(narrow.state_dict())  # For its seeds.
        for steps in 0, 1, 6, 300, 1000:
            assert advance(wide, steps).state_dict() == advance(narrow, steps).state_dict()


def _of_any_length(x):
    return np.full(np.random.randint(1, 9), x)


@pytest.mark.parametrize(
    "stage",
    [
        lambda ds: ds.bucket_by_sequence_length(tf.size, [3, 6], [4, 4, 4]),
        lambda ds: ds.batch_by_tokens(24),
        lambda ds: ds.filter(lambda x: int(x[0]) >= 0).batch(1),
    ],
)
def test_no_held_element_is_lost_where_a_function_has_draws_of_its_own(stage):
    def pipeline():
        return stage(Dataset.range(200).numpy_map(_of_any_length)).shuffle(10, seed=0)

    first, second = pipeline().as_numpy_iterator(), pipeline().as_numpy_iterator()
    batches = [next(first) for _ in range(12)]
    second.load_state_dict(first.state_dict())
    assert sorted(x for batch in (*batches, *second) for x in batch[:, 0]) == list(range(200))


@pytest.mark.parametrize(
    "stage", [lambda ds: ds.filter(lambda x: len(x.numpy()) > 4), Dataset.unbatch]
)
def test_a_restore_goes_on_where_a_function_now_gives_other_elements(stage):
    def pipeline():
        return stage(Dataset.range(200).numpy_map(_of_any_length)).shuffle(20, seed=0)

    first, second = iter(pipeline()), iter(pipeline())
    for _ in range(30):
        next(first)
    second.load_state_dict(first.state_dict())
    assert len(list(second)) > 30
