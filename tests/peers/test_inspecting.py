"""`as_dataframe` against TFDS's, on one directory."""

import numpy as np
import pytest
import tensorflow_datasets as tfds
from viewed_datasets import prepare_scenes

from feedline import datasets


@pytest.mark.parametrize("as_supervised", [False, True])
def test_a_dataframe_has_the_same_columns_and_values(as_supervised, tmp_path):
    def frame(library):
        builder = library.builder_from_directory(folder)
        dataset = builder.as_dataset(split="train", as_supervised=as_supervised)
        return library.as_dataframe(dataset, builder.info)

    folder = prepare_scenes(tmp_path).data_dir
    ours, theirs = frame(datasets), frame(tfds)
    assert list(ours) == list(theirs)
    for column in ours:
        np.testing.assert_array_equal(ours[column].tolist(), theirs[column].tolist())
