import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedline.compat import tf
from feedline.pipeline import Dataset

lengths = st.lists(st.integers(0, 12), max_size=20)


def sequences(sizes):
    """Consecutive numbers from 1, in sequences of these lengths."""
    ends = np.cumsum(sizes, dtype=np.int64) + 1
    return Dataset.from_tensor_slices((ends - np.array(sizes, np.int64), ends)).map(tf.range)


def test_padding_counts_against_the_budget():
    ds = sequences([100, 10, 10, 10, 100]).batch_by_tokens(150)
    assert [batch.shape for batch in ds] == [(1, 100), (3, 10), (1, 100)]


@given(lengths, st.integers(12, 40))
def test_batches_by_tokens_keep_the_budget_and_every_token(sizes, budget):
    batches = list(sequences(sizes).batch_by_tokens(budget).as_numpy_iterator())
    assert all(batch.size <= budget for batch in batches)
    assert sum(map(len, batches)) == len(sizes)
    assert [x for batch in batches for x in batch[batch > 0]] == list(range(1, sum(sizes) + 1))


def test_a_sequence_past_the_budget_is_an_error_and_the_rest_go_on():
    ds = sequences([2, 9, 2]).batch_by_tokens(8)
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"element 1.*9 tokens.*Raise the budget"
    ):
        list(ds)
    assert [batch.shape for batch in ds.ignore_errors()] == [(2, 2)]


@pytest.mark.parametrize(
    ("options", "tokens", "segments", "positions"),
    [
        ({}, "123 456 789 A00", "111 122 111 100", "012 001 012 000"),
        ({"truncate": True}, "123 560 789 A00", "111 110 111 100", "012 010 012 000"),
    ],
)
def test_packing_loses_a_token_only_on_request(options, tokens, segments, positions):
    columns = zip(*sequences([4, 2, 3, 1]).pack(3, **options).as_numpy_iterator())
    shown = [" ".join("".join(f"{x:X}" for x in row) for row in column) for column in columns]
    assert shown == [tokens, segments, positions]


@given(lengths, st.integers(1, 15), st.booleans())
def test_packed_rows_hold_every_token_once_and_split_only_as_allowed(sizes, length, split):
    ds = sequences(sizes).map(lambda x: {"x": x, "y": -x}).pack(length, split=split)
    rows = list(ds.as_numpy_iterator())
    segments = [
        (packed["x"][ids == number], positions[ids == number])
        for packed, ids, positions in rows
        for number in range(1, ids.max() + 1)
    ]
    assert [x for tokens, _ in segments for x in tokens] == list(range(1, sum(sizes) + 1))
    assert all(positions.tolist() == list(range(len(tokens))) for tokens, positions in segments)
    assert all(np.array_equal(packed["x"], -packed["y"]) for packed, _, _ in rows)
    if split:
        assert len(rows) == -(-sum(sizes) // length)
    else:
        assert len(segments) == sum(-(-size // length) for size in sizes)


@pytest.mark.parametrize("shapes", [None, ([-1], ()), (3, []), ([None], tf.TensorShape([]))])
def test_padded_shapes_in_every_form_and_one_value_for_all_parts(shapes):
    ds = sequences([1, 3]).map(lambda x: (x, x[0])).padded_batch(2, shapes, np.int64(9))
    tokens, firsts = next(ds.as_numpy_iterator())
    assert (tokens.tolist(), firsts.tolist()) == ([[1, 9, 9], [2, 3, 4]], [1, 2])


def test_strings_and_higher_ranks_are_padded():
    ds = Dataset.range(1, 3).map(lambda x: tf.fill([x, 3 - x], "a")).padded_batch(2)
    assert next(ds.as_numpy_iterator()).tolist() == [
        [[b"a", b"a"], [b"", b""]],
        [[b"a", b""], [b"a", b""]],
    ]


def test_ragged_batches_of_any_rank():
    ds = Dataset.range(1, 3).map(lambda x: tf.fill([x, 3 - x], x)).ragged_batch(2)
    assert ds.get_single_element().to_list() == [[[1, 1]], [[2], [2]]]


@pytest.mark.parametrize("keys", [1, 3, 700])
def test_groups_come_as_they_fill_with_errors_in_their_places(keys):
    def checked(x):
        with tf.control_dependencies([tf.debugging.assert_none_equal(x % 97, np.int64(50))]):
            return tf.identity(x)

    expected, groups = [], {}
    for x in range(3000):
        if x % 97 == 50:
            expected.append(None)
            continue
        key = x * x % keys
        groups.setdefault(key, []).append(x)
        if len(groups[key]) == 5:
            expected.append(groups.pop(key))
    expected += [groups[key] for key in sorted(groups)]
    ds = Dataset.range(3000).map(checked)
    ds = ds.group_by_window(lambda x: x * x % keys, lambda _, group: group.batch(5), 5)
    iterator = ds.as_numpy_iterator()
    for group in expected:
        if group is None:
            with pytest.raises(tf.errors.InvalidArgumentError):
                next(iterator)
        else:
            assert next(iterator).tolist() == group
    assert next(iterator, None) is None


@pytest.mark.parametrize(("count", "longest"), [(3, 5), (40, 5), (40, 400)])
def test_few_or_many_and_short_or_long_rows_are_padded_alike(count, longest):
    sizes = [(longest - at) % (longest + 1) for at in range(count)]
    ds = Dataset.from_tensor_slices(sizes).map(tf.range).padded_batch(count, padding_values=-1)
    expected = [[*range(size), *[-1] * (longest - size)] for size in sizes]
    assert next(ds.as_numpy_iterator()).tolist() == expected
