"""A large tensor that every element has is not copied for each of them."""

import numpy as np
import pytest

from feedline.compat import tf
from feedline.engine.core.columns import bytes_in, repeated
from feedline.pipeline import Dataset

SERIES = np.arange(2**16, dtype=np.float32).reshape(-1, 4)


def test_all_elements_share_it_and_none_can_change_it():
    first, *others = Dataset.from_tensors(SERIES).repeat(20).as_numpy_iterator()
    assert all(np.shares_memory(first, other) for other in others)
    with pytest.raises(ValueError, match="read-only"):
        first += 1


def test_it_counts_once_toward_the_size_of_a_chunk():
    assert bytes_in(repeated(SERIES, 100)) == SERIES.nbytes


def test_windows_are_gathered_from_it():
    pairs = Dataset.zip(Dataset.from_tensors(SERIES).repeat(), Dataset.range(100))
    windows = pairs.map(lambda series, start: tf.gather(series, start + np.arange(3)))
    expected = SERIES[np.arange(100)[:, None] + np.arange(3)]
    np.testing.assert_array_equal(windows.batch(100).get_single_element(), expected)
