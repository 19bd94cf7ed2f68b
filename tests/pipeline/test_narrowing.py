"""No value changes on its way through a Python map or to a framework."""

import numpy as np
import pytest

from feedline.compat import tf
from feedline.pipeline import Dataset

RESULTS = [1_700_000_000.0, 0.1, 2**31, 2**62 + 1, 1 + 0.1j]


@pytest.mark.parametrize("start", RESULTS)
@pytest.mark.parametrize("shaped", [lambda x: x, lambda x: {"a": [[x, x]]}])
def test_python_numbers_keep_their_width(start, shaped):
    def function(x):
        return shaped(start * min(int(x), 1) + int(x))

    numbers = Dataset.range(3)
    for ds in numbers.numpy_map(function), numbers.map(function):
        for x, result in enumerate(ds.as_numpy_iterator()):
            (expected,) = map(np.asarray, tf.nest.flatten(function(x))[:1])
            (array,) = tf.nest.flatten(result)
            assert (array.dtype, array.ravel()[0].item()) == (expected.dtype, expected.item())


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float64", "bool"])
def test_torch_tensors_keep_their_dtype(dtype):
    torch = pytest.importorskip("torch")
    ds = Dataset.range(3).numpy_map(lambda x: torch.tensor([x, 1], dtype=getattr(torch, dtype)))
    batch = next(ds.batch(3).as_numpy_iterator())
    np.testing.assert_array_equal(batch, np.array([[0, 1], [1, 1], [2, 1]], dtype), strict=True)


def test_an_integer_that_a_float_cannot_hold_is_an_error():
    iterator = iter(Dataset.range(2).numpy_map(lambda x: 2**53 + 1 if x else 0.5))
    next(iterator)
    with pytest.raises(tf.errors.InvalidArgumentError, match="do not fit float64"):
        next(iterator)


def clipped(ds):
    return ds.numpy_map(lambda x: max(0, 2.5 - float(x % 4)))


def test_the_spec_does_not_depend_on_where_a_run_starts():
    iterator = iter(clipped(Dataset.range(8)))
    for _ in range(3):
        next(iterator)
    restored = iter(clipped(Dataset.range(8)))
    restored.load_state_dict(iterator.state_dict())
    starts = [
        next(restored),
        clipped(Dataset.range(8))[3],
        next(iter(clipped(Dataset.range(8)).shard(4, 3))),
        clipped(Dataset.range(8)).skip(7).get_single_element(),
    ]
    assert [(x.dtype, x.numpy()) for x in starts] == [(tf.float64, 0)] * 4


def test_the_spec_does_not_depend_on_a_drawn_seed():
    specs = [clipped(Dataset.range(8).shuffle()).element_spec for _ in range(30)]
    assert specs == specs[:1] * 30


def test_the_error_of_a_function_is_not_taken_for_a_missing_attribute():
    ds = Dataset.range(3).numpy_map(lambda x: x.nothing)
    for name in "element_spec", "output_shapes":
        with pytest.raises(AttributeError, match="has no attribute 'nothing'"):
            getattr(ds, name)


@pytest.mark.parametrize("value", [np.int64(1.7e12), np.uint64(2**32), np.pi, np.float64(1e300)])
def test_jax_gets_no_value_that_it_would_change(value):
    jax = pytest.importorskip("jax")
    ds = Dataset.from_tensor_slices(np.array([1, value], type(value))).batch(2)
    with pytest.raises(ValueError, match=r"cast to \w+32.*jax_enable_x64"):
        next(iter(ds.to_jax()))
    jax.config.update("jax_enable_x64", True)
    try:
        assert next(iter(ds.to_jax()))[1] == value
    finally:
        jax.config.update("jax_enable_x64", False)


def test_jax_and_keras_take_wide_values_that_fit():
    pytest.importorskip("keras")
    fitting = Dataset.from_tensors((np.int64([7]), np.float64([0.5, np.nan, np.inf])))
    assert next(iter(fitting.to_jax()))[0] == 7
    assert fitting.to_keras()[0][0] == 7
    with pytest.raises(ValueError, match="jax_enable_x64"):
        Dataset.from_tensors(np.int64([1.7e12])).to_keras()[0]


ROWS = [[1, 2, 3], [4], [5, 6]]
BATCHERS = {
    "padded": lambda ds: ds.padded_batch(2),
    "packed": lambda ds: ds.pack(4),
    "budget": lambda ds: ds.batch_by_tokens(6),
    "buckets": lambda ds: ds.bucket_by_sequence_length(tf.size, [3], [2, 2]),
}


@pytest.mark.parametrize("batcher", BATCHERS.values(), ids=BATCHERS)
def test_rows_of_a_ragged_tensor_are_dense(batcher):
    sliced = Dataset.from_tensor_slices(tf.ragged.constant(ROWS))
    dense = Dataset.from_generator(lambda: ROWS, output_signature=tf.TensorSpec([None], tf.int32))
    for rows in sliced, dense.ragged_batch(2).unbatch():
        assert batcher(rows).element_spec == batcher(dense).element_spec
        np.testing.assert_equal(*(list(batcher(ds).as_numpy_iterator()) for ds in (rows, dense)))


def test_rows_of_a_ragged_tensor_are_handed_over():
    pytest.importorskip("torch")
    rows = Dataset.from_tensor_slices(tf.ragged.constant(ROWS)).to_torch()
    assert [row.tolist() for row in rows] == ROWS
