"""Traced maps, Python maps and generators."""

import numpy as np
import pytest

from feedline.compat import tf
from feedline.pipeline import Dataset

INT = tf.TensorSpec([], tf.int64)


def listed(ds):
    return [np.asarray(x).tolist() for x in ds]


def test_map_traces_when_it_is_called_and_not_for_each_element():
    calls = []
    ds = Dataset.range(5).map(lambda x: calls.append(x) or tf.fill([2], x))
    assert ds.element_spec == tf.TensorSpec([2], tf.int64)
    assert (listed(ds)[-1], len(calls)) == ([4, 4], 2)


def test_a_python_if_keeps_the_static_shape():
    def flip(image):
        if tf.random.uniform([]) > 0.5:
            image = image[::-1]
        return image

    ds = Dataset.from_tensors([1, 2]).repeat(40).map(flip)
    assert ds.element_spec.shape == [2]
    assert {tuple(x) for x in listed(ds)} == {(1, 2), (2, 1)}


def test_a_python_map_is_probed_only_for_its_spec_and_the_element_is_not_lost():
    calls, once = [], iter(range(4))
    source = Dataset.from_generator(lambda: once, output_signature=INT)
    ds = source.numpy_map(lambda x: calls.append(x) or np.full(2, x))
    assert ("unknown" in repr(ds), calls) == (True, [])
    assert (ds.element_spec, calls) == (tf.TensorSpec([None], tf.int64), [0])
    assert listed(ds.map(tf.reduce_sum)) == [0, 2, 4, 6]
    assert calls == [0, 1, 2, 3]


@pytest.mark.parametrize("as_python", [False, True])
def test_maps_made_in_a_loop_each_keep_their_own_value(as_python):
    ds = Dataset.range(2)
    for amount in (1, 10, 100):
        ds = ds.map(lambda x: (x.numpy() if as_python else x) + amount)  # noqa: B023
    assert listed(ds) == [111, 112]
    script = {"ds": Dataset.range(2)}
    exec("for amount in (1, 10): ds = ds.numpy_map(lambda x: late(x) + amount)\nlate = abs", script)
    assert listed(script["ds"]) == [11, 12]


def test_a_python_map_may_count_in_an_outer_variable():
    count = 0

    def counting(x):
        nonlocal count
        count += 1
        return x

    assert (listed(Dataset.range(3).numpy_map(counting)), count) == ([0, 1, 2], 3)


def test_a_generator_or_map_that_refills_one_array_keeps_each_value():
    buffer = np.zeros(2, np.int64)

    def refill(x):
        buffer[:] = x
        return buffer

    spec = tf.TensorSpec([2], tf.int64)
    generated = Dataset.from_generator(lambda: map(refill, range(3)), output_signature=spec)
    for ds in generated, Dataset.range(3).numpy_map(refill):
        assert listed(ds.batch(3)) == [[[0, 0], [1, 1], [2, 2]]]


def test_from_generator_takes_args_types_and_shapes():
    def generate(stop, text):
        return (([x] * x, text) for x in range(stop))

    ds = Dataset.from_generator(generate, (tf.int64, tf.string), ([None], []), args=(3, "a"))
    assert [(x.tolist(), s) for x, s in ds.as_numpy_iterator()][1:] == [([1], b"a"), ([2, 2], b"a")]


@pytest.mark.parametrize(
    "stage", [lambda ds: ds, Dataset.cache, lambda ds: ds.filter(bool).cache()]
)
def test_nothing_that_a_user_edits_changes_the_source_or_a_cache(stage):
    source = {"x": np.ones((3, 2))}

    def edit(example):
        example["x"] += 1
        return example

    ds = stage(Dataset.from_tensor_slices(source))
    source["x"] += 5
    for _ in range(2):
        for example in ds.map(edit).batch(3).as_numpy_iterator():
            assert example["x"].sum() == 12
        for example in ds.as_numpy_iterator():
            if example["x"].flags.writeable:
                example["x"] += 1


def test_results_that_share_memory_are_read_only():
    ds = Dataset.range(64).map(lambda x: tf.range(3) + tf.cast(x, tf.int32)).map(lambda x: (x, x))
    for first, second in ds.as_numpy_iterator():
        assert not (np.shares_memory(first, second) and first.flags.writeable)


def test_numpy_map_takes_a_tuple_whole_or_spread():
    pairs = Dataset.range(3).enumerate(10)
    assert (
        listed(pairs.numpy_map(sum)) == listed(pairs.numpy_map(lambda a, b: a + b)) == [10, 12, 14]
    )
    assert listed(pairs.random_map(lambda pair, rng: pair[0] + rng.integers(1))) == [10, 11, 12]


def test_datasets_and_composites_are_elements():
    datasets = Dataset.from_tensor_slices([Dataset.range(2), Dataset.range(5, 7)])
    assert listed(datasets.interleave(lambda ds: ds)) == [0, 5, 1, 6]
    totals = Dataset.range(1, 4).map(lambda x: Dataset.range(x).reduce(x, lambda a, b: a + b))
    assert listed(totals) == [1, 3, 6]
    ragged = tf.ragged.constant([[1], [], [2, 3]])
    assert next(iter(Dataset.from_tensor_slices(ragged).batch(3))).to_list() == ragged.to_list()
    sparse = tf.SparseTensor([[0, 1], [2, 0]], [5, 6], [3, 2])
    batch = Dataset.from_tensor_slices(sparse).batch(3).get_single_element()
    assert tf.sparse.to_dense(batch).numpy().tolist() == [[0, 5], [0, 0], [6, 0]]


def test_a_huge_batch_allocates_only_what_arrives():
    for ds in Dataset.range(3), Dataset.range(3).filter(lambda x: x < 9):
        assert listed(ds.batch(tf.int64.max)) == [[0, 1, 2]]


def test_strings_of_unequal_length_keep_their_bytes():
    strings = [b"a\0", b"", b"long" * 9, b"\0"]
    assert listed(Dataset.from_tensor_slices(strings).cache().batch(4)) == [strings]


def test_an_empty_dataset_has_a_spec_and_its_repeat_ends():
    for ds in Dataset.range(0), Dataset.range(3).filter(lambda x: x > 5):
        assert (listed(ds.repeat().batch(2)), ds.element_spec) == ([], INT)
    assert listed(Dataset.range(0).numpy_map(abs).map(lambda x: x + 1)) == []


def test_asking_for_the_spec_changes_nothing():
    def add_in_place(x):
        x += 1
        return x

    ds = Dataset.range(2).numpy_map(lambda x: np.zeros(1))
    assert ds.element_spec.shape == [None]
    assert listed(ds.numpy_map(add_in_place)) == [[1], [1]]


def test_a_function_that_draws_on_an_iterator_is_called_for_each_element():
    other = iter(Dataset.range(100))
    assert listed(Dataset.range(3).map(lambda x: x + next(other))) == [0, 2, 4]
