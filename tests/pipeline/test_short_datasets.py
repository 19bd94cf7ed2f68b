"""Short inner datasets are read together, and give what each gives in a run of its own."""

from unittest import mock

import numpy as np
import pytest
from stage_cases import as_lists

from feedline.compat import tf
from feedline.pipeline import Dataset
from feedline.pipeline.stages import interleave, short_datasets

INNER = {
    "range": lambda x: Dataset.range(x, x + x * 7 % 5),
    "slices": lambda x: Dataset.from_tensor_slices(tf.range(x % 4) + x),
    "strings": lambda x: Dataset.from_tensor_slices({"x": tf.strings.as_string([x, -x])}),
    "uneven rows": lambda x: Dataset.from_tensors(tf.range(x % 3)).repeat().take(x % 4),
    "batch": lambda x: Dataset.range(x, x + x % 7).skip(1).batch(2),
    "padded_batch": lambda x: Dataset.from_tensors(tf.range(x % 3)).repeat(3).padded_batch(2, 4),
    "zip": lambda x: Dataset.zip(Dataset.range(x % 6).shard(2, 1), Dataset.from_tensors(x)),
}
MIXED = {
    "some are long": lambda x: Dataset.range(x, x + x % 4 // 3 * short_datasets.LONGEST + 2),
    "some fail": lambda x: Dataset.range(6 // (x % 4)),
}


def steps(ds):
    """Each element, with the state after it."""
    iterator = ds.iterator(epoch=0)
    return [(as_lists(element), iterator.state_dict()) for element in iterator]


@pytest.mark.parametrize("name", INNER | MIXED)
@pytest.mark.parametrize(("cycle", "block"), [(1, 1), (3, 1), (3, 2)])
def test_elements_and_states_are_those_of_separate_runs(name, cycle, block):
    ds = Dataset.range(14).interleave((INNER | MIXED)[name], cycle, block)
    ds = ds.ignore_errors().shuffle(3, seed=1)
    with mock.patch.object(interleave, "short_ones", return_value={}):
        expected = steps(ds)
    assert len(expected) > 5
    assert steps(ds) == expected


@pytest.mark.parametrize("name", INNER)
def test_none_is_opened(name):
    with mock.patch.object(interleave.Interleave, "_opened", side_effect=AssertionError):
        assert list(Dataset.range(14).flat_map(INNER[name]))


def test_one_that_cannot_be_made_fails_as_its_element():
    def pairs(x):
        return Dataset.from_tensor_slices((tf.range(x), np.arange(2)))

    ds = Dataset.from_tensor_slices([2, 3, 2]).flat_map(pairs)
    with pytest.raises(ValueError, match="same number of rows") as caught:
        list(ds)
    assert "on element 1" in caught.value.__notes__[0]
    assert len(list(ds.ignore_errors())) == 4
