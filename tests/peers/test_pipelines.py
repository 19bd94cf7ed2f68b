"""Random pipelines against real tf.data."""

import numpy as np
import pytest
import tensorflow
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from stage_cases import DETERMINISTIC, as_lists, build, recipes

from feedline.compat import tf


@pytest.mark.parametrize("stage", DETERMINISTIC)
@settings(max_examples=8, phases=[Phase.generate])
@given(data=st.data(), length=st.integers(0, 26))
def test_elements_and_specs_are_tf_datas(stage, data, length):
    recipe = data.draw(recipes(stage, DETERMINISTIC))
    # tf.data refuses to read a file cache twice while it is being written.
    assume(all(name != "cache in a file" for name, *_ in recipe[:-1]))
    ours, theirs = (build(lib, lib.data.Dataset.range(length), recipe) for lib in (tf, tensorflow))
    assert list(map(as_lists, ours)) == list(map(as_lists, theirs))
    specs = tf.nest.flatten(ours.element_spec), tensorflow.nest.flatten(theirs.element_spec)
    assert list(map(repr, specs[0])) == list(map(repr, specs[1]))
    if (known := int(theirs.cardinality())) >= 0:
        assert int(ours.cardinality()) == known


@pytest.mark.parametrize("buffer_size", [100, 1000, 5000])
def test_shuffle_mixes_sorted_classes_as_well_as_tf_data(buffer_size):
    def classes_in_a_batch(lib):
        ds = lib.data.Dataset.from_tensor_slices(np.arange(20_000) // 500)
        batches = ds.shuffle(buffer_size, seed=1).batch(32).as_numpy_iterator()
        return np.mean([len(set(batch)) for batch in batches])

    assert classes_in_a_batch(tf) == pytest.approx(classes_in_a_batch(tensorflow), rel=0.04)
